//! Translates the body of one function to Cranelift IR.
//!
//! Cranelift's time goes with the number of instructions that it is given, so this emits as few as it can.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::packed_option::ReservedValue;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self, AbiParam, AtomicRmwOp, Block, ExtFuncData, ExternalName, FuncRef, GlobalValueData, InstBuilder,
    InstructionData, LibCall, MemFlagsData, Opcode, SigRef, SourceLoc, StackSlotData, StackSlotKind, TrapCode, Type,
    Value, types,
};
use cranelift_codegen::isa::CallConv;
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::elf::SymbolUse;
use super::footprints::Footprints;
use super::recent::Recent;
use super::switch;
use super::variables::{Slots, Variables};
use super::vocabulary::{POINTER, binary_opcode, condition_codes, signature, ty};
use crate::backend::pieces;
use crate::unit::{
    Access, Address, Base, BinaryOp, BlockId, Call, Callee, Comparison, Conversion, Function, Instruction, Scalar,
    SignatureId, Switch, SymbolId, UnaryOp, Unit, ValueId,
};

/// An access that may trap would get an entry in a table that nobody reads.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

pub struct Translator<'a> {
    unit: &'a Unit,
    cursor: FuncCursor<'a>,
    blocks: IndexVec<BlockId, Block>,
    variables: Variables,
    slots: Slots,
    recent: Recent,
    footprints: Footprints,
    values: IndexVec<ValueId, Value>,
    signatures: FxHashMap<SignatureId, SigRef>,
    callees: FxHashMap<(SymbolId, SignatureId), FuncRef>,
}

impl<'a> Translator<'a> {
    pub fn translate(
        convention: CallConv,
        unit: &'a Unit,
        function: &Function,
        variables: Variables,
        target: &'a mut ir::Function,
    ) -> Slots {
        let own_signature = unit.symbols[function.symbol].signature.expect("a function has a signature");
        target.signature = signature(&unit.signatures[own_signature], convention);
        let mut this = Self {
            unit,
            blocks: (0..function.block_count).map(|_| target.dfg.make_block()).collect(),
            cursor: FuncCursor::new(target),
            variables,
            recent: Recent::new(),
            footprints: Footprints::default(),
            slots: IndexVec::with_capacity(function.slots.len()),
            values: IndexVec::with_capacity(function.code.len()),
            signatures: FxHashMap::default(),
            callees: FxHashMap::default(),
        };
        this.enter(function);
        for (id, instruction) in function.code.iter_enumerated() {
            this.footprints.before(&function.code[id..].raw, &mut this.cursor);
            let value =
                if this.is_needless(function, id) { Value::reserved_value() } else { this.instruction(instruction) };
            this.values.push(value);
        }
        this.slots
    }

    fn enter(&mut self, function: &Function) {
        let entry = self.blocks[BlockId::new(0)];
        self.cursor.insert_block(entry);
        let target = &mut self.cursor.func.stencil;
        // Or else this would grow by one for each instruction.
        target.srclocs.resize(function.code.len());
        for parameter in &target.signature.params {
            target.dfg.append_block_param(entry, parameter.value_type);
        }
        for (id, slot) in function.slots.iter_enumerated() {
            let data = StackSlotData::new(
                StackSlotKind::ExplicitSlot,
                slot.layout.size as u32,
                slot.layout.align.ilog2() as u8,
            );
            let is_memory = self.variables.at(id.into()).is_none();
            self.slots.push(is_memory.then(|| self.cursor.func.create_sized_stack_slot(data)));
        }
    }

    /// Whether this is a jump or a label between two blocks that may as well be one.
    fn is_needless(&self, function: &Function, id: ValueId) -> bool {
        let is_join = |jump: ValueId| match function.code[jump..].raw {
            [Instruction::Jump(target), Instruction::Label(next), ..] => {
                target == next && self.variables.has_one_predecessor(next)
            }
            _ => false,
        };
        match function.code[id] {
            Instruction::Jump(_) => is_join(id),
            Instruction::Label(block) => block.index() == 0 || is_join(id - 1),
            _ => false,
        }
    }

