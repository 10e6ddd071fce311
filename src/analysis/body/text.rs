//! The forms that turn values into text.

use super::binder::Parameters;
use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::TypeId;

impl Analyser<'_> {
    /// `str(...)`, where `ty` is `str`.
    pub fn str_call(&mut self, ty: TypeId, call: CallSyntax) -> Fact {
        let rule = "`str` takes one value, or a pointer and a number of bytes";
        let Some(arguments) = self.bind_built_in(Parameters::between(0, 2), call.arguments, call.span, rule) else {
            return Fact::UNKNOWN;
        };
        let (known, types) = match arguments[..] {
            [] => return self.text_fact([].into(), ty),
            [only] => match self.text_operand(only.value) {
                given if self.is_c_text(given) => (Known::FromC, Vec::new()),
                given if self.is_byte_list(given) => (Known::FromList, Vec::new()),
                given => (Known::ToStr, vec![given]),
            },
            _ => (Known::FromMemory, Vec::new()),
        };
        let Some(function) = self.known_function(known, types, call.span) else { return Fact::UNKNOWN };
        let signature = self.declared.functions[function].signature.clone();
        for (argument, &wanted) in arguments.iter().zip(&signature.parameters) {
            self.expect(argument.value, wanted);
        }
        self.call_fact(Callee::Function(function), arguments, ty)
    }

    /// The type of a value that is about to become text, as a character literal does.
    fn text_operand(&mut self, expr: ExprId) -> TypeId {
        let is_character = matches!(self.nodes()[self.nodes().without_parentheses(expr)].kind, ExprKind::Character(_));
        let context = if is_character { Context::Type(self.str_type()) } else { Context::Infer };
        let ty = self.value(expr, context).ty;
        if ty == TypeId::NULL { TypeId::ADDRESS } else { ty }
    }

    fn is_byte_list(&self, ty: TypeId) -> bool {
        self.collection_of(ty) == Some(Known::List)
            && self
                .types
                .record(ty)
                .is_some_and(|list| self.types.records[list].arguments[..] == [TypeId::integer(1, false)])
    }
}
