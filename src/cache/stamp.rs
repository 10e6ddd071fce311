//! Telling, without reading a file, that it has not changed.
//!
//! Invariant: a stamp only ever saves a hash. Take it *before* reading, so that a write during the read shows.

use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stamp {
    Absent,
    Present {
        size: u64,
        inode: u64,
        modified: i64,
        changed: i64,
    },
    /// The file is so young that another write could leave its times as they are. It matches nothing.
    TooFresh,
}

impl Stamp {
    /// The stamp of a file or folder that someone else may be writing. Symbolic links are followed.
    pub fn of(path: &Path) -> Self {
        Self::as_of(Self::clock(), path)
    }

    /// The time by the clock that stamps files.
    pub fn clock() -> i64 {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: it only writes `now`. rustix's version of the call crashes under valgrind.
        unsafe { libc::clock_gettime(libc::CLOCK_REALTIME_COARSE, &raw mut now) };
        nanoseconds(now.tv_sec, now.tv_nsec)
    }

    /// The stamp of a file that has already been read, by a tool that started at the [`Self::clock`] time `start`.
    pub fn as_of(start: i64, path: &Path) -> Self {
        match Self::of_own_file(path) {
            stamp @ Self::Present { changed, .. } => {
                // Times in whole seconds give away a coarse file system; FAT counts in twos.
                let tick = if changed % SECOND == 0 { 2 * SECOND } else { SECOND / 100 };
                if changed + tick < start { stamp } else { Self::TooFresh }
            }
            other => other,
        }
    }

    /// The stamp of a file that pyxc has just written, and so knows the contents of however young it is.
    pub fn of_own_file(path: &Path) -> Self {
        path.metadata().map_or(Self::Absent, |metadata| Self::from(&metadata))
    }

    /// Whether `path` is certainly as it was when this stamp was taken.
    pub fn holds_for(&self, path: &Path) -> bool {
        *self != Self::TooFresh && *self == Self::of_own_file(path)
    }
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        Self::Present {
            size: metadata.size(),
            inode: metadata.ino(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

fn nanoseconds(seconds: i64, fraction: i64) -> i64 {
    seconds.wrapping_mul(SECOND).wrapping_add(fraction)
}

/// The files, folders and environment variables that a step looked at, absent ones included.
/// While they all hold, the step would do the same again. `pyxc watch` watches the paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    paths: Vec<(OsString, Stamp)>,
    variables: Vec<(String, Option<OsString>)>,
}

impl Inputs {
    /// Records `path`. Call it before reading the file.
    pub fn path(&mut self, path: &Path) -> Stamp {
        let stamp = Stamp::of(path);
        self.stamped(path, stamp);
        stamp
    }

    pub fn stamped(&mut self, path: impl Into<PathBuf>, stamp: Stamp) {
        self.paths.push((path.into().into(), stamp));
    }

    /// Records `path` in place of what was known of it.
    pub fn restamp(&mut self, path: &Path, stamp: Stamp) {
        self.paths.retain(|(known, _)| known != path.as_os_str());
        self.stamped(path, stamp);
    }

    /// Reads and records an environment variable. The value is stored, so it must not be a secret.
    pub fn variable(&mut self, name: &str) -> Option<OsString> {
        let value = std::env::var_os(name);
        self.variables.push((name.to_owned(), value.clone()));
        value
    }

    pub fn extend(&mut self, other: &Inputs) {
        self.paths.extend_from_slice(&other.paths);
        self.variables.extend_from_slice(&other.variables);
    }

    pub fn paths(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        self.paths.iter().map(|(path, stamp)| (Path::new(path), *stamp))
    }

    /// The first variable or path that may have changed.
    pub fn first_change(&self) -> Option<String> {
        let variable = self.variables.iter().find(|(name, value)| std::env::var_os(name) != *value);
        variable.map(|(name, _)| name.clone()).or_else(|| {
            let (path, _) = self.paths().find(|(path, stamp)| !stamp.holds_for(path))?;
            Some(crate::diagnostic::display_path(path))
        })
    }

    pub fn hold(&self) -> bool {
        self.first_change().is_none()
    }
}