    fn instruction(&mut self, instruction: &Instruction) -> Value {
        match *instruction {
            Instruction::Parameter(index) => {
                self.cursor.func.dfg.block_params(self.blocks[BlockId::new(0)])[index as usize]
            }
            Instruction::Constant(Scalar::F32, bits) => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            Instruction::Constant(Scalar::F64, bits) => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            Instruction::Constant(scalar, bits) => self.integer(ty(scalar), bits),
            Instruction::SymbolAddress(symbol) => self.symbol_address(symbol),
            Instruction::AddressOf(address) => self.address_of(address),
            Instruction::Offset { base, index, stride } => self.offset(self.values[base], self.values[index], stride),
            Instruction::Load(scalar, address) => self.load(scalar, address),
            Instruction::FetchAdd(address, amount) => {
                let (pointer, amount) = (self.address_of(address), self.values[amount]);
                let ty = self.type_of(amount);
                self.cursor.ins().atomic_rmw(ty, ACCESS, AtomicRmwOp::Add, pointer, amount)
            }
            Instruction::CompareExchange { address, expected, new } => {
                let pointer = self.address_of(address);
                self.cursor.ins().atomic_cas(ACCESS, pointer, self.values[expected], self.values[new])
            }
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
            Instruction::Label(block) => {
                self.cursor.insert_block(self.blocks[block]);
                self.variables.enter(self.cursor.func, block);
            }
            Instruction::Position { .. } => self.cursor.set_srcloc(SourceLoc::new(self.values.next_idx().raw())),
            Instruction::Store(address, value) => self.store(self.values[value], address),
            Instruction::Copy { to, from, size } => self.copy(to, from, size),
            Instruction::Zero { to, size } => self.zero(to, size),
            Instruction::Jump(block) => {
                let jump = self.cursor.ins().jump(self.blocks[block], []);
                self.variables.branch(self.cursor.func, jump);
            }
            Instruction::Branch { condition, then, otherwise } => {
                let branch =
                    self.cursor.ins().brif(self.values[condition], self.blocks[then], [], self.blocks[otherwise], []);
                self.variables.branch(self.cursor.func, branch);
            }
            Instruction::Switch(ref switch) => self.switch(switch),
            Instruction::Return(results) => {
                let results: SmallVec<Value, 2> = results.iter().flatten().map(|&result| self.values[result]).collect();
                self.cursor.ins().return_(&results);
            }
            Instruction::Unreachable => _ = self.cursor.ins().trap(TrapCode::unwrap_user(1)),
            _ => unreachable!("the instruction yields a value"),
        }
    }

