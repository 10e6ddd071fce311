//! The checks that stop a program. Each is a branch to one call of the run-time.

use super::state::FunctionLowering;
use crate::elaborate::program::{NodeId, NodeKind};
use crate::types::{Type, TypeId};
use crate::unit::run_time::{self, STOP, STOP_CAST};
use crate::unit::{Address, BinaryOp, Comparison, Conversion, Instruction, Scalar, ValueId};

/// A node, with its value.
type ValuedNode = (NodeId, ValueId);

impl FunctionLowering<'_, '_> {
    /// If the element's index may be out of range, how many indices are allowed.
    pub fn limit_to_check(&self, element: NodeId) -> Option<u64> {
        let NodeKind::Element { index, limit, .. } = *self.kind(element) else { return None };
        limit.filter(|&limit| self.unit.has_checks && !self.ranges.of(index).is_within(0, i128::from(limit) - 1))
    }

    pub fn check_index(&mut self, element: NodeId, index: ValuedNode, limit: u64) {
        let NodeKind::Element { base, .. } = *self.kind(element) else { return };
        let Type::Array(_, length) = self.unit.program.types[self.ty(base)] else { return };
        let holds = self.compare(Comparison::Below, index, limit);
        let message = || format!("the index %ld is out of range for an array of length {length}");
        self.stop_unless(holds, |this| this.stop(this.start_of(element), &message(), index));
    }

    pub fn check_division(&mut self, at: NodeId, dividend: ValuedNode, divisor: ValuedNode) {
        let ty = self.ty(at);
        let Some(integer) = self.unit.program.types.integer(ty).filter(|_| self.unit.has_checks) else { return };
        let divisors = self.ranges.of(divisor.0);
        if divisors.contains(0) {
            let holds = self.compare(Comparison::NotEqual, divisor, 0);
            let message = format!("{} is divided by zero", self.format_of(ty));
            self.stop_unless(holds, |this| this.stop(this.start_of(at), &message, dividend));
        }
        if divisors.contains(-1) && self.ranges.of(dividend.0).contains(integer.min()) {
            let is_larger = self.compare(Comparison::NotEqual, dividend, integer.min() as u64);
            let is_other = self.compare(Comparison::NotEqual, divisor, u64::MAX);
            let holds = self.code.emit(Instruction::Binary(BinaryOp::Or, is_larger, is_other));
            let message = format!("dividing %ld by -1 overflows `{}`", self.unit.program.types.name(ty));
            self.stop_unless(holds, |this| this.stop(this.start_of(at), &message, dividend));
        }
    }

    /// The count still has its own type.
    pub fn check_shift(&mut self, at: NodeId, count: ValuedNode) {
        let bits = 8 * self.scalar(at).size();
        if self.unit.has_checks && !self.ranges.of(count.0).is_within(0, i128::from(bits) - 1) {
            let holds = self.compare(Comparison::Below, count, bits.into());
            let (format, name) = (self.format_of(self.ty(count.0)), self.unit.program.types.name(self.ty(at)));
            let message = format!("the shift count {format} is out of range for `{name}`, which has {bits} bits");
            self.stop_unless(holds, |this| this.stop(this.start_of(at), &message, count));
        }
    }

