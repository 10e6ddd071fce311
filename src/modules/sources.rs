//! Where every module's text comes from.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::cache::Stamp;
use crate::syntax::MAX_FILE_SIZE;

/// The disk, under texts that stand in for some of its files.
#[derive(Default)]
pub struct Sources {
    overlays: FxHashMap<PathBuf, Vec<u8>>,
}

impl Sources {
    /// `path` is the file's real path. It need not exist.
    pub fn overlay(&mut self, path: PathBuf, text: Vec<u8>) {
        self.overlays.insert(path, text);
    }

    /// Whether the text that was read with `stamp` is known to be there still.
    pub(super) fn vouches(&self, stamp: Stamp, path: &Path) -> bool {
        !self.overlays.contains_key(path) && stamp.holds_for(path)
    }

    /// The stamp is from before the text was read. An overlay's vouches for nothing.
    pub fn read(&self, path: &Path) -> io::Result<(Stamp, Vec<u8>)> {
        if let Some(text) = self.overlays.get(path) {
            return Ok((Stamp::TooFresh, text.clone()));
        }
        let too_large = || io::Error::other(format!("a source file may hold at most {} MiB", MAX_FILE_SIZE >> 20));
        let (stamp, file) = (Stamp::of(path), std::fs::File::open(path)?);
        let expected = file.metadata()?.len();
        if expected > MAX_FILE_SIZE {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(expected as usize + 1);
        file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_SIZE { Err(too_large()) } else { Ok((stamp, bytes)) }
    }
}
