//! Results by key, shared by all of a user's builds.
//!
//! Invariant: the store may lose an entry but never gives a wrong one. An entry is its contents followed by a checksum
//! of them and the key, and it appears by rename, so writers need no lock. Its mtime is the time of its last use.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Key, location};

#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    notice: Option<String>,
    /// Disk space taken by the entries that were put since the last call of `trim_if_due`.
    pub(super) growth: AtomicU64,
    /// Why the first entry that could not be written was lost.
    pub(super) loss: OnceLock<String>,
}

impl Store {
    pub fn open() -> Result<Self> {
        let (folder, notice) = location::choose()?;
        Ok(Self { folder, notice, growth: AtomicU64::new(0), loss: OnceLock::new() })
    }

    /// Says where the cache went, if its usual place could not be used.
    pub fn notice(&self) -> Option<String> {
        self.notice.clone()
    }

    /// A folder that belongs to pyxc alone.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Another place for git checkouts, if this one is to blame for a `failure` to make one.
    pub fn spare_folder(&self, failure: &str) -> Option<PathBuf> {
        // What filled the disk may have been removed since.
        let was_full = ["No space left on device", "Disk quota exceeded"].iter().any(|words| failure.contains(words));
        let write = |folder: PathBuf| {
            std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder)?.write_all(&[0]))
        };
        (was_full || write(self.folder.join("git")).is_err()).then(location::spare)?.ok()
    }

    /// The cache folder as the user knows it, which holds [`Self::folder`].
    pub fn root(&self) -> &Path {
        self.folder.parent().expect("the store is below the cache folder")
    }

    /// An entry that is absent, unreadable or damaged is a miss.
    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let file = File::open(self.path_of(key)).ok()?;
        let contents = read_entry(&file, key)?;
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        // Failing to record the use only makes the entry look older.
        let _ = futimens(&file, &Timestamps { last_access: now, last_modification: now });
        Some(contents)
    }

    /// An entry that cannot be written is lost, like one that is trimmed. [`Self::trim_if_due`] tells of it.
    pub fn put(&self, key: Key, contents: &[u8]) {
        let entry = [contents, checksum(key, contents).as_bytes()].concat();
        match write_entry(&self.path_of(key), &entry) {
            Ok(()) => _ = self.growth.fetch_add(disk_space(entry.len() as u64), Ordering::Relaxed),
            Err(error) => _ = self.loss.set(format!("cannot write to the cache in {}: {error}", self.root().display())),
        }
    }

    /// Whether every entry that was put has been written.
    pub fn is_complete(&self) -> bool {
        self.loss.get().is_none()
    }

    pub fn get_value<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        postcard::from_bytes(&self.get(key)?).ok()
    }

    /// Fails only for a value that cannot be encoded.
    pub fn put_value<T: Serialize + ?Sized>(&self, key: Key, value: &T) -> Result<()> {
        self.put(key, &postcard::to_vec(value)?);
        Ok(())
    }

    pub(super) fn entries_folder(&self) -> PathBuf {
        self.folder.join("entries")
    }

    /// Sixteen shards let threads create files side by side, and are quick to make in an empty cache.
    fn path_of(&self, key: Key) -> PathBuf {
        let name = key.to_string();
        self.entries_folder().join(&name[..1]).join(&name)
    }
}

fn checksum(key: Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(&key.0, contents)
}

pub(super) fn read_entry(mut file: &File, key: Key) -> Option<Vec<u8>> {
    let mut entry = Vec::new();
    file.read_to_end(&mut entry).ok()?;
    let (contents, sum) = entry.split_last_chunk()?;
    let length = (checksum(key, contents) == *sum).then_some(contents.len())?;
    entry.truncate(length);
    Some(entry)
}

fn write_entry(path: &Path, entry: &[u8]) -> io::Result<()> {
    let shard = path.parent().expect("an entry is in a shard");
    let create = || tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(shard);
    let mut draft = match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => std::fs::create_dir_all(shard).and_then(|()| create()),
        result => result,
    }?;
    draft.as_file_mut().write_all(entry)?;
    draft.persist(path)?;
    Ok(())
}

/// Most entries are small, so what counts is the blocks that they take.
pub(super) fn disk_space(length: u64) -> u64 {
    length.max(1).next_multiple_of(4096)
}
