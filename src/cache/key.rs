//! Names for contents.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A blake3 hash of everything that a result depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(#[serde(with = "serde_bytes")] pub [u8; 32]);

impl Key {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }

    pub fn of_file(path: &std::path::Path) -> std::io::Result<Self> {
        Ok(Self(*blake3::Hasher::new().update_reader(fs_err::File::open(path)?)?.finalize().as_bytes()))
    }

    /// The encoding gives every sequence its length, so two values of one type never run together.
    /// Pass a path as its `as_os_str()`: serde refuses a `Path` that is not UTF-8.
    pub fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(&postcard::to_vec(value).expect("keys are made of plain data"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from_bytes(self.0).to_hex())
    }
}
