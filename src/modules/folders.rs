//! Folder listings, from which imports are resolved.
//!
//! One stamp of a folder vouches for every path in it that was looked for in vain.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::cache::Inputs;
use crate::syntax::{Digest, is_name};

/// The entries of a folder that an import could name.
#[derive(Serialize)]
pub struct Listing {
    /// By name without `.pyxc`, with the real path.
    pub modules: BTreeMap<CompactString, OsString>,
    pub folders: Vec<CompactString>,
    /// The folder, and the targets of its symbolic links.
    #[serde(skip)]
    inputs: Inputs,
}

impl Listing {
    /// A folder that cannot be read is empty.
    fn read(folder: &Path) -> Self {
        let mut listing = Self { modules: BTreeMap::new(), folders: Vec::new(), inputs: Inputs::default() };
        listing.inputs.path(folder);
        let Ok(real_folder) = folder.canonicalize() else { return listing };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let file_name = entry.file_name();
            let Some(name) = file_name.to_str() else { continue };
            let stem = name.strip_suffix(".pyxc");
            let Some(mut kind) = entry.file_type().ok().filter(|_| is_name(stem.unwrap_or(name))) else { continue };
            let mut real = real_folder.join(name);
            if kind.is_symlink() {
                listing.inputs.path(&real);
                let Ok((target, metadata)) = real.canonicalize().and_then(|path| Ok((path, real.metadata()?))) else {
                    continue;
                };
                (real, kind) = (target, metadata.file_type());
            }
            match stem {
                Some(stem) if kind.is_file() => drop(listing.modules.insert(stem.into(), real.into())),
                None if kind.is_dir() => listing.folders.push(name.into()),
                _ => {}
            }
        }
        listing.folders.sort();
        listing
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.folders.binary_search_by(|folder| folder.as_str().cmp(name)).is_ok()
    }
}

/// A folder that the closure depends on.
#[derive(Serialize, Deserialize)]
pub struct SeenFolder {
    path: OsString,
    pub inputs: Inputs,
    digest: Digest,
}

impl SeenFolder {
    /// Whether it still lists the same things. An editor that saves by renaming changes only its stamp.
    pub fn refresh(&mut self) -> bool {
        if self.inputs.hold() {
            return true;
        }
        let listing = Listing::read(self.path.as_ref());
        let is_same = Digest::of(&listing) == self.digest;
        if is_same {
            self.inputs = listing.inputs;
        }
        is_same
    }
}

#[derive(Default)]
pub struct Folders(FxHashMap<OsString, Rc<Listing>>);

impl Folders {
    pub fn list(&mut self, folder: &Path) -> Rc<Listing> {
        match self.0.get(folder.as_os_str()) {
            Some(listing) => listing.clone(),
            None => self.0.entry(folder.into()).or_insert(Rc::new(Listing::read(folder))).clone(),
        }
    }

    /// The folder that `parts` name below `base`, if there is one.
    pub fn descend<'a>(&mut self, base: &Path, parts: impl IntoIterator<Item = &'a str>) -> Option<PathBuf> {
        let mut below: Option<PathBuf> = None;
        for part in parts {
            let folder = below.as_deref().unwrap_or(base);
            below = Some(self.list(folder).has_folder(part).then(|| folder.join(part))?);
        }
        Some(below.unwrap_or_else(|| base.to_owned()))
    }

    pub fn into_seen(self) -> Vec<SeenFolder> {
        let seen = |(path, listing): (_, Rc<Listing>)| SeenFolder {
            path,
            inputs: listing.inputs.clone(),
            digest: Digest::of(&*listing),
        };
        self.0.into_iter().map(seen).collect()
    }
}
