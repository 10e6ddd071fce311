//! Translates the body of one function to LLVM IR.

use anyhow::Result;
use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::llvm_sys::core::LLVMBuildFreeze;
use inkwell::values::{
    AsValueRef, BasicValue, BasicValueEnum, FunctionValue, InstructionValue, IntValue, PointerValue,
};
use inkwell::{AtomicOrdering, AtomicRMWBinOp, IntPredicate};
use oxc_index::{IndexVec, index_vec};

use super::debug::{DebugInfo, DebugScopes};
use super::operators::{binary_opcode, conversion_opcode, predicates};
use super::symbols::DeclaredSymbols;
use super::types;
use crate::backend::pieces;
use crate::unit::slots;
use crate::unit::{
    Access, Address, Base, BlockId, Call, Callee, Comparison, Conversion, Function, Instruction, Scalar, SlotId,
    Switch, UnaryOp, ValueId,
};

/// Selecting instructions takes more than linear time in the length of a block.
const MAX_BLOCK_LENGTH: usize = 1000;

/// Optimising a `switch` takes time in the square of its cases.
const MAX_CASES: usize = 512;

/// That of C's operators on an `_Atomic`.
const ORDERING: AtomicOrdering = AtomicOrdering::SequentiallyConsistent;

pub fn translate<'ctx>(
    context: &'ctx Context,
    symbols: &DeclaredSymbols<'_, 'ctx>,
    debug: Option<&mut DebugInfo>,
    function: &Function,
) -> Result<()> {
    let target = symbols.function(function.symbol);
    for (parameter, name) in target.get_param_iter().zip(&function.parameter_names) {
        parameter.set_name(name);
    }
    let mut blocks = index_vec![None; function.block_count as usize];
    for instruction in &function.code {
        if let Instruction::Label(block) = *instruction {
            let name = if block.index() == 0 { "entry" } else { "block" };
            blocks[block] = Some(context.append_basic_block(target, name));
        }
    }
    let mut body = BodyTranslator {
        context,
        builder: context.create_builder(),
        symbols,
        function,
        target,
        blocks,
        slots: IndexVec::new(),
        values: IndexVec::with_capacity(function.code.len()),
        scopes: None,
    };
    let entry = body.block(BlockId::new(0));
    body.builder.position_at_end(entry);
    body.allocate_slots()?;
    body.scopes = debug.and_then(|debug| debug.describe_function(target, entry, function, &body.slots));
    let mut run = 0;
    for instruction in &function.code {
        run = if let Instruction::Label(_) = instruction { 0 } else { run + 1 };
        if run >= MAX_BLOCK_LENGTH && matches!(instruction, Instruction::Call(_) | Instruction::Store(..)) {
            run = 0;
            body.split_block()?;
        }
        let value = body.instruction(instruction)?;
        body.values.push(value);
    }
    Ok(())
}

struct BodyTranslator<'a, 'ctx> {
    context: &'ctx Context,
    builder: Builder<'ctx>,
    symbols: &'a DeclaredSymbols<'a, 'ctx>,
    function: &'a Function,
    target: FunctionValue<'ctx>,
    blocks: IndexVec<BlockId, Option<BasicBlock<'ctx>>>,
    slots: IndexVec<SlotId, PointerValue<'ctx>>,
    /// A comparison is kept as an `i1`, and a call with two results as the pair.
    values: IndexVec<ValueId, Option<BasicValueEnum<'ctx>>>,
    scopes: Option<DebugScopes<'a>>,
}

