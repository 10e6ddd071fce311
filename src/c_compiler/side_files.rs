//! The files that some flags make the compiler leave beside an object, such as the notes of `--coverage`.
//!
//! The object names the folder that they are in, so each source has one that lasts.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const OPTIONS: [&str; 10] = [
    "--coverage",
    "-coverage",
    "-ftest-coverage",
    "-fprofile-arcs",
    "-fprofile-generate",
    "-gsplit-dwarf",
    "-fstack-usage",
    "-fcallgraph-info",
    "-fdump-",
    "-ftime-trace",
];

#[derive(Default, Serialize, Deserialize)]
pub struct SideFiles(Vec<(OsString, ByteBuf)>);

pub fn are_asked_for(word: &str) -> bool {
    OPTIONS.iter().any(|option| word.starts_with(option))
}

/// Empties the folder of `object`, also of the counts that runs of an older object left.
pub fn clear(object: &Path) -> io::Result<()> {
    let folder = object.with_file_name("");
    fs_err::create_dir_all(&folder)?;
    fs_err::read_dir(folder)?.try_for_each(|entry| fs_err::remove_file(entry?.path()))
}

impl SideFiles {
    /// Removes `object`, and reads what is left.
    pub fn collect(object: &Path) -> io::Result<Self> {
        fs_err::remove_file(object)?;
        let read = |entry: fs_err::DirEntry| Ok((entry.file_name(), fs_err::read(entry.path())?.into()));
        fs_err::read_dir(object.with_file_name(""))?.map(|entry| read(entry?)).collect::<Result<_, _>>().map(Self)
    }

    /// Leaves the folder as the compiler did, unless it is so already. Gives the files' paths.
    pub fn restore(&self, object: &Path) -> io::Result<Vec<PathBuf>> {
        let files = || self.0.iter().map(|(name, bytes)| (object.with_file_name(name), bytes));
        if !files().all(|(path, bytes)| std::fs::read(path).is_ok_and(|found| found == **bytes)) {
            clear(object)?;
            files().try_for_each(|(path, bytes)| fs_err::write(path, bytes))?;
        }
        Ok(files().map(|(path, _)| path).collect())
    }
}
