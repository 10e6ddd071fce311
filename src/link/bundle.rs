//! Packs the objects into a few files that last from link to link.
//!
//! Opening and mapping a thousand files would take longer than linking them. A bundle ends at a name whose hash says
//! so, which means that editing, adding or removing an object disturbs only the bundle that it falls in.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Fetch, InputObject, LinkJob, archive};
use crate::cache::{Key, Stamp};

/// The mean number of objects in a bundle.
const SPAN: u8 = 16;

/// Past this many changed bundles, comparing objects would cost more than it could save.
const MOST_COMPARED: usize = 4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bundle {
    key: Key,
    stamp: Stamp,
}

impl Bundle {
    pub fn path(&self, job: &LinkJob) -> PathBuf {
        job.work_folder.join(format!("{}.a", self.key))
    }

    fn is_intact(&self, job: &LinkJob) -> bool {
        self.stamp.holds_for(&self.path(job))
    }
}

/// The bundles of the job in link order, each one of `known` or else newly written.
pub fn write(job: &LinkJob, known: &[Bundle], fetch: &Fetch) -> Result<Vec<Bundle>> {
    let known: FxHashMap<Key, &Bundle> = known.iter().map(|bundle| (bundle.key, bundle)).collect();
    let groups: Vec<_> = job.objects.split_inclusive(ends_bundle).collect();
    let bundles = groups.into_par_iter().map(|objects| {
        let key = Key::of(&(job.scope, objects));
        if let Some(&&bundle) = known.get(&key).filter(|bundle| bundle.is_intact(job)) {
            return Ok(bundle);
        }
        let members = objects.par_iter().map(|object| Ok((object.name.as_str(), fetch(object)?)));
        let path = Bundle { key, stamp: Stamp::Absent }.path(job);
        fs_err::write(&path, archive::pack(&members.collect::<Result<Vec<_>>>()?))?;
        Ok(Bundle { key, stamp: Stamp::of_own_file(&path) })
    });
    bundles.collect()
}

/// The old and new bytes of each object that differs, if both lists hold objects of the same names and few differ.
pub fn edits(job: &LinkJob, old: &[Bundle], new: &[Bundle]) -> Option<Vec<(Vec<u8>, Vec<u8>)>> {
    let changed: Vec<_> = old.iter().zip(new).filter(|(old, new)| old.key != new.key).collect();
    (old.len() == new.len() && changed.len() <= MOST_COMPARED).then_some(())?;
    let read = |bundle: &Bundle| std::fs::read(bundle.path(job)).ok().filter(|_| bundle.is_intact(job));
    let mut edits = Vec::new();
    for (old, new) in changed {
        let (old, new) = (read(old)?, read(new)?);
        let (old, new) = (archive::unpack(&old)?, archive::unpack(&new)?);
        old.iter().map(|(name, _)| name).eq(new.iter().map(|(name, _)| name)).then_some(())?;
        let differing = old.into_iter().zip(new).filter(|(old, new)| old != new);
        edits.extend(differing.map(|((_, old), (_, new))| (old.to_vec(), new.to_vec())));
    }
    Some(edits)
}

/// Leaves nothing in the work folder but `bundles`.
pub fn sweep(job: &LinkJob, bundles: &[Bundle]) -> std::io::Result<()> {
    let wanted: FxHashSet<_> = bundles.iter().map(|bundle| bundle.path(job).into_os_string()).collect();
    for entry in fs_err::read_dir(&job.work_folder)? {
        let path = entry?.path();
        if !wanted.contains(path.as_os_str()) {
            fs_err::remove_file(path)?;
        }
    }
    Ok(())
}

fn ends_bundle(object: &InputObject) -> bool {
    Key::of_bytes(object.name.as_bytes()).0[0].is_multiple_of(SPAN)
}
