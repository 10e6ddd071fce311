//! Joins objects into executables and libraries.
//!
//! Invariant: the output's bytes depend only on the job, the toolchain and the libraries that were read, never on
//! what an earlier link left in the work folder. It appears by rename, so a failure leaves the last good one in place.

mod archive;
mod arguments;
mod build_id;
mod bundle;
mod driver;
mod elf;
mod libraries;
mod output;
mod patch;
mod probe;
mod run_paths;
mod symbols;
mod tools;
mod wild;
mod worker;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::archive::merge;
pub use self::arguments::Argument;
use self::bundle::Bundle;
use self::libraries::Libraries;
pub use self::output::{exec, publish, spawn};
pub use self::probe::undefined;
pub use self::symbols::{Symbols, hiding, symbols};
use self::tools::Tools;
pub use self::worker::serve_if_worker;
use crate::cache::{Inputs, Key, PYXC_BUILD, Stamp};
use crate::diagnostic::Diagnostic;
use crate::toolchain::{LinkLine, Toolchain};

#[derive(Clone, Debug, Serialize)]
pub struct Object {
    pub name: String,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Kind {
    #[default]
    Executable,
    Shared,
    Static,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub kind: Kind,
    pub output: PathBuf,
    /// Belongs to this output alone, and to one link at a time. Anything in it may be deleted.
    pub work_folder: PathBuf,
    /// What paths in `arguments` are relative to. It is absolute.
    pub base: PathBuf,
    /// Sorted by name.
    pub objects: Vec<Object>,
    /// The servers that the objects may have come from. What is made from theirs must not pass for what is ours.
    pub scope: Option<Key>,
    /// What follows the objects. The maths library is always linked.
    pub arguments: Vec<Argument>,
    pub force_driver: bool,
}

/// What one link leaves for the next link of the same output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// `None` after a failure.
    last: Option<Linked>,
    inputs: Inputs,
    bundles: Vec<Bundle>,
    copied: build_id::Copied,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Linked {
    /// Of all that the job says but its objects.
    settings: Key,
    objects: Key,
    /// `patch` knows its ways.
    is_from_wild: bool,
}

#[derive(Debug)]
pub enum LinkError {
    /// The names of symbols that nothing defines, sorted.
    Undefined(Vec<String>),
    /// One of the job's libraries is not installed. The diagnostic lacks only the place that asked for it.
    MissingLibrary {
        name: String,
        diagnostic: Box<Diagnostic>,
    },
    Failed(Box<Diagnostic>),
}

/// Gives the bytes of an object.
pub type Fetch<'a> = dyn Fn(&Object) -> anyhow::Result<Vec<u8>> + Sync + 'a;

/// Brings `job.output` up to date, and tells whether that took a link. Keep `record` after a failure too.
pub fn link(job: &Job, toolchain: &Toolchain, record: &mut Record, fetch: &Fetch) -> Result<bool, LinkError> {
    let job = &job.with_absolute_paths()?;
    let tools = Tools::find(job, toolchain);
    let (settings, objects) = (Key::of(&(job.settings_key(toolchain), tools.key)), Key::of(&job.objects));
    let last = record.last.take().filter(|last| last.settings == settings && record.inputs.hold());
    let is_current = last.is_some_and(|last| last.objects == objects);
    let is_from_wild = last.map(|last| last.is_from_wild);
    let result = match is_from_wild {
        Some(is_from_wild) if is_current => Ok(is_from_wild),
        _ => relink(job, toolchain, record, fetch, objects, is_from_wild == Some(true)),
    };
    tools.inputs.paths().for_each(|(path, stamp)| record.inputs.restamp(path, stamp));
    record.last = Some(Linked { settings, objects, is_from_wild: result? });
    Ok(!is_current)
}

/// Tells whether the output is libwild's. `follows_wild` if the last one was, and only objects have changed since.
fn relink(
    job: &Job,
    toolchain: &Toolchain,
    record: &mut Record,
    fetch: &Fetch,
    objects: Key,
    follows_wild: bool,
) -> Result<bool, LinkError> {
    fs_err::create_dir_all(&job.work_folder)?;
    let bundles = bundle::write(job, &record.bundles, fetch)?;
    let is_patchable = follows_wild && job.kind == Kind::Executable;
    let edits = is_patchable.then(|| bundle::edits(job, &record.bundles, &bundles)).flatten();
    record.bundles = bundles;
    bundle::sweep(job, &record.bundles)?;

    // A patch copies the last output, so that must still be the one which was recorded.
    let is_patched = edits.is_some_and(|edits| patch::write_draft(job, &edits).is_some()) && record.inputs.hold();
    let is_from_wild = is_patched || write_draft(job, toolchain, record)?;
    if is_from_wild {
        build_id::write(&job.draft(), &(objects, record.copied.contents, job.link_line(toolchain)))?;
    }
    output::publish(&job.draft(), &job.output)?;
    record.inputs.restamp(&job.output, Stamp::of_own_file(&job.output));
    Ok(is_from_wild)
}

/// Links in full, and tells whether libwild did it.
fn write_draft(job: &Job, toolchain: &Toolchain, record: &mut Record) -> Result<bool, LinkError> {
    let bundles: Vec<_> = record.bundles.iter().map(|bundle| bundle.path(job)).collect();
    record.inputs = Inputs::default();
    if job.kind == Kind::Static {
        return archive::write_library(job, toolchain, &bundles).map(|()| false);
    }
    let libraries = Libraries::find(job, toolchain, &mut record.inputs);
    let run_paths = run_paths::run_paths(job, &libraries)?;
    let started = Stamp::clock();
    let is_from_wild = Plan { job, toolchain, bundles, libraries, run_paths }.run()?;
    let files_read = libraries::files_read(job, started);
    record.inputs.extend(&files_read);
    if is_from_wild {
        record.copied.refresh(&files_read)?;
    }
    Ok(is_from_wild)
}

/// The link of an executable or a shared library, with its inputs found.
struct Plan<'a> {
    job: &'a Job,
    toolchain: &'a Toolchain,
    bundles: Vec<PathBuf>,
    libraries: Libraries,
    run_paths: Vec<OsString>,
}

