//! Which bodies other modules may compile.

use super::ast::Borrowable;
use super::digest::Digest;
use super::token::{Token, TokenKind};
use crate::diagnostic::Source;

/// A body is worth inlining up to this weight: one for each token, and more for each call, which it would keep.
pub(super) const INLINE_WEIGHT: usize = 320;
const CALL_WEIGHT: usize = 8;

pub(super) fn borrowable(source: &Source, body: &[Token], is_generic: bool) -> Option<Borrowable> {
    if !is_generic && body.len() > INLINE_WEIGHT {
        return None;
    }
    let names = || body.iter().filter(|token| token.kind == TokenKind::Name).map(|token| token.span);
    let is_call = |pair: &&[Token]| pair[0].kind == TokenKind::Name && pair[1].kind == TokenKind::OpenParen;
    let weight = body.len() + CALL_WEIGHT * body.windows(2).filter(is_call).count();
    // Inlining an `assert` would make importers depend on its line, and so on every comment above it.
    let has_assert = names().any(|name| &source[name] == "assert");
    (is_generic || weight <= INLINE_WEIGHT && !has_assert).then(|| Borrowable {
        digest: Digest::of_tokens(source, body),
        is_generic,
        has_assert,
        mentions: names().collect(),
    })
}