    fn type_of(&self, value: Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn name(&mut self, reference: SymbolUse, symbol: SymbolId) -> ExternalName {
        ExternalName::User(self.cursor.func.declare_imported_user_function(reference.to(symbol)))
    }

    fn symbol_address(&mut self, symbol: SymbolId) -> Value {
        let name = self.name(SymbolUse::Address, symbol);
        let global = GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
        let global = self.cursor.func.create_global_value(global);
        self.cursor.ins().symbol_value(POINTER, global)
    }

    fn integer(&mut self, ty: Type, bits: u64) -> Value {
        let data = InstructionData::UnaryImm { opcode: Opcode::Iconst, imm: bits.cast_signed().into() };
        self.recent.reuse_or_emit(&mut self.cursor, data, ty)
    }

    fn address_of(&mut self, address: Address) -> Value {
        let base = self.base(address.base);
        if address.offset == 0 {
            return base;
        }
        let offset = self.integer(POINTER, i64::from(address.offset).cast_unsigned());
        self.binary(BinaryOp::Add, base, offset)
    }

    fn base(&mut self, base: Base) -> Value {
        match base {
            Base::Slot(slot) => {
                let stack_slot = self.slots[slot].expect("a variable has no address");
                let data = InstructionData::StackAddr { opcode: Opcode::StackAddr, stack_slot, offset: 0.into() };
                self.recent.reuse_or_emit(&mut self.cursor, data, POINTER)
            }
            Base::Value(value) => self.values[value],
        }
    }

    fn offset(&mut self, base: Value, mut index: Value, stride: i64) -> Value {
        if stride != 1 {
            let (op, operand) = match stride.cast_unsigned() {
                stride if stride.is_power_of_two() => (BinaryOp::ShiftLeft, stride.ilog2().into()),
                stride => (BinaryOp::Multiply, stride),
            };
            let operand = self.integer(POINTER, operand);
            index = self.binary(op, index, operand);
        }
        self.binary(BinaryOp::Add, base, index)
    }

    fn load(&mut self, scalar: Scalar, address: Address) -> Value {
        if let Some(variable) = self.variables.at(address) {
            return self.variables.get(variable);
        } else if address.access == Access::Atomic {
            let pointer = self.address_of(address);
            return self.cursor.ins().atomic_load(ty(scalar), ACCESS, pointer);
        }
        // A load that may trap is made even if nothing uses it.
        let flags = if address.access == Access::Volatile { MemFlagsData::new() } else { ACCESS };
        let base = self.base(address.base);
        self.cursor.ins().load(ty(scalar), flags, base, address.offset)
    }

    fn store(&mut self, value: Value, address: Address) {
        if let Some(variable) = self.variables.at(address) {
            return self.variables.set(variable, value);
        } else if address.access == Access::Atomic {
            let pointer = self.address_of(address);
            self.cursor.ins().atomic_store(ACCESS, value, pointer);
            return;
        }
        let base = self.base(address.base);
        self.cursor.ins().store(ACCESS, value, base, address.offset);
    }

    fn copy(&mut self, to: Address, from: Address, size: u64) {
        let Some(pieces) = pieces::of(size) else {
            let source = self.address_of(from);
            return self.call_library(LibCall::Memmove, to, source, size);
        };
        // All is read before anything is written, since the two may overlap.
        let loaded: SmallVec<_, 10> =
            pieces.map(|piece| (self.load(piece.scalar, piece.within(from)), piece)).collect();
        for (value, piece) in loaded {
            self.store(value, piece.within(to));
        }
    }

    fn zero(&mut self, to: Address, size: u64) {
        let Some(pieces) = pieces::of(size) else {
            let zero = self.integer(types::I64, 0);
            return self.call_library(LibCall::Memset, to, zero, size);
        };
        for piece in pieces {
            let zero = self.integer(ty(piece.scalar), 0);
            self.store(zero, piece.within(to));
        }
    }

    fn call_library(&mut self, function: LibCall, to: Address, source: Value, size: u64) {
        let arguments = [self.address_of(to), source, self.integer(types::I64, size)];
        let mut signature = ir::Signature::new(self.cursor.func.signature.call_conv);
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
        let data = InstructionData::Binary { opcode: binary_opcode(op, ty.is_float()), args: [left, right] };
        self.recent.reuse_or_emit(&mut self.cursor, data, ty)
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
        let arguments: SmallVec<Value, 8> = call.arguments.iter().map(|&argument| self.values[argument]).collect();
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
        let convention = self.cursor.func.signature.call_conv;
        *self
            .signatures
            .entry(id)
            .or_insert_with(|| self.cursor.func.import_signature(signature(&self.unit.signatures[id], convention)))
    }

    fn callee(&mut self, symbol: SymbolId, id: SignatureId) -> FuncRef {
        if let Some(&callee) = self.callees.get(&(symbol, id)) {
            return callee;
        }
        let is_variadic = self.unit.signatures[id].fixed_parameters.is_some();
        let name = self.name(if is_variadic { SymbolUse::VariadicCall } else { SymbolUse::Call }, symbol);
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
        let mut next = self.cursor.current_block();
        switch::dispatch(&mut self.cursor, subject, &cases, self.blocks[switch.default]);
        while let Some(block) = next {
            let branch = self.cursor.func.layout.last_inst(block).expect("the block was ended");
            self.variables.branch(self.cursor.func, branch);
            next = self.cursor.func.layout.next_block(block);
        }
    }
}
