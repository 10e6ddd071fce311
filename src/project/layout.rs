//! Where a package's files are: the paths of its manifest, checked against the disk.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use super::files::{MANIFEST, folder_of};
use super::manifest::{BinTable, LibTable, Manifest, is_name};
use super::model::{Binary, CSettings, Library, LinkSettings, Located, Package};
use crate::cache::Inputs;
use crate::diagnostic::{Diagnostic, display_path};

pub const DEFAULT_ROOT: &str = "src";
pub const MAIN_MODULE: &str = "main.pyxc";
pub const PACKAGE_MODULE: &str = "__init__.pyxc";

pub struct Locator<'a> {
    pub folder: &'a Path,
    /// The checkout that holds the package, if any. Its code cannot come from elsewhere on the user's disk.
    pub checkout: Option<&'a Path>,
    pub inputs: &'a mut Inputs,
    pub errors: &'a mut Vec<Diagnostic>,
}

impl Locator<'_> {
    /// The package, as yet without its dependencies.
    pub fn package(&mut self, manifest: &Manifest) -> Package {
        let Manifest { c, link, .. } = manifest;
        let mut roots = Vec::new();
        match &manifest.sources {
            Some(sources) => roots.extend(sources.iter().filter_map(|root| self.root(root))),
            None => roots.extend(Some(self.resolve(DEFAULT_ROOT)).filter(|root| root.is_dir())),
        }
        for pattern in &c.sources {
            self.confine_pattern(pattern);
        }
        Package {
            name: manifest.name.value.clone(),
            version: manifest.version.clone(),
            folder: self.folder.to_owned(),
            roots: roots.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            dependencies: Default::default(),
            is_git: self.checkout.is_some(),
            c: CSettings {
                sources: c.sources.clone(),
                include: c.include.iter().map(|folder| self.resolve(&folder.value)).collect(),
                defines: c.defines.clone(),
                flags: c.flags.clone(),
            },
            link: LinkSettings {
                libraries: link.libraries.clone(),
                search: link.search.iter().map(|folder| self.resolve(&folder.value)).collect(),
                pkg_config: link.pkg_config.clone(),
                flags: link.flags.clone(),
                force_driver: link.force_driver,
            },
        }
    }

    pub fn library(&mut self, manifest: &Manifest, table: &LibTable, roots: &[PathBuf]) -> Option<Library> {
        let name = table.name.as_ref().unwrap_or(&manifest.name).value.clone();
        let owner = Located { value: "the library".to_owned(), at: table.at.clone() };
        let entry = self.entry(&owner, table.entry.as_ref(), &["lib.pyxc", PACKAGE_MODULE], roots)?;
        Some(Library { name, entry, is_static: table.is_static, is_shared: table.is_shared })
    }

    pub fn binaries(
        &mut self,
        manifest: &Manifest,
        tables: &[BinTable],
        library: Option<&Library>,
        roots: &[PathBuf],
    ) -> Vec<Binary> {
        let default = match &manifest.entry {
            Some(entry) => self.file(entry),
            None => self.search(roots, MAIN_MODULE).filter(|main| library.is_none_or(|library| library.entry != *main)),
        };
        let mut programs: Vec<_> = default.map(|entry| (&manifest.name, entry)).into_iter().collect();
        for BinTable { name, entry } in tables {
            let owner = Located { value: format!("the program `{}`", name.value), at: name.at.clone() };
            let Some(entry) = self.entry(&owner, entry.as_ref(), &[&format!("{}.pyxc", name.value)], roots) else {
                continue;
            };
            match programs.iter().find(|(other, _)| other.value == name.value) {
                None => programs.push((name, entry)),
                // This table only spells out the default program.
                Some((other, other_entry)) if **other == manifest.name && *other_entry == entry => {}
                Some((other, other_entry)) => self.errors.push(
                    name.error(format!("two programs are named `{}`", name.value))
                        .related(other.at.clone(), format!("the other is built from {}", display_path(other_entry))),
                ),
            }
        }
        if let Some(Library { name: library, .. }) = library {
            let taken = [format!("lib{library}.a"), format!("lib{library}.so"), format!("{library}.h")];
            for (name, _) in programs.iter().filter(|(name, _)| taken.contains(&name.value)) {
                self.errors
                    .push(name.error(format!("the program `{}` would overwrite the library's file", name.value)));
            }
        }
        programs.into_iter().map(|(name, entry)| Binary { name: name.value.clone(), entry }).collect()
    }

    /// The folder of a path dependency.
    pub fn dependency(&mut self, path: &Located<String>) -> Option<PathBuf> {
        // Stamping the manifest, not its folder, spares a rebuild whenever that package is built by itself.
        let written = self.folder.join(&path.value);
        self.inputs.path(&written.join(MANIFEST));
        let Some(folder) = written.canonicalize().ok().filter(|folder| folder.is_dir()) else {
            self.errors.push(self.missing("folder", path));
            return None;
        };
        self.confine(path, folder)
    }

    fn resolve(&mut self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.folder.join(path);
        self.inputs.path(&path);
        path.canonicalize().unwrap_or(path)
    }

    fn root(&mut self, path: &Located<String>) -> Option<PathBuf> {
        let root = self.resolve(&path.value);
        if !root.is_dir() {
            self.errors.push(self.missing("folder", path).label("a source root is a folder of modules"));
            return None;
        } else if root.parent().is_none() {
            let error = Diagnostic::error("this source root is the whole file system").at(path.at.clone());
            self.errors.push(error.help("the manifest's own folder is `.`"));
            return None;
        }
        self.confine(path, root)
    }

    fn file(&mut self, path: &Located<String>) -> Option<PathBuf> {
        let file = Some(self.resolve(&path.value)).filter(|file| file.is_file());
        if file.is_none() {
            self.errors.push(self.missing("file", path));
        }
        file
    }

    fn search(&mut self, roots: &[PathBuf], name: &str) -> Option<PathBuf> {
        roots.iter().map(|root| self.resolve(root.join(name))).find(|file| file.is_file())
    }

    fn entry(
        &mut self,
        owner: &Located<String>,
        written: Option<&Located<String>>,
        defaults: &[&str],
        roots: &[PathBuf],
    ) -> Option<PathBuf> {
        if let Some(written) = written {
            return self.file(written);
        }
        let found = defaults.iter().find_map(|name| self.search(roots, name));
        if found.is_none() {
            let help = format!("set `entry`, or put `{}` in a source root", defaults[0]);
            self.errors.push(owner.error(format!("{} has no entry module", owner.value)).help(help));
        }
        found
    }

    fn missing(&self, kind: &str, path: &Located<String>) -> Diagnostic {
        let written = Path::new(&path.value);
        let parent = folder_of(written);
        let siblings = self.folder.join(parent).read_dir().into_iter().flatten().flatten();
        path.error(format!("there is no {kind} `{}`", path.value))
            .note(format!("paths are relative to the manifest's folder, {}", self.folder.display()))
            .suggest(&path.value, siblings.map(|entry| parent.join(entry.file_name()).display().to_string()))
    }

    fn confine(&mut self, written: &Located<String>, real: PathBuf) -> Option<PathBuf> {
        if self.checkout.is_some_and(|checkout| !real.starts_with(checkout)) {
            self.errors.push(escapes(written));
            return None;
        }
        Some(real)
    }

    /// A checkout holds no link that leads out of it, so a pattern can leave only by `/`, `..` or `.*`.
    fn confine_pattern(&mut self, pattern: &Located<String>) {
        let Some(checkout) = self.checkout else { return };
        let mut parts = Path::new(&pattern.value).components().filter(|part| *part != Component::CurDir).peekable();
        let levels = std::iter::from_fn(|| parts.next_if_eq(&Component::ParentDir)).count();
        let starts_inside = self.folder.ancestors().nth(levels).is_some_and(|start| start.starts_with(checkout));
        let descends = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
        if !starts_inside || !parts.all(descends) {
            self.errors.push(escapes(pattern));
        }
    }
}

