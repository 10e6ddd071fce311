//! Translates the body of one function to Cranelift IR.
//!
//! Cranelift's time goes with the number of instructions that it is given, so this emits as few as it can.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::packed_option::ReservedValue;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self, AbiParam, ArgumentExtension, ArgumentPurpose, Block, ExtFuncData, ExternalName, FuncRef, GlobalValueData,
    InstBuilder, LibCall, MemFlagsData, Opcode, SigRef, StackSlot, StackSlotData, StackSlotKind, TrapCode, Type, Value,
    types,
};
use cranelift_codegen::isa::CallConv;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::elf::Reference;
use super::switch;
use crate::backend::pieces;
use crate::unit::{
    Address, Base, BinaryOp, BlockId, Call, Callee, Comparison, Conversion, Extension, Function, Instruction,
    Parameter, Scalar, Signature, SignatureId, SlotId, Switch, SymbolId, UnaryOp, Unit, ValueId,
};

const POINTER: Type = types::I64;

/// An access that may trap would get an entry in a table that nobody reads.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

pub struct Translator<'a> {
    unit: &'a Unit,
    cursor: FuncCursor<'a>,
    blocks: IndexVec<BlockId, Block>,
    /// Each with an address for loads and stores to share. Cranelift folds that into them, so it takes no register.
    slots: IndexVec<SlotId, (StackSlot, Value)>,
    values: IndexVec<ValueId, Value>,
    signatures: FxHashMap<SignatureId, SigRef>,
    callees: FxHashMap<(SymbolId, SignatureId), FuncRef>,
}

impl<'a> Translator<'a> {
    pub fn translate(unit: &'a Unit, function: &Function, target: &'a mut ir::Function) {
        let own_signature = unit.symbols[function.symbol].signature.expect("a function has a signature");
        target.signature = signature(&unit.signatures[own_signature]);
        let mut this = Self {
            unit,
            blocks: (0..function.block_count).map(|_| target.dfg.make_block()).collect(),
            cursor: FuncCursor::new(target),
            slots: IndexVec::with_capacity(function.slots.len()),
            values: IndexVec::with_capacity(function.code.len()),
            signatures: FxHashMap::default(),
            callees: FxHashMap::default(),
        };
        this.enter(function);
        for instruction in &function.code {
            let value = this.instruction(instruction);
            this.values.push(value);
        }
    }

