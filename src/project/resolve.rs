//! From the root manifest to every package that it needs, and the lock file that pins them.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use oxc_index::IndexVec;

use super::files::{MANIFEST, failure, folder_of};
use super::git::{Checkouts, Commit, Fetched, Repository};
use super::layout::{DEFAULT_ROOT, Locator, MAIN_MODULE};
use super::lock::{LOCK_FILE, Lock, Pin};
use super::manifest::{Dependency, Manifest, PackageSource};
use super::model::{Located, Package, PackageId, Project, Status};
use super::{allow_list, document};
use crate::cache::{Inputs, Stamp};
use crate::diagnostic::{Diagnostic, Excerpt, Source, display_path};

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// Fail rather than change the lock file.
    pub locked: bool,
    /// Fail rather than fetch.
    pub offline: bool,
}

/// Reads the project, fetches what is missing and brings the lock file in line. With nothing to fetch it runs nothing.
pub fn load(
    manifest: &Path,
    options: &LoadOptions,
    cache_folder: &Path,
    inputs: &mut Inputs,
    status: Status,
) -> Result<Project, Vec<Diagnostic>> {
    let lock_path = manifest.with_file_name(LOCK_FILE);
    let mut lock_stamp = Stamp::of(&lock_path);
    inputs.path(manifest);
    let result = document::open(manifest).and_then(|source| {
        let old = Lock::read(&lock_path)?;
        let (project, new) = Loader { options: *options, cache_folder, status }.resolve(&source, &old, inputs)?;
        if new != old {
            if options.locked {
                return Err(vec![lock_is_stale().note("it pins a package that nothing depends on")]);
            }
            save_lock(&lock_path, &old, &new, status)?;
            lock_stamp = Stamp::of_own_file(&lock_path);
        }
        Ok(project)
    });
    inputs.stamped(lock_path, lock_stamp);
    result
}

/// Moves the named git dependencies, or all if none is named, to what their branches and tags point at now.
/// Gives the warnings.
pub fn update(
    manifest: &Path,
    names: &[String],
    cache_folder: &Path,
    status: Status,
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let lock_path = manifest.with_file_name(LOCK_FILE);
    let (old, is_damaged) = match Lock::read(&lock_path) {
        Err(_) if names.is_empty() => (Lock::default(), true),
        lock => (lock?, false),
    };
    let mut kept = Lock(old.0.clone());
    kept.0.retain(|name, _| !names.is_empty() && !names.contains(name));

    let loader = Loader { options: LoadOptions::default(), cache_folder, status };
    let (project, new) = loader.resolve(&document::open(manifest)?, &kept, &mut Inputs::default())?;
    let known: Vec<_> = project.packages.iter().skip(1).map(|package| &package.name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        return Err(vec![Diagnostic::error(format!("there is no dependency named `{name}`")).suggest(name, known)]);
    }
    if new == old && !is_damaged {
        status("Unchanged", "there is nothing newer to lock");
    } else {
        save_lock(&lock_path, &old, &new, status)?;
    }
    Ok(project.warnings)
}

pub fn save_lock(path: &Path, old: &Lock, new: &Lock, status: Status) -> Result<(), Vec<Diagnostic>> {
    new.write(path).map_err(failure)?;
    for (name, pin) in &new.0 {
        match old.0.get(name) {
            None => status("Locked", &format!("{name} at {}", pin.commit.short())),
            Some(before) if before.commit == pin.commit => {}
            Some(before) => status("Updated", &format!("{name} {} -> {}", before.commit.short(), pin.commit.short())),
        }
    }
    Ok(())
}

fn lock_is_stale() -> Diagnostic {
    Diagnostic::error(format!("{LOCK_FILE} needs to change, but `--locked` forbids that"))
        .help(format!("build once without `--locked`, and commit {LOCK_FILE}"))
}

#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub options: LoadOptions,
    pub cache_folder: &'a Path,
    pub status: Status<'a>,
}

