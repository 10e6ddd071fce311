//! A project's `build/` folder, and the list of what pyxc made in it.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Event, Report};
use crate::cache::{Inputs, Stamp};
use crate::diagnostic::display_path;
use crate::modules::library;
use crate::project::Package;

pub struct BuildFolder {
    path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Shared,
    Alone,
}

impl BuildFolder {
    pub fn beside(manifest: &Path) -> Self {
        Self { path: manifest.with_file_name("build") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// All of this is pyxc's own: state, locks and the linker's work.
    fn private(&self) -> PathBuf {
        self.path.join(".pyxc")
    }

    pub(super) fn private_to(&self, profile: &str) -> PathBuf {
        self.private().join(profile)
    }

    /// Builds share it, and `clean` holds it alone.
    fn folder_lock(&self) -> PathBuf {
        self.private().join("lock")
    }

    /// Keeps out `clean` and the profile's other builds, until the files are closed or the process ends.
    pub(super) fn lock(&self, profile: &str, report: Report) -> Result<[File; 2]> {
        let folder = take_turn(&self.folder_lock(), Turn::Shared, &self.path, report)?;
        Ok([folder, take_turn(&self.private_to(profile).join("lock"), Turn::Alone, &self.path.join(profile), report)?])
    }

    /// Keeps out `clean` alone. `None` if it has come, or is at work, since the profile's last build.
    pub(super) fn hold(&self, profile: &str) -> Option<File> {
        let file = File::open(self.folder_lock()).ok()?;
        let is_held =
            !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) && is_at(&file, &self.folder_lock());
        (is_held && self.private_to(profile).is_dir()).then_some(file)
    }

    fn made(&self) -> Vec<PathBuf> {
        let list = std::fs::read(self.private().join("made")).unwrap_or_default();
        list.split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| self.path.join(std::ffi::OsStr::from_bytes(name)))
            .collect()
    }

    /// Notes that `path` is about to be pyxc's to clean, and makes its folder.
    pub(super) fn claim(&self, path: &Path) -> Result<()> {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        if let Ok(name) = path.strip_prefix(&self.path)
            && !self.made().iter().any(|made| made == path)
        {
            fs_err::create_dir_all(self.private())?;
            let mut list = fs_err::OpenOptions::new().create(true).append(true).open(self.private().join("made"))?;
            list.write_all(&[name.as_os_str().as_bytes(), &[0]].concat())?;
        }
        Ok(())
    }

    /// Writes a file of the build folder, unless it already holds `contents`. Gives its path and its stamp.
    pub fn write(&self, name: impl AsRef<Path>, contents: &[u8]) -> Result<(PathBuf, Stamp)> {
        let path = self.path.join(name);
        if std::fs::read(&path).ok().is_none_or(|old| old != contents) {
            self.claim(&path)?;
            replace(&path, contents)?;
        }
        let stamp = Stamp::of_own_file(&path);
        Ok((path, stamp))
    }

    /// Traces and debuggers reach other packages through `deps/`, so that a program holds no path of this machine.
    pub(super) fn expose_sources(
        &self,
        dependencies: &[Package],
        with_library: bool,
        inputs: &mut Inputs,
    ) -> Result<()> {
        for (name, text) in library::SOURCES.iter().filter(|_| with_library) {
            let (path, stamp) = self.write(format!("deps/{}/{name}.pyxc", library::NAME), text.as_bytes())?;
            inputs.stamped(path, stamp);
        }
        for package in dependencies {
            let link = self.path.join("deps").join(&package.name);
            if link.read_link().ok().is_none_or(|target| target != package.folder) {
                self.claim(&link)?;
                _ = std::fs::remove_file(&link);
                fs_err::os::unix::fs::symlink(&package.folder, &link)?;
            }
            inputs.path(&link.join(crate::project::MANIFEST));
        }
        Ok(())
    }

    /// Removes what pyxc made and the folders that this empties, and tells how many outputs went.
    pub fn clean(&self, report: Report) -> Result<usize> {
        let (Ok(real), true) = (self.path.canonicalize(), self.private().is_dir()) else { return Ok(0) };
        let _lock = take_turn(&self.folder_lock(), Turn::Alone, &self.path, report)?;
        // The list may have come with a checkout, so it is not trusted to stay inside.
        let is_inside = |path: &PathBuf| {
            path.parent().and_then(|it| it.canonicalize().ok()).is_some_and(|it| it.starts_with(&real))
        };
        let made: Vec<_> = self
            .made()
            .into_iter()
            .filter(is_inside)
            .filter(|path| path.symlink_metadata().is_ok_and(|it| !it.is_dir()))
            .collect();
        made.iter().try_for_each(fs_err::remove_file)?;
        let folders = made.iter().flat_map(|path| path.ancestors().skip(1));
        folders.filter(|folder| folder.starts_with(&self.path)).for_each(|folder| _ = std::fs::remove_dir(folder));
        // A link is removed, never followed.
        if self.private().is_symlink() {
            fs_err::remove_file(self.private())?;
        } else {
            self.empty_private()?;
        }
        // These stay if a build has already begun.
        _ = std::fs::remove_dir(self.private());
        _ = std::fs::remove_dir(&self.path);
        Ok(made.len())
    }

    /// The lock goes last, since a build can start as soon as it has gone.
    fn empty_private(&self) -> io::Result<()> {
        for entry in fs_err::read_dir(self.private())? {
            match entry? {
                entry if entry.file_type()?.is_dir() => fs_err::remove_dir_all(entry.path())?,
                entry if entry.path() != self.folder_lock() => fs_err::remove_file(entry.path())?,
                _ => {}
            }
        }
        fs_err::remove_file(self.folder_lock())
    }
}

/// Locks the file `path`, which guards the folder `guarded`. `clean` may remove it, and its folders, at any point.
fn take_turn(path: &Path, turn: Turn, guarded: &Path, report: Report) -> io::Result<File> {
    /// A link that leads nowhere fails as a removed folder does, but for ever.
    const MOST_FAILURES: usize = 100;
    let mut failures = 0;
    loop {
        let open = || fs_err::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path);
        let file = match open().or_else(|_| fs_err::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| open()))
        {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists)
                    && failures < MOST_FAILURES =>
            {
                failures += 1;
                continue;
            }
            result => result?.into_file(),
        };
        let at_once = if turn == Turn::Shared { file.try_lock_shared() } else { file.try_lock() };
        if matches!(at_once, Err(TryLockError::WouldBlock)) {
            report(Event::Blocking(&format!("waiting for the lock on {}", display_path(guarded))));
            if turn == Turn::Shared { file.lock_shared() } else { file.lock() }?;
        }
        if is_at(&file, path) {
            return Ok(file);
        }
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|open| path.metadata().is_ok_and(|named| named.ino() == open.ino()))
}

/// By rename, so that nobody sees half of it.
pub(super) fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let mut builder = tempfile::Builder::new();
        let builder = builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(contents).map(|()| file.into_temp_path())
    };
    crate::link::publish(&write().with_context(|| format!("cannot write {}", display_path(path)))?, path)
}
