//! Where an import is looked for, and what a file that is found there is called.

use std::path::{Path, PathBuf};

use compact_str::{CompactString, format_compact};
use oxc_index::IndexSlice;

use super::folders::Folders;
use super::library;
use super::module::{Identity, ModuleId};
use crate::diagnostic::{Diagnostic, display_path, nearest};
use crate::project::{Package, PackageId};
use crate::syntax::Digest;

const INIT: &str = "__init__";

pub struct SearchPath<'a> {
    /// Empty without a manifest.
    pub packages: &'a IndexSlice<PackageId, [Package]>,
    /// From `-I`, then `PYXC_PATH`.
    pub include: &'a [PathBuf],
    /// The manifest's folder, or else the first input's.
    pub base: &'a Path,
}

/// A module's file by its real path, and by the path that places it in a source root.
#[derive(Clone)]
pub(super) struct ModulePath {
    pub real: PathBuf,
    pub logical: PathBuf,
}

pub(super) enum Hit {
    File(ModulePath),
    Library(ModuleId),
}

/// The folder that a module's name is counted from.
struct NamingRoot<'a> {
    folder: &'a Path,
    package: PackageId,
    is_root: bool,
}

/// A folder to look in, and the parts of a module's name to look for there.
pub(super) struct SearchFolder<'a> {
    folder: &'a Path,
    in_inputs: bool,
    dotted: &'a str,
}

impl SearchFolder<'_> {
    fn parts(&self) -> impl Iterator<Item = &str> {
        self.in_inputs.then_some("Inputs").into_iter().chain(self.dotted.split('.').filter(|part| !part.is_empty()))
    }

    /// The folder of all parts but the last, and that last part.
    fn parent(&self, folders: &mut Folders) -> Option<(PathBuf, Option<&str>)> {
        let count = self.parts().count();
        Some((folders.descend(self.folder, self.parts().take(count.saturating_sub(1)))?, self.parts().last()))
    }

    fn find(&self, folders: &mut Folders) -> Option<ModulePath> {
        let (parent, last) = self.parent(folders)?;
        let mut file = |folder: &Path, stem: &str| {
            let real = folders.list(folder).modules.get(stem)?.into();
            Some(ModulePath { real, logical: folder.join(format!("{stem}.pyxc")) })
        };
        last.and_then(|stem| file(&parent, stem)).or_else(|| {
            let folder = folders.descend(&parent, last)?;
            let real = folders.list(&folder).modules.get(INIT)?.into();
            Some(ModulePath { real, logical: folder.join("__init__.pyxc") })
        })
    }
}

