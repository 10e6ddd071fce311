//! Where in the source a Unit's code stands. This is kept apart from the Unit, so that a comment compiles nothing.
//!
//! Invariant: a table depends on nothing but what its module's record does. So the lines of a body that is borrowed
//! from another module count from its declaration, whose own line is asked for when the table is read.

use std::borrow::Cow;

use anyhow::Result;
use compact_str::CompactString;
use oxc_index::{IndexVec, define_index_type};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::modules::{Anchor, Tag};
use crate::syntax::Digest;

define_index_type! {
    /// A function's header, a statement, a call, a check or a declaration, numbered through one Unit.
    pub struct SiteId = u32;
}
define_index_type! { pub struct FileId = u32; }
define_index_type! { pub struct RoutineId = u32; }

impl SiteId {
    /// LLVM writes a number in as few bytes as it can, and from here on that is four: room for any line.
    const FIRST_LINE: u32 = 1 << 16;

    /// What a back end writes where DWARF wants a line.
    pub fn as_line(self) -> u32 {
        Self::FIRST_LINE + self.raw()
    }

    pub fn from_line(line: u64) -> Option<Self> {
        Some(Self::from_raw(u32::try_from(line).ok()?.checked_sub(Self::FIRST_LINE)?))
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SiteFile {
    Own,
    Borrowed(Tag),
    /// With its path. Its lines never change.
    Library(CompactString),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SiteTable {
    pub files: IndexVec<FileId, SiteFile>,
    /// The declarations that lines count from.
    pub anchors: Vec<(Tag, Anchor)>,
    /// Of all but `files` and `anchors`.
    pub digest: Digest,
    /// Encoded, since a build reads few tables.
    routines: ByteBuf,
}

/// The sites of one declaration, which follow each other.
#[derive(Serialize, Deserialize)]
struct Routine {
    name: CompactString,
    file: FileId,
    anchor: Option<usize>,
    /// How far each line is from the one before, and the column.
    steps: Vec<(i32, u32)>,
}

#[derive(Default)]
pub struct SiteTableBuilder {
    files: IndexVec<FileId, SiteFile>,
    anchors: Vec<(Tag, Anchor)>,
    routines: Vec<Routine>,
    count: u32,
    line: u32,
}

impl SiteTableBuilder {
    pub fn file(&mut self, file: SiteFile) -> FileId {
        self.files.position(|known| *known == file).unwrap_or_else(|| self.files.push(file))
    }

    /// Starts a declaration. With an anchor, its sites' lines count from `first_line`, where the anchor is now.
    pub fn begin(&mut self, name: CompactString, file: FileId, anchor: Option<(Tag, Anchor)>, first_line: u32) {
        self.line = if anchor.is_some() { first_line } else { 0 };
        self.routines.push(Routine { name, file, anchor: anchor.map(|_| self.anchors.len()), steps: Vec::new() });
        self.anchors.extend(anchor);
    }

    /// A column of 0 means the whole line.
    #[inline]
    pub fn add(&mut self, line: u32, column: u32) -> SiteId {
        let step = line.wrapping_sub(std::mem::replace(&mut self.line, line)).cast_signed();
        self.routines.last_mut().expect("a declaration has begun").steps.push((step, column));
        self.count += 1;
        SiteId::from_raw(self.count - 1)
    }

    pub fn finish(self) -> SiteTable {
        let routines = ByteBuf::from(postcard::to_vec(&self.routines).expect("plain data can be encoded"));
        SiteTable { files: self.files, anchors: self.anchors, digest: Digest::of(&routines), routines }
    }
}

/// What a table leaves to the build that reads it.
#[derive(Serialize)]
pub struct Surroundings<'a> {
    pub paths: IndexVec<FileId, Cow<'a, str>>,
    pub anchor_lines: Vec<u32>,
}

/// A table, read.
pub struct Lines<'a> {
    pub paths: IndexVec<FileId, Cow<'a, str>>,
    pub routines: IndexVec<RoutineId, Named>,
    pub sites: IndexVec<SiteId, Site>,
}

pub struct Named {
    pub name: CompactString,
    pub file: FileId,
    pub is_library: bool,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub routine: RoutineId,
    pub line: u32,
    /// Only calls and checks have one. Else it is 0.
    pub column: u32,
}

impl SiteTable {
    pub fn read<'a>(&self, surroundings: Surroundings<'a>) -> Result<Lines<'a>> {
        let mut lines = Lines { paths: surroundings.paths, routines: IndexVec::new(), sites: IndexVec::new() };
        for Routine { name, file, anchor, steps } in postcard::from_bytes::<Vec<_>>(&self.routines)? {
            let is_library = matches!(self.files[file], SiteFile::Library(_));
            let routine = lines.routines.push(Named { name, file, is_library });
            let mut line = anchor.map_or(0, |anchor| surroundings.anchor_lines[anchor]);
            lines.sites.extend(steps.into_iter().map(|(step, column)| {
                line = line.wrapping_add_signed(step);
                Site { routine, line, column }
            }));
        }
        Ok(lines)
    }
}

impl Lines<'_> {
    pub fn routine_of(&self, site: SiteId) -> &Named {
        &self.routines[self.sites[site].routine]
    }
}
