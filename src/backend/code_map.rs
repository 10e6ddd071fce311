//! Which site each stretch of an object's code belongs to.
//!
//! A map travels behind the ELF file that it describes, in the cache and from a farm, until the object is placed.
//! An object without sites needs no placing: a linker does not look behind the file.

use anyhow::{Context, Result};
use oxc_index::{IndexVec, define_index_type};
use serde::{Deserialize, Serialize};

use crate::unit::sites::{FileId, SiteId};

define_index_type! { pub struct InliningId = u32; }

#[derive(Serialize, Deserialize)]
pub struct CodeMap {
    pub dwarf: Dwarf,
    pub sections: Vec<MappedSection>,
    pub inlinings: IndexVec<InliningId, Inlining>,
}

/// What a debugger is to be told. The object has the sections for it, each with a symbol.
#[derive(Serialize, Deserialize)]
pub enum Dwarf {
    None,
    /// The names and lines of the user's functions.
    Lines,
    /// The object's `.debug_info` is whole, but for its lines. It numbers files as they stand here, from 1.
    Full(Vec<FileId>),
}

#[derive(Serialize, Deserialize)]
pub struct MappedSection {
    pub index: usize,
    /// In order.
    pub functions: Vec<MappedFunction>,
}

#[derive(Serialize, Deserialize)]
pub struct MappedFunction {
    pub start: u32,
    pub size: u32,
    /// One of its own. Without optimisation, its header.
    pub site: SiteId,
    /// In order, from offset 0.
    pub rows: Vec<Row>,
}

/// Holds until the next.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Row {
    /// From the start of the function.
    pub offset: u32,
    /// `None` where the optimiser has merged or moved code.
    pub site: Option<SiteId>,
    pub inlining: Option<InliningId>,
    pub role: RowRole,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowRole {
    /// A debugger may stop here.
    Statement,
    /// The same, and it is where a breakpoint on the function goes.
    PrologueEnd,
    Other,
}

/// A call whose callee's code stands in its place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Inlining {
    pub call: Option<SiteId>,
    pub outer: Option<InliningId>,
}

impl CodeMap {
    pub fn attach_to(&self, mut object: Vec<u8>) -> Result<Vec<u8>> {
        let start = object.len() as u64;
        postcard::to_extend(self, &mut object)?;
        object.extend(start.to_le_bytes());
        Ok(object)
    }

    /// The ELF file and its map.
    pub fn detach(object: &[u8]) -> Result<(&[u8], Self)> {
        let split = || {
            let (both, start) = object.split_last_chunk()?;
            let (elf, map) = both.split_at_checked(usize::try_from(u64::from_le_bytes(*start)).ok()?)?;
            Some((elf, postcard::from_bytes(map).ok()?))
        };
        split().context("the object has no map of its code")
    }
}
