//! Does the least that brings an output up to date: nothing, a patch, or a link.

use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::invocation::Invocation;
use super::libraries::Libraries;
use super::tools::Tools;
use super::{
    Argument, Fetch, LinkError, LinkJob, OutputKind, archive, build_id, bundle, driver, libraries, output, patch,
    run_paths, wild,
};
use crate::cache::{Inputs, Key, Stamp};
use crate::toolchain::Toolchain;

/// What one link leaves for the next link of the same output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LinkRecord {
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

/// Brings `job.output` up to date, and tells whether that took a link. Keep `record` after a failure too.
pub fn link(job: &LinkJob, toolchain: &Toolchain, record: &mut LinkRecord, fetch: &Fetch) -> Result<bool, LinkError> {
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
    job: &LinkJob,
    toolchain: &Toolchain,
    record: &mut LinkRecord,
    fetch: &Fetch,
    objects: Key,
    follows_wild: bool,
) -> Result<bool, LinkError> {
    fs_err::create_dir_all(&job.work_folder)?;
    let bundles = bundle::write(job, &record.bundles, fetch)?;
    let is_patchable = follows_wild && job.kind == OutputKind::Executable;
    let edits = is_patchable.then(|| bundle::edits(job, &record.bundles, &bundles)).flatten();
    record.bundles = bundles;
    bundle::sweep(job, &record.bundles)?;

    // A patch copies the last output, so that must still be the one which was recorded.
    let is_patched = edits.is_some_and(|edits| patch::write_draft(job, toolchain.target(), &edits).is_some())
        && record.inputs.hold();
    let is_from_wild = is_patched || write_draft(job, toolchain, record)?;
    if is_from_wild {
        build_id::write(&job.draft(), &(objects, record.copied.contents, job.link_line(toolchain)))?;
    }
    output::publish(&job.draft(), &job.output)?;
    record.inputs.restamp(&job.output, Stamp::of_own_file(&job.output));
    Ok(is_from_wild)
}

/// Links in full, and tells whether libwild did it.
fn write_draft(job: &LinkJob, toolchain: &Toolchain, record: &mut LinkRecord) -> Result<bool, LinkError> {
    let bundles: Vec<_> = record.bundles.iter().map(|bundle| bundle.path(job)).collect();
    record.inputs = Inputs::default();
    if job.kind == OutputKind::Static {
        return archive::write_library(job, toolchain, &bundles).map(|()| false);
    }
    let libraries = Libraries::find(job, toolchain, &mut record.inputs);
    let run_paths = run_paths::run_paths(job, &libraries)?;
    let started = Stamp::clock();
    let is_from_wild = Invocation { job, toolchain, bundles, libraries, run_paths }.run()?;
    let files_read = libraries::files_read(job, started);
    record.inputs.extend(&files_read);
    if is_from_wild {
        record.copied.refresh(&files_read)?;
    }
    Ok(is_from_wild)
}

impl LinkRecord {
    /// The output, the files that the linker read, and the places where it looked in vain.
    /// The linker itself is among [`Toolchain::inputs`].
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }
}

impl Invocation<'_> {
    /// Tells whether libwild did it. The driver has the last word on whatever libwild refuses: it knows more kinds of
    /// input, such as objects for link-time optimisation, and it names every undefined symbol.
    pub fn run(&self) -> Result<bool, LinkError> {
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
}
