//! What a package's `[c]` table and pkg-config give to its C sources and to the headers that it imports.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use oxc_index::IndexSlice;

use super::flags::Flag;
use super::pkg_config;
use crate::cache::{Inputs, Key, Stamp, Store};
use crate::diagnostic::{Diagnostic, display_path};
use crate::project::{Located, Package, PackageId};

#[derive(Clone, Debug)]
pub struct Settings {
    pub package: String,
    /// The compiler runs here, so that no object mentions where the tree is.
    pub root: PathBuf,
    pub(super) is_git: bool,
    /// Paths in them are absolute. One that moves with the tree begins with `root`, even if `..` follows.
    pub flags: Vec<Flag>,
    /// Tells these settings from others within one build.
    pub identity: Key,
    /// What pkg-config asks of the linker for each of this package's own entries.
    pub link_words: Vec<Located<Vec<String>>>,
}

impl Settings {
    /// A package also gets the include folders and macros of its dependencies, so that it sees their structs as
    /// they do. Their `flags` stay their own. `is_static` asks pkg-config for what archives need.
    pub fn resolve(
        packages: &IndexSlice<PackageId, [Package]>,
        id: PackageId,
        is_static: bool,
        store: &Store,
        inputs: &mut Inputs,
    ) -> Result<Self, Vec<Diagnostic>> {
        let package = &packages[id];
        let mut settings = Self {
            package: package.name.clone(),
            root: package.folder.clone(),
            is_git: package.is_git,
            flags: Vec::new(),
            identity: Key::default(),
            link_words: Vec::new(),
        };
        let own = settings.public_flags(package);
        let further = Flag::parse(package.c.flags.iter().map(|flag| &flag.value));
        settings.flags = own.into_iter().chain(further.iter().map(|flag| flag.anchored(&package.folder))).collect();

        let mut errors = Vec::new();
        let mut query = |entry| pkg_config::query(entry, is_static, store, inputs);
        for entry in &package.link.pkg_config {
            match query(entry) {
                Ok(answer) => {
                    settings.inherit(answer.compile_flags());
                    settings.link_words.push(Located { value: answer.libs, at: entry.at.clone() });
                }
                Err(error) => errors.push(error),
            }
        }

        let mut reached = IndexSet::from([id]);
        let mut next = 0;
        while let Some(&from) = reached.get_index(next) {
            reached.extend(packages[from].dependencies.values());
            next += 1;
        }
        for dependency in reached.iter().skip(1).map(|&id| &packages[id]) {
            settings.inherit(settings.public_flags(dependency));
            // A failure is reported with the dependency's own settings, if it is used.
            for answer in dependency.link.pkg_config.iter().flat_map(&mut query) {
                settings.inherit(answer.compile_flags());
            }
        }
        settings.identity = Key::of(&(&settings.package, settings.root.as_os_str(), &settings.flags));
        if errors.is_empty() { Ok(settings) } else { Err(errors) }
    }

    fn public_flags(&self, package: &Package) -> Vec<Flag> {
        let moves_along = !package.is_git && !self.is_git;
        let folders = package.c.include.iter().map(|folder| match route(&self.root, folder) {
            Some(route) if moves_along => Flag::new("-I", route).anchored(&self.root),
            _ => Flag::new("-I", folder),
        });
        folders.chain(package.c.defines.iter().map(|define| Flag::new("-D", &define.value))).collect()
    }

    /// The first definition of a macro stands.
    fn inherit(&mut self, flags: Vec<Flag>) {
        for flag in flags {
            let repeats = |known: &Flag| {
                flag.folder().is_some() && *known == flag
                    || flag.macro_name().is_some_and(|name| known.macro_name() == Some(name))
            };
            if !self.flags.iter().any(repeats) {
                self.flags.push(flag);
            }
        }
    }
}

/// The relative path between two canonical ones, unless they meet only at the root of the file system.
pub(super) fn route(from: &Path, to: &Path) -> Option<PathBuf> {
    pathdiff::diff_paths(to, from).filter(|_| from.iter().nth(1) == to.iter().nth(1))
}

/// The files that `[c] sources` names, each once, in the order of its patterns.
pub fn sources(package: &Package, inputs: &mut Inputs) -> Result<Vec<PathBuf>, Vec<Diagnostic>> {
    let mut sources = IndexSet::new();
    let mut errors = Vec::new();
    for pattern in &package.c.sources {
        let parts: Vec<_> = Path::new(&pattern.value).iter().filter_map(|part| part.to_str()).collect();
        let mut found = Vec::new();
        if let Err(error) = expand(package.folder.clone(), &parts, inputs, &mut found) {
            errors.push(pattern.error(format!("`{}` is not a valid pattern: {}", pattern.value, error.msg)));
        } else if found.is_empty() {
            let place =
                format!("paths are relative to {}", display_path(&package.folder.join(crate::project::MANIFEST)));
            errors.push(pattern.error(format!("no C source matches `{}`", pattern.value)).note(place));
        }
        sources.extend(found);
    }
    if errors.is_empty() { Ok(sources.into_iter().collect()) } else { Err(errors) }
}

/// The glob crate has a walk of its own, but does not tell which folders it listed.
fn expand(
    path: PathBuf,
    parts: &[&str],
    inputs: &mut Inputs,
    found: &mut Vec<PathBuf>,
) -> Result<(), glob::PatternError> {
    let Some((&part, rest)) = parts.split_first() else {
        found.extend((inputs.path(&path) != Stamp::Absent && path.is_file()).then(|| path.components().collect()));
        return Ok(());
    };
    if !part.contains(['*', '?', '[']) {
        return expand(path.join(part), rest, inputs, found);
    }
    let pattern = glob::Pattern::new(if part == "**" { "*" } else { part })?;
    let visible = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    inputs.path(&path);
    let mut entries: Vec<_> = path.read_dir().into_iter().flatten().flatten().collect();
    entries.retain(|entry| pattern.matches_with(&entry.file_name().to_string_lossy(), visible));
    entries.sort_by_key(|entry| entry.file_name());
    if part != "**" {
        return entries.iter().try_for_each(|entry| expand(entry.path(), rest, inputs, found));
    }
    expand(path, rest, inputs, found)?;
    // Links to folders are not followed here, so the walk ends.
    let mut folders = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.try_for_each(|folder| expand(folder.path(), parts, inputs, found))
}
