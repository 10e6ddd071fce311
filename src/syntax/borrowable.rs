//! Which bodies other modules may compile.

use super::ast::Borrowable;
use super::token::{Token, TokenKind};
use crate::diagnostic::Span;

/// A body is worth inlining up to this weight: one for each token, and more for each call, which it would keep.
pub(super) const INLINE_WEIGHT: usize = 320;
const CALL_WEIGHT: usize = 8;

pub(super) fn borrowable(body: &[Token], is_generic: bool) -> Option<Borrowable> {
    if !is_generic && body.len() > INLINE_WEIGHT {
        return None;
    }
    let is_call = |pair: &&[Token]| pair[0].kind == TokenKind::Name && pair[1].kind == TokenKind::OpenParen;
    let weight = body.len() + CALL_WEIGHT * body.windows(2).filter(is_call).count();
    (is_generic || weight <= INLINE_WEIGHT).then(|| Borrowable { is_generic, mentions: mentions(body) })
}

pub(super) fn mentions(tokens: &[Token]) -> Vec<Span> {
    tokens.iter().filter(|token| token.kind == TokenKind::Name).map(|token| token.span).collect()
}
