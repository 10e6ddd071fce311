//! The parser's place among the tokens.
//!
//! After a mistake it is `lost` until the end of the line: it reports nothing more, and what it is asked for
//! comes back invalid. So every rule runs to its end, and the tree keeps what was understood.

use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, Tree};
use crate::syntax::stack::with_stack;
use crate::syntax::token::{Token, TokenKind, TokenKind as K};

/// Of brackets, prefix operators and blocks together.
const MAX_NESTING: u32 = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Module,
    /// The standard library may declare C's variables, with `extern var`, and intrinsics, with a generic `extern def`.
    Library,
}

pub struct Parser<'a> {
    pub tree: Tree,
    pub tokens: &'a [Token],
    pub at: usize,
    pub lost: bool,
    depth: u32,
    /// The elements of the lists that are being parsed, innermost last.
    pub pending: Vec<ExprId>,
    pub dialect: Dialect,
    /// The token at which the function that is being read may have one.
    pub docstring: Option<usize>,
}

impl<'a> Parser<'a> {
    pub fn new(tree: Tree, tokens: &'a [Token], dialect: Dialect) -> Self {
        Self { tree, tokens, at: 0, lost: false, depth: 0, pending: Vec::new(), dialect, docstring: None }
    }

    #[inline]
    pub fn token(&self) -> Token {
        self.tokens[self.at]
    }

    /// While lost, nothing matches.
    #[inline]
    pub fn kind(&self) -> TokenKind {
        if self.lost { K::Invalid } else { self.token().kind }
    }

    pub fn kind_ahead(&self, distance: usize) -> TokenKind {
        self.tokens.get(self.at + distance).map_or(K::End, |token| token.kind)
    }

    #[inline]
    pub fn at(&self, kind: TokenKind) -> bool {
        self.kind() == kind
    }

    /// Whether the next token is a name that has a special meaning in this position.
    pub fn at_word(&self, word: &str) -> bool {
        self.at(K::Name) && self.tree.text(self.token().span) == word
    }

    #[inline]
    pub fn bump(&mut self) -> Span {
        let span = self.token().span;
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    #[inline]
    pub fn eat(&mut self, kind: TokenKind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(K::Name)
    }

    #[inline]
    pub fn expect(&mut self, kind: TokenKind) {
        if !self.eat(kind) {
            self.expected(kind.describe());
        }
    }

    /// An empty span after a mistake.
    pub fn name(&mut self) -> Span {
        if self.at(K::Name) {
            return self.bump();
        }
        let span = self.token().span;
        if self.kind().is_reserved_word() {
            self.fail(span, format!("{} is a reserved word, so it cannot be a name", self.kind().describe()));
        }
        self.expected("a name");
        Span { end: span.start, ..span }
    }

    /// Any word, since C's names may be reserved here.
    pub fn word(&mut self) -> Span {
        if self.kind().is_reserved_word() { self.bump() } else { self.name() }
    }

    /// From `start` to the end of the last token taken.
    #[inline]
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    #[cold]
    pub fn expected(&mut self, what: &str) {
        if self.lost {
            return;
        }
        let Token { kind, span } = self.token();
        let found = if kind == K::Name { format!("`{}`", self.tree.text(span)) } else { kind.describe().to_owned() };
        self.fail(span, format!("expected {what}, found {found}"));
    }

    /// Reports a mistake that spoils the rest of the line.
    #[cold]
    pub fn fail(&mut self, span: Span, message: impl Into<String>) {
        if self.kind() != K::Invalid {
            self.report(span, message);
        }
        self.lost = true;
    }

    /// Reports a mistake after which parsing can go straight on.
    #[cold]
    pub fn report(&mut self, span: Span, message: impl Into<String>) {
        self.tree.errors.push(Diagnostic::error(message).at(self.tree.source.excerpt(span)));
    }

    /// Takes the end of the line, after dropping whatever stands before it. Tells whether the line was sound.
    pub fn end_line(&mut self) -> bool {
        if self.eat(K::Newline) {
            return true;
        }
        self.expected("the end of the line");
        self.lost = false;
        while !matches!(self.kind(), K::Newline | K::End) {
            self.bump();
        }
        self.bump();
        self.eat(K::Body);
        false
    }

    /// Drops the indented block that stands here, if one does.
    pub fn skip_block(&mut self) {
        let mut open = usize::from(self.eat(K::Indent));
        while open > 0 && !self.at(K::End) {
            open = open + usize::from(self.at(K::Indent)) - usize::from(self.at(K::Dedent));
            self.bump();
        }
    }

    /// `':' NL INDENT line+ DEDENT`, for a block of things other than statements.
    pub fn lines(&mut self, what: &str, mut line: impl FnMut(&mut Self)) -> bool {
        self.expect(K::Colon);
        let mut is_sound = self.end_line();
        if !self.eat(K::Indent) {
            if is_sound {
                self.report(self.tokens[self.at - 1].span, format!("expected an indented block of {what}"));
            }
            return false;
        }
        while !self.eat(K::Dedent) && !self.at(K::End) {
            if self.at(K::Indent) {
                self.unexpected_indent();
                self.skip_block();
                is_sound = false;
            } else {
                line(self);
            }
        }
        is_sound
    }

    pub fn unexpected_indent(&mut self) {
        self.report(self.token().span, "this line is indented, but no block opens here");
    }

    /// Elements between commas, up to and including `close`.
    #[inline]
    pub fn separated(&mut self, close: TokenKind, mut element: impl FnMut(&mut Self)) {
        while !self.at(close) && !self.lost {
            element(self);
            if !self.eat(K::Comma) {
                break;
            }
        }
        self.expect(close);
    }

    /// Runs `rule` one level deeper, or `None` past the limit.
    #[inline]
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth == MAX_NESTING {
            self.fail(self.token().span, format!("this is nested more than {MAX_NESTING} levels deep"));
            return None;
        }
        self.depth += 1;
        let result = if self.depth.is_multiple_of(16) { with_stack(|| rule(self)) } else { rule(self) };
        self.depth -= 1;
        Some(result)
    }
}
