//! Asks the linker which names no library defines.

use anyhow::Result;

use super::invocation::Invocation;
use super::libraries::{self, Libraries};
use super::{LinkError, LinkJob, OutputKind, archive, symbols};
use crate::cache::{Inputs, Key, Stamp, Store};
use crate::toolchain::Toolchain;

/// Those of `names` that the job's libraries leave undefined. If the link fails for another cause, there are none:
/// the real link will tell of it.
pub fn undefined(
    job: &LinkJob,
    names: &[&str],
    toolchain: &Toolchain,
    store: &Store,
    inputs: &mut Inputs,
) -> Result<Vec<String>> {
    let mut job = LinkJob { kind: OutputKind::Executable, ..job.clone() };
    let key = Key::of(&("undefined names", job.settings_key(toolchain), names));
    if let Some((undefined, read)) = store.get_value::<(Vec<String>, Inputs)>(key).filter(|(_, read)| read.hold()) {
        inputs.extend(&read);
        return Ok(undefined);
    }
    let scratch = tempfile::tempdir()?;
    job.work_folder = std::path::absolute(scratch.path())?;
    job.output = job.work_folder.join("probe");
    // The real link's map must stay.
    if job.arguments.iter().any(|it| it.word().is_some_and(|word| word.trim_start_matches('-').starts_with("Map"))) {
        job.arguments.push(super::Argument::for_linker("-Map=/dev/null"));
    }
    let bundle = job.work_folder.join("probe.a");
    fs_err::write(&bundle, archive::pack(&[("probe", symbols::main_that_needs(names, toolchain.target())?)]))?;

    let mut read = Inputs::default();
    let libraries = Libraries::find(&job, toolchain, &mut read);
    let started = Stamp::clock();
    let result = Invocation { job: &job, toolchain, bundles: vec![bundle], libraries, run_paths: Vec::new() }.run();
    read.extend(&libraries::files_read(&job, started));
    // A linker that fails may list nothing.
    for path in job.arguments.iter().filter_map(|it| Some(job.base.join(it.word()?))).filter(|path| path.is_file()) {
        read.stamped(&path, Stamp::as_of(started, &path));
    }
    inputs.extend(&read);
    let undefined = match result {
        Ok(_) => Vec::new(),
        Err(LinkError::Undefined(all)) => all.into_iter().filter(|name| names.contains(&name.as_str())).collect(),
        Err(_) => return Ok(Vec::new()),
    };
    store.put_value(key, &(&undefined, read))?;
    Ok(undefined)
}