impl Loader<'_> {
    /// The project that `source` describes and the pins that it needs, which are those of `lock` where they fit.
    pub fn resolve(
        self,
        source: &Source,
        lock: &Lock,
        inputs: &mut Inputs,
    ) -> Result<(Project, Lock), Vec<Diagnostic>> {
        let (manifest, tables) = Manifest::of_root(source)?;
        let folder = folder_of(&source.path);
        let mut errors = Vec::new();
        let mut locator = Locator { folder, checkout: None, inputs, errors: &mut errors };
        let root = locator.package(&manifest);
        let library = tables.library.and_then(|table| locator.library(&manifest, &table, &root.roots));
        let binaries = locator.binaries(&manifest, &tables.binaries, library.as_ref(), &root.roots);
        if errors.is_empty() && root.roots.is_empty() && binaries.is_empty() && library.is_none() {
            let help = format!("write {DEFAULT_ROOT}/{MAIN_MODULE}, or list the folders of your modules in `sources`");
            errors.push(manifest.name.error(format!("`{}` has no source folder", root.name)).help(help));
        }

        let claim = FirstRequest {
            asker: root.name.clone(),
            at: manifest.name.at,
            place: Whereabouts::Folder(folder.to_owned()),
            package: Some(PackageId::ROOT),
        };
        let mut resolver = Resolver {
            loader: self,
            old: lock,
            new: Lock::default(),
            claims: BTreeMap::from([(root.name.clone(), claim)]),
            packages: IndexVec::from_vec(vec![root]),
            queue: VecDeque::from([(PackageId::ROOT, manifest.dependencies, None)]),
            inputs,
            errors,
            warnings: Vec::new(),
        };
        resolver.run();
        let Resolver { packages, new, errors, warnings, .. } = resolver;
        if !errors.is_empty() {
            // What a checkout lacks may be the cause.
            return Err([warnings, errors].concat());
        }
        let (dev, release, remote) = (tables.dev, tables.release, tables.remote);
        Ok((Project { packages, binaries, library, dev, release, remote, warnings }, new))
    }

    pub fn check_out(self, repository: &Repository, pinned: Option<&Commit>) -> Result<Fetched, Diagnostic> {
        let checkouts = Checkouts::new(self.cache_folder, repository);
        if self.options.offline {
            let message = format!("{repository} is not in the cache, and `--offline` forbids fetching it");
            return checkouts.offline(pinned).ok_or_else(|| Diagnostic::error(message));
        }
        checkouts.obtain(pinned, self.status).map_err(|cause| {
            let error = Diagnostic::error(format!("cannot fetch {repository}")).note(format!("{cause:#}"));
            match pinned {
                Some(commit) => error.help(format!(
                    "{LOCK_FILE} pins commit {}; if the repository has dropped it, `pyxc update` moves on",
                    commit.short()
                )),
                None => error,
            }
        })
    }
}

/// Reads the manifest of the package in `folder`, which the user knows as `place`.
pub fn read_dependency(folder: &Path, place: &str, at: Option<&Excerpt>) -> Result<Manifest, Vec<Diagnostic>> {
    let path = folder.join(MANIFEST);
    if !path.is_file() {
        let error = Diagnostic::error(format!("{place} is not a package: it has no {MANIFEST}"));
        return Err(vec![at.cloned().into_iter().fold(error, Diagnostic::at)]);
    }
    Manifest::of_dependency(&document::open(&path)?)
}

enum Whereabouts {
    Folder(PathBuf),
    Git(Repository),
}

impl Whereabouts {
    fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => format!("the folder {}", display_path(folder)),
            Self::Git(repository) => repository.to_string(),
        }
    }
}

/// The first request for a package name, which all later ones must agree with.
struct FirstRequest {
    asker: String,
    at: Excerpt,
    place: Whereabouts,
    /// `None` if loading failed, which is reported once.
    package: Option<PackageId>,
}

/// The checkout that a package lies in. Its path dependencies lie there too.
#[derive(Clone)]
struct Checkout {
    folder: PathBuf,
    /// Its parts that came from the network: all of it, or some submodules.
    from_afar: Vec<PathBuf>,
    trust_flags: bool,
}

