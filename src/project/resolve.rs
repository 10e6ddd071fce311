//! From the root manifest to every package that it needs, and the lock file that pins them.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use index_vec::IndexVec;

use super::git::{Checkouts, Commit, Repository};
use super::layout::{DEFAULT_ROOT, Layout, MAIN_MODULE};
use super::lock::{LOCK_FILE, Lock, Pin};
use super::manifest::{Dependency, Manifest, Origin};
use super::{LoadOptions, Located, MANIFEST, Package, PackageId, Project, Status};
use super::{allow_list, document, failure, folder_of};
use crate::cache::{Inputs, Stamp};
use crate::diagnostic::{Diagnostic, Excerpt, Source, display_path};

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
        let (project, new) = Context { options: *options, cache_folder, status }.resolve(&source, &old, inputs)?;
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
pub fn update(manifest: &Path, names: &[String], cache_folder: &Path, status: Status) -> Result<(), Vec<Diagnostic>> {
    let lock_path = manifest.with_file_name(LOCK_FILE);
    let (old, is_damaged) = match Lock::read(&lock_path) {
        Err(_) if names.is_empty() => (Lock::default(), true),
        lock => (lock?, false),
    };
    let mut kept = Lock(old.0.clone());
    kept.0.retain(|name, _| !names.is_empty() && !names.contains(name));

    let context = Context { options: LoadOptions::default(), cache_folder, status };
    let (project, new) = context.resolve(&document::open(manifest)?, &kept, &mut Inputs::default())?;
    let known: Vec<_> = project.packages.iter().skip(1).map(|package| &package.name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        return Err(vec![Diagnostic::error(format!("there is no dependency named `{name}`")).suggest(name, known)]);
    }
    if new == old && !is_damaged {
        status("Unchanged", "there is nothing newer to lock");
        return Ok(());
    }
    save_lock(&lock_path, &old, &new, status)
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
pub struct Context<'a> {
    pub options: LoadOptions,
    pub cache_folder: &'a Path,
    pub status: Status<'a>,
}