impl SearchPath<'_> {
    pub(super) fn digest(&self, entries: &[PathBuf]) -> Digest {
        fn paths(paths: &[PathBuf]) -> Vec<&std::ffi::OsStr> {
            paths.iter().map(|path| path.as_os_str()).collect()
        }
        let packages =
            self.packages.iter().map(|it| (&it.name, it.folder.as_os_str(), paths(&it.roots), &it.dependencies));
        Digest::of(&(packages.collect::<Vec<_>>(), paths(self.include), self.base.as_os_str(), paths(entries)))
    }

    pub(super) fn is_project(&self) -> bool {
        !self.packages.is_empty()
    }

    /// The innermost source root that holds `path`, else its `-I` folder, else the base.
    fn home(&self, path: &Path) -> NamingRoot<'_> {
        let roots =
            self.packages.iter_enumerated().flat_map(|(id, package)| package.roots.iter().map(move |root| (id, root)));
        match roots.filter(|(_, root)| path.starts_with(root)).max_by_key(|(_, root)| root.as_os_str().len()) {
            Some((package, folder)) => NamingRoot { folder, package, is_root: true },
            None => {
                let folder =
                    self.include.iter().find(|folder| path.starts_with(folder)).map_or(self.base, |folder| folder);
                NamingRoot { folder, package: PackageId::ROOT, is_root: false }
            }
        }
    }

    /// A symbolic link that leads out of the source roots leaves its file where the link is.
    pub(super) fn locate(&self, found: ModulePath) -> ModulePath {
        if found.real == found.logical || !self.home(&found.real).is_root && self.home(&found.logical).is_root {
            return found;
        }
        ModulePath { logical: found.real.clone(), ..found }
    }

    /// `copy` tells apart files outside the source roots whose paths give the same name.
    pub(super) fn identity(&self, path: &Path, copy: usize) -> (Identity, bool) {
        let home = self.home(path);
        let relative = |base: &Path| pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned());
        let package = self.packages.get(home.package);
        let mut parts: Vec<_> = relative(home.folder).with_extension("").iter().map(name_part).collect();
        let mut prefix_length = 0;
        if let Some(package) = package.filter(|_| home.is_root) {
            parts.insert(0, package.name.as_str().into());
            parts.pop_if(|last| last == INIT);
            prefix_length = if home.package == PackageId::ROOT && parts.len() > 1 { package.name.len() + 1 } else { 0 };
        } else if parts.len() > 1 {
            parts.pop_if(|last| last == INIT);
        }
        let name = if copy == 0 { parts.join(".").into() } else { format_compact!("{}~{copy}", parts.join(".")) };
        let shown = match package {
            Some(package) if home.package != PackageId::ROOT => Path::new("build/deps")
                .join(&package.name)
                .join(relative(if home.is_root { &package.folder } else { home.folder })),
            Some(_) if home.is_root || path.starts_with(self.base) => relative(self.base),
            _ => path.to_owned(),
        };
        (Identity::new(name, prefix_length, shown.display().to_string(), home.package), home.is_root)
    }

    /// Where `importer` looks for a module, in order. The standard library comes after these.
    pub(super) fn places<'p>(
        &'p self,
        importer: &'p Path,
        leading_dots: u32,
        dotted: &'p str,
    ) -> Result<Vec<SearchFolder<'p>>, Diagnostic> {
        let home = self.home(importer);
        let ceiling = self.is_project().then_some(home.folder);
        let mut walk = importer.ancestors().skip(1).enumerate().take_while(|(level, folder)| {
            // A file outside every root has its own folder and no more.
            ceiling.is_none_or(|ceiling| *level == 0 || folder.starts_with(ceiling))
        });
        let place = |folder, dotted| SearchFolder { folder, in_inputs: false, dotted };
        if leading_dots > 0 {
            let (_, folder) = walk.nth(leading_dots as usize - 1).ok_or_else(|| {
                let top = ceiling
                    .map_or("the file system".into(), |root| format!("the source root `{}`", display_path(root)));
                Diagnostic::error(format!("this relative import leaves {top}"))
            })?;
            return Ok(vec![place(folder, dotted)]);
        }
        let mut places: Vec<_> = walk
            .flat_map(|(_, folder)| [false, true].map(|in_inputs| SearchFolder { folder, in_inputs, dotted }))
            .collect();
        let package = self.packages.get(home.package);
        let roots = package.into_iter().flat_map(|package| &package.roots);
        places.extend(roots.chain(self.include).map(|folder| place(folder, dotted)));
        let (first, rest) = dotted.split_once('.').unwrap_or((dotted, ""));
        if let Some(&dependency) = package.and_then(|package| package.dependencies.get(first)) {
            places.extend(self.packages[dependency].roots.iter().map(|root| place(root, rest)));
        }
        Ok(places)
    }

    pub(super) fn find(&self, folders: &mut Folders, importer: &Path, leading_dots: u32, dotted: &str) -> Option<Hit> {
        let places = self.places(importer, leading_dots, dotted).ok()?;
        let file = places.iter().find_map(|place| place.find(folders)).map(Hit::File);
        file.or_else(|| {
            library::find(dotted).filter(|&id| leading_dots == 0 && library::is_public(id)).map(Hit::Library)
        })
    }

    pub(super) fn is_folder(&self, folders: &mut Folders, importer: &Path, leading_dots: u32, dotted: &str) -> bool {
        let places = self.places(importer, leading_dots, dotted).unwrap_or_default();
        leading_dots == 0 && dotted == library::NAME
            || places.iter().any(|place| folders.descend(place.folder, place.parts()).is_some())
    }

    /// Explains why [`Self::find`] found nothing.
    pub(super) fn not_found(
        &self,
        folders: &mut Folders,
        importer: &Path,
        leading_dots: u32,
        dotted: &str,
    ) -> Diagnostic {
        let places = match self.places(importer, leading_dots, dotted) {
            Ok(places) => places,
            Err(error) => return error,
        };
        let dots = ".".repeat(leading_dots as usize);
        if self.is_folder(folders, importer, leading_dots, dotted) {
            return Diagnostic::error(format!(
                "`{dots}{dotted}` is a folder without an `__init__.pyxc`, so it is not a module"
            ))
            .help(format!("import a module in it, as in `from {dots}{dotted} import NAME`"));
        }
        let tried = places.iter().map(|place| {
            let path: PathBuf = std::iter::once(place.folder).chain(place.parts().map(Path::new)).collect();
            format!("\n  {}.pyxc", display_path(&path))
        });
        let tried: String = tried.collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let error = Diagnostic::error(format!("cannot find the module `{dots}{dotted}`"))
            .note(format!("looked for these files, and for a folder of each name with an `__init__.pyxc`:{tried}"));

        let dependencies =
            self.packages.get(self.home(importer).package).into_iter().flat_map(|it| it.dependencies.keys());
        let rest = dotted.find('.').map_or("", |at| &dotted[at..]);
        let mut near: Vec<String> = dependencies.map(|name| format!("{name}{rest}")).collect();
        near.extend(library::PUBLIC.map(|name| format!("{}.{name}", library::NAME)));
        for place in places.iter().filter(|place| !place.in_inputs) {
            let prefix = &dotted[..dotted.len() - place.dotted.len()];
            near.extend(respell(folders, place).map(|name| format!("{prefix}{name}")));
        }
        match (nearest(dotted, near), library::PUBLIC.iter().find(|name| **name == dotted)) {
            (Some(name), _) => error.help(format!("did you mean `{dots}{name}`?")),
            (None, Some(_)) => error.help(format!("did you mean `{}.{dotted}`?", library::NAME)),
            (None, None) => error,
        }
    }
}

/// The module in `place` that is reached by taking the nearest name for each part.
fn respell(folders: &mut Folders, place: &SearchFolder) -> Option<String> {
    let mut folder = place.folder.to_owned();
    let mut parts = Vec::new();
    for part in place.parts() {
        let listing = folders.list(&folder);
        let names = || listing.modules.keys().chain(&listing.folders);
        parts.push(names().find(|name| *name == part).or_else(|| nearest(part, names()))?.clone());
        folder.extend(parts.last());
    }
    Some(parts.join("."))
}

/// An entry file may have any name, and a linker gives some characters a meaning.
fn name_part(part: &std::ffi::OsStr) -> CompactString {
    match part.to_string_lossy().as_ref() {
        ".." => "^".into(),
        text => text.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect(),
    }
}