struct Resolver<'a> {
    loader: Loader<'a>,
    old: &'a Lock,
    new: Lock,
    claims: BTreeMap<String, FirstRequest>,
    packages: IndexVec<PackageId, Package>,
    /// Breadth first, so that the root's requests, the only ones that can grant trust, are the first claims.
    queue: VecDeque<(PackageId, Vec<Dependency>, Option<Checkout>)>,
    inputs: &'a mut Inputs,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Resolver<'_> {
    fn run(&mut self) {
        while let Some((asker, mut dependencies, checkout)) = self.queue.pop_front() {
            dependencies.sort_by(|a, b| a.name.value.cmp(&b.name.value));
            for dependency in dependencies {
                if let Some(package) = self.request(asker, checkout.as_ref(), &dependency) {
                    self.packages[asker].dependencies.insert(dependency.name.value, package);
                }
            }
        }
    }

    fn request(&mut self, asker: PackageId, within: Option<&Checkout>, dependency: &Dependency) -> Option<PackageId> {
        let Dependency { name, origin, .. } = dependency;
        let place = self.locate(asker, within, origin)?;
        let asker_name = self.packages[asker].name.clone();
        let Some(first) = self.claims.get(&name.value) else {
            let package = self.add(asker, within, dependency, &place).map_err(|errors| self.errors.extend(errors)).ok();
            self.claims
                .insert(name.value.clone(), FirstRequest { asker: asker_name, at: origin.at.clone(), place, package });
            return package;
        };
        let package = first.package?;
        let agrees = match (&place, &first.place) {
            (Whereabouts::Folder(folder), _) => *folder == self.packages[package].folder,
            (Whereabouts::Git(wanted), Whereabouts::Git(claimed)) => wanted.is_same(claimed),
            (Whereabouts::Git(_), Whereabouts::Folder(_)) => false,
        };
        if !agrees {
            let earlier = match package {
                PackageId::ROOT => "it is also the name of the project being built".to_owned(),
                _ => format!("`{}` asks for {}", first.asker, first.place.describe()),
            };
            let error = origin
                .error(format!("the package `{}` has two sources", name.value))
                .label(format!("`{asker_name}` asks for {}", place.describe()))
                .related(first.at.clone(), earlier);
            self.errors.push(error.help("a build holds one package of each name, so make the two agree"));
        }
        agrees.then_some(package)
    }

    fn locate(
        &mut self,
        asker: PackageId,
        within: Option<&Checkout>,
        origin: &Located<PackageSource>,
    ) -> Option<Whereabouts> {
        let folder = &self.packages[asker].folder;
        match &origin.value {
            PackageSource::Path(path) => {
                let checkout = within.map(|checkout| checkout.folder.as_path());
                let mut locator = Locator { folder, checkout, inputs: self.inputs, errors: &mut self.errors };
                locator.dependency(&Located { value: path.clone(), at: origin.at.clone() }).map(Whereabouts::Folder)
            }
            PackageSource::Git(repository) => {
                let is_local = |checkout: &Checkout| !checkout.from_afar.iter().any(|part| folder.starts_with(part));
                if let Some(Err(error)) = within.map(|checkout| repository.check_reach(is_local(checkout))) {
                    let error = error.at(origin.at.clone());
                    self.errors.push(error.help("use the repository's URL, or `path` for a package in the same one"));
                    return None;
                }
                Some(Whereabouts::Git(repository.seen_from(folder)))
            }
        }
    }

    fn add(
        &mut self,
        asker: PackageId,
        within: Option<&Checkout>,
        Dependency { name, origin, trust_flags }: &Dependency,
        place: &Whereabouts,
    ) -> Result<PackageId, Vec<Diagnostic>> {
        let (folder, checkout) = match (place, &origin.value) {
            (Whereabouts::Git(repository), PackageSource::Git(written)) => {
                let Fetched { folder, gaps, mut from_afar, .. } =
                    self.pin(&name.value, written, repository).map_err(|error| vec![error.at(origin.at.clone())])?;
                self.warnings.extend(gaps.warnings(&name.value).map(|warning| warning.at(origin.at.clone())));
                let trust_flags = *trust_flags && asker == PackageId::ROOT;
                from_afar.extend((!repository.is_local()).then(|| folder.clone()));
                (folder.clone(), Some(Checkout { folder, from_afar, trust_flags }))
            }
            (Whereabouts::Folder(folder), _) => (folder.clone(), within.cloned()),
            (Whereabouts::Git(_), PackageSource::Path(_)) => unreachable!("a path is located as a folder"),
        };
        let manifest = read_dependency(&folder, &place.describe(), Some(&origin.at))?;
        if manifest.name.value != name.value {
            let error = name
                .error(format!("the dependency `{}` calls itself `{}`", name.value, manifest.name.value))
                .related(manifest.name.at, "its manifest gives this name");
            return Err(vec![error.help("a dependency's key must equal its `[project] name`")]);
        }

        let within = checkout.as_ref().map(|checkout| checkout.folder.as_path());
        let mut locator = Locator { folder: &folder, checkout: within, inputs: self.inputs, errors: &mut self.errors };
        let package = locator.package(&manifest);
        if checkout.as_ref().is_some_and(|checkout| !checkout.trust_flags) {
            self.errors.extend(allow_list::check(&package));
        }
        let id = self.packages.push(package);
        self.queue.push_back((id, manifest.dependencies, checkout));
        Ok(id)
    }

    /// Checks out a repository and pins it as the manifest has `written` it, which holds on other machines too.
    fn pin(&mut self, name: &str, written: &Repository, repository: &Repository) -> Result<Fetched, Diagnostic> {
        let pinned = self.old.commit(name, written);
        let is_locked = self.loader.options.locked;
        if is_locked && pinned.is_none() {
            return Err(lock_is_stale().note(format!("it pins no commit for `{name}` from {written}")));
        }
        let fetched = self.loader.check_out(repository, pinned)?;
        if is_locked && pinned != Some(&fetched.commit) {
            return Err(lock_is_stale().note(format!("it pins another commit for `{name}` than {written}")));
        }
        self.inputs.path(&fetched.folder.join(MANIFEST));
        self.new.0.insert(name.to_owned(), Pin { repository: written.clone(), commit: fetched.commit.clone() });
        Ok(fetched)
    }
}