impl Context<'_> {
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
        let mut layout = Layout { folder, checkout: None, inputs, errors: &mut errors };
        let root = layout.package(&manifest);
        let library = tables.library.and_then(|table| layout.library(&manifest, &table, &root.roots));
        let binaries = layout.binaries(&manifest, &tables.binaries, library.as_ref(), &root.roots);
        if errors.is_empty() && root.roots.is_empty() && binaries.is_empty() && library.is_none() {
            let help = format!("write {DEFAULT_ROOT}/{MAIN_MODULE}, or list the folders of your modules in `sources`");
            errors.push(manifest.name.error(format!("`{}` has no source folder", root.name)).help(help));
        }

        let claim = Claim {
            asker: root.name.clone(),
            at: manifest.name.at,
            place: Place::Folder(folder.to_owned()),
            package: Some(PackageId::ROOT),
        };
        let mut resolver = Resolver {
            context: self,
            old: lock,
            new: Lock::default(),
            claims: BTreeMap::from([(root.name.clone(), claim)]),
            packages: IndexVec::from_vec(vec![root]),
            queue: VecDeque::from([(PackageId::ROOT, manifest.dependencies, None)]),
            inputs,
            errors,
        };
        resolver.run();
        let Resolver { packages, new, errors, .. } = resolver;
        let project =
            Project { packages, binaries, library, dev: tables.dev, release: tables.release, remote: tables.remote };
        if errors.is_empty() { Ok((project, new)) } else { Err(errors) }
    }

    pub fn check_out(self, repository: &Repository, pinned: Option<&Commit>) -> Result<(Commit, PathBuf), Diagnostic> {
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

enum Place {
    Folder(PathBuf),
    Git(Repository),
}

impl Place {
    fn describe(&self) -> String {
        match self {
            Self::Folder(folder) => format!("the folder {}", display_path(folder)),
            Self::Git(repository) => repository.to_string(),
        }
    }
}

/// The first request for a package name, which all later ones must agree with.
struct Claim {
    asker: String,
    at: Excerpt,
    place: Place,
    /// `None` if loading failed, which is reported once.
    package: Option<PackageId>,
}

/// The checkout that a package lies in. Its path dependencies lie there too.
#[derive(Clone)]
struct Checkout {
    folder: PathBuf,
    is_local: bool,
    trust_flags: bool,
}

struct Resolver<'a> {
    context: Context<'a>,
    old: &'a Lock,
    new: Lock,
    claims: BTreeMap<String, Claim>,
    packages: IndexVec<PackageId, Package>,
    /// Breadth first, so that the root's requests, the only ones that can grant trust, are the first claims.
    queue: VecDeque<(PackageId, Vec<Dependency>, Option<Checkout>)>,
    inputs: &'a mut Inputs,
    errors: Vec<Diagnostic>,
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
            self.claims.insert(name.value.clone(), Claim { asker: asker_name, at: origin.at.clone(), place, package });
            return package;
        };
        let package = first.package?;
        let agrees = match (&place, &first.place) {
            (Place::Folder(folder), _) => *folder == self.packages[package].folder,
            (Place::Git(wanted), Place::Git(claimed)) => wanted.is_same(claimed),
            (Place::Git(_), Place::Folder(_)) => false,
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

    fn locate(&mut self, asker: PackageId, within: Option<&Checkout>, origin: &Located<Origin>) -> Option<Place> {
        let folder = &self.packages[asker].folder;
        match &origin.value {
            Origin::Path(path) => {
                let checkout = within.map(|checkout| checkout.folder.as_path());
                let mut layout = Layout { folder, checkout, inputs: self.inputs, errors: &mut self.errors };
                layout.dependency(&Located { value: path.clone(), at: origin.at.clone() }).map(Place::Folder)
            }
            Origin::Git(repository) => {
                // Git obeys the configuration of a repository on this disk, and a checkout could have brought one.
                let is_relative = repository.is_path() && Path::new(&repository.url).is_relative();
                if within.is_some_and(|checkout| is_relative || (repository.is_local() && !checkout.is_local)) {
                    let error = origin.error("a git dependency cannot name a repository on this machine");
                    self.errors.push(error.help("use the repository's URL, or `path` for a package in the same one"));
                    return None;
                }
                Some(Place::Git(repository.seen_from(folder)))
            }
        }
    }

    fn add(
        &mut self,
        asker: PackageId,
        within: Option<&Checkout>,
        Dependency { name, origin, trust_flags }: &Dependency,
        place: &Place,
    ) -> Result<PackageId, Vec<Diagnostic>> {
        let (folder, checkout) = match (place, &origin.value) {
            (Place::Git(repository), Origin::Git(written)) => {
                let folder = self.pin(&name.value, written, repository).map_err(|e| vec![e.at(origin.at.clone())])?;
                let trust_flags = *trust_flags && asker == PackageId::ROOT;
                (folder.clone(), Some(Checkout { folder, is_local: repository.is_local(), trust_flags }))
            }
            (Place::Folder(folder), _) => (folder.clone(), within.cloned()),
            (Place::Git(_), Origin::Path(_)) => unreachable!("a path is located as a folder"),
        };
        let manifest = read_dependency(&folder, &place.describe(), Some(&origin.at))?;
        if manifest.name.value != name.value {
            let error = name
                .error(format!("the dependency `{}` calls itself `{}`", name.value, manifest.name.value))
                .related(manifest.name.at, "its manifest gives this name");
            return Err(vec![error.help("a dependency's key must equal its `[project] name`")]);
        }

        let within = checkout.as_ref().map(|checkout| checkout.folder.as_path());
        let mut layout = Layout { folder: &folder, checkout: within, inputs: self.inputs, errors: &mut self.errors };
        let package = layout.package(&manifest);
        if checkout.as_ref().is_some_and(|checkout| !checkout.trust_flags) {
            self.errors.extend(allow_list::check(&package));
        }
        let id = self.packages.push(package);
        self.queue.push_back((id, manifest.dependencies, checkout));
        Ok(id)
    }

    /// Checks out a repository and pins it as the manifest has `written` it, which holds on other machines too.
    fn pin(&mut self, name: &str, written: &Repository, repository: &Repository) -> Result<PathBuf, Diagnostic> {
        let pinned = self.old.commit(name, written);
        if pinned.is_none() && self.context.options.locked {
            return Err(lock_is_stale().note(format!("it pins no commit for `{name}` from {written}")));
        }
        let (commit, folder) = self.context.check_out(repository, pinned)?;
        self.inputs.path(&folder.join(MANIFEST));
        self.new.0.insert(name.to_owned(), Pin { repository: written.clone(), commit });
        Ok(folder)
    }
}
