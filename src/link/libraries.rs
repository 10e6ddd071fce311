//! Follows the linker's search for libraries, so that a link is redone when it would find something else.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;

use super::{Job, LinkError};
use crate::cache::{Inputs, Stamp};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

/// GNU ld looks here too, without being told.
const LOCAL_FOLDERS: [&str; 3] = ["/usr/local/lib/x86_64-linux-gnu", "/usr/local/lib64", "/usr/local/lib"];

pub struct Libraries {
    /// The user's own, and then the system's.
    folders: Vec<PathBuf>,
    system_folders_start: usize,
    /// Each library that the job names, and its file.
    found: Vec<(String, Option<PathBuf>)>,
}

/// The `-l` options of the job.
pub fn options(job: &Job) -> impl Iterator<Item = String> {
    job.libraries.iter().map(String::as_str).chain(["m"]).map(|name| format!("-l{name}"))
}

impl Libraries {
    pub fn find(job: &Job, toolchain: &Toolchain, inputs: &mut Inputs) -> Self {
        let mut folders = job.search.clone();
        folders.extend(values_of("-L", &job.flags).map(|folder| job.base.join(folder)));
        let system_folders_start = folders.len();
        let line = job.link_line(toolchain);
        folders.extend(line.into_iter().flat_map(|line| line.library_folders()).map(|folder| job.base.join(folder)));
        folders.extend(LOCAL_FOLDERS.map(PathBuf::from));

        let named: IndexSet<&str> =
            job.libraries.iter().map(String::as_str).chain(values_of("-l", &job.flags)).collect();
        let found = named.iter().map(|&name| (name.to_owned(), search(name, &folders, inputs))).collect();
        let implied = line.into_iter().flat_map(|line| values_of("-l", &line.after)).chain(["m"]);
        for name in implied.collect::<IndexSet<_>>().difference(&named) {
            search(name, &folders, inputs);
        }
        Self { folders, system_folders_start, found }
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// The file names of the static libraries.
    pub fn archive_names(&self) -> impl Iterator<Item = &OsStr> {
        self.files().filter(|file| is_archive(file)).filter_map(Path::file_name)
    }

    /// Where the output must look at run time for the shared libraries that were found in the user's own folders.
    /// Within a project the way is relative, so that the project can move.
    pub fn run_paths(&self, job: &Job) -> IndexSet<OsString> {
        let is_users = |folder: &&Path| {
            self.folders.iter().rposition(|known| known == folder).is_some_and(|at| at < self.system_folders_start)
        };
        let way_to = |folder: &Path| {
            let output_folder = job.output.parent()?.strip_prefix(&job.base).ok()?;
            let up = output_folder.components().map(|step| matches!(step, Component::Normal(_)).then_some(".."));
            Some(Path::new("$ORIGIN").join(up.collect::<Option<PathBuf>>()?).join(folder.strip_prefix(&job.base).ok()?))
        };
        let folders = self.files().filter(|file| !is_archive(file)).filter_map(Path::parent).filter(is_users);
        folders.map(|folder| way_to(folder).unwrap_or_else(|| folder.into()).into()).collect()
    }

    /// Blames a missing library for a failed link, if the linker's words name one.
    pub fn explain(&self, words: &str) -> Option<LinkError> {
        let (name, _) = self.found.iter().find(|(name, file)| file.is_none() && words.contains(name))?;
        let own_folders = self.folders[..self.system_folders_start].iter().map(|folder| display_path(folder));
        let places: Vec<_> = own_folders.chain(["the system's library folders".to_owned()]).collect();
        let diagnostic = Diagnostic::error(format!("cannot find the library `{name}`"))
            .note(format!("looked for {} in {}", file_names(name).join(" and "), places.join(", ")))
            .help("install its development package, or name its folder in `[link] search` or with `-L`");
        Some(LinkError::MissingLibrary { name: name.clone(), diagnostic: Box::new(diagnostic) })
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        self.found.iter().filter_map(|(_, file)| file.as_deref())
    }
}

/// Records the files that the linker says it read: start files, and those that scripts and flags name.
pub fn record_files_read(job: &Job, started: i64, inputs: &mut Inputs) {
    // The list is a makefile, which ends in an empty rule for each file.
    let rules = std::fs::read(job.files_read()).unwrap_or_default();
    let names: IndexSet<_> = rules.split(|&byte| byte == b'\n').filter_map(|line| line.strip_suffix(b":")).collect();
    for name in names.into_iter().map(OsStr::from_bytes) {
        let mut path = job.base.join(name);
        // Of the linkers, only lld escapes the names.
        if name.as_bytes().iter().any(|byte| b"\\$".contains(byte)) && !path.exists() {
            path = job.base.join(name.to_string_lossy().replace("\\ ", " ").replace("\\#", "#").replace("$$", "$"));
        }
        if !path.starts_with(&job.work_folder) {
            let stamp = Stamp::as_of(started, &path);
            inputs.stamped(path, stamp);
        }
    }
}

/// The values of an option that is written as `-lname` or as `-l name`.
fn values_of<'a>(option: &'a str, arguments: &'a [String]) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(at, argument)| match argument.strip_prefix(option)? {
        "" => arguments.get(at + 1).map(String::as_str),
        value => Some(value),
    })
}

fn search(name: &str, folders: &[PathBuf], inputs: &mut Inputs) -> Option<PathBuf> {
    let files = file_names(name);
    let mut candidates = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    candidates.find(|path| inputs.path(path) != Stamp::Absent)
}

fn file_names(library: &str) -> Vec<String> {
    match library.strip_prefix(':') {
        Some(exact) => vec![exact.to_owned()],
        None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
    }
}

fn is_archive(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "a")
}
