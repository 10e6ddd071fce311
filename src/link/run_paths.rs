//! Where an output looks for shared libraries when it is loaded.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexSet;

use super::LinkJob;
use super::libraries::Libraries;

/// The loader splits a run path at the first, and replaces the others. Nothing can be quoted.
const SPECIAL: [&str; 5] = [":", "$ORIGIN", "$LIB", "$PLATFORM", "${"];

/// Within a project the way is relative, so that the project can move.
pub fn run_paths(job: &LinkJob, libraries: &Libraries) -> Result<Vec<OsString>> {
    let folders: IndexSet<_> = libraries.own_shared_libraries().filter_map(Path::parent).collect();
    let run_path = |folder: &Path| {
        // The loader follows links to find `$ORIGIN`.
        let origin = job.output.parent().unwrap_or(&job.output);
        let origin = origin.canonicalize().unwrap_or_else(|_| origin.to_owned());
        let relative = pathdiff::diff_paths(folder, &origin).filter(|way| can_be_written(way));
        let relative = relative.map(|way| Path::new("$ORIGIN").join(way));
        let absolute = can_be_written(folder).then(|| folder.to_owned());
        let moves_along = origin.starts_with(&job.base) && folder.starts_with(&job.base);
        let way = if moves_along { relative.or(absolute) } else { absolute.or(relative) };
        way.map(OsString::from).with_context(|| {
            let special = SPECIAL.map(|text| format!("`{text}`")).join(", ");
            format!(
                "shared libraries cannot be loaded from {}: a run path may hold none of {special}",
                folder.display()
            )
        })
    };
    folders.into_iter().map(run_path).collect()
}

fn can_be_written(path: &Path) -> bool {
    let path = path.to_string_lossy();
    !SPECIAL.iter().any(|text| path.contains(text))
}