fn escapes(path: &Located<String>) -> Diagnostic {
    path.error(format!("`{}` leads out of the dependency's repository", path.value))
        .note("a git dependency can build only its own files")
}

/// The modules under `root`, sorted. A package nested in it, and a package's `build/`, are left out.
pub fn scan(root: &Path, inputs: &mut Inputs) -> Vec<PathBuf> {
    let is_named = |name: Option<&OsStr>| name.and_then(OsStr::to_str).is_some_and(is_name);
    let is_module = |path: &Path| path.extension() == Some("pyxc".as_ref()) && is_named(path.file_stem());
    let is_output = |path: &Path| path.ends_with("build") && path.with_file_name(MANIFEST).exists();
    let is_wanted = |entry: &DirEntry| match entry.path() {
        _ if entry.depth() == 0 => true,
        path if entry.file_type().is_dir() => is_named(path.file_name()) && !is_output(path),
        path => entry.file_type().is_file() && is_module(path),
    };

    // walkdir stops at a link to an ancestor, but folders that link to each other have countless paths without one.
    let mut links = FxHashSet::default();
    let mut is_repeated =
        |link: &Path| link.symlink_metadata().is_ok_and(|link| !links.insert((link.dev(), link.ino())));

    let mut modules = Vec::new();
    // Unsorted, the walk yields a folder before it lists it, which is when a stamp must be taken.
    let mut walk = WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_wanted);
    while let Some(entry) = walk.next() {
        match entry {
            Ok(folder) if folder.file_type().is_dir() => {
                inputs.path(folder.path());
                let is_package = folder.depth() > 0 && folder.path().join(MANIFEST).exists();
                if is_package || folder.path_is_symlink() && is_repeated(folder.path()) {
                    walk.skip_current_dir();
                }
            }
            Ok(module) => modules.push(module.into_path()),
            // A dangling link comes to life without any change to its folder.
            Err(error) => {
                if let Some(path) = error.path().filter(|path| is_module(path) || is_named(path.file_name())) {
                    inputs.path(path);
                }
            }
        }
    }
    modules.sort();
    modules
}