    /// Of a float to the integer type `to`.
    pub fn check_cast(&mut self, at: NodeId, (operand, value): ValuedNode, to: TypeId) {
        let Some(integer) = self.unit.program.types.integer(to).filter(|_| self.unit.has_checks) else { return };
        let scalar = self.scalar(operand);
        let is_narrow = scalar == Scalar::F32;
        let bits = |whole: i128| if is_narrow { (whole as f32).to_bits().into() } else { (whole as f64).to_bits() };
        // Where floats are sparse, none lies between the minimum and the integer below it.
        let (below, is_sparse) = (bits(integer.min() - 1), bits(integer.min() - 1) == bits(integer.min()));
        let comparison = if is_sparse { Comparison::GreaterOrEqual } else { Comparison::Greater };
        let is_above = self.compare(comparison, (operand, value), below);
        let is_below = self.compare(Comparison::Less, (operand, value), bits(integer.max() + 1));
        let holds = self.code.emit(Instruction::Binary(BinaryOp::And, is_above, is_below));
        self.stop_unless(holds, |this| {
            this.position_call(this.start_of(at));
            let rest = this.text(&format!(" does not fit `{}`", this.unit.program.types.name(to)));
            let widen = Instruction::Convert(Conversion::FloatToFloat, value, Scalar::F64);
            let value = if is_narrow { this.code.emit(widen) } else { value };
            let is_narrow = this.code.constant(Scalar::I8, is_narrow.into());
            this.call_run_time(STOP_CAST, &[(Scalar::Pointer, rest), (Scalar::F64, value), (Scalar::I8, is_narrow)]);
        });
    }

    /// For a `Present` node, whose operand is at `address`.
    pub fn check_presence(&mut self, node: NodeId, address: Address) {
        let (NodeKind::Present(whole), types) = (self.kind(node), &self.unit.program.types) else { return };
        let ty = self.ty(*whole);
        let (scalar, offset) = types.presence_flag(ty).map_or((Scalar::Pointer, 0), |flag| (Scalar::I8, flag.offset));
        let address = self.code.displace(address, offset as i64);
        let (found, zero) = (self.code.emit(Instruction::Load(scalar, address)), self.code.constant(scalar, 0));
        let holds = self.code.emit(Instruction::Compare(Comparison::NotEqual, found, zero));
        self.stop_unless(holds, |this| {
            let name = types.name(ty);
            let message = match types.present(ty) {
                Some(_) => format!("this `{name}` has become `None` since it was tested"),
                None => format!("this `{name}` was never made"),
            };
            this.position_call(this.start_of(node));
            let (format, unused) = (this.text(&message), this.code.constant(Scalar::I64, 0));
            this.call_run_time(STOP, &[(Scalar::Pointer, format), (Scalar::I64, unused)]);
        });
    }

    /// For the value that no arm of a full `switch` takes.
    pub fn stop_at_stray_value(&mut self, header: u32, subject: ValuedNode) {
        let name = self.unit.program.types.name(self.ty(subject.0));
        self.stop(header, &format!("this `switch` met %ld, which is no member of `{name}`"), subject);
    }

    pub fn start_of(&self, node: NodeId) -> u32 {
        self.body.nodes[node].span.start
    }

    fn format_of(&self, ty: TypeId) -> &'static str {
        if self.is_signed(ty) { "%ld" } else { "%lu" }
    }

    fn compare(&mut self, comparison: Comparison, (node, value): ValuedNode, bits: u64) -> ValueId {
        let constant = self.code.constant(self.scalar(node), bits);
        self.code.emit(Instruction::Compare(comparison, value, constant))
    }

    fn stop_unless(&mut self, holds: ValueId, stop: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.code.block(), self.code.block());
        self.code.end(Instruction::Branch { condition: holds, then, otherwise });
        self.code.start(otherwise);
        stop(self);
        self.code.start(then);
    }

    fn stop(&mut self, offset: u32, format: &str, (node, value): ValuedNode) {
        self.position_call(offset);
        let value = self.resize(value, self.scalar(node), Scalar::I64, self.is_signed(self.ty(node)));
        let format = self.text(format);
        self.call_run_time(STOP, &[(Scalar::Pointer, format), (Scalar::I64, value)]);
    }

    fn text(&mut self, text: &str) -> ValueId {
        self.code.emit(Instruction::SymbolAddress(self.unit.text_symbol(&text.as_bytes().into())))
    }

    fn call_run_time(&mut self, name: &str, arguments: &[(Scalar, ValueId)]) {
        run_time::call(&mut self.unit.builder, &mut self.code, name, arguments);
        self.code.end(Instruction::Unreachable);
    }
}
