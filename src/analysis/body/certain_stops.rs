//! The checks that constants make certain to fail, which are compile errors.
//!
//! They are looked for once a frame's facts are final, since a literal may first be tried with another type.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::library;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::types::{Type, TypeId, fold};

impl Analyser<'_> {
    /// Code that a constant condition keeps from running would not stop. A generic may guard a shift in that way.
    pub fn refuse_certain_stops(&mut self) {
        if !self.frame.has_suspect_constant || library::contains(self.frame.env.module) {
            return;
        }
        let mut found = self.certain_stops(|_| true);
        found.retain(|&(span, _)| !self.frame.unreached.iter().any(|it| it.start <= span.start && span.end <= it.end));
        found.into_iter().for_each(|(span, error)| self.report(span, error));
    }

    #[inline]
    pub fn note_right_operand(&mut self, op: BinaryOp, ty: TypeId, right: Fact) {
        let Some(bits) = right.constant() else { return };
        self.frame.has_suspect_constant |= match op {
            BinaryOp::Divide | BinaryOp::Remainder => bits == 0 || bits.cast_signed() == -1,
            _ => op.is_shift() && self.types.integer(ty).is_some_and(|integer| bits >= integer.bits().into()),
        };
    }

    pub fn certain_stops(&self, is_wanted: impl Fn(Span) -> bool) -> Vec<(Span, Diagnostic)> {
        let found = self.frame.facts.iter().filter_map(|(expr, fact)| Some((expr, self.certain_stop(expr, fact)?)));
        found.map(|(expr, error)| (self.span(expr), error)).filter(|&(span, _)| is_wanted(span)).collect()
    }

    #[inline]
    fn certain_stop(&self, expr: ExprId, fact: Fact) -> Option<Diagnostic> {
        match (self.nodes()[expr].kind, fact.meaning) {
            (ExprKind::Binary(op, left, right) | ExprKind::Assign { op: Some(op), target: left, value: right }, _) => {
                match op {
                    BinaryOp::Divide | BinaryOp::Remainder => self.bad_division(left, right, fact),
                    BinaryOp::ShiftLeft | BinaryOp::ShiftRight => self.bad_shift(left, right),
                    _ => None,
                }
            }
            (ExprKind::Index(array, inside), Meaning::Plain) => {
                self.bad_index(expr, array, *self.nodes()[inside].first()?)
            }
            (ExprKind::Call(..), Meaning::Call(call)) if let Callee::Cast = self.frame.facts.calls[call].callee => {
                self.bad_cast(self.frame.facts.calls[call].arguments[0].value, fact.ty)
            }
            _ => None,
        }
    }

    fn fact_of(&self, expr: ExprId) -> Option<Fact> {
        self.frame.facts.get(self.nodes().without_parentheses(expr))
    }

    /// A literal that does not fit its type has an error of its own.
    fn known_integer(&self, expr: ExprId) -> Option<i128> {
        let (fact, span) = (self.fact_of(expr)?, self.span(expr));
        let value = self.types.integer(fact.ty)?.value(fact.constant()?);
        let is_inside = |&misfit: &ExprId| span.range().contains(&(self.span(misfit).start as usize));
        (!self.frame.misfits.keys().any(is_inside)).then_some(value)
    }

    fn bad_division(&self, left: ExprId, right: ExprId, whole: Fact) -> Option<Diagnostic> {
        let (divisor, _) = (self.known_integer(right)?, self.types.integer(self.fact_of(left)?.ty)?);
        if divisor == 0 {
            return Some(Diagnostic::error("this divides by zero"));
        }
        let least = self.types.integer(whole.ty)?.min();
        let overflow = || Diagnostic::error(format!("dividing {least} by -1 overflows {}", self.show(whole.ty)));
        (divisor == -1 && self.known_integer(left)? == least).then(overflow)
    }

    fn bad_shift(&self, left: ExprId, right: ExprId) -> Option<Diagnostic> {
        let (count, ty) = (self.known_integer(right)?, self.fact_of(left)?.ty);
        let bits = self.types.integer(ty).filter(|integer| !(0..integer.bits().into()).contains(&count))?.bits();
        let message = format!("the shift count {count} is out of range for {}, which has {bits} bits", self.show(ty));
        let error = Diagnostic::error(message);
        Some(if (0..64).contains(&count) { error.help("cast the left operand to a wider type") } else { error })
    }

    fn bad_index(&self, element: ExprId, array: ExprId, index: ExprId) -> Option<Diagnostic> {
        let (nodes, index, whole) = (self.nodes(), self.known_integer(index)?, self.fact_of(array)?);
        let Type::Array(_, length) = self.types[whole.ty] else { return None };
        if (0..length.into()).contains(&index) {
            return None;
        }
        let field = match (nodes[nodes.without_parentheses(array)].kind, whole.meaning) {
            (ExprKind::Member(object, _), Meaning::Field(at)) => {
                self.fact_of(object).and_then(|object| Some((object.ty, self.types.field(object.ty, at)?.position)))
            }
            _ => None,
        };
        self.types.checked_length(whole.ty, field)?;
        let takes_address = |expr: ExprId| matches!(nodes[expr].kind, ExprKind::Addr(place) if nodes.without_parentheses(place) == element);
        if index == length.into() && self.frame.facts.iter().any(|(expr, _)| takes_address(expr)) {
            return None;
        }
        let error = Diagnostic::error(format!("the index {index} is out of range for an array of length {length}"));
        let from_start = i128::from(length) + index;
        Some(match (0..length.into()).contains(&from_start) {
            true => error.help(format!("an array does not count from its end: that element is at {from_start}")),
            false => error,
        })
    }

    fn bad_cast(&self, operand: ExprId, to: TypeId) -> Option<Diagnostic> {
        let operand = self.fact_of(operand).filter(|it| it.ty.is_float() && self.types.integer(to).is_some())?;
        let fits = fold::convert(&self.types, operand.ty, to, operand.constant()?).is_some();
        (!fits).then(|| Diagnostic::error(format!("the whole part of this float does not fit {}", self.show(to))))
    }
}
