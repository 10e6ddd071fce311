//! `a[i]` and `a[i:j:k]`.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{BoundArgument, Callee, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Namespace;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{RecordId, Type};

pub enum Subscript {
    Done(Fact),
    /// `object[key]`, where the use decides which of the class's methods to call.
    Class {
        object: Fact,
        record: RecordId,
        key: ExprId,
    },
}

impl Analyser<'_> {
    pub fn index(&mut self, expr: ExprId, in_place: bool) -> Fact {
        let span = self.span(expr);
        let (object, record, key) = match self.subscript(expr) {
            Subscript::Done(fact) => return fact,
            Subscript::Class { object, record, key } => (object, record, key),
        };
        let has = |this: &mut Self, method: Known| this.has_method(record, method.name(), span);
        if (in_place || !has(self, Known::GetItem)) && has(self, Known::Ref) {
            return self.item_in_place(object, record, key, span);
        }
        let Some((getter, signature)) = self.protocol(record, Known::GetItem, 1, span, "indexed") else {
            return self.check_only(&[key]);
        };
        if !self.indexes_text(object.ty, key) {
            self.expect_key(key, signature.parameters[1]);
        }
        self.value_fact(signature.result, Meaning::GetItem(getter))
    }

    pub fn slice(&mut self, object: ExprId, parts: &[ExprId], span: Span) -> Fact {
        self.value(object, Context::Place);
        let record = self.receiver(object, span, "sliced");
        let method = record.and_then(|record| self.protocol(record, Known::Slice, parts.len(), span, "sliced"));
        let Some((function, signature)) = method else { return self.check_only(parts) };
        let bind = |(at, &value): (u32, &ExprId)| {
            self.expect(value, signature.parameters[at as usize + 1]);
            BoundArgument { value, parameter: Some(at) }
        };
        let arguments = (0..).zip(parts).map(bind).collect();
        self.call_fact(Callee::Method { function, object }, arguments, signature.result)
    }

    pub fn item_in_place(&mut self, object: Fact, record: RecordId, key: ExprId, span: Span) -> Fact {
        let Some((function, signature)) = self.protocol(record, Known::Ref, 1, span, "indexed") else {
            return self.check_only(&[key]);
        };
        self.expect_key(key, signature.parameters[1]);
        if self.types.pointee(signature.result).is_none() && !self.types.is_open(signature.result) {
            return self.fail(span, "`__ref__` must return a pointer to the element");
        }
        let Some(element) = self.element_of(signature.result, span) else { return Fact::UNKNOWN };
        // A class's own `__ref__` may well point into the object.
        let is_stored = object.is_stored || self.collection_of(object.ty).is_some();
        Fact { is_stored, ..self.place_fact(element, Meaning::Ref(function), Access::Plain) }
    }

    pub fn subscript(&mut self, expr: ExprId) -> Subscript {
        let (nodes, span) = (self.nodes(), self.span(expr));
        let ExprKind::Index(base, inside) = nodes[expr].kind else { return Subscript::Done(Fact::UNKNOWN) };
        if let Some(def) =
            self.unless_variable(base, Namespace::Function).filter(|&it| !self.decl(it).generics.is_empty())
        {
            return Subscript::Done(self.function_value(def, Some(&nodes[inside]), Context::None, span));
        }
        let object = self.value(base, Context::Place);
        let &[key] = &nodes[inside] else {
            self.check_only(&nodes[inside]);
            return Subscript::Done(self.fail(span, "these brackets take one index; a grid is indexed as `a[i][j]`"));
        };
        let element = match self.types[object.ty] {
            Type::Record(record) => {
                self.receiver(base, span, "indexed");
                return Subscript::Class { object, record, key };
            }
            Type::Array(element, _) => Some(self.part_of(object, element, Meaning::Plain)),
            Type::Pointer(_) => {
                self.element_of(object.ty, span).map(|element| self.place_fact(element, Meaning::Plain, Access::Plain))
            }
            _ if self.types.is_open(object.ty) => None,
            _ => {
                let error = Diagnostic::error(format!("{} cannot be indexed", self.show(object.ty)));
                self.report(span, self.unless_none(error, &[object.ty]));
                None
            }
        };
        let Some(element) = element else { return Subscript::Done(self.check_only(&[key])) };
        let index = self.value(key, Context::None);
        if let (Type::Array(_, length), Some(bits)) = (&self.types[object.ty], index.constant()) {
            self.frame.has_suspect_constant |= bits >= *length;
        }
        let index = index.ty;
        Subscript::Done(match self.types.integer(index).is_some() || self.types.is_open(index) {
            true => element,
            false => self.fail(self.span(key), format!("an index is an integer, not {}", self.show(index))),
        })
    }
}
