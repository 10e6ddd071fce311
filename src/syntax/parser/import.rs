//! `module`, `import` and `from`.

use compact_str::CompactString;

use super::cursor::Parser;
use crate::syntax::ast::{Import, ImportForm, ImportPath, ImportRequest, ImportedName, ItemKind};
use crate::syntax::literal;
use crate::syntax::token::TokenKind as K;

impl Parser<'_> {
    pub(super) fn module_line(&mut self) -> ItemKind {
        if !self.tree.items.iter().all(|item| matches!(item.kind, ItemKind::Docstring)) {
            self.fail(self.token().span, "`module` may only be the first line of a file");
        }
        self.bump();
        self.dotted();
        self.end_line();
        ItemKind::Module
    }

    /// `from` is not reserved, but `import` is, and no other line holds both.
    pub(super) fn at_from_import(&self) -> bool {
        let mut line = self.tokens[self.at..].iter().take_while(|token| token.kind != K::Newline);
        self.at_word("from") && (self.kind_ahead(1) == K::Name || line.any(|token| token.kind == K::Import))
    }

    /// `'import' path ('as' NAME)? | 'from' '.'* path 'import' ('*' | names | '(' names ')')`
    pub(super) fn import(&mut self, is_exported: bool) -> ItemKind {
        let is_from = !self.at(K::Import);
        self.bump();
        let start = self.token().span;
        let path = self.import_path(is_from);
        let path_span = self.since(start);
        let mut name_spans = Vec::new();
        let form = if is_from {
            self.expect(K::Import);
            let mut names = Vec::new();
            let mut name = |this: &mut Self| {
                let theirs = if this.kind_ahead(1) == K::Name { this.word() } else { this.name() };
                let ours = if this.eat_word("as") { this.name() } else { theirs };
                name_spans.push(theirs.to(ours));
                names.push(ImportedName { theirs: this.tree.text(theirs).into(), ours: this.tree.text(ours).into() });
            };
            if self.eat(K::OpenParen) {
                self.separated(K::CloseParen, &mut name);
                if names.is_empty() {
                    self.fail(self.since(start), "this imports no names");
                }
            } else if !self.eat(K::Star) {
                name(self);
                while self.eat(K::Comma) {
                    name(self);
                }
            }
            if names.is_empty() { ImportForm::Star } else { ImportForm::Names(names) }
        } else if self.eat_word("as") {
            name_spans.push(self.name());
            ImportForm::As(self.tree.text(name_spans[0]).into())
        } else {
            ImportForm::Plain
        };
        let import = Import { request: ImportRequest { path, form, is_exported }, path_span, name_spans };
        if self.end_line() { ItemKind::Import(import) } else { ItemKind::Invalid }
    }

    fn import_path(&mut self, may_be_relative: bool) -> ImportPath {
        if self.at(K::String) || self.at(K::Character) {
            let span = self.bump();
            let file = literal::string(self.tree.text(span)).map_err(|(message, _)| self.fail(span, message));
            return ImportPath::Header(file.unwrap_or_default().into());
        }
        let mut leading_dots = 0;
        while may_be_relative && matches!(self.kind(), K::Dot | K::Ellipsis) {
            leading_dots += self.bump().range().len() as u32;
        }
        let dotted = if leading_dots > 0 && self.at(K::Import) { CompactString::default() } else { self.dotted() };
        ImportPath::Module { leading_dots, dotted }
    }

    fn dotted(&mut self) -> CompactString {
        let mut dotted = CompactString::default();
        loop {
            let part = self.name();
            dotted.push_str(self.tree.text(part));
            if !self.eat(K::Dot) {
                return dotted;
            }
            dotted.push('.');
        }
    }
}
