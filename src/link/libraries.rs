//! Follows the linker's search for libraries, so that a link is redone when it would find something else.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

use super::{Argument, LinkError, LinkJob, elf};
use crate::cache::{Inputs, Stamp};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

pub struct Libraries {
    /// In the order of search.
    folders: Vec<PathBuf>,
    /// Those of them that the job adds to the system's.
    own_folders: IndexSet<PathBuf>,
    /// The file of each library on the line, whether the job or the driver names it.
    found: IndexMap<WantedLibrary, Option<PathBuf>>,
    /// What the shared libraries in the job's own folders need from those folders.
    neighbours: IndexSet<PathBuf>,
}

#[derive(PartialEq, Eq, Hash)]
struct WantedLibrary {
    name: String,
    is_static: bool,
}

impl Libraries {
    pub fn find(job: &LinkJob, toolchain: &Toolchain, inputs: &mut Inputs) -> Self {
        let line = job.link_line(toolchain);
        let [before, after] = line.map(|line| [&line.before, &line.after].map(Argument::parse)).unwrap_or_default();
        let implied = line.into_iter().flat_map(|line| line.library_folders()).map(|folder| job.absolute(folder));
        // GNU ld looks here too, without being told.
        let local = [&format!("/usr/local/lib/{}", toolchain.target().name()), "/usr/local/lib64", "/usr/local/lib"];
        let (implied, local) = (Vec::from_iter(implied), local.map(PathBuf::from));
        // The driver puts its own folders between those that it is given and those that it only passes on.
        let given = [folders_in(job, &Argument::parse(toolchain.flags())), folders_in(job, &job.arguments)].concat();
        let passed_on = passed_on_folders(job);
        let own_folders = given.iter().chain(&passed_on).filter(|it| !implied.contains(it) && !local.contains(it));
        let own_folders = own_folders.cloned().collect();
        let folders = [given, implied, passed_on, local.into()].concat();

        let mut found = IndexMap::new();
        for wanted in wanted(&[before, job.libraries_and_flags().collect(), after].concat()) {
            found.entry(wanted).or_insert_with_key(|wanted| search(&wanted.file_names(), &folders, inputs));
        }
        let mut libraries = Self { folders, own_folders, found, neighbours: IndexSet::new() };
        libraries.find_neighbours(inputs);
        libraries
    }