impl<'ctx> BodyTranslator<'_, 'ctx> {
    fn allocate_slots(&mut self) -> Result<()> {
        for (slot, scalar) in self.function.slots.iter().zip(slots::variables(self.symbols.unit, self.function)) {
            let ty = match scalar {
                Some(scalar) => types::scalar(self.context, scalar),
                None => types::bytes(self.context, slot.layout.size).into(),
            };
            let pointer = self.builder.build_alloca(ty, &slot.name)?;
            set_alignment(pointer, slot.layout.align)?;
            self.slots.push(pointer);
        }
        Ok(())
    }

    fn split_block(&self) -> Result<()> {
        let current = self.builder.get_insert_block().expect("the builder stands in a block");
        let next = self.context.insert_basic_block_after(current, "block");
        self.builder.build_unconditional_branch(next)?;
        self.builder.position_at_end(next);
        Ok(())
    }

    fn instruction(&self, instruction: &Instruction) -> Result<Option<BasicValueEnum<'ctx>>> {
        let builder = &self.builder;
        Ok(Some(match *instruction {
            Instruction::Parameter(index) => return Ok(self.target.get_nth_param(index)),
            Instruction::Constant(scalar, bits) => self.constant(scalar, bits)?,
            Instruction::SymbolAddress(symbol) => self.symbols.globals[symbol].as_pointer_value().into(),
            Instruction::AddressOf(address) => self.address(address)?.into(),
            Instruction::Offset { base, index, stride } => self.offset(base, index, stride)?.into(),
            Instruction::Load(scalar, address) => self.load(scalar, address)?,
            Instruction::FetchAdd(address, amount) => {
                let amount = self.value(amount)?.into_int_value();
                builder.build_atomicrmw(AtomicRMWBinOp::Add, self.address(address)?, amount, ORDERING)?.into()
            }
            Instruction::CompareExchange { address, expected, new } => {
                let (address, expected, new) = (self.address(address)?, self.value(expected)?, self.value(new)?);
                builder.build_extract_value(
                    builder.build_cmpxchg(address, expected, new, ORDERING, ORDERING)?,
                    0,
                    "",
                )?
            }
            Instruction::Unary(op, operand) => match (op, self.value(operand)?) {
                (_, BasicValueEnum::FloatValue(float)) => builder.build_float_neg(float, "")?.into(),
                (UnaryOp::Negate, integer) => builder.build_int_neg(integer.into_int_value(), "")?.into(),
                (UnaryOp::Complement, integer) => builder.build_not(integer.into_int_value(), "")?.into(),
            },
            Instruction::Binary(op, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                builder.build_binop(binary_opcode(op, left.is_float_value()), left, right, "")?
            }
            Instruction::Compare(comparison, left, right) => self.compare(comparison, left, right)?.into(),
            Instruction::Convert(conversion, operand, to) => self.convert(conversion, operand, to)?,
            Instruction::Call(ref call) => return self.call(call),
            Instruction::SecondResult(call) => {
                builder.build_extract_value(self.kept(call).into_struct_value(), 1, "")?
            }
            _ => return self.effect(instruction).map(|()| None),
        }))
    }

    /// Translates an instruction that yields no value.
    fn effect(&self, instruction: &Instruction) -> Result<()> {
        let builder = &self.builder;
        match *instruction {
            Instruction::Label(block) => builder.position_at_end(self.block(block)),
            Instruction::Position { site, scope } => {
                self.scopes.iter().for_each(|scopes| scopes.move_to(builder, site, scope));
            }
            Instruction::Store(address, value) => self.store(self.value(value)?, address)?,
            Instruction::Copy { to, from, size } => self.copy(to, from, size)?,
            Instruction::Zero { to, size } => self.zero(to, size)?,
            Instruction::Jump(block) => _ = builder.build_unconditional_branch(self.block(block))?,
            Instruction::Branch { condition, then, otherwise } => {
                builder.build_conditional_branch(
                    self.condition(condition)?,
                    self.block(then),
                    self.block(otherwise),
                )?;
            }
            Instruction::Switch(ref switch) => self.switch(switch, &switch.cases)?,
            Instruction::Return([Some(first), Some(second)]) => {
                builder.build_aggregate_return(&[self.value(first)?, self.value(second)?])?;
            }
            Instruction::Return([Some(only), None]) => _ = builder.build_return(Some(&self.value(only)?))?,
            Instruction::Return(_) => _ = builder.build_return(None)?,
            Instruction::Unreachable => _ = builder.build_unreachable()?,
            _ => unreachable!("the instruction yields a value"),
        }
        Ok(())
    }

    fn block(&self, block: BlockId) -> BasicBlock<'ctx> {
        self.blocks[block].expect("a block that is jumped to has a label")
    }

    fn kept(&self, id: ValueId) -> BasicValueEnum<'ctx> {
        self.values[id].expect("an operand yields a value")
    }

    fn value(&self, id: ValueId) -> Result<BasicValueEnum<'ctx>> {
        Ok(match (self.kept(id), &self.function.code[id]) {
            (BasicValueEnum::StructValue(pair), _) => self.builder.build_extract_value(pair, 0, "")?,
            (BasicValueEnum::IntValue(bit), Instruction::Compare(..)) => {
                self.builder.build_int_z_extend(bit, self.context.i8_type(), "")?.into()
            }
            (value, _) => value,
        })
    }

    fn condition(&self, id: ValueId) -> Result<IntValue<'ctx>> {
        if let Instruction::Compare(..) = self.function.code[id] {
            return Ok(self.kept(id).into_int_value());
        }
        let byte = self.value(id)?.into_int_value();
        Ok(self.builder.build_int_compare(IntPredicate::NE, byte, byte.get_type().const_zero(), "")?)
    }

    fn int64(&self, bits: u64) -> IntValue<'ctx> {
        self.context.i64_type().const_int(bits, false)
    }

    fn constant(&self, scalar: Scalar, bits: u64) -> Result<BasicValueEnum<'ctx>> {
        let ty = types::scalar(self.context, scalar);
        Ok(match scalar {
            Scalar::F32 => self.builder.build_bit_cast(self.context.i32_type().const_int(bits, false), ty, "")?,
            Scalar::F64 => self.builder.build_bit_cast(self.int64(bits), ty, "")?,
            Scalar::Pointer => self.int64(bits).const_to_pointer(ty.into_pointer_type()).into(),
            _ => ty.into_int_type().const_int(bits, false).into(),
        })
    }

    fn address(&self, address: Address) -> Result<PointerValue<'ctx>> {
        let base = match address.base {
            Base::Slot(slot) => self.slots[slot],
            Base::Value(value) => self.value(value)?.into_pointer_value(),
        };
        if address.offset == 0 {
            return Ok(base);
        }
        self.step(base, self.int64(i64::from(address.offset).cast_unsigned()), 1)
    }

    /// What is known of it: a pointer may lead into a packed struct.
    fn alignment(&self, address: Address) -> u32 {
        match address.base {
            Base::Slot(slot) => {
                1 << (self.function.slots[slot].layout.align | address.offset.cast_unsigned()).trailing_zeros()
            }
            Base::Value(_) => 1,
        }
    }

    fn load(&self, scalar: Scalar, address: Address) -> Result<BasicValueEnum<'ctx>> {
        let loaded = self.builder.build_load(types::scalar(self.context, scalar), self.address(address)?, "")?;
        self.describe_access(loaded.as_instruction_value().expect("a load is never folded"), address)?;
        Ok(loaded)
    }

    fn store(&self, value: BasicValueEnum<'ctx>, address: Address) -> Result<()> {
        self.describe_access(self.builder.build_store(self.address(address)?, value)?, address)
    }

    fn describe_access(&self, instruction: InstructionValue<'ctx>, address: Address) -> Result<()> {
        if address.access != Access::Plain {
            instruction.set_volatile(true)?;
        }
        if address.access == Access::Atomic {
            // It keeps its type's alignment, without which LLVM would call libatomic.
            return Ok(instruction.set_atomic_ordering(ORDERING)?);
        }
        Ok(instruction.set_alignment(self.alignment(address))?)
    }

    /// `call` is of `memcpy`, `memmove` or `memset`, whose fourth argument says whether it is volatile.
    fn describe_bulk_access(&self, call: PointerValue<'ctx>, addresses: &[Address]) {
        if addresses.iter().any(|address| address.access != Access::Plain) {
            let call = call.as_instruction().expect("a call is never folded");
            call.set_operand(3, self.context.bool_type().const_all_ones());
        }
    }

    /// The optimiser does best with the whole operation.
    fn pieces(&self, size: u64) -> Option<impl Iterator<Item = pieces::Chunk>> {
        pieces::of(size).filter(|_| !self.symbols.is_optimized)
    }

    fn copy(&self, to: Address, from: Address, size: u64) -> Result<()> {
        if let Some(pieces) = self.pieces(size) {
            let loaded: Vec<_> = pieces.map(|piece| (self.load(piece.scalar, piece.within(from)), piece)).collect();
            return loaded.into_iter().try_for_each(|(value, piece)| self.store(value?, piece.within(to)));
        }
        let are_apart = matches!((to.base, from.base), (Base::Slot(one), Base::Slot(other)) if one != other);
        let copy = if are_apart { Builder::build_memcpy } else { Builder::build_memmove };
        let (target, source) = (self.address(to)?, self.address(from)?);
        let call = copy(&self.builder, target, self.alignment(to), source, self.alignment(from), self.int64(size))?;
        self.describe_bulk_access(call, &[to, from]);
        Ok(())
    }

    fn zero(&self, to: Address, size: u64) -> Result<()> {
        if let Some(mut pieces) = self.pieces(size) {
            return pieces.try_for_each(|piece| self.store(self.constant(piece.scalar, 0)?, piece.within(to)));
        }
        let zero = self.context.i8_type().const_zero();
        let call = self.builder.build_memset(self.address(to)?, self.alignment(to), zero, self.int64(size))?;
        self.describe_bulk_access(call, &[to]);
        Ok(())
    }

    fn offset(&self, base: ValueId, index: ValueId, stride: i64) -> Result<PointerValue<'ctx>> {
        let mut index = self.value(index)?.into_int_value();
        if stride < 0 {
            index = self.builder.build_int_neg(index, "")?;
        }
        self.step(self.value(base)?.into_pointer_value(), index, stride.unsigned_abs())
    }

    fn step(&self, base: PointerValue<'ctx>, index: IntValue<'ctx>, stride: u64) -> Result<PointerValue<'ctx>> {
        let element = match stride {
            1 => types::scalar(self.context, Scalar::I8),
            _ => types::bytes(self.context, stride).into(),
        };
        // SAFETY: a single index suits any element type.
        Ok(unsafe { self.builder.build_gep(element, base, &[index], "") }?)
    }

    fn compare(&self, comparison: Comparison, left: ValueId, right: ValueId) -> Result<IntValue<'ctx>> {
        let (integer, float) = predicates(comparison);
        Ok(match (self.value(left)?, self.value(right)?) {
            (BasicValueEnum::FloatValue(left), right) => {
                self.builder.build_float_compare(float, left, right.into_float_value(), "")?
            }
            (BasicValueEnum::PointerValue(left), right) => {
                self.builder.build_int_compare(integer, left, right.into_pointer_value(), "")?
            }
            (left, right) => {
                self.builder.build_int_compare(integer, left.into_int_value(), right.into_int_value(), "")?
            }
        })
    }

    fn convert(&self, conversion: Conversion, operand: ValueId, to: Scalar) -> Result<BasicValueEnum<'ctx>> {
        let opcode = conversion_opcode(conversion, to);
        let converted = self.builder.build_cast(opcode, self.value(operand)?, types::scalar(self.context, to), "")?;
        if !matches!(conversion, Conversion::FloatToSigned | Conversion::FloatToUnsigned) {
            return Ok(converted);
        }
        // A float that does not fit gives poison, where the Unit promises some value.
        // SAFETY: the builder stands in a block, and inkwell has no call for this instruction.
        Ok(unsafe {
            BasicValueEnum::new(LLVMBuildFreeze(self.builder.as_mut_ptr(), converted.as_value_ref(), c"".as_ptr()))
        })
    }

    fn call(&self, call: &Call) -> Result<Option<BasicValueEnum<'ctx>>> {
        let callee = match call.callee {
            Callee::Direct(symbol) => self.symbols.globals[symbol].as_pointer_value(),
            Callee::Indirect(pointer) => self.value(pointer)?.into_pointer_value(),
        };
        let arguments = call.arguments.iter().map(|&id| Ok(self.value(id)?.into())).collect::<Result<Vec<_>>>()?;
        if let Some(scopes) = &self.scopes {
            scopes.leave_prologue(&self.builder);
        }
        let prototype = &self.symbols.prototypes[call.signature];
        let site = self.builder.build_indirect_call(prototype.ty, callee, &arguments, "")?;
        for &(place, attribute) in &prototype.attributes {
            site.add_attribute(place, attribute);
        }
        // Two calls that became one would have no site, and nor would what is inlined into a function that has none.
        site.add_attribute(AttributeLoc::Function, self.symbols.no_merge);
        if self.function.site.is_none()
            || self.symbols.kept_calls.contains(&(self.function.symbol, self.values.next_idx()))
        {
            site.add_attribute(AttributeLoc::Function, types::attribute(self.context, "noinline", 0));
        }
        Ok(site.try_as_basic_value().basic())
    }

    /// On some of its cases. Many are first halved by comparison.
    fn switch(&self, switch: &Switch, cases: &[(u64, BlockId)]) -> Result<()> {
        let subject = self.value(switch.subject)?.into_int_value();
        let constant = |bits| subject.get_type().const_int(bits, false);
        if cases.len() <= MAX_CASES {
            let cases: Vec<_> = cases.iter().map(|&(bits, block)| (constant(bits), self.block(block))).collect();
            self.builder.build_switch(subject, self.block(switch.default), &cases)?;
            return Ok(());
        }
        let (lower, upper) = cases.split_at(cases.len() / 2);
        let is_lower = self.builder.build_int_compare(IntPredicate::ULT, subject, constant(upper[0].0), "")?;
        let halves = [lower, upper].map(|cases| (self.context.append_basic_block(self.target, "block"), cases));
        self.builder.build_conditional_branch(is_lower, halves[0].0, halves[1].0)?;
        halves.into_iter().try_for_each(|(block, cases)| {
            self.builder.position_at_end(block);
            self.switch(switch, cases)
        })
    }
}

fn set_alignment<'ctx>(value: impl BasicValue<'ctx>, alignment: u32) -> Result<()> {
    Ok(value.as_instruction_value().expect("memory operations are never folded").set_alignment(alignment)?)
}
