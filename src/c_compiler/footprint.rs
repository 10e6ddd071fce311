//! What a run of the preprocessor depended on: the files it read, and the places where another file would have counted.
//!
//! Invariant: paths below the package's root are kept relative to it, so the same tree in another folder matches.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::flags::Flag;
use crate::cache::{Inputs, Key, PYXC_BUILD, Stamp, Store};
use crate::diagnostic::display_path;

/// How many states of its files are remembered for one request: worktrees, branches and undone edits.
const VARIANTS: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Footprint {
    read: Vec<(OsString, Key)>,
    /// With whether there is a file.
    tried: Vec<(OsString, bool)>,
}

/// A preprocessing job. `key` covers everything about it but the files.
pub struct Preprocessing {
    pub key: Key,
    pub root: PathBuf,
    /// Every folder that is searched for headers, in no particular order.
    folders: Vec<PathBuf>,
}

/// `path` as the compiler is told it when it runs in `root`.
pub fn portable<'p>(path: &'p Path, root: &Path) -> &'p OsStr {
    path.strip_prefix(root).unwrap_or(path).as_os_str()
}

impl Preprocessing {
    pub fn new(key: Key, root: &Path, flags: &[Flag], system_folders: &[PathBuf]) -> Self {
        // A file named by `-include` is first looked for in the compiler's own folder.
        let folders = flags.iter().filter_map(|flag| flag.folder().or(flag.is_prelude().then_some(root)));
        let folders: Vec<_> = folders.map(Path::to_owned).chain(system_folders.iter().cloned()).collect();
        let flags: Vec<_> = flags.iter().map(|flag| flag.relative_to(root)).collect();
        let places: Vec<_> = folders.iter().map(|folder| portable(folder, root)).collect();
        Self { key: Key::of(&(PYXC_BUILD, key, flags, places)), root: root.to_owned(), folders }
    }

    /// The key of the result for the files as they now are, or else the first of them that changed, if any is known.
    pub fn recall(&self, store: &Store, inputs: &mut Inputs) -> Result<Key, Option<String>> {
        let shortcut = store.get_value::<(Key, Inputs)>(self.shortcut_key());
        if let Some((key, stamps)) = shortcut.filter(|(_, stamps)| stamps.hold()) {
            inputs.extend(&stamps);
            return Ok(key);
        }
        let mut reason = None;
        for footprint in store.get_value::<Vec<Footprint>>(self.key).unwrap_or_default() {
            let mut stamps = Inputs::default();
            if let Some(changed) = footprint.first_change(&self.root, &mut stamps) {
                reason.get_or_insert(display_path(&changed));
                continue;
            }
            let key = self.result_key(&footprint);
            inputs.extend(&stamps);
            // Without the shortcut, the next build only hashes again.
            let _ = store.put_value(self.shortcut_key(), &(key, stamps));
            return Ok(key);
        }
        Err(reason)
    }

    pub fn result_key(&self, footprint: &Footprint) -> Key {
        Key::of(&(self.key, footprint))
    }

    /// Adds the footprint's files to `inputs`, and lets [`Self::recall`] find it.
    pub fn remember(&self, store: &Store, footprint: &Footprint, inputs: &mut Inputs) -> Result<()> {
        let stamps = footprint.stamps(&self.root);
        inputs.extend(&stamps);
        let earlier = store.get_value::<Vec<Footprint>>(self.key).unwrap_or_default();
        let others = earlier.iter().filter(|other| *other != footprint);
        store.put_value(self.key, &[footprint].into_iter().chain(others).take(VARIANTS).collect::<Vec<_>>())?;
        store.put_value(self.shortcut_key(), &(self.result_key(footprint), stamps))
    }

