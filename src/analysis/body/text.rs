//! `str`, `repr` and `hex`, and the values that these, `print` and f-strings take.

use super::binder::Parameters;
use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::types::{Type, TypeId};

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
        for (argument, &wanted) in arguments.iter().zip(&signature.parameters).filter(|_| known != Known::ToStr) {
            self.expect(argument.value, wanted);
        }
        self.call_fact(Callee::Function(function), arguments, ty)
    }

    /// `repr(...)` or `hex(...)`, which `known` does.
    pub fn text_call(&mut self, known: Known, call: CallSyntax, rule: &str) -> Fact {
        let Some(arguments) = self.bind_built_in(Parameters::between(1, 1), call.arguments, call.span, rule) else {
            return Fact::UNKNOWN;
        };
        let value = arguments[0].value;
        let given = if known == Known::ToHex { self.value(value, Context::None).ty } else { self.text_operand(value) };
        let (function, ty) = (self.known_function(known, vec![given], call.span), self.str_type());
        function.map_or(Fact::UNKNOWN, |function| self.call_fact(Callee::Function(function), arguments, ty))
    }

    /// The type as which a value is made into text. A character literal is text already.
    fn text_operand(&mut self, expr: ExprId) -> TypeId {
        let is_character = matches!(self.nodes()[self.nodes().without_parentheses(expr)].kind, ExprKind::Character(_));
        let context = if is_character { Context::Type(self.str_type()) } else { Context::Infer };
        let ty = self.value(expr, context).ty;
        self.shown_as(ty)
    }

    /// The same, in `print` or an f-string, where a character literal is a number.
    /// Without a specification, an optional need not still hold the value that it was found to hold.
    pub fn printed_operand(&mut self, expr: ExprId, has_spec: bool) -> TypeId {
        if let Some(warning) = self.character_warning(expr, "is written as") {
            self.report(self.span(expr), warning);
        }
        let fact = if has_spec { self.value(expr, Context::Infer) } else { self.as_declared(expr, Context::Infer) };
        self.shown_as(fact.ty)
    }

    fn shown_as(&self, ty: TypeId) -> TypeId {
        match self.types[ty] {
            Type::Null => TypeId::ADDRESS,
            _ if self.is_c_text(ty) => TypeId::TEXT,
            _ => ty,
        }
    }

    /// `left * right`. Whether a character in it is a number is settled only by the last context that it gets.
    pub fn product(&mut self, sides: [ExprId; 2], context: Context, span: Span) -> Fact {
        let fact = self.binary(BinaryOp::Multiply, sides, context, span);
        for side in sides {
            match self.character_warning(side, "is multiplied as") {
                Some(warning) if self.types.is_number(fact.ty) => _ = self.frame.misfits.entry(side).or_insert(warning),
                Some(_) if self.types.is_str(fact.ty) => _ = self.frame.misfits.swap_remove(&side),
                _ => {}
            }
        }
        fact
    }

    /// `None` for anything but a character literal.
    fn character_warning(&self, expr: ExprId, treatment: &str) -> Option<Diagnostic> {
        let ExprKind::Character(character) = self.nodes()[expr].kind else { return None };
        let (source, span) = (&self.nodes().source, self.span(expr));
        let (written, line_start) = (self.text(span), source.line_around(span.start).1.start);
        // Double quotes could end an f-string that it stands in.
        let may_be_in_quotes = character == '"' || source[Span { start: line_start, end: span.start }].contains('"');
        let text = if may_be_in_quotes {
            format!("str({written})")
        } else {
            format!("\"{}\"", &written[1..written.len() - 1])
        };
        let warning =
            Diagnostic::warning(format!("the character {written} {treatment} the number {}", character as u32));
        let warning = warning.help(format!("`{text}` is text, and `int32({written})` says that the number is meant"));
        Some(warning.fix(format!("write `{text}`"), [source.replace(span, text)]))
    }

    fn is_byte_list(&self, ty: TypeId) -> bool {
        self.collection_of(ty) == Some(Known::List)
            && self
                .types
                .record(ty)
                .is_some_and(|list| self.types.records[list].arguments[..] == [TypeId::integer(1, false)])
    }
}
