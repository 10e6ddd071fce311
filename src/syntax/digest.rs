//! Short hashes of declarations, which tell whether an edit changed what other modules rely on.

use serde::{Deserialize, Serialize};

use super::token::Token;
use crate::cache::Key;
use crate::diagnostic::Source;

/// The first half of a [`Key`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "serde_bytes")] [u8; 16]);

impl Digest {
    pub fn of(value: &impl Serialize) -> Self {
        Key::of(value).into()
    }

    /// Another digest if `flag` is set, without the cost of hashing.
    pub fn with_flag(mut self, flag: bool) -> Self {
        self.0[0] ^= u8::from(flag);
        self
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
