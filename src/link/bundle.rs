//! Packs the objects into a few files that last from link to link.
//!
//! Opening and mapping a thousand files would take longer than linking them. A bundle ends at a name whose hash says
//! so, which means that editing, adding or removing an object disturbs only the bundle that it falls in.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Fetch, Job, Object, archive};
use crate::cache::{Key, Stamp};

/// The mean number of objects in a bundle.
const SPAN: u8 = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bundle {
    key: Key,
    stamp: Stamp,
}

/// Leaves in the work folder the bundles of the job and nothing else, and returns their paths in link order.
pub fn refresh(job: &Job, bundles: &mut Vec<Bundle>, fetch: &Fetch) -> Result<Vec<PathBuf>> {
    let known: FxHashMap<Key, Stamp> = bundles.iter().map(|bundle| (bundle.key, bundle.stamp)).collect();
    let path_of = |key: Key| job.work_folder.join(format!("{key}.a"));
    let groups: Vec<_> = job.objects.split_inclusive(ends_bundle).collect();
    let refreshed = groups.into_par_iter().map(|objects| {
        let key = Key::of(&objects);
        let path = path_of(key);
        if let Some(&stamp) = known.get(&key).filter(|stamp| stamp.holds_for(&path)) {
            return Ok(Bundle { key, stamp });
        }
        let members = objects.par_iter().map(|object| Ok((object.name.as_str(), fetch(object)?)));
        fs_err::write(&path, archive::pack(&members.collect::<Result<Vec<_>>>()?))?;
        Ok(Bundle { key, stamp: Stamp::of_own_file(&path) })
    });
    *bundles = refreshed.collect::<Result<_>>()?;

    let paths: Vec<_> = bundles.iter().map(|bundle| path_of(bundle.key)).collect();
    let wanted: FxHashSet<OsString> = paths.iter().filter_map(|path| path.file_name()).map(Into::into).collect();
    for entry in fs_err::read_dir(&job.work_folder)? {
        let entry = entry?;
        if !wanted.contains(&entry.file_name()) {
            fs_err::remove_file(entry.path())?;
        }
    }
    Ok(paths)
}

fn ends_bundle(object: &Object) -> bool {
    Key::of_bytes(object.name.as_bytes()).0[0].is_multiple_of(SPAN)
}
