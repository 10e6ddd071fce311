//! The build id of libwild's outputs.
//!
//! Hashing the output would be a sixth of a link, and most of a patch. So the id is a hash of what went into it: the
//! objects' keys, the link line, the archives and start files, and the tables in which shared libraries leave a mark.

use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use object::read::elf::SectionHeader;
use object::{LittleEndian, ReadCache};
use serde::{Deserialize, Serialize};

use super::elf;
use crate::cache::{Inputs, Key, Stamp};

/// As long as the driver's.
const LENGTH: usize = 20;

/// The files that a link copied from, and a hash of their contents that lasts as long as their stamps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Copied {
    files: Inputs,
    pub contents: Key,
}

impl Copied {
    pub fn refresh(&mut self, files_read: &Inputs) -> Result<()> {
        let is_shared = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()).ends_with(".so")
        };
        let mut files = Inputs::default();
        files_read.paths().filter(|(path, _)| !is_shared(path)).for_each(|(path, stamp)| files.stamped(path, stamp));
        if files != self.files || files.paths().any(|(_, stamp)| stamp == Stamp::TooFresh) {
            let mut contents = files.paths().map(|(path, _)| Key::of_file(path)).collect::<Result<Vec<_>, _>>()?;
            contents.sort_unstable();
            *self = Self { files, contents: Key::of(&contents) };
        }
        Ok(())
    }
}

/// Makes the linker leave room for [`write`].
pub fn option() -> String {
    format!("--build-id=0x{}", "00".repeat(LENGTH))
}

pub fn write(draft: &Path, ingredients: &impl Serialize) -> Result<()> {
    let file = fs_err::OpenOptions::new().read(true).write(true).open(draft)?.into_file();
    let reader = &ReadCache::new(&file);
    let sections = elf::sections(reader)?;
    let named = |name: &str| sections.section_by_name(LittleEndian, name.as_bytes()).map(|(_, section)| section);
    let table = |name| named(name)?.data(LittleEndian, reader).ok().map(Key::of_bytes);
    let layout = Key::of_bytes(object::bytes_of_slice(sections.iter().as_slice()));
    let id = Key::of(&(ingredients, layout, [".dynamic", ".dynstr", ".gnu.version"].map(table)));
    let note = named(".note.gnu.build-id").and_then(|note| note.file_range(LittleEndian));
    let (start, size) = note.context("the linker left no room for a build id")?;
    Ok(file.write_all_at(&id.0[..LENGTH], start + size - LENGTH as u64)?)
}
