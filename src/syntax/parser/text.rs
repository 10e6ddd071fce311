//! String literals, f-strings and docstrings.

use super::cursor::Parser;
use crate::diagnostic::Span;
use crate::syntax::ast::{ExprKind, ExprList, StringId, TextConversion};
use crate::syntax::literal::{self, Quoting};
use crate::syntax::token::TokenKind as K;

/// The parts of an f-string, or of a specification in one. Its fields so far are in the parser's `pending`.
struct Parts {
    first: usize,
    /// Since the last field.
    text: String,
    start: Span,
}

impl Parser<'_> {
    /// One literal, or several that stand side by side.
    pub(super) fn text(&mut self) -> ExprKind {
        let (first, errors, mut parts) = (self.at, self.tree.errors.len(), self.start_parts());
        while matches!(self.kind(), K::String | K::Character | K::FormatString) {
            if self.at(K::FormatString) {
                let span = self.bump();
                self.parts(Quoting::of(self.tree.text(span)).is_raw, &mut parts);
                self.expect(K::FormatEnd);
            } else {
                parts.text.extend(self.literal(literal::string));
            }
        }
        let is_character = self.at == first + 1 && self.tokens[first].kind == K::Character;
        let kind = match parts.text.parse() {
            Ok(only) if is_character => ExprKind::Character(only),
            _ if self.pending.len() == parts.first => self.string(parts.text),
            _ => ExprKind::Format(self.finish_parts(parts)),
        };
        if self.tree.errors.len() > errors && !self.lost { ExprKind::Invalid } else { kind }
    }

    fn string(&mut self, text: String) -> ExprKind {
        self.tree.nodes.strings.push(text);
        ExprKind::String(StringId(self.tree.nodes.strings.len() as u32 - 1))
    }

    fn start_parts(&self) -> Parts {
        Parts { first: self.pending.len(), text: String::new(), start: self.token().span }
    }

    fn end_text(&mut self, parts: &mut Parts) {
        if !parts.text.is_empty() {
            let kind = self.string(std::mem::take(&mut parts.text));
            let text = self.add(kind, parts.start);
            self.pending.push(text);
        }
    }

    fn finish_parts(&mut self, mut parts: Parts) -> ExprList {
        self.end_text(&mut parts);
        self.finish_list(parts.first)
    }

    /// `(TEXT | field)*`
    fn parts(&mut self, is_raw: bool, parts: &mut Parts) {
        loop {
            match self.kind() {
                K::FormatText => parts.text.extend(self.literal(|text| literal::between_fields(text, is_raw))),
                K::OpenBrace => self.replacement_field(is_raw, parts),
                _ => return,
            }
        }
    }

    /// `'{' expr '='? ('!' NAME)? (':' parts)? '}'`
    fn replacement_field(&mut self, is_raw: bool, parts: &mut Parts) {
        let open = self.bump();
        let value = self.value();
        let is_labelled = self.eat(K::Assign);
        if is_labelled {
            let label = self.tree.text(Span { start: open.end, end: self.token().span.start });
            parts.text.push_str(&label.replace("\r\n", "\n"));
        }
        let by_default = (is_labelled && !self.at(K::Colon)).then_some(TextConversion::Repr);
        let conversion = if self.eat(K::Bang) { self.conversion() } else { by_default };
        self.end_text(parts);
        let has_spec = self.eat(K::Colon);
        let mut spec = self.start_parts();
        if has_spec {
            self.parts(is_raw, &mut spec);
        }
        let spec = self.finish_parts(spec);
        self.expect(K::CloseBrace);
        let value = if self.lost { self.partial(value) } else { value };
        let field = self.add(ExprKind::Field { value, conversion, spec }, open);
        self.pending.push(field);
        parts.start = self.token().span;
    }

    fn conversion(&mut self) -> Option<TextConversion> {
        let all = [("s", TextConversion::Str), ("r", TextConversion::Repr), ("a", TextConversion::Ascii)];
        let found = all.into_iter().find_map(|(letter, conversion)| self.eat_word(letter).then_some(conversion));
        if found.is_none() {
            self.expected("`r`, `s` or `a` after `!`");
        }
        found
    }

    /// Whether the rest of the line is a plain string.
    pub(super) fn at_docstring(&self) -> bool {
        let length = (0..).take_while(|&ahead| matches!(self.kind_ahead(ahead), K::String | K::Character)).count();
        !self.lost && length > 0 && self.kind_ahead(length) == K::Newline
    }

    /// Takes one with the end of its line. Its text is never needed, so any escape will do.
    pub(super) fn eat_docstring(&mut self) -> bool {
        let is_there = self.at_docstring();
        while is_there && !self.eat(K::Newline) {
            self.bump();
        }
        is_there
    }

    /// Takes a `:` and a body, if that is only a docstring.
    pub(super) fn eat_documentation(&mut self) -> bool {
        let start = self.at;
        let is_there = self.eat(K::Colon)
            && (self.eat_docstring()
                || self.eat(K::Newline) && self.eat(K::Indent) && self.eat_docstring() && self.eat(K::Dedent));
        self.at = if is_there { self.at } else { start };
        is_there
    }

    /// The block of a type, in which a docstring may stand on any line, or be all there is.
    pub(super) fn members(&mut self, what: &str, mut line: impl FnMut(&mut Self)) -> bool {
        self.eat_documentation()
            || self.lines(what, |this| {
                if !this.eat_docstring() {
                    line(this);
                }
            })
    }
}