    fn find_neighbours(&mut self, inputs: &mut Inputs) {
        let mut waiting: Vec<_> = self.own_shared_libraries().map(Path::to_owned).collect();
        while let Some(library) = waiting.pop() {
            let needed = elf::needed(&library).unwrap_or_default().into_iter().filter(|name| !name.contains('/'));
            let files = needed.filter_map(|name| search(&[name], &self.own_folders, inputs));
            waiting.extend(files.filter(|file| self.neighbours.insert(file.clone())));
        }
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// The file that `-lname` stands for.
    pub fn file_of(&self, name: &str) -> Option<&Path> {
        self.found.iter().find(|(wanted, _)| wanted.name == name)?.1.as_deref()
    }

    /// The file names of the static libraries.
    pub fn archive_names(&self) -> impl Iterator<Item = &OsStr> {
        self.files().filter(|file| is_archive(file)).filter_map(Path::file_name)
    }

    /// The shared libraries that the loader finds only if it is told where.
    pub fn own_shared_libraries(&self) -> impl Iterator<Item = &Path> {
        let is_own = |file: &&Path| file.parent().is_some_and(|folder| self.own_folders.contains(folder));
        self.files().filter(|file| !is_archive(file)).filter(is_own).chain(self.neighbours())
    }

    /// A run path serves only what the output itself needs, so the output must name these too.
    pub fn neighbours(&self) -> impl Iterator<Item = &Path> {
        self.neighbours.iter().map(AsRef::as_ref)
    }

    /// Whether a shared library uses a name from a library that it does not say it needs, as libgsl does. The
    /// driver's linker then keeps that library for it, and libwild does not.
    pub fn has_loose_ends(&self, job: &LinkJob) -> bool {
        let named = self.found.iter().filter(|(wanted, _)| job.names_library(&wanted.name));
        let files = named.filter_map(|(_, file)| file.as_deref()).filter(|file| !is_archive(file));
        files.chain(self.neighbours()).any(|library| {
            let mut loose = FxHashSet::from_iter(elf::unversioned_imports(library).unwrap_or_default());
            let needed = if loose.is_empty() { None } else { elf::needed(library) };
            for name in needed.unwrap_or_default() {
                let file = search(&[name], &self.folders, &mut Inputs::default());
                file.and_then(|file| elf::exports(&file)).iter().flatten().for_each(|name| _ = loose.remove(name));
            }
            !loose.is_empty()
        })
    }

    /// Whether `-lname` is one of [`Self::neighbours`], perhaps under another name.
    pub fn is_neighbour(&self, name: &str) -> bool {
        let real = |file: &Path| file.canonicalize().ok();
        self.file_of(name).is_some_and(|file| self.neighbours().any(|other| real(other) == real(file)))
    }

    /// Blames a missing library for a failed link, if the linker's words name one.
    pub fn explain(&self, job: &LinkJob, words: &str) -> Option<LinkError> {
        let is_to_blame = |name: &String| words.contains(name) && job.names_library(name);
        let (wanted, _) = self.found.iter().find(|(wanted, file)| file.is_none() && is_to_blame(&wanted.name))?;
        let own_folders = self.own_folders.iter().map(|folder| display_path(folder));
        let places: Vec<_> = own_folders.chain(["the system's library folders".to_owned()]).collect();
        let diagnostic = Diagnostic::error(format!("cannot find the library `{}`", wanted.name))
            .note(format!("looked for {} in {}", wanted.file_names().join(" and "), places.join(", ")))
            .help("install its development package, or name its folder in `[link] search` or with `-L`");
        Some(LinkError::MissingLibrary { name: wanted.name.clone(), diagnostic: Box::new(diagnostic) })
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        self.found.values().filter_map(Option::as_deref)
    }
}

impl WantedLibrary {
    fn file_names(&self) -> Vec<String> {
        match self.name.strip_prefix(':') {
            Some(exact) => vec![exact.to_owned()],
            None if self.is_static => vec![format!("lib{}.a", self.name)],
            None => vec![format!("lib{}.so", self.name), format!("lib{}.a", self.name)],
        }
    }
}

/// The linker's options for a shared library that the output names even if it uses nothing of it.
pub fn always_loaded(library: OsString) -> [OsString; 5] {
    ["--push-state".into(), "--no-as-needed".into(), "-Bdynamic".into(), library, "--pop-state".into()]
}

/// The files that the linker says it read: start files, and those that scripts and flags name.
pub fn files_read(job: &LinkJob, started: i64) -> Inputs {
    let mut inputs = Inputs::default();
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
    inputs
}

fn folders_in(job: &LinkJob, arguments: &[Argument]) -> Vec<PathBuf> {
    let folders = arguments.iter().filter_map(|it| if let Argument::Folder(folder) = it { Some(folder) } else { None });
    folders.map(|folder| job.absolute(folder.as_ref())).collect()
}

/// From `-Wl,-L`.
fn passed_on_folders(job: &LinkJob) -> Vec<PathBuf> {
    let words = job.arguments.iter().filter(|it| matches!(it, Argument::Linker(_))).filter_map(Argument::word);
    folders_in(job, &Argument::parse(words))
}

/// Each library on a line, with what the options before it allow.
fn wanted(line: &[Argument]) -> Vec<WantedLibrary> {
    let mut is_static = line.iter().any(|it| it.is_for_executables() && it.asks_for_archives());
    let (mut pushed, mut wanted) = (Vec::new(), Vec::new());
    for argument in line {
        match (argument, argument.word()) {
            (Argument::Library(name), _) => wanted.push(WantedLibrary { name: name.clone(), is_static }),
            (_, Some("-Bdynamic" | "-dy" | "-call_shared")) => is_static = false,
            (_, Some("--push-state")) => pushed.push(is_static),
            (_, Some("--pop-state")) => is_static = pushed.pop().unwrap_or(is_static),
            _ => is_static |= argument.asks_for_archives(),
        }
    }
    wanted
}

/// The first folder that has any of the files wins.
fn search<'a>(
    files: &[String],
    folders: impl IntoIterator<Item = &'a PathBuf>,
    inputs: &mut Inputs,
) -> Option<PathBuf> {
    let mut candidates = folders.into_iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
    candidates.find(|path| inputs.path(path) != Stamp::Absent && !path.is_dir())
}

fn is_archive(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "a")
}
