//! The files in which a project's build leaves what it knows. They are disposable: damage is a miss.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Artifact, TestCase, Work};
use crate::cache::{Key, PYXC_BUILD};
use crate::diagnostic::Diagnostic;

/// What to say again while nothing changes. A failed build leaves none, so it is never skipped.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// Of the command's options.
    pub request: Key,
    pub modules: usize,
    pub imports_headers: bool,
    pub warnings: Vec<Diagnostic>,
    pub artifacts: Vec<Artifact>,
    pub tests: Vec<TestCase>,
}

impl Receipt {
    pub fn work(&self) -> Work {
        let none = self.imports_headers.then_some(0);
        Work { modules: self.modules, headers_parsed: none, converted: none, ..Work::default() }
    }
}

/// It also makes another pyxc's file, or a copy of this one in another folder, a miss.
fn checksum(path: &Path, body: &[u8]) -> Key {
    Key::of(&(PYXC_BUILD, path.as_os_str(), Key::of_bytes(body)))
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = std::fs::read(path).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (checksum(path, body).0 == *sum).then(|| postcard::from_bytes(body).ok())?
}

pub fn save(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let expected = path.metadata().map_or(0, |old| old.len() as usize);
    let mut bytes = Vec::with_capacity(expected + expected / 8);
    postcard::to_extend(value, &mut bytes)?;
    bytes.extend(checksum(path, &bytes).0);
    super::folder::replace(path, &bytes)
}
