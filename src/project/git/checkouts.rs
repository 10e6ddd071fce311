//! The files of fetched commits, shared by all of a user's projects.
//!
//! ```text
//! git/URL-KEY/COMMIT/        the files, which appear by rename
//! git/URL-KEY/COMMIT.seal    what they must hash to; a checkout that does not is fetched again
//! git/URL-KEY/KEY.last       the commit that a branch or tag last named, for `--offline`
//! ```

use std::fs::TryLockError;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::fetch::Fetch;
use super::{Commit, Repository};
use crate::cache::{Key, Stamp};
use crate::project::{Status, replace_file};

const PARTIAL: &str = "partial-";

/// The checkouts of one repository.
pub struct Checkouts<'a> {
    repository: &'a Repository,
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    contents: Key,
    /// While these hold, the contents need no reading.
    stamps: Key,
}

impl<'a> Checkouts<'a> {
    pub fn new(cache_folder: &Path, repository: &'a Repository) -> Self {
        let name = Key::of(&repository.identity()).to_string();
        Self { repository, folder: cache_folder.join("git").join(&name[..32]) }
    }

    /// The commit's folder and its id, fetching them unless `pinned` is here already.
    pub fn obtain(&self, pinned: Option<&Commit>, status: Status) -> anyhow::Result<(Commit, PathBuf)> {
        let existing = || pinned.and_then(|commit| Some((commit.clone(), self.intact(commit)?)));
        if let Some(found) = existing() {
            return Ok(found);
        }
        let _lock = self.lock(status)?;
        if let Some(found) = existing() {
            return Ok(found);
        }
        status("Fetching", &self.repository.to_string());
        self.sweep()?;
        let scratch = tempfile::Builder::new().prefix(PARTIAL).tempdir_in(&self.folder);
        let scratch = scratch.with_context(|| format!("cannot write in {}", self.folder.display()))?;
        let fetch = Fetch::new(scratch.path())?;
        let commit = fetch.commit(self.repository, pinned)?;
        if self.intact(&commit).is_none() {
            self.publish(&fetch.files(&commit)?, &commit)?;
        }
        if pinned.is_none() || !self.last_path().exists() {
            replace_file(&self.last_path(), commit.as_str().as_bytes())?;
        }
        let files = fs_err::canonicalize(self.files(&commit))?;
        Ok((commit, files))
    }

    /// What [`Self::obtain`] gave before, without the network.
    pub fn offline(&self, pinned: Option<&Commit>) -> Option<(Commit, PathBuf)> {
        let commit = pinned.cloned().or_else(|| Commit::parse(&fs_err::read_to_string(self.last_path()).ok()?))?;
        self.intact(&commit).map(|files| (commit, files))
    }

    fn files(&self, commit: &Commit) -> PathBuf {
        self.folder.join(commit.as_str())
    }

    fn last_path(&self) -> PathBuf {
        self.folder.join(format!("{}.last", Key::of(&self.repository.reference.field())))
    }

    fn intact(&self, commit: &Commit) -> Option<PathBuf> {
        let files = self.files(commit).canonicalize().ok()?;
        let seal: Seal = postcard::from_bytes(&fs_err::read(files.with_extension("seal")).ok()?).ok()?;
        let stamps = stamps_key(&files).ok()?;
        if stamps != seal.stamps {
            contents_key(&files).ok().filter(|contents| *contents == seal.contents)?;
            // A cache that was copied here has new stamps. If it is read-only, they are merely not kept.
            Seal { stamps, ..seal }.write(&files).ok();
        }
        Some(files)
    }

    fn publish(&self, fetched: &Path, commit: &Commit) -> anyhow::Result<()> {
        remove_outward_links(&fs_err::canonicalize(fetched)?)?;
        let seal = Seal { stamps: stamps_key(fetched)?, contents: contents_key(fetched)? };
        let files = self.files(commit);
        if files.exists() {
            fs_err::rename(&files, fetched.with_file_name("damaged"))?;
        }
        seal.write(&files)?;
        Ok(fs_err::rename(fetched, files)?)
    }

    /// Held until it is dropped or the process dies.
    fn lock(&self, status: Status) -> anyhow::Result<std::fs::File> {
        fs_err::create_dir_all(&self.folder)?;
        let file = fs_err::File::create(self.folder.join("lock"))?.into_file();
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                status("Waiting", &format!("for another pyxc to fetch {}", self.repository.url));
                file.lock()
            }
            result => result.map_err(Into::into),
        }
        .with_context(|| format!("cannot lock {}", self.folder.display()))?;
        Ok(file)
    }

    /// Removes what interrupted fetches left. One whose git is still running stays for the next sweep.
    fn sweep(&self) -> anyhow::Result<()> {
        for entry in fs_err::read_dir(&self.folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
                fs_err::remove_dir_all(entry.path()).ok();
            }
        }
        Ok(())
    }
}

impl Seal {
    fn write(&self, files: &Path) -> anyhow::Result<()> {
        replace_file(&files.with_extension("seal"), &postcard::to_stdvec(self)?)
    }
}

fn stamps_key(files: &Path) -> anyhow::Result<Key> {
    tree_key(files, |entry| Ok(Stamp::from(&entry.metadata()?)))
}

fn contents_key(files: &Path) -> anyhow::Result<Key> {
    tree_key(files, |entry| {
        let (path, is_link) = (entry.path(), entry.path_is_symlink());
        let bytes = if is_link { fs_err::read_link(path)?.into_os_string().into_vec() } else { fs_err::read(path)? };
        Ok((is_link, Key::of_bytes(&bytes)))
    })
}

fn tree_key<T: Serialize>(files: &Path, describe: impl Fn(&DirEntry) -> anyhow::Result<T>) -> anyhow::Result<Key> {
    let mut rows = Vec::new();
    for entry in WalkDir::new(files).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            rows.push((entry.path().strip_prefix(files)?.as_os_str().to_owned(), describe(&entry)?));
        }
    }
    Ok(Key::of(&rows))
}

/// Such a link would let a dependency have the user's own files read as its source, and quoted or uploaded.
fn remove_outward_links(files: &Path) -> anyhow::Result<()> {
    for entry in WalkDir::new(files) {
        let entry = entry?;
        if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|target| target.starts_with(files)) {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(())
}