    /// The footprint of a run that began with `text` or the file `start`, and read `files`.
    ///
    /// No compiler tells where it looked in vain, so every header that a directive names is looked for in every folder.
    pub fn trace(&self, text: &str, start: &Path, files: &[(PathBuf, impl AsRef<[u8]>)]) -> Footprint {
        let mut tried = BTreeSet::new();
        let mut included = FxHashSet::from_iter([start.to_owned()]);
        let texts = files.iter().map(|(path, text)| (path.parent(), text.as_ref()));
        for (beside, text) in texts.chain([(None, text.as_bytes())]) {
            for mention in mentions(text) {
                let folders =
                    beside.filter(|_| mention.is_quoted).into_iter().chain(self.folders.iter().map(AsRef::as_ref));
                for place in folders.map(|folder| folder.join(mention.name)) {
                    tried.insert(place.clone().into_os_string());
                    included.extend(mention.is_included.then_some(place));
                }
            }
        }

        // What is left was named by a macro or an argument, from a file that is not known.
        let folders = files.iter().filter_map(|(path, _)| path.parent()).chain(self.folders.iter().map(AsRef::as_ref));
        let folders: FxHashSet<_> = folders.collect();
        for (path, _) in files.iter().filter(|(path, _)| !included.contains(path)) {
            for name in folders.iter().filter_map(|folder| path.strip_prefix(folder).ok()) {
                tried.extend(folders.iter().map(|folder| folder.join(name).into_os_string()));
            }
        }

        for (path, _) in files {
            tried.remove(path.as_os_str());
        }
        let portable = |path: &Path| portable(path, &self.root).to_owned();
        let mut tried: Vec<_> = tried.iter().map(Path::new).map(|path| (portable(path), path.is_file())).collect();
        tried.sort_unstable();
        Footprint {
            read: files.iter().map(|(path, text)| (portable(path), Key::of_bytes(text.as_ref()))).collect(),
            tried,
        }
    }

    fn shortcut_key(&self) -> Key {
        Key::of(&(self.key, self.root.as_os_str()))
    }
}

impl Footprint {
    /// Inputs that hold only while the files are as this footprint has them.
    pub fn stamps(&self, root: &Path) -> Inputs {
        let mut stamps = Inputs::default();
        if let Some(changed) = self.first_change(root, &mut stamps) {
            stamps.stamped(changed, Stamp::TooFresh);
        }
        stamps
    }

    /// The files that were read, and those that were only seen to exist.
    pub fn present(&self) -> impl Iterator<Item = &OsString> {
        let seen = self.tried.iter().filter(|(_, is_file)| *is_file);
        self.read.iter().map(|(path, _)| path).chain(seen.map(|(path, _)| path))
    }

    fn first_change(&self, root: &Path, stamps: &mut Inputs) -> Option<PathBuf> {
        for (path, contents) in &self.read {
            let path = root.join(path);
            stamps.path(&path);
            if !std::fs::read(&path).is_ok_and(|bytes| Key::of_bytes(&bytes) == *contents) {
                return Some(path);
            }
        }
        // Hundreds of absent files are a few folders that have not changed.
        let mut stamped = FxHashSet::default();
        for (path, was_file) in &self.tried {
            let path = root.join(path);
            for folder in path.ancestors().skip(1) {
                if !stamped.insert(folder.as_os_str().to_owned()) {
                    break;
                } else if folder.symlink_metadata().is_ok() {
                    stamps.path(folder);
                    break;
                }
            }
            let is_file = path.symlink_metadata().is_ok() && stamps.path(&path) != Stamp::Absent && path.is_file();
            if is_file != *was_file {
                return Some(path);
            }
        }
        None
    }
}

/// A header's name in a directive, whether or not the directive is active.
struct IncludedName<'t> {
    name: &'t OsStr,
    is_quoted: bool,
    /// Rather than tested for, or made the value of a macro.
    is_included: bool,
}

fn mentions(text: &[u8]) -> Vec<IncludedName<'_>> {
    let mut found = Vec::new();
    for hash in memchr::memchr_iter(b'#', text) {
        let rest = text[hash + 1..].trim_ascii_start();
        let is_any = |words: [&str; 3]| words.iter().any(|word| rest.starts_with(word.as_bytes()));
        let is_included = is_any(["include", "import", "embed"]);
        if !is_included && !is_any(["if", "elif", "define"]) {
            continue;
        }
        let is_continued = |end: usize| rest[..end].trim_ascii_end().ends_with(b"\\");
        let line = &rest[..memchr::memchr_iter(b'\n', rest).find(|&end| !is_continued(end)).unwrap_or(rest.len())];
        for open in memchr::memchr2_iter(b'"', b'<', line) {
            let is_quoted = line[open] == b'"';
            let after = &line[open + 1..];
            let Some(length) = memchr::memchr(if is_quoted { b'"' } else { b'>' }, after) else { continue };
            let is_tested =
                line[..open].trim_ascii_end().ends_with(b"(") && memchr::memmem::find(line, b"__has_").is_some();
            if is_included || is_tested || after[..length].ends_with(b".h") {
                found.push(IncludedName { name: OsStr::from_bytes(&after[..length]), is_quoted, is_included });
            }
            if is_included {
                break;
            }
        }
    }
    found
}
