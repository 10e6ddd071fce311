//! What a `str` does that its methods alone cannot say: casts that parse it, and its being immutable.

use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::library;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::TypeId;

/// For a `str` that stands where a number or a pointer would do.
pub const NO_NUMBER: &str = "a `str` is text, and so is `s[i]`: `ord(...)` gives a character's code, and `int(...)` parses. \
                             For a C string and its bytes, declare `var s: ptr[int8] = ...`";

impl Analyser<'_> {
    /// `to(value)`. `None` if that is an ordinary cast.
    pub fn cast_text(&mut self, to: TypeId, from: TypeId, value: ExprId, span: Span) -> Option<Fact> {
        if self.types.is_str(from) && (to == TypeId::BOOL || self.types.is_number(to)) {
            return Some(self.parse(Known::Parse, to, &[value], span));
        }
        // Generic code must mean the same for any pointer.
        let env = &self.frame.env;
        if to != TypeId::INT || !self.is_c_text(from) || !env.generics.is_empty() || library::contains(env.module) {
            return None;
        }
        let error = Diagnostic::error(format!("`int` of a {} could mean its text or its address", self.show(from)));
        let value = self.text(self.span(value));
        let help = format!("`int(str({value}))` parses the text, and `int(ptr[None]({value}))` gives the address");
        Some(self.reject(span, error.help(help)))
    }

    /// `to(text, base)`. `None` if the arguments are not of that form.
    pub fn parse_in_base(&mut self, to: TypeId, written: &[ExprId], span: Span) -> Option<Fact> {
        let (&[text, _], Some(_)) = (written, self.types.integer(to)) else { return None };
        let wanted = self.str_type();
        let given = self.value(self.nodes().without_label(text), Context::Type(wanted)).ty;
        (given == wanted || self.is_c_text(given) || self.types.is_open(given) || self.types.present(given).is_some())
            .then(|| self.parse(Known::ParseInBase, to, written, span))
    }

    fn parse(&mut self, parser: Known, to: TypeId, arguments: &[ExprId], span: Span) -> Fact {
        let Some(found) = self.known(parser).zip(self.known_function(parser, vec![to], span)) else {
            return self.check_only(arguments);
        };
        let (name, call) =
            (self.types.name(to), CallSyntax { brackets: None, arguments, context: Context::None, span });
        self.pass_declared(found, &name, call, Callee::Function(found.1), to)
    }

    /// A `str` takes an index of any integer type, as an array does.
    pub fn indexes_text(&mut self, object: TypeId, key: ExprId) -> bool {
        self.types.is_str(object) && self.probe(key).is_some_and(|index| self.types.integer(index.ty).is_some())
    }

    /// In `join(['a', 'b'])` and `join([])`, the items are of type `str`.
    pub fn texts_for_join(&mut self, items: ExprId) {
        let (text, span) = (self.str_type(), self.span(items));
        if let (ExprKind::Brackets(_), Some(list)) = (self.nodes()[items].kind, self.known(Known::List)) {
            let list = self.record_type(list, vec![text], span);
            self.expect(items, list);
        }
    }

    /// A value of type `ty` breaks `rule`, which asks for some number.
    pub fn refuse_as_number(&mut self, ty: TypeId, span: Span, rule: String) -> Fact {
        let error = Diagnostic::error(format!("{rule}, not {}", self.show(ty)));
        self.reject(span, if self.types.is_str(ty) { error.help(NO_NUMBER) } else { error })
    }

    /// `text[key] = value`, and the like.
    pub fn refuse_change_of_text(&mut self, key: ExprId, span: Span) -> Fact {
        self.check_only(&[key]);
        let help = "make a new one, as in `s = s[:i] + \"x\" + s[i + 1:]`, or change the `List` that `[*s]` gives";
        self.reject(span, Diagnostic::error("a `str` is immutable, so its characters cannot be assigned to").help(help))
    }
}
