//! Links with libwild, which is given what the driver would give `ld`.

use std::ffi::OsString;

use super::{Plan, libraries, worker};
use crate::toolchain::LinkLine;

const OPTIONS: [&str; 5] = [
    // Hashing the whole output would be a sixth of the link.
    "--build-id=none",
    // As with the driver, an undefined symbol is an error even in code that is never called.
    "--no-gc-sections",
    // Writing through a mapping is no faster, and on a full disk it ends in SIGBUS.
    "--no-mmap-output-file",
    "--no-update-in-place",
    // Four groups of objects for each thread. The default, at least 150 groups, suits far larger programs.
    "--wild-experiments=_,_,4,8",
];

/// Fails if libwild refuses, or if a path is not UTF-8 and so cannot be passed to it.
pub fn link(plan: &Plan, line: &LinkLine) -> bool {
    let mut arguments: Vec<OsString> = vec!["ld".into(), "-o".into(), plan.job.draft().into()];
    arguments.extend(plan.libraries.folders().iter().flat_map(|folder| ["-L".into(), folder.into()]));
    arguments.extend(line.before.iter().filter(|argument| !argument.starts_with("-L")).map(Into::into));
    arguments.extend(OPTIONS.map(Into::into));
    // libwild divides its work only for a pool of its own. Ours waits meanwhile, so the job count is kept.
    arguments.push(format!("--threads={}", rayon::current_num_threads()).into());
    arguments.extend(plan.linker_options());
    arguments.push("--whole-archive".into());
    arguments.extend(plan.bundles.iter().map(Into::into));
    arguments.push("--no-whole-archive".into());
    arguments.extend(libraries::options(plan.job).chain(line.after.iter().cloned()).map(Into::into));

    let arguments: Option<Vec<&str>> = arguments.iter().map(|argument| argument.to_str()).collect();
    arguments.is_some_and(|arguments| worker::run_linker(&arguments))
}
