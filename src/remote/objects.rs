//! What a build asks of the servers, and what it gets.

use anyhow::Result;

use crate::cache::Key;

/// The name of an action's one output.
pub const OBJECT_FILE: &str = "object.o";

/// An object that the local store lacks.
pub struct WantedObject {
    pub key: Key,
    /// What `pyxc compile-unit` turns into the object.
    pub request: Vec<u8>,
}

pub struct Obtained {
    pub bytes: Vec<u8>,
    /// Whether it was generated, here or on the farm, rather than found in a cache.
    pub was_compiled: bool,
}

/// Compiles on this machine and stores the result.
pub type Compile<'a> = &'a (dyn Fn(&WantedObject) -> Result<Vec<u8>> + Sync);
