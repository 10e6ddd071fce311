//! Short hashes of declarations, which tell whether an edit changed what other modules rely on.

use serde::{Deserialize, Serialize};

use super::ast::Borrowable;
use super::{Token, TokenKind};
use crate::cache::Key;
use crate::diagnostic::Source;

/// A body is worth inlining up to this weight: one for each token, and more for each call, which it would keep.
pub(super) const INLINE_WEIGHT: usize = 320;
const CALL_WEIGHT: usize = 8;

/// The first half of a [`Key`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "serde_bytes")] [u8; 16]);

impl Digest {
    pub fn of(value: &impl Serialize) -> Self {
        Key::of(value).into()
    }

    /// Spacing and comments do not count.
    pub(super) fn of_tokens<'a>(source: &Source, tokens: impl IntoIterator<Item = &'a Token>) -> Self {
        let mut bytes = Vec::with_capacity(256);
        for token in tokens {
            bytes.extend_from_slice(source[token.span].as_bytes());
            // No text holds this byte.
            bytes.extend_from_slice(&[0xff, token.kind as u8]);
        }
        Key::of_bytes(&bytes).into()
    }
}

impl From<Key> for Digest {
    fn from(key: Key) -> Self {
        Self(std::array::from_fn(|index| key.0[index]))
    }
}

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
