//! A source file as it was last seen.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::sources::Sources;
use super::summary::{Detail, Summary};
use crate::cache::{Key, Stamp};
use crate::syntax::{self, Bodies, Dialect, Digest, Tree};

#[derive(Serialize, Deserialize)]
pub struct File {
    path: OsString,
    pub stamp: Stamp,
    pub size: usize,
    /// Of the very bytes that were parsed.
    pub digest: Digest,
    pub summary: Summary,
    bodies: Bodies,
    /// Empty for a file known from an earlier build, until someone needs more than its summary.
    #[serde(skip)]
    tree: OnceLock<Option<Tree>>,
}

/// What a second look at a file found.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileChange {
    None,
    Stamp,
    Text,
    Declarations,
    Imports,
}

impl File {
    pub(super) fn new(path: PathBuf, bytes: Vec<u8>, dialect: Dialect, detail: Detail) -> Self {
        let (size, digest) = (bytes.len(), Key::of_bytes(&bytes).into());
        // Any small body may be inlined, and any of the standard library's is copied.
        let bodies = match dialect {
            Dialect::Module if detail.inlines => Bodies::Borrowable,
            Dialect::Module => Bodies::Generic,
            Dialect::Library => Bodies::All,
        };
        let tree = syntax::parse(path.clone(), bytes, dialect, bodies);
        let summary = Summary::of(&tree, detail);
        Self {
            path: path.into(),
            stamp: Stamp::TooFresh,
            size,
            digest,
            summary,
            bodies,
            tree: OnceLock::from(Some(tree)),
        }
    }

    pub fn read(sources: &Sources, path: &Path, detail: Detail) -> io::Result<Self> {
        let (stamp, bytes) = sources.read(path)?;
        Ok(Self { stamp, ..Self::new(path.to_owned(), bytes, Dialect::Module, detail) })
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// `None` if the file no longer holds the text that the summary describes. The build must then start again.
    pub fn tree(&self) -> Option<&Tree> {
        let parse = || {
            let (_, bytes) = Sources::default().read(self.path()).ok().filter(|(_, bytes)| self.holds(bytes))?;
            Some(syntax::parse(self.path().to_owned(), bytes, Dialect::Module, self.bodies))
        };
        self.tree.get_or_init(parse).as_ref()
    }

    pub fn changed_during_build(&self) -> bool {
        matches!(self.tree.get(), Some(None))
    }

    fn holds(&self, bytes: &[u8]) -> bool {
        self.digest == Key::of_bytes(bytes).into()
    }

    pub fn refresh(&mut self, sources: &Sources, detail: Detail) -> io::Result<FileChange> {
        if !self.changed_during_build() && sources.vouches(self.stamp, self.path()) {
            return Ok(FileChange::None);
        }
        let (stamp, bytes) = sources.read(self.path())?;
        if !self.changed_during_build() && self.holds(&bytes) {
            self.stamp = stamp;
            return Ok(FileChange::Stamp);
        }
        let new = Self { stamp, ..Self::new(self.path().to_owned(), bytes, Dialect::Module, detail) };
        let old = std::mem::replace(self, new);
        Ok(if old.summary.imports != self.summary.imports {
            FileChange::Imports
        } else if old.summary != self.summary {
            FileChange::Declarations
        } else {
            FileChange::Text
        })
    }
}
