//! Keeps the store small and sound. Everything here is safe while builds run.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::store::{disk_space, read_entry};
use super::{Key, Store};

const DEFAULT_LIMIT: ByteSize = ByteSize::gib(2);

/// A build that was killed never reported what it stored, so the estimate is checked this often.
const RECOUNT_INTERVAL: Duration = Duration::from_hours(24);

/// A number of entries and the disk space that they take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub entries: u64,
    pub bytes: u64,
}

/// While this lives, trimming in any process spares the entries that were used since it was taken.
///
/// It is a locked file whose mtime is that moment, so a killed holder frees it.
#[derive(Debug)]
pub struct Lease {
    _file: Option<NamedTempFile>,
}

/// A running total that saves each build from listing the store.
#[derive(Serialize, Deserialize)]
struct Estimate {
    bytes: u64,
    counted: SystemTime,
}

/// An entry, or the draft of one.
struct StoredFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Store {
    /// Hold one for the length of a build. A lease that cannot be taken costs at most some work done twice.
    pub fn lease(&self) -> Lease {
        let folder = self.leases_folder();
        let file = std::fs::create_dir_all(&folder).and_then(|()| NamedTempFile::new_in(&folder));
        Lease { _file: file.ok().filter(|file| file.as_file().lock().is_ok()) }
    }

    /// The size in bytes that the store is kept under.
    pub fn limit() -> Result<u64> {
        let limit = match std::env::var("PYXC_CACHE_SIZE") {
            Ok(text) if !text.is_empty() => text
                .parse()
                .map_err(|_| anyhow!("PYXC_CACHE_SIZE is `{text}`, not a size such as `500MB` or `4GiB`"))?,
            _ => DEFAULT_LIMIT,
        };
        Ok(limit.as_u64())
    }

    /// Trims the store if it has outgrown its limit, far enough that the next builds will not have to.
    /// An error, which is also how a lost entry is reported, deserves only a warning.
    pub fn trim_if_due(&self) -> Result<()> {
        let limit = Self::limit()?;
        let growth = self.growth.swap(0, Ordering::Relaxed);
        let trimmed = self.revise_estimate(|old| {
            let recent = old.filter(|old| old.counted.elapsed().is_ok_and(|age| age < RECOUNT_INTERVAL));
            let grown = recent.map(|old| Estimate { bytes: old.bytes.saturating_add(growth), ..old });
            if let Some(estimate) = grown.filter(|estimate| estimate.bytes <= limit) {
                return Ok((estimate, ()));
            }
            Ok((self.evict(limit, limit / 4 * 3)?.0, ()))
        });
        self.loss.get().map_or(trimmed, |loss| Err(anyhow!("{loss}; later builds will repeat this work")))
    }

    /// Removes the least recently used entries until at most `limit` bytes remain, and tells what went.
    pub fn trim(&self, limit: u64) -> Result<Tally> {
        self.revise_estimate(|_| self.evict(limit, limit))
    }

    pub fn stats(&self) -> Tally {
        tally(&self.entries())
    }

    /// Reads every entry and removes the damaged ones. Returns the sound and the damaged.
    pub fn verify(&self) -> Result<(Tally, Tally)> {
        let named = self.entries().into_iter().filter_map(|entry| Some((entry.key()?, entry)));
        let (sound, damaged): (Vec<_>, Vec<_>) =
            named.partition(|(key, entry)| File::open(&entry.path).is_ok_and(|file| read_entry(&file, *key).is_some()));
        damaged.iter().try_for_each(|(_, entry)| entry.remove())?;
        Ok((tally(sound.iter().map(|(_, entry)| entry)), tally(damaged.iter().map(|(_, entry)| entry))))
    }

    /// Removes all entries and git checkouts, but not what a running build has used.
    pub fn clear(&self) -> Result<Tally> {
        let removed = self.trim(0)?;
        if self.oldest_lease().is_none() {
            allow_absent(fs_err::remove_dir_all(self.folder().join("git")))?;
        }
        Ok(removed)
    }

    /// If the store holds more than `limit` bytes, brings it down to `goal`. Returns what is left and what went.
    fn evict(&self, limit: u64, goal: u64) -> Result<(Estimate, Tally)> {
        let counted = SystemTime::now();
        let mut entries = self.entries();
        let mut bytes = tally(&entries).bytes;
        let mut removed = 0;
        if bytes > limit {
            let needed_since = self.oldest_lease();
            entries.sort_by_key(|entry| entry.used);
            for entry in &entries {
                if bytes <= goal || needed_since.is_some_and(|since| entry.used >= since) {
                    break;
                }
                entry.remove()?;
                bytes -= entry.bytes;
                removed += 1;
            }
        }
        Ok((Estimate { bytes, counted }, tally(&entries[..removed])))
    }

    /// The lock on the estimate also lets only one process trim at a time.
    fn revise_estimate<T>(&self, revise: impl FnOnce(Option<Estimate>) -> Result<(Estimate, T)>) -> Result<T> {
        let path = self.folder().join("size");
        fs_err::create_dir_all(self.folder())?;
        let file = fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(&path)?;
        file.file().lock()?;
        let (estimate, result) = revise(postcard::from_bytes(&fs_err::read(&path)?).ok())?;
        let written = file.file().write_all_at(&postcard::to_vec(&estimate)?, 0);
        written.map_err(|error| anyhow!("cannot write {}: {error}", path.display()))?;
        Ok(result)
    }

    fn entries(&self) -> Vec<StoredFile> {
        files(&self.entries_folder()).collect()
    }

    fn leases_folder(&self) -> PathBuf {
        self.folder().join("leases")
    }

    /// When the oldest running build began. Removes the leases of builds that were killed.
    fn oldest_lease(&self) -> Option<SystemTime> {
        let is_held = |lease: &StoredFile| {
            let held = File::open(&lease.path).is_ok_and(|file| file.try_lock().is_err());
            if !held {
                let _ = lease.remove();
            }
            held
        };
        files(&self.leases_folder()).filter(is_held).map(|lease| lease.used).min()
    }
}

impl StoredFile {
    /// A draft has none.
    fn key(&self) -> Option<Key> {
        Some(Key(blake3::Hash::from_hex(self.path.file_name()?.as_encoded_bytes()).ok()?.into()))
    }

    fn remove(&self) -> Result<()> {
        allow_absent(fs_err::remove_file(&self.path))
    }
}

/// Files may vanish during the walk, and are then simply not listed.
fn files(folder: &Path) -> impl Iterator<Item = StoredFile> + use<> {
    let found = WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    found.filter(|file| file.file_type().is_file()).filter_map(|file| {
        let metadata = file.metadata().ok()?;
        Some(StoredFile { bytes: disk_space(metadata.len()), used: metadata.modified().ok()?, path: file.into_path() })
    })
}

fn tally<'a>(entries: impl IntoIterator<Item = &'a StoredFile>) -> Tally {
    let add = |sum: Tally, entry: &StoredFile| Tally { entries: sum.entries + 1, bytes: sum.bytes + entry.bytes };
    entries.into_iter().fold(Tally::default(), add)
}

fn allow_absent(removal: std::io::Result<()>) -> Result<()> {
    match removal {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
