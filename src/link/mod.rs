//! Joins objects into executables and libraries.
//!
//! Invariant: the output's bytes depend only on the job, the toolchain and the libraries that were read, never on
//! what an earlier link left in the work folder. It appears by rename, so a failure leaves the last good one in place.

mod archive;
mod bundle;
mod driver;
mod libraries;
mod output;
mod patch;
mod symbols;
mod wild;
mod worker;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::archive::merge;
use self::bundle::Bundle;
use self::libraries::Libraries;
pub use self::output::{exec, publish, spawn};
pub use self::symbols::{Symbols, symbols};
pub use self::worker::serve_if_worker;
use crate::cache::{Inputs, Key, PYXC_BUILD, Stamp};
use crate::diagnostic::Diagnostic;
use crate::toolchain::{LinkLine, Toolchain};

#[derive(Clone, Debug, Serialize)]
pub struct Object {
    pub name: String,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Kind {
    Executable,
    Shared,
    Static,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub kind: Kind,
    pub output: PathBuf,
    /// Belongs to this output alone, and to one link at a time. Anything in it may be deleted.
    pub work_folder: PathBuf,
    /// What `search` and `flags` are relative to.
    pub base: PathBuf,
    /// Sorted by name.
    pub objects: Vec<Object>,
    /// Names as they follow `-l`. The maths library is always linked.
    pub libraries: Vec<String>,
    pub search: Vec<PathBuf>,
    /// Arguments for the driver.
    pub flags: Vec<String>,
    pub force_driver: bool,
}

/// What one link leaves for the next link of the same output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// `None` after a failure.
    last: Option<Linked>,
    inputs: Inputs,
    bundles: Vec<Bundle>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Linked {
    /// Of all that the job says but its objects.
    settings: Key,
    objects: Key,
    /// Whether the output is an executable from libwild, whose ways `patch` knows.
    is_patchable: bool,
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
    let (settings, objects) = (job.settings_key(toolchain), Key::of(&job.objects));
    let last = record.last.take().filter(|last| last.settings == settings && record.inputs.hold());
    if last.is_some_and(|last| last.objects == objects) {
        record.last = last;
        return Ok(false);
    }

    fs_err::create_dir_all(&job.work_folder)?;
    let bundles = bundle::write(job, &record.bundles, fetch)?;
    let edits = last.filter(|last| last.is_patchable).and_then(|_| bundle::edits(job, &record.bundles, &bundles));
    record.bundles = bundles;
    bundle::sweep(job, &record.bundles)?;

    // A patch copies the last output, so that must still be the one which was recorded.
    let is_patched = edits.is_some_and(|edits| patch::write_draft(job, &edits).is_some()) && record.inputs.hold();
    let is_patchable = is_patched || write_draft(job, toolchain, record)?;
    output::publish(&job.draft(), &job.output)?;
    record.inputs.restamp(&job.output, Stamp::of_own_file(&job.output));
    record.last = Some(Linked { settings, objects, is_patchable });
    Ok(true)
}

/// Links in full, and tells whether the result can be patched.
fn write_draft(job: &Job, toolchain: &Toolchain, record: &mut Record) -> Result<bool, LinkError> {
    let bundles: Vec<_> = record.bundles.iter().map(|bundle| bundle.path(job)).collect();
    record.inputs = Inputs::default();
    if job.kind == Kind::Static {
        return archive::write_library(job, toolchain, &bundles).map(|()| false);
    }
    let plan = Plan { job, toolchain, bundles, libraries: Libraries::find(job, toolchain, &mut record.inputs) };
    let started = Stamp::clock();
    let is_from_wild = plan.run()?;
    libraries::record_files_read(job, started, &mut record.inputs);
    Ok(is_from_wild && job.kind == Kind::Executable)
}

/// The link of an executable or a shared library, with its inputs found.
struct Plan<'a> {
    job: &'a Job,
    toolchain: &'a Toolchain,
    bundles: Vec<PathBuf>,
    libraries: Libraries,
}

impl Plan<'_> {
    /// Tells whether libwild did it. The driver has the last word on whatever libwild refuses: it knows more kinds of
    /// input, such as objects for link-time optimisation, and it names every undefined symbol.
    fn run(&self) -> Result<bool, LinkError> {
        let job = self.job;
        let plain = !job.force_driver && job.flags.is_empty() && !self.toolchain.is_users_choice();
        if plain && job.link_line(self.toolchain).is_some_and(|line| wild::link(self, line)) {
            return Ok(true);
        }
        driver::link(self).map(|()| false)
    }

    /// The linker's own options, which are the same whichever way it is run.
    fn linker_options(&self) -> Vec<OsString> {
        let mut options = Vec::new();
        if self.job.link_line(self.toolchain).is_some() {
            options.extend(["--dependency-file".into(), self.job.files_read().into()]);
        }
        if self.job.kind == Kind::Shared {
            let name = self.job.output.file_name().unwrap_or_default();
            options.extend(["--no-undefined".into(), "-soname".into(), name.into()]);
            options.extend(self.libraries.archive_names().flat_map(|name| ["--exclude-libs".into(), name.into()]));
        }
        options.extend(self.libraries.run_paths(self.job).into_iter().flat_map(|path| ["-rpath".into(), path]));
        options
    }
}

impl Job {
    fn with_absolute_paths(&self) -> std::io::Result<Self> {
        let base = std::path::absolute(self.base.join("."))?;
        Ok(Self {
            output: std::path::absolute(&self.output)?,
            work_folder: std::path::absolute(&self.work_folder)?,
            search: self.search.iter().map(|folder| base.join(folder).components().collect()).collect(),
            base,
            ..self.clone()
        })
    }

    fn settings_key(&self, toolchain: &Toolchain) -> Key {
        let Self { kind, output, work_folder: _, base, objects: _, libraries, search, flags, force_driver } = self;
        let paths: Vec<_> = [output, base].into_iter().chain(search).map(|path| path.as_os_str()).collect();
        let linker = (toolchain.identity(), toolchain.is_users_choice(), self.link_line(toolchain), force_driver);
        Key::of(&(PYXC_BUILD, kind, paths, libraries, flags, linker))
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
