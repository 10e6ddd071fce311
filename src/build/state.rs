//! The one file in which a project's build leaves what it knows. It is disposable: damage is a miss.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::pipeline::Memory;
use super::{Artifact, TestCase, Work};
use crate::cache::{Inputs, Key, PYXC_BUILD};
use crate::diagnostic::Diagnostic;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    /// All that the last build looked at, beyond the graph's files and folders.
    pub inputs: Inputs,
    /// `None` after a failure, since a failed build is never skipped.
    pub success: Option<Success>,
    pub memory: Memory,
}

/// What to say again while nothing changes.
#[derive(Serialize, Deserialize)]
pub struct Success {
    /// Of the command's options.
    pub request: Key,
    pub modules: usize,
    pub imports_headers: bool,
    pub warnings: Vec<Diagnostic>,
    pub artifacts: Vec<Artifact>,
    pub tests: Vec<TestCase>,
}

impl Success {
    pub fn work(&self) -> Work {
        let none = self.imports_headers.then_some(0);
        Work { modules: self.modules, headers_parsed: none, converted: none, ..Work::default() }
    }
}

/// It also makes another pyxc's state, or a copy of this one in another folder, a miss.
fn checksum(path: &Path, body: &[u8]) -> Key {
    Key::of(&(PYXC_BUILD, path.as_os_str(), Key::of_bytes(body)))
}

impl State {
    pub fn load(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (body, sum) = bytes.split_last_chunk()?;
        (checksum(path, body).0 == *sum).then(|| postcard::from_bytes(body).ok())?
    }

    pub fn save(&self, path: &Path) -> anyhow::Result<()> {
        let mut bytes = postcard::to_extend(self, Vec::with_capacity(2048 * self.memory.records.len()))?;
        bytes.extend(checksum(path, &bytes).0);
        super::folder::replace(path, &bytes)
    }
}
