//! The files of fetched commits, shared by all of a user's projects.
//!
//! ```text
//! git/URL-KEY/COMMIT/        the files, which appear by rename
//! git/URL-KEY/COMMIT.seal    what they must hash to; a checkout that does not is fetched again
//! git/URL-KEY/KEY.last       the commit that a branch or tag last named, for `--offline`
//! git/URL-KEY/KEY.proof      says that a `rev` of other digits, such as a tag's id, led to a commit
//! ```

use std::ffi::OsString;
use std::fs::TryLockError;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::fetch::{Download, PARTIAL};
use super::gaps::Gaps;
use super::repository::{Commit, Repository};
use super::submodules::{self, Submodules};
use crate::cache::{Key, Stamp};
use crate::project::files::replace_file;
use crate::project::model::Status;

/// The checkouts of one repository.
pub struct Checkouts<'a> {
    repository: &'a Repository,
    folder: PathBuf,
}

/// The files of one commit.
pub struct Fetched {
    pub commit: Commit,
    pub folder: PathBuf,
    pub gaps: Gaps,
    /// The folders of those submodules that came from the network.
    pub from_afar: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    contents: Key,
    /// While these hold, the contents need no reading.
    stamps: Key,
    gaps: Gaps,
    from_afar: Vec<OsString>,
}

impl<'a> Checkouts<'a> {
    pub fn new(cache_folder: &Path, repository: &'a Repository) -> Self {
        let name = Key::of(&repository.identity()).to_string();
        Self { repository, folder: cache_folder.join("git").join(&name[..32]) }
    }

    /// Fetches the files, unless those of `pinned` are here already. A pin that contradicts a `rev` is overruled.
    pub fn obtain(&self, pinned: Option<&Commit>, status: Status) -> anyhow::Result<Fetched> {
        let existing = || self.intact(pinned.filter(|commit| self.trusts(commit))?);
        let is_final = |found: &Fetched| found.gaps.submodules.iter().all(|missing| missing.source.is_none());
        if let Some(found) = existing().filter(is_final) {
            return Ok(found);
        }
        let fetch = || {
            let _lock = self.lock(status)?;
            if let Some(found) = existing().filter(|found| !self.can_be_completed(found, status)) {
                return Ok(found);
            }
            status("Fetching", &self.repository.to_string());
            self.sweep()?;
            self.fetch(pinned)
        };
        // Files that lack a submodule are better than none.
        fetch().or_else(|error| existing().ok_or(error))
    }

    /// What [`Self::obtain`] gave before, without the network.
    pub fn offline(&self, pinned: Option<&Commit>) -> Option<Fetched> {
        let last = || Commit::parse(&fs_err::read_to_string(self.last_path()).ok()?);
        self.intact(&pinned.filter(|commit| self.trusts(commit)).cloned().or_else(last)?)
    }

    /// Whether a submodule that could not be fetched can be now.
    fn can_be_completed(&self, found: &Fetched, status: Status) -> bool {
        found.gaps.submodules.iter().filter_map(|missing| missing.source.as_ref()).any(|(url, commit)| {
            status("Retrying", url);
            submodules::check_out(&self.folder, &Repository::at(url.clone()), commit).is_ok()
        })
    }

    fn fetch(&self, pinned: Option<&Commit>) -> anyhow::Result<Fetched> {
        let download = Download::new(&self.folder, self.repository, pinned)?;
        let commit = &download.commit;
        // Other builds may be reading files that are here, so only better ones replace them.
        let fetched = match self.intact(commit) {
            Some(found) if !self.can_be_completed(&found, &|_, _| {}) => found,
            _ => self.publish(&download)?,
        };
        if !self.trusts(commit) {
            replace_file(&self.proof_path(commit), b"")?;
        }
        if pinned != Some(commit) || !self.last_path().exists() {
            replace_file(&self.last_path(), commit.as_str().as_bytes())?;
        }
        Ok(fetched)
    }

    /// Whether the reference may stand for `commit`, as far as can be told without the network.
    fn trusts(&self, commit: &Commit) -> bool {
        self.repository.reference.admits(commit) || self.proof_path(commit).exists()
    }

    fn files(&self, commit: &Commit) -> PathBuf {
        self.folder.join(commit.as_str())
    }

    fn last_path(&self) -> PathBuf {
        self.folder.join(format!("{}.last", Key::of(&self.repository.reference.field())))
    }

    fn proof_path(&self, commit: &Commit) -> PathBuf {
        self.folder.join(format!("{}.proof", Key::of(&(self.repository.reference.field(), commit))))
    }

    fn intact(&self, commit: &Commit) -> Option<Fetched> {
        let folder = self.files(commit).canonicalize().ok()?;
        let mut seal: Seal = postcard::from_bytes(&fs_err::read(folder.with_extension("seal")).ok()?).ok()?;
        let stamps = stamps_key(&folder).ok()?;
        if stamps != seal.stamps {
            contents_key(&folder).ok().filter(|contents| *contents == seal.contents)?;
            // A cache that was copied here has new stamps. If it is read-only, they are merely not kept.
            seal.stamps = stamps;
            seal.write(&folder).ok();
        }
        Some(seal.describe(commit, folder))
    }

    fn publish(&self, download: &Download) -> anyhow::Result<Fetched> {
        let (fresh, mut submodules) = (download.files()?, Submodules::default());
        submodules.fill(&fresh, Path::new(""), download, self.repository, &self.folder)?;
        let Submodules { missing, from_afar } = submodules;
        let gaps = Gaps::survey(&fresh, missing)?;
        let seal = Seal { stamps: stamps_key(&fresh)?, contents: contents_key(&fresh)?, gaps, from_afar };
        let files = self.files(&download.commit);
        if files.exists() {
            fs_err::rename(&files, fresh.with_file_name("replaced"))?;
        }
        seal.write(&files)?;
        fs_err::rename(fresh, &files)?;
        Ok(seal.describe(&download.commit, fs_err::canonicalize(files)?))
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
    fn describe(self, commit: &Commit, folder: PathBuf) -> Fetched {
        let from_afar = self.from_afar.iter().map(|path| folder.join(path)).collect();
        Fetched { commit: commit.clone(), folder, gaps: self.gaps, from_afar }
    }

    fn write(&self, files: &Path) -> anyhow::Result<()> {
        replace_file(&files.with_extension("seal"), &postcard::to_vec(self)?)
    }
}

fn stamps_key(files: &Path) -> anyhow::Result<Key> {
    tree_key(files, |entry| Ok(Stamp::from(&entry.path().symlink_metadata()?)))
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