impl Plan<'_> {
    /// Tells whether libwild did it. The driver has the last word on whatever libwild refuses: it knows more kinds of
    /// input, such as objects for link-time optimisation, and it names every undefined symbol.
    fn run(&self) -> Result<bool, LinkError> {
        if self.is_plain() && self.job.link_line(self.toolchain).is_some_and(|line| wild::link(self, line)) {
            return Ok(true);
        }
        driver::link(self).map(|()| false)
    }

    /// Whether nothing is asked that only the driver can do.
    fn is_plain(&self) -> bool {
        let only_compiles = |flag: &Argument| match flag {
            Argument::Driver(_) => {
                !flag.word().is_some_and(|it| it.starts_with("-static") || it.starts_with("-fuse-ld"))
            }
            _ => false,
        };
        !self.job.force_driver
            && !self.toolchain.is_users_choice()
            && self.job.arguments.iter().all(Argument::is_plain)
            && Argument::parse(self.toolchain.flags()).iter().all(only_compiles)
            && !self.libraries.has_loose_ends(self.job)
    }

    /// The linker's options before the objects, whichever way it is run. The user's own can override them.
    fn leading_options(&self) -> Vec<OsString> {
        let mut options = Vec::new();
        if self.job.link_line(self.toolchain).is_some() {
            options.extend(["--dependency-file".into(), self.job.files_read().into()]);
        }
        if self.job.kind == Kind::Shared {
            let name = self.job.output.file_name().unwrap_or_default();
            options.extend(["--no-undefined".into(), "-soname".into(), name.into()]);
            options.extend(self.libraries.archive_names().flat_map(|name| ["--exclude-libs".into(), name.into()]));
        }
        options
    }

    /// And those after the libraries, so that the user's own run paths are searched first.
    fn trailing_options(&self) -> Vec<OsString> {
        let mut options = Vec::from_iter(self.run_paths.iter().flat_map(|path| ["-rpath".into(), path.clone()]));
        for name in self.libraries.neighbours().filter_map(Path::file_name) {
            options.extend(libraries::always_loaded(OsString::from_iter(["-l:".as_ref(), name])));
        }
        options
    }
}

impl Job {
    fn with_absolute_paths(&self) -> std::io::Result<Self> {
        let (output, work_folder) = (std::path::absolute(&self.output)?, std::path::absolute(&self.work_folder)?);
        Ok(Self { output, work_folder, ..self.clone() })
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.base.join(path).components().collect()
    }

    fn names_library(&self, name: &str) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Library(named) if named == name))
    }

    /// All that follows the objects.
    fn libraries_and_flags(&self) -> impl Iterator<Item = Argument> {
        let applies = |argument: &&Argument| self.kind == Kind::Executable || !argument.is_for_executables();
        self.arguments.iter().filter(applies).cloned().chain([Argument::Library("m".into())])
    }

    fn settings_key(&self, toolchain: &Toolchain) -> Key {
        let Self { kind, output, work_folder: _, base, objects: _, scope, arguments, force_driver } = self;
        let linker = (toolchain.identity(), toolchain.is_users_choice(), self.link_line(toolchain), force_driver);
        Key::of(&(PYXC_BUILD, kind, output.as_os_str(), base.as_os_str(), scope, arguments, linker))
    }

    fn link_line<'a>(&self, toolchain: &'a Toolchain) -> Option<&'a LinkLine> {
        if self.kind == Kind::Shared { toolchain.shared_link_line() } else { toolchain.executable_link_line() }
    }

    /// Where the output is written before it is published.
    fn draft(&self) -> PathBuf {
        self.work_folder.join("draft")
    }

    /// Where the linker lists what it read.
    fn files_read(&self) -> PathBuf {
        self.work_folder.join("files-read")
    }
}

impl Record {
    /// The output, the files that the linker read, and the places where it looked in vain.
    /// The linker itself is among [`Toolchain::inputs`].
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }
}

impl From<anyhow::Error> for LinkError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(Box::new(error.into()))
    }
}

impl From<std::io::Error> for LinkError {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}
