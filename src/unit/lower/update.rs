//! `op=`, `++` and `--`, which on an atomic place are one step.

use super::place::Place;
use super::state::FunctionLowering;
use crate::elaborate::program::{NodeId, NodeKind};
use crate::syntax::ast::BinaryOp as Operator;
use crate::unit::{BinaryOp, Comparison, Instruction, Layout, Scalar, UnaryOp, ValueId};

impl FunctionLowering<'_, '_> {
    /// Stores `value`, which mentions what `target` held. Gives the old value and the new.
    pub fn update(&mut self, target: NodeId, value: NodeId) -> (ValueId, ValueId) {
        let place = self.place(target);
        self.position_access(target);
        if place.is_atomic() {
            return self.update_atomically(place, value);
        }
        let old = self.load(place);
        let new = self.value_from(old, value);
        (old, self.store(place, new))
    }

    fn value_from(&mut self, old: ValueId, value: NodeId) -> ValueId {
        let outer = self.current.replace(old);
        let new = self.value(value);
        self.current = outer;
        new
    }

    fn update_atomically(&mut self, place: Place, value: NodeId) -> (ValueId, ValueId) {
        if let NodeKind::Binary(op @ (Operator::Add | Operator::Subtract), left, right) = *self.kind(value)
            && matches!(self.kind(left), NodeKind::Current)
            && !place.scalar.is_float()
        {
            let mut amount = self.value(right);
            if op == Operator::Subtract {
                amount = self.code.emit(Instruction::Unary(UnaryOp::Negate, amount));
            }
            let old = self.code.emit(Instruction::FetchAdd(place.address, amount));
            return (old, self.code.emit(Instruction::Binary(BinaryOp::Add, old, amount)));
        }
        let operand = self.operand_of(value).map(|operand| (operand, self.value(operand)));
        let (outer, bits) = (std::mem::replace(&mut self.operand, operand), place.bits_scalar());
        let [attempt, done] = [(); 2].map(|_| self.code.block());
        self.code.start(attempt);
        let expected = self.code.emit(Instruction::Load(bits, place.address));
        let old = self.reinterpret(expected, place.scalar, place);
        let new = self.value_from(old, value);
        let new_bits = self.reinterpret(new, bits, place);
        let found = self.code.emit(Instruction::CompareExchange { address: place.address, expected, new: new_bits });
        let condition = self.code.emit(Instruction::Compare(Comparison::Equal, found, expected));
        self.code.end(Instruction::Branch { condition, then: done, otherwise: attempt });
        self.code.start(done);
        self.operand = outer;
        (old, new)
    }

    /// The right side of the `op=`, under any conversions of the result.
    fn operand_of(&self, value: NodeId) -> Option<NodeId> {
        match *self.kind(value) {
            NodeKind::Convert(inner) => self.operand_of(inner),
            NodeKind::Binary(_, _, operand) | NodeKind::Advance(_, operand) => Some(operand),
            _ => None,
        }
    }

    /// Between a float at `place` and the integer with the same bits. Any other value stays as it is.
    pub fn reinterpret(&mut self, value: ValueId, to: Scalar, place: Place) -> ValueId {
        if !place.scalar.is_float() {
            return value;
        }
        let slot = self.code.temporary(Layout { size: to.size().into(), align: to.size() });
        self.code.emit(Instruction::Store(slot, value));
        self.code.emit(Instruction::Load(to, slot))
    }
}
