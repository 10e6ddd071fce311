//! Implicit conversions and casts.

use super::binder::Parameters;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId, fold};

impl Analyser<'_> {
    /// Between values. An array's decay needs a place too, and is not counted here.
    pub fn converts(&self, from: TypeId, to: TypeId) -> bool {
        let types = &self.types;
        types.may_equal(from, to)
            || matches!((from, to), (TypeId::SIZE, TypeId::INT) | (TypeId::INT, TypeId::SIZE))
            || match (&types[from], &types[to]) {
                (Type::Integer(from), Type::Integer(to)) => from.is_signed == to.is_signed && from.size <= to.size,
                (Type::Integer(_), Type::Float32 | Type::Float64) | (Type::Float32, Type::Float64) => true,
                (Type::Pointer(_), Type::Pointer(_)) => {
                    [from, to].iter().any(|&it| types.may_equal(it, TypeId::ADDRESS))
                }
                (Type::Null, Type::Pointer(_)) | (Type::Absent, Type::Optional(_)) => true,
                (Type::Optional(_), Type::Optional(_)) => false,
                (_, &Type::Optional(inner)) => self.converts(from, inner),
                (_, Type::Pointer(_)) if types.is_str(from) => {
                    [TypeId::TEXT, TypeId::ADDRESS].contains(&types.erased(to))
                }
                _ => false,
            }
    }

    pub fn common_type(&self, left: TypeId, right: TypeId) -> Option<TypeId> {
        if left == right || (left, right) == (TypeId::INT, TypeId::SIZE) {
            return Some(right);
        }
        let common = self.converts(right, left).then_some(left).or_else(|| self.converts(left, right).then_some(right));
        // Which of the two it is would depend on the type arguments.
        common.map(
            |ty| if self.types.is_dependent(left) || self.types.is_dependent(right) { TypeId::UNKNOWN } else { ty },
        )
    }

    /// The same, where a value and `None` make an optional.
    pub fn joined(&mut self, one: TypeId, other: TypeId) -> Option<TypeId> {
        match (one, other) {
            (TypeId::ABSENT, ty) | (ty, TypeId::ABSENT) if self.types.pointee(ty).is_none() && ty != TypeId::NULL => {
                Some(self.types.optional(ty))
            }
            _ => self.common_type(one, other),
        }
    }

    fn casts(&self, from: TypeId, to: TypeId) -> bool {
        match (&self.types[from], &self.types[to]) {
            (Type::Parameter(_), _) | (_, Type::Parameter(_)) => true,
            (_, Type::Pointer(_)) if self.types.is_str(from) => true,
            (Type::Integer(_), Type::Pointer(_) | Type::Enum(_)) | (Type::Enum(_), Type::Enum(_)) => true,
            (Type::Pointer(_) | Type::Null, Type::Pointer(_) | Type::Integer(_) | Type::Bool) => true,
            (Type::Integer(_) | Type::Float32 | Type::Float64 | Type::Bool | Type::Enum(_), _) => {
                to == TypeId::BOOL || self.types.is_number(to)
            }
            _ => false,
        }
    }

    /// `expr` is where the value is written, if it is.
    pub fn convert(&mut self, original: Fact, to: TypeId, span: Span, expr: Option<ExprId>) -> Fact {
        let to = self.types.of_value(to);
        let fact = if self.types.pointee(to).is_some() { self.decay(original, span) } else { original };
        let from = fact.ty;
        if from == to {
            return fact;
        } else if self.types.is_open(from) || self.types.is_open(to) {
            return Fact::UNKNOWN;
        } else if self.converts(from, to) {
            self.warn_of_lost_access(from, to, span);
            self.prepare_conversion(fact, to, span);
            expr.into_iter().for_each(|expr| self.check_new_pointer(expr, to));
            return self.converted(fact, to);
        }
        let (wanted, found) = self.show_both(to, original.ty);
        let error = Diagnostic::error(format!("expected {wanted}, found {found}"));
        let advise = |error: Diagnostic, help: String, before: &str| {
            expr.into_iter().fold(error.help(help), |error, expr| self.wrap_fix(error, expr, before, ")"))
        };
        let error = match self.types.pointee(to) {
            Some(pointee) if pointee == from && fact.place.is_some() => {
                advise(error, "`addr(...)` gives a pointer to it".into(), "addr(")
            }
            Some(_) if fact.is_literal && fact.constant() == Some(0) => {
                let edit = expr.map(|_| self.nodes().source.replace(span, "null"));
                error.help("the pointer to nothing is `null`").fix("write `null`", edit)
            }
            Some(_) if from == TypeId::ABSENT => {
                let edit = expr.map(|_| self.nodes().source.replace(span, "null"));
                error.help("the pointer to nothing is `null`").fix("write `null`", edit)
            }
            _ if self.types.is_str(to) && self.is_c_text(from) => advise(
                error,
                "`str(...)` copies a C string. A variable that is to hold pointers needs its type: `var s: ptr[int8]`"
                    .into(),
                "str(",
            ),
            _ if self.types.is_str(from) && self.types.is_number(to) => {
                // A whole `str` is more likely meant to be parsed.
                self.as_c_string(error, expr.filter(|&it| matches!(self.nodes()[it].kind, ExprKind::Index(..))))
            }
            _ if self.differs_in_text(from, to) => self.as_c_strings(error, expr, to),
            _ if self.types.present(from).is_some() && self.types.present(to).is_none() => {
                let name = self.types.name(from);
                self.unless_none(error, &[from])
                    .help(format!("to pass it on untested, give its place the type `{name}`"))
            }
            _ if from == TypeId::ABSENT => error.help(format!("a `{} | None` may be `None`", self.types.name(to))),
            _ if self.types.pointee(from) == Some(to) => error.help("`[0]` gives what a pointer points at"),
            pointee if self.casts(from, to) && pointee.is_some() == self.types.pointee(from).is_some() => {
                let name = self.types.name(to);
                advise(error, format!("a cast converts it: `{name}(...)`"), &format!("{name}("))
            }
            _ => error,
        };
        self.reject(span, error)
    }

    /// Finds what elaboration will call for a conversion that is allowed.
    fn prepare_conversion(&mut self, fact: Fact, to: TypeId, span: Span) {
        let is_pointer = self.types.pointee(self.types.present(to).unwrap_or(to)).is_some();
        if is_pointer && self.types.is_str(fact.ty) && !matches!(fact.meaning, Meaning::Text(_)) {
            self.need(Known::BytesOf, span);
        }
        if self.types.present(to).is_some() {
            self.stack_extent(to, span);
        }
    }

    /// What a collection is asked for. A C string may look up a `str`.
    pub fn expect_key(&mut self, key: ExprId, ty: TypeId) -> Fact {
        if self.types.is_str(ty)
            && let Some(fact) = self.probe(key).filter(|fact| self.is_c_text(fact.ty))
        {
            self.decay(fact, self.span(key));
            self.need(Known::FromC, self.span(key));
            return Fact::value(ty, Meaning::Plain);
        }
        self.expect(key, ty)
    }

    fn warn_of_lost_access(&mut self, from: TypeId, to: TypeId, span: Span) {
        let access = |pointer| self.types.pointee(pointer).map(|pointee| self.types.qualifiers(pointee).access);
        if to != TypeId::ADDRESS && access(to).is_some() && access(from) > access(to) {
            let message = format!("as {}, this {} is read and written as plain memory", self.show(to), self.show(from));
            let help = "leave the type to be inferred, or cast the pointer if that is meant";
            self.report(span, Diagnostic::warning(message).help(help));
        }
    }

    /// After a conversion that is known to be allowed. The result is never a place.
    pub fn converted(&self, fact: Fact, to: TypeId) -> Fact {
        let meaning = match fact.meaning {
            Meaning::Constant(bits) if fact.ty == to => Some(Meaning::Constant(bits)),
            _ if self.types.present(to).is_some() => None,
            Meaning::Constant(bits) => fold::convert(&self.types, fact.ty, to, bits).map(Meaning::Constant),
            text @ Meaning::Text(_) if fact.ty == to || self.types.pointee(to).is_some() => Some(text),
            _ => None,
        };
        Fact::value(to, meaning.unwrap_or(Meaning::Plain))
    }

    /// An array as a pointer to its first element. Anything else stays as it is.
    pub fn decay(&mut self, fact: Fact, span: Span) -> Fact {
        match (&self.types[fact.ty], fact.place) {
            (&Type::Array(element, _), Some(access)) => {
                Fact::value(self.types.pointer_with(element, access), Meaning::Plain)
            }
            (Type::Array(..), None) => {
                self.fail(span, "this array is a temporary value, so it gives no pointer; put it in a variable")
            }
            _ => fact,
        }
    }

    pub fn cast(&mut self, to: TypeId, written: &[ExprId], span: Span) -> Fact {
        let to = self.types.of_value(to);
        let bound = Parameters::between(1, 1).bind(self.nodes(), written);
        if let Some(parsed) = self.parse_in_base(to, written, span) {
            return parsed;
        } else if !bound.mismatches.is_empty() {
            self.check_only(written);
            return self.fail(span, format!("a cast to {} takes one value", self.show(to)));
        }
        let original = self.value(written[0], Context::Cast(to));
        let fact = self.decay(original, span);
        if self.types.is_open(fact.ty) {
            return if to == TypeId::NONE { Fact::UNKNOWN } else { Fact::value(to, Meaning::Plain) };
        } else if let Some(parsed) = self.cast_text(to, fact.ty, written[0], span) {
            return parsed;
        } else if !self.casts(fact.ty, to) {
            let error = Diagnostic::error(format!("cannot cast {} to {}", self.show(original.ty), self.show(to)));
            return self.reject(span, self.unless_none(error, &[original.ty]));
        }
        self.prepare_conversion(fact, to, span);
        if fact.ty != to {
            self.check_new_pointer(written[0], to);
        }
        match self.converted(fact, to) {
            Fact { meaning: Meaning::Plain, .. } => {
                self.frame.has_suspect_constant |= fact.constant().is_some();
                self.call_fact(Callee::Cast, bound.arguments, to)
            }
            constant => constant,
        }
    }
}
