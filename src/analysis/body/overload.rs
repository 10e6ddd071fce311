//! Operators on anything but numbers and pointers: those that methods define, and `==` on handles and optionals.

use super::operator::Operand;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::Span;
use crate::syntax::ast::BinaryOp;
use crate::types::{Type, TypeId};

impl Analyser<'_> {
    /// `None` if the operands give the operator no meaning.
    pub fn overloaded(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Option<Fact> {
        let is_equality = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        let [left, right] = [(left, right), (right, left)].map(|(side, other)| match side.expr {
            Some(expr) if is_equality && side.fact.is_narrowed && self.suits_optional(side.fact.ty, other.fact) => {
                Operand { fact: self.as_declared(expr, Context::None), ..side }
            }
            Some(expr) if side.fact.is_literal && op != BinaryOp::Multiply => {
                let other = self.types.present(other.fact.ty).unwrap_or(other.fact.ty);
                if self.types.is_str(other) { self.operand(expr, Context::Type(other)) } else { side }
            }
            _ => side,
        });
        let (one, other) = (left.fact.ty, right.fact.ty);
        if self.types.is_open(one) || self.types.is_open(other) {
            return Some(Fact::UNKNOWN);
        } else if is_equality && [one, other].iter().any(|&ty| ty == TypeId::ABSENT || self.types.present(ty).is_some())
        {
            return self.equal_optionals(op, left, right, span);
        } else if let Some(fact) = op.is_comparison().then(|| self.against_c_text(left, right, span)).flatten() {
            return Some(fact);
        }
        let is_negated = matches!(op, BinaryOp::NotEqual | BinaryOp::LessEqual | BinaryOp::GreaterEqual);
        for &(method, is_swapped) in methods_of(op) {
            let (object, argument) = if is_swapped { (right, left) } else { (left, right) };
            let record = self.types.record(object.fact.ty);
            let Some(record) = record.filter(|&it| self.has_method(it, method.name(), span)) else { continue };
            let Some((function, signature)) = self.protocol(record, method, 1, span, "an operand") else {
                return Some(Fact::UNKNOWN);
            };
            if self.accepts(argument, signature.parameters[1], span) {
                let result =
                    self.value_fact(signature.result, Meaning::Overloaded { function, is_swapped, is_negated });
                let is_sound = !op.is_comparison() || self.convert(result, TypeId::BOOL, span, None).ty == TypeId::BOOL;
                return Some(if is_sound { result } else { Fact::UNKNOWN });
            }
        }
        let is_identity = is_equality && self.types.is_handle(one) && self.types.may_equal(one, other);
        is_identity.then_some(Fact::value(TypeId::BOOL, Meaning::Identity))
    }

    /// Whether `==` could take `other` beside a `ty | None`.
    fn suits_optional(&self, ty: TypeId, other: Fact) -> bool {
        let is_text = other.is_literal && self.types.is_str(ty);
        is_text || [ty, TypeId::ABSENT].contains(&other.ty) || self.types.present(other.ty).is_some()
    }

    /// Converts an operand to `ty`, if it can be.
    fn accepts(&mut self, operand: Operand, ty: TypeId, span: Span) -> bool {
        let fact = operand.expr.map_or(operand.fact, |expr| self.value(expr, self.wanting(ty)));
        self.converts(fact.ty, ty) && self.convert(fact, ty, span, operand.expr).ty != TypeId::UNKNOWN
    }

    fn equal_optionals(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Option<Fact> {
        let (one, other) = (left.fact.ty, right.fact.ty);
        let (optional, rest) = if self.types.present(one).is_some() { (one, right) } else { (other, left) };
        if self.types.present(optional).is_none() {
            let is_allowed = self.frame.env.demand.is_some() || one == other;
            return is_allowed.then_some(Fact::value(TypeId::BOOL, Meaning::Identity));
        } else if rest.fact.ty == TypeId::ABSENT {
            return Some(Fact::value(TypeId::BOOL, Meaning::Identity));
        }
        self.accepts(rest, optional, span).then_some(())?;
        let function = self.known_function(Known::AreEqual, vec![optional], span)?;
        let meaning = Meaning::Overloaded { function, is_swapped: false, is_negated: op == BinaryOp::NotEqual };
        Some(Fact::value(TypeId::BOOL, meaning))
    }

    fn against_c_text(&mut self, left: Operand, right: Operand, span: Span) -> Option<Fact> {
        let is_swapped = self.types.is_str(right.fact.ty);
        let (text, other) = if is_swapped { (right.fact, left.fact) } else { (left.fact, right.fact) };
        (self.types.is_str(text.ty) && self.is_c_text(other.ty)).then_some(())?;
        self.decay(other, span);
        let function = self.need(Known::CompareWithC, span)?;
        Some(Fact::value(TypeId::BOOL, Meaning::ThreeWay { function, is_swapped }))
    }

    pub fn is_c_text(&self, ty: TypeId) -> bool {
        matches!(self.types[self.types.erased(ty)], Type::Pointer(TypeId::INT8) | Type::Array(TypeId::INT8, _))
    }
}

/// The methods to try, each with whether it is the right operand's.
fn methods_of(op: BinaryOp) -> &'static [(Known, bool)] {
    match op {
        BinaryOp::Add => &[(Known::Plus, false), (Known::ReflectedPlus, true)],
        BinaryOp::Subtract => &[(Known::Minus, false), (Known::ReflectedMinus, true)],
        BinaryOp::Multiply => &[(Known::Times, false), (Known::ReflectedTimes, true)],
        BinaryOp::Divide => &[(Known::Over, false), (Known::ReflectedOver, true)],
        BinaryOp::Remainder => &[(Known::Modulo, false), (Known::ReflectedModulo, true)],
        BinaryOp::Equal | BinaryOp::NotEqual => &[(Known::Equal, false), (Known::Equal, true)],
        BinaryOp::Less | BinaryOp::GreaterEqual => &[(Known::Less, false)],
        BinaryOp::Greater | BinaryOp::LessEqual => &[(Known::Less, true)],
        _ => &[],
    }
}
