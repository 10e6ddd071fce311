//! Scalar values and conditions.

use super::state::FunctionLowering;
use super::table::machine_bits;
use crate::elaborate::program::{NodeId, NodeKind};
use crate::syntax::ast::{BinaryOp as Operator, UnaryOp as Prefix};
use crate::syntax::with_stack;
use crate::types::TypeId;
use crate::unit::{
    Access, Address, BinaryOp, BlockId, Comparison, Conversion, Extension, Instruction, Linkage, Parameter, Scalar,
    Signature, UnaryOp, ValueId,
};

impl<'a> FunctionLowering<'_, 'a> {
    #[inline]
    pub fn ty(&self, node: NodeId) -> TypeId {
        self.body.nodes[node].ty
    }

    #[inline]
    pub fn kind(&self, node: NodeId) -> &'a NodeKind {
        &self.body.nodes[node].kind
    }

    /// Of a node that is known to be a scalar.
    #[inline]
    pub fn scalar(&self, node: NodeId) -> Scalar {
        self.unit.abi.scalar(self.ty(node)).unwrap_or(Scalar::Pointer)
    }

    pub fn is_signed(&self, ty: TypeId) -> bool {
        self.unit.program.types.representation(ty).is_none_or(|integer| integer.is_signed)
    }

    /// For its effects alone.
    pub fn evaluate(&mut self, node: NodeId) {
        match self.kind(node) {
            NodeKind::Sequence(steps) => steps.iter().for_each(|&step| with_stack(|| self.evaluate(step))),
            &NodeKind::Conditional { condition, then, otherwise } => {
                self.select(condition, then, otherwise, Self::evaluate)
            }
            NodeKind::Call(callee, arguments) => _ = self.call(node, *callee, arguments, None),
            NodeKind::Statements(statements) => self.block(statements),
            NodeKind::Local(_) => {}
            _ if self.unit.abi.scalar(self.ty(node)).is_some() => _ = self.value(node),
            &NodeKind::Assign { target, value } => _ = self.assign_aggregate(target, value),
            _ => _ = self.address(node),
        }
    }

    #[inline]
    pub fn value(&mut self, node: NodeId) -> ValueId {
        match *self.kind(node) {
            NodeKind::Constant(bits) => self.code.constant(self.scalar(node), machine_bits(self.scalar(node), bits)),
            _ if let Some((operand, value)) = self.operand
                && operand == node =>
            {
                value
            }
            NodeKind::Local(local) if self.body.nodes[node].access == Access::Plain => {
                let address = self.local(local);
                self.code.emit(Instruction::Load(self.scalar(node), address))
            }
            _ => with_stack(|| self.compute(node)),
        }
    }

    fn compute(&mut self, node: NodeId) -> ValueId {
        let scalar = self.scalar(node);
        let instruction = match *self.kind(node) {
            NodeKind::Text(ref text) => Instruction::SymbolAddress(self.unit.literal_symbol(text, self.ty(node))),
            NodeKind::CompareExchange { pointer, expected, new } => {
                let address = Address { access: Access::Atomic, ..self.value(pointer).into() };
                Instruction::CompareExchange { address, expected: self.value(expected), new: self.value(new) }
            }
            NodeKind::Function(function) => Instruction::SymbolAddress(self.unit.function_symbol(function)),
            NodeKind::AddressOf(place) => {
                let address = self.address(place);
                return self.code.pointer_to(address);
            }
            NodeKind::Unary(Prefix::Negate, operand) => Instruction::Unary(UnaryOp::Negate, self.value(operand)),
            NodeKind::Unary(Prefix::Complement, operand) => {
                Instruction::Unary(UnaryOp::Complement, self.value(operand))
            }
            NodeKind::Unary(Prefix::Not, operand) => {
                Instruction::Binary(BinaryOp::Xor, self.value(operand), self.code.constant(scalar, 1))
            }
            NodeKind::Binary(op, left, right) => return self.binary(node, op, left, right),
            NodeKind::Advance(first, second) => {
                let [first_value, second_value] = [first, second].map(|operand| self.value(operand));
                let (base, index) = if self.ty(first) == self.ty(node) {
                    (first_value, second_value)
                } else {
                    (second_value, first_value)
                };
                Instruction::Offset { base, index, stride: self.stride(self.ty(node)) }
            }
            NodeKind::Distance(left, right) => {
                let stride = self.stride(self.ty(left)).max(1);
                let [left, right] = [left, right].map(|pointer| self.convert(node, pointer, TypeId::INT));
                let bytes = self.code.emit(Instruction::Binary(BinaryOp::Subtract, left, right));
                Instruction::Binary(BinaryOp::Divide, bytes, self.code.constant(scalar, stride as u64))
            }
            NodeKind::Convert(operand) => return self.convert(node, operand, self.ty(node)),
            NodeKind::Conditional { .. } => {
                let result = self.code.temporary(self.unit.abi.layout(self.ty(node)));
                self.initialise(result, node);
                Instruction::Load(scalar, result)
            }
            NodeKind::Assign { target, value } => {
                let (place, value) = (self.place(target), self.value(value));
                self.position_access(target);
                return self.store(place, value);
            }
            NodeKind::Update { target, value, yields_old } => {
                let (old, new) = self.update(target, value);
                return if yields_old { old } else { new };
            }
            NodeKind::Current => return self.current.expect("`Current` stands only inside an `Update`"),
            NodeKind::Call(callee, ref arguments) => return self.call(node, callee, arguments, None),
            NodeKind::Sequence(ref steps) => {
                let last = self.all_but_last(steps);
                return self.value(last);
            }
            _ => return self.read(node),
        };
        self.code.emit(instruction)
    }

    /// Evaluates the steps of a sequence, and gives the one that is its value.
    pub fn all_but_last(&mut self, steps: &[NodeId]) -> NodeId {
        steps[..steps.len() - 1].iter().for_each(|&step| self.evaluate(step));
        steps[steps.len() - 1]
    }

    fn stride(&self, pointer: TypeId) -> i64 {
        self.unit.program.types.pointee(pointer).map_or(0, |element| self.unit.abi.layout(element).size as i64)
    }

    fn binary(&mut self, node: NodeId, op: Operator, left_node: NodeId, right_node: NodeId) -> ValueId {
        let (scalar, is_signed) = (self.scalar(left_node), self.is_signed(self.ty(left_node)));
        let (left, mut right) = (self.value(left_node), self.value(right_node));
        match op {
            Operator::Divide | Operator::Remainder => self.check_division(node, (left_node, left), (right_node, right)),
            Operator::ShiftLeft | Operator::ShiftRight => {
                self.check_shift(node, (right_node, right));
                right = self.resize(right, self.scalar(right_node), scalar, false);
            }
            _ => {}
        }
        let arithmetic = |signed, unsigned| Instruction::Binary(if is_signed { signed } else { unsigned }, left, right);
        let compare = |signed, unsigned| Instruction::Compare(if is_signed { signed } else { unsigned }, left, right);
        let instruction = match op {
            Operator::Remainder if scalar.is_float() => {
                let parameters = vec![Parameter::Scalar(scalar, Extension::None); 2];
                let signature =
                    Signature { parameters, results: [(scalar, Extension::None)].into(), fixed_parameters: None };
                let name = if scalar == Scalar::F32 { "fmodf" } else { "fmod" };
                return self.code.call(self.unit.builder.function(name, Linkage::Foreign, &signature), &[left, right]);
            }
            Operator::Add => Instruction::Binary(BinaryOp::Add, left, right),
            Operator::Subtract => Instruction::Binary(BinaryOp::Subtract, left, right),
            Operator::Multiply => Instruction::Binary(BinaryOp::Multiply, left, right),
            Operator::Divide => arithmetic(BinaryOp::Divide, BinaryOp::DivideUnsigned),
            Operator::Remainder => arithmetic(BinaryOp::Remainder, BinaryOp::RemainderUnsigned),
            Operator::ShiftLeft => Instruction::Binary(BinaryOp::ShiftLeft, left, right),
            Operator::ShiftRight => arithmetic(BinaryOp::ShiftRight, BinaryOp::ShiftRightUnsigned),
            Operator::BitAnd => Instruction::Binary(BinaryOp::And, left, right),
            Operator::BitOr => Instruction::Binary(BinaryOp::Or, left, right),
            Operator::BitXor => Instruction::Binary(BinaryOp::Xor, left, right),
            Operator::Equal => Instruction::Compare(Comparison::Equal, left, right),
            Operator::NotEqual => Instruction::Compare(Comparison::NotEqual, left, right),
            Operator::Less => compare(Comparison::Less, Comparison::Below),
            Operator::LessEqual => compare(Comparison::LessOrEqual, Comparison::BelowOrEqual),
            Operator::Greater => compare(Comparison::Greater, Comparison::Above),
            Operator::GreaterEqual => compare(Comparison::GreaterOrEqual, Comparison::AboveOrEqual),
        };
        self.code.emit(instruction)
    }

    fn convert(&mut self, node: NodeId, operand: NodeId, ty: TypeId) -> ValueId {
        let (value, from, is_signed) = (self.value(operand), self.scalar(operand), self.is_signed(self.ty(operand)));
        let to = self.unit.abi.scalar(ty).unwrap_or(from);
        if ty == TypeId::BOOL && self.ty(operand) != ty {
            let zero = self.code.constant(from, 0);
            return self.code.emit(Instruction::Compare(Comparison::NotEqual, value, zero));
        }
        if from.is_float() {
            self.check_cast(node, (operand, value), ty);
        }
        let conversion = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (true, true) => Conversion::FloatToFloat,
            (true, false) if self.is_signed(ty) => Conversion::FloatToSigned,
            (true, false) => Conversion::FloatToUnsigned,
            (false, true) if is_signed => Conversion::SignedToFloat,
            (false, true) => Conversion::UnsignedToFloat,
            (false, false) if from == Scalar::Pointer => {
                let integer = self.code.emit(Instruction::Convert(Conversion::PointerToInteger, value, Scalar::I64));
                return self.resize(integer, Scalar::I64, to, false);
            }
            (false, false) if to == Scalar::Pointer => {
                let integer = self.resize(value, from, Scalar::I64, is_signed);
                return self.code.emit(Instruction::Convert(Conversion::IntegerToPointer, integer, to));
            }
            (false, false) => return self.resize(value, from, to, is_signed),
        };
        self.code.emit(Instruction::Convert(conversion, value, to))
    }

    /// Between integers.
    pub fn resize(&mut self, value: ValueId, from: Scalar, to: Scalar, is_signed: bool) -> ValueId {
        let conversion = match from.size().cmp(&to.size()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => Conversion::Truncate,
            std::cmp::Ordering::Less if is_signed => Conversion::SignExtend,
            std::cmp::Ordering::Less => Conversion::ZeroExtend,
        };
        self.code.emit(Instruction::Convert(conversion, value, to))
    }

    /// Goes to one of two blocks, without first making a `bool` of `and`, `or` and `not`.
    pub fn branch(&mut self, condition: NodeId, if_true: BlockId, if_false: BlockId) {
        if !self.code.is_open {
            return;
        }
        match *self.kind(condition) {
            NodeKind::Constant(is_true) => {
                self.code.end(Instruction::Jump(if is_true != 0 { if_true } else { if_false }))
            }
            NodeKind::Unary(Prefix::Not, operand) => with_stack(|| self.branch(operand, if_false, if_true)),
            NodeKind::Conditional { condition, then, otherwise } => {
                let arms = [then, otherwise].map(|arm| match *self.kind(arm) {
                    NodeKind::Constant(is_true) => (None, if is_true != 0 { if_true } else { if_false }),
                    _ => (Some(arm), self.code.block()),
                });
                with_stack(|| self.branch(condition, arms[0].1, arms[1].1));
                for (arm, block) in arms {
                    if let Some(arm) = arm.filter(|_| self.code.start(block)) {
                        with_stack(|| self.branch(arm, if_true, if_false));
                    }
                }
            }
            _ => {
                let condition = self.value(condition);
                self.code.end(Instruction::Branch { condition, then: if_true, otherwise: if_false });
            }
        }
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId, lower: impl Fn(&mut Self, NodeId)) {
        let [if_true, if_false, end] = [(); 3].map(|_| self.code.block());
        self.branch(condition, if_true, if_false);
        for (block, arm) in [(if_true, then), (if_false, otherwise)] {
            if self.code.start(block) {
                with_stack(|| lower(self, arm));
                self.code.end(Instruction::Jump(end));
            }
        }
        self.code.start(end);
    }
}