    fn enter(&mut self, function: &Function) {
        let entry = self.blocks[0];
        self.cursor.insert_block(entry);
        let target = &mut self.cursor.func.stencil;
        for parameter in &target.signature.params {
            target.dfg.append_block_param(entry, parameter.value_type);
        }
        for slot in &function.slots {
            let data = StackSlotData::new(
                StackSlotKind::ExplicitSlot,
                slot.layout.size as u32,
                slot.layout.align.ilog2() as u8,
            );
            let slot = self.cursor.func.create_sized_stack_slot(data);
            self.slots.push((slot, self.cursor.ins().stack_addr(POINTER, slot, 0)));
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Value {
        match *instruction {
            Instruction::Parameter(index) => self.cursor.func.dfg.block_params(self.blocks[0])[index as usize],
            Instruction::Constant(Scalar::F32, bits) => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            Instruction::Constant(Scalar::F64, bits) => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            Instruction::Constant(scalar, bits) => self.cursor.ins().iconst(ty(scalar), bits.cast_signed()),
            Instruction::SymbolAddress(symbol) => self.symbol_address(symbol),
            Instruction::AddressOf(address) => self.address_of(address),
            Instruction::Offset { base, index, stride } => self.offset(self.values[base], self.values[index], stride),
            Instruction::Load(scalar, address) => self.load(scalar, address),
            Instruction::Unary(op, operand) => {
                let operand = self.values[operand];
                match op {
                    UnaryOp::Negate if self.type_of(operand).is_float() => self.cursor.ins().fneg(operand),
                    UnaryOp::Negate => self.cursor.ins().ineg(operand),
                    UnaryOp::Complement => self.cursor.ins().bnot(operand),
                }
            }
            Instruction::Binary(op, left, right) => self.binary(op, self.values[left], self.values[right]),
            Instruction::Compare(comparison, left, right) => {
                self.compare(comparison, self.values[left], self.values[right])
            }
            Instruction::Convert(conversion, operand, to) => self.convert(conversion, self.values[operand], ty(to)),
            Instruction::Call(ref call) => self.call(call),
            Instruction::SecondResult(first) => {
                let graph = &self.cursor.func.dfg;
                graph.inst_results(graph.value_def(self.values[first]).unwrap_inst())[1]
            }
            _ => {
                self.effect(instruction);
                Value::reserved_value()
            }
        }
    }

    /// Translates an instruction that yields no value.
    fn effect(&mut self, instruction: &Instruction) {
        match *instruction {
            Instruction::Label(block) if block.index() > 0 => self.cursor.insert_block(self.blocks[block]),
            Instruction::Label(_) | Instruction::Position { .. } => {}
            Instruction::Store(address, value) => self.store(self.values[value], address),
            Instruction::Copy { to, from, size } => self.copy(to, from, size),
            Instruction::Zero { to, size } => self.zero(to, size),
            Instruction::Jump(block) => _ = self.cursor.ins().jump(self.blocks[block], []),
            Instruction::Branch { condition, then, otherwise } => {
                self.cursor.ins().brif(self.values[condition], self.blocks[then], [], self.blocks[otherwise], []);
            }
            Instruction::Switch(ref switch) => self.switch(switch),
            Instruction::Return(results) => {
                let results: SmallVec<[Value; 2]> =
                    results.iter().flatten().map(|&result| self.values[result]).collect();
                self.cursor.ins().return_(&results);
            }
            Instruction::Unreachable => _ = self.cursor.ins().trap(TrapCode::unwrap_user(1)),
            _ => unreachable!("the instruction yields a value"),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn name(&mut self, reference: Reference, symbol: SymbolId) -> ExternalName {
        ExternalName::User(self.cursor.func.declare_imported_user_function(reference.to(symbol)))
    }

    fn symbol_address(&mut self, symbol: SymbolId) -> Value {
        let name = self.name(Reference::Address, symbol);
        let global = GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
        let global = self.cursor.func.create_global_value(global);
        self.cursor.ins().symbol_value(POINTER, global)
    }

    fn address_of(&mut self, Address { base, offset }: Address) -> Value {
        let base = match base {
            Base::Slot(slot) if offset >= 0 => {
                return self.cursor.ins().stack_addr(POINTER, self.slots[slot].0, offset);
            }
            _ => self.base(base),
        };
        if offset == 0 { base } else { self.cursor.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    fn base(&self, base: Base) -> Value {
        match base {
            Base::Slot(slot) => self.slots[slot].1,
            Base::Value(value) => self.values[value],
        }
    }

    fn offset(&mut self, base: Value, index: Value, stride: i64) -> Value {
        let distance = match stride {
            1 => index,
            2.. if stride.count_ones() == 1 => self.cursor.ins().ishl_imm_s(index, i64::from(stride.ilog2())),
            _ => self.cursor.ins().imul_imm_s(index, stride),
        };
        self.cursor.ins().iadd(base, distance)
    }

    fn load(&mut self, scalar: Scalar, address: Address) -> Value {
        let base = self.base(address.base);
        self.cursor.ins().load(ty(scalar), ACCESS, base, address.offset)
    }

    fn store(&mut self, value: Value, address: Address) {
        let base = self.base(address.base);
        self.cursor.ins().store(ACCESS, value, base, address.offset);
    }

    fn copy(&mut self, to: Address, from: Address, size: u64) {
        let Some(pieces) = pieces::of(size) else {
            let source = self.address_of(from);
            return self.call_library(LibCall::Memmove, to, source, size);
        };
        // All is read before anything is written, since the two may overlap.
        let loaded: SmallVec<[_; 10]> =
            pieces.map(|piece| (self.load(piece.scalar, piece.within(from)), piece)).collect();
        for (value, piece) in loaded {
            self.store(value, piece.within(to));
        }
    }

    fn zero(&mut self, to: Address, size: u64) {
        let Some(pieces) = pieces::of(size) else {
            let zero = self.cursor.ins().iconst(types::I64, 0);
            return self.call_library(LibCall::Memset, to, zero, size);
        };
        for piece in pieces {
            let zero = self.cursor.ins().iconst(ty(piece.scalar), 0);
            self.store(zero, piece.within(to));
        }
    }

    fn call_library(&mut self, function: LibCall, to: Address, source: Value, size: u64) {
        let arguments = [self.address_of(to), source, self.cursor.ins().iconst(types::I64, size.cast_signed())];
        let mut signature = ir::Signature::new(CallConv::SystemV);
        signature.params = vec![AbiParam::new(types::I64); arguments.len()];
        let signature = self.cursor.func.import_signature(signature);
        let callee = self.import(ExternalName::LibCall(function), signature);
        self.cursor.ins().call(callee, &arguments);
    }

    fn import(&mut self, name: ExternalName, signature: SigRef) -> FuncRef {
        self.cursor.func.import_function(ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ty = self.type_of(left);
        let (instruction, graph) = self.cursor.ins().Binary(binary_opcode(op, ty.is_float()), ty, left, right);
        graph.first_result(instruction)
    }

    fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let (integer, float) = condition_codes(comparison);
        if self.type_of(left).is_float() {
            self.cursor.ins().fcmp(float, left, right)
        } else {
            self.cursor.ins().icmp(integer, left, right)
        }
    }

    fn convert(&mut self, conversion: Conversion, operand: Value, to: Type) -> Value {
        match conversion {
            Conversion::Truncate => self.cursor.ins().ireduce(to, operand),
            Conversion::SignExtend => self.cursor.ins().sextend(to, operand),
            Conversion::ZeroExtend => self.cursor.ins().uextend(to, operand),
            Conversion::SignedToFloat => self.cursor.ins().fcvt_from_sint(to, operand),
            Conversion::UnsignedToFloat => self.cursor.ins().fcvt_from_uint(to, operand),
            Conversion::FloatToUnsigned if to == types::I64 => self.cursor.ins().fcvt_to_uint_sat(to, operand),
            // The saturating forms do not trap. They have no narrow results, and the signed one is the quicker.
            Conversion::FloatToSigned | Conversion::FloatToUnsigned => {
                let wide = self.cursor.ins().fcvt_to_sint_sat(types::I64, operand);
                if to == types::I64 { wide } else { self.cursor.ins().ireduce(to, wide) }
            }
            Conversion::FloatToFloat if to == types::F64 => self.cursor.ins().fpromote(to, operand),
            Conversion::FloatToFloat => self.cursor.ins().fdemote(to, operand),
            Conversion::IntegerToPointer | Conversion::PointerToInteger => operand,
        }
    }

    fn call(&mut self, call: &Call) -> Value {
        let arguments: SmallVec<[Value; 8]> = call.arguments.iter().map(|&argument| self.values[argument]).collect();
        let instruction = match call.callee {
            Callee::Direct(symbol) => {
                let callee = self.callee(symbol, call.signature);
                self.cursor.ins().call(callee, &arguments)
            }
            Callee::Indirect(pointer) => {
                let signature = self.signature(call.signature);
                self.cursor.ins().call_indirect(signature, self.values[pointer], &arguments)
            }
        };
        self.cursor.func.dfg.inst_results(instruction).first().copied().unwrap_or(Value::reserved_value())
    }

    fn signature(&mut self, id: SignatureId) -> SigRef {
        *self
            .signatures
            .entry(id)
            .or_insert_with(|| self.cursor.func.import_signature(signature(&self.unit.signatures[id])))
    }

    fn callee(&mut self, symbol: SymbolId, id: SignatureId) -> FuncRef {
        if let Some(&callee) = self.callees.get(&(symbol, id)) {
            return callee;
        }
        let is_variadic = self.unit.signatures[id].fixed_parameters.is_some();
        let name = self.name(if is_variadic { Reference::VariadicCall } else { Reference::Call }, symbol);
        let signature = self.signature(id);
        let callee = self.import(name, signature);
        self.callees.insert((symbol, id), callee);
        callee
    }

    fn switch(&mut self, switch: &Switch) {
        let mut subject = self.values[switch.subject];
        if self.type_of(subject) != types::I64 {
            subject = self.cursor.ins().uextend(types::I64, subject);
        }
        let cases: Vec<_> = switch.cases.iter().map(|&(value, block)| (value, self.blocks[block])).collect();
        switch::dispatch(&mut self.cursor, subject, &cases, self.blocks[switch.default]);
    }
}

fn ty(scalar: Scalar) -> Type {
    match scalar {
        Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Pointer => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

fn signature(signature: &Signature) -> ir::Signature {
    let scalar = |scalar, extension| AbiParam {
        extension: match extension {
            Extension::None => ArgumentExtension::None,
            Extension::Sign => ArgumentExtension::Sext,
            Extension::Zero => ArgumentExtension::Uext,
        },
        ..AbiParam::new(ty(scalar))
    };
    let parameter = |parameter: &Parameter| match *parameter {
        Parameter::Scalar(ty, extension) => scalar(ty, extension),
        Parameter::Memory(layout) => AbiParam::special(POINTER, ArgumentPurpose::StructArgument(layout.size as u32)),
        Parameter::ResultAddress(_) => AbiParam::special(POINTER, ArgumentPurpose::StructReturn),
    };
    ir::Signature {
        params: signature.parameters.iter().map(parameter).collect(),
        returns: signature.results.iter().map(|&(ty, extension)| scalar(ty, extension)).collect(),
        call_conv: CallConv::SystemV,
    }
}

fn binary_opcode(op: BinaryOp, is_float: bool) -> Opcode {
    match op {
        BinaryOp::Add if is_float => Opcode::Fadd,
        BinaryOp::Subtract if is_float => Opcode::Fsub,
        BinaryOp::Multiply if is_float => Opcode::Fmul,
        BinaryOp::Divide if is_float => Opcode::Fdiv,
        BinaryOp::Add => Opcode::Iadd,
        BinaryOp::Subtract => Opcode::Isub,
        BinaryOp::Multiply => Opcode::Imul,
        BinaryOp::Divide => Opcode::Sdiv,
        BinaryOp::DivideUnsigned => Opcode::Udiv,
        BinaryOp::Remainder => Opcode::Srem,
        BinaryOp::RemainderUnsigned => Opcode::Urem,
        BinaryOp::And => Opcode::Band,
        BinaryOp::Or => Opcode::Bor,
        BinaryOp::Xor => Opcode::Bxor,
        BinaryOp::ShiftLeft => Opcode::Ishl,
        BinaryOp::ShiftRight => Opcode::Sshr,
        BinaryOp::ShiftRightUnsigned => Opcode::Ushr,
    }
}

fn condition_codes(comparison: Comparison) -> (IntCC, FloatCC) {
    match comparison {
        Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
        Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Comparison::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        Comparison::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        Comparison::BelowOrEqual => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Above => (IntCC::UnsignedGreaterThan, FloatCC::GreaterThan),
        Comparison::AboveOrEqual => (IntCC::UnsignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}
