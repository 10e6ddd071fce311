//! Follows imports from the entry files, reading only what changed since the last time.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compact_str::{CompactString, format_compact};
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::{File, FileChange};
use super::folders::{Folders, SeenFolder};
use super::graph::Graph;
use super::library;
use super::module::{HeaderId, HeaderRequest, Identity, ImportTarget, Module, ModuleId, Resolved};
use super::names::Names;
use super::search::{Hit, ModulePath, SearchPath};
use super::sources::Sources;
use super::summary::{Detail, Namespace};
use crate::diagnostic::{Diagnostic, Source, Span, display_path};
use crate::syntax::Dialect;
use crate::syntax::ast::{Import, ImportForm, ImportPath, ImportRequest};

pub struct Refreshed {
    pub graph: Graph,
    /// Whether any name could now mean something else than in the previous graph.
    pub names_changed: bool,
}

/// `entries` are absolute.
pub fn discover(
    search: &SearchPath,
    entries: &[PathBuf],
    detail: Detail,
    mut previous: Graph,
    sources: &Sources,
) -> Refreshed {
    if previous.detail != detail {
        previous = Graph::default();
    }
    let changes: Vec<_> =
        previous.modules.par_iter_mut().with_min_len(64).map(|it| it.file.refresh(sources, detail).ok()).collect();
    let worst = changes.iter().map(|change| change.unwrap_or(FileChange::Imports)).max().unwrap_or(FileChange::Imports);
    let request = search.digest(entries);
    let keeps_shape = worst < if previous.depends_on_exports { FileChange::Declarations } else { FileChange::Imports };
    if keeps_shape
        && previous.request == request
        && previous.errors.is_empty()
        && previous.folders.iter_mut().all(SeenFolder::refresh)
    {
        return Refreshed { graph: previous, names_changed: worst >= FileChange::Declarations };
    }

    let readable = previous.modules.into_iter().zip(changes).filter_map(|(module, change)| change.map(|_| module.file));
    let mut discovery = Discovery {
        search,
        sources,
        graph: Graph { detail, request, ..Graph::default() },
        known: readable.map(|file| (file.path().into(), file)).collect(),
        folders: Folders::default(),
        ids: FxHashMap::default(),
        locations: Vec::new(),
        names: FxHashMap::default(),
        headers: IndexSet::new(),
        submodules: Vec::new(),
    };
    discovery.graph.entries = entries.iter().map(|path| discovery.add_entry(path)).collect();
    while discovery.graph.modules.len() < discovery.locations.len() {
        discovery.load_wave();
        if discovery.graph.modules.len() == discovery.locations.len() {
            discovery.add_submodules();
        }
    }
    let Discovery { graph, folders, headers, .. } = discovery;
    let graph = Graph { folders: folders.into_seen(), headers: headers.into_iter().collect(), ..graph };
    Refreshed { graph, names_changed: true }
}

struct Discovery<'a> {
    search: &'a SearchPath<'a>,
    sources: &'a Sources,
    graph: Graph,
    known: FxHashMap<OsString, File>,
    folders: Folders,
    ids: FxHashMap<OsString, ModuleId>,
    /// Of the graph's modules, and then of those that wait to be loaded.
    locations: Vec<ModulePath>,
    names: FxHashMap<CompactString, usize>,
    headers: IndexSet<HeaderRequest>,
    submodules: Vec<Submodule>,
}

/// The file `p/m.pyxc` of a `from p import m`. It is loaded only if `p` turns out to export no `m`.
struct Submodule {
    importer: usize,
    import: usize,
    name: usize,
    spelling: CompactString,
    hit: Hit,
}

impl Discovery<'_> {
    fn add_entry(&mut self, path: &Path) -> ModuleId {
        // One from a scan of the source roots may lie behind a symbolic link.
        let listing = path.parent().filter(|_| self.search.is_project()).map(|folder| self.folders.list(folder));
        let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".pyxc"));
        let real = listing.zip(stem).and_then(|(listing, stem)| listing.modules.get(stem).map(PathBuf::from));
        self.add(Hit::File(ModulePath { real: real.unwrap_or_else(|| path.to_owned()), logical: path.to_owned() }))
    }

    fn add(&mut self, hit: Hit) -> ModuleId {
        match hit {
            Hit::Library(id) => {
                self.graph.imports_library = true;
                id
            }
            Hit::File(location) => *self.ids.entry(location.real.clone().into()).or_insert_with(|| {
                self.locations.push(self.search.locate(location));
                ModuleId::new(library::COUNT + self.locations.len() - 1)
            }),
        }
    }

    /// Reads the waiting files in parallel, and then resolves their imports in order, so that ids are repeatable.
    fn load_wave(&mut self) {
        let (first, detail, sources) = (self.graph.modules.len(), self.graph.detail, self.sources);
        let waiting: Vec<_> =
            self.locations[first..].iter().map(|it| (&it.real, self.known.remove(it.real.as_os_str()))).collect();
        let files: Vec<_> = waiting
            .into_par_iter()
            .map(|(path, known)| known.map_or_else(|| File::read(sources, path, detail), Ok))
            .collect();
        for (index, file) in (first..).zip(files) {
            let location = self.locations[index].clone();
            let file = file.unwrap_or_else(|error| {
                self.graph
                    .errors
                    .push(Diagnostic::error(format!("cannot read `{}`: {error}", display_path(&location.real))));
                File::new(location.real.clone(), Vec::new(), Dialect::Module, detail)
            });
            let identity = self.identify(index);
            let requests = file.summary.imports.iter().enumerate();
            let imports = requests
                .map(|(import, request)| self.resolve(index, import, request, &file, identity.package))
                .collect();
            self.graph.modules.push(Module { file, identity, imports });
        }
    }

    fn identify(&mut self, index: usize) -> Identity {
        let path = &self.locations[index].logical;
        let mut copy = 0;
        loop {
            let (identity, is_in_root) = self.search.identity(path, copy);
            let holder = *self.names.entry(identity.name.clone()).or_insert(index);
            if holder == index {
                return identity;
            }
            let other = &self.locations[holder].logical;
            if is_in_root && copy == 0 && self.search.identity(other, 0).1 {
                let start = |path: &Path| {
                    let bytes = self.sources.read(path).map(|(_, bytes)| bytes).unwrap_or_default();
                    Source::new(path, String::from_utf8_lossy(&bytes).into()).excerpt(0..0)
                };
                let error =
                    Diagnostic::error(format!("two files of this program are the module `{}`", identity.label()))
                        .at(start(path))
                        .related(start(other), "this is the other")
                        .help("rename one of them");
                self.graph.errors.push(error);
            }
            copy += 1;
        }
    }

    fn resolve(
        &mut self,
        importer: usize,
        import: usize,
        request: &ImportRequest,
        file: &File,
        package: crate::project::PackageId,
    ) -> Resolved {
        let names = if let ImportForm::Names(names) = &request.form { &names[..] } else { &[] };
        let resolved = |target| Resolved { target, submodules: vec![None; names.len()] };
        let (search, folders, from) = (self.search, &mut self.folders, &self.locations[importer].logical);
        let (dots, dotted) = match &request.path {
            ImportPath::Module { leading_dots, dotted } => (*leading_dots, dotted),
            ImportPath::Header(spelling) => {
                let beside = from.parent().unwrap_or(from).into();
                let (index, _) =
                    self.headers.insert_full(HeaderRequest { spelling: spelling.clone(), beside, package });
                return resolved(ImportTarget::Header(HeaderId::new(index)));
            }
        };
        let hit = search.find(folders, from, dots, dotted);
        let is_folder = hit.is_none() && !names.is_empty() && search.is_folder(folders, from, dots, dotted);
        let mut errors = Vec::new();
        if hit.is_none() && !is_folder {
            errors.push((search.not_found(folders, from, dots, dotted), None));
        } else {
            for (name, spelling) in names.iter().map(|name| name.theirs.clone()).enumerate() {
                let inner = if dotted.is_empty() { spelling.clone() } else { format_compact!("{dotted}.{spelling}") };
                match search.find(folders, from, dots, &inner) {
                    Some(hit) => self.submodules.push(Submodule { importer, import, name, spelling, hit }),
                    None if is_folder => errors.push((search.not_found(folders, from, dots, &inner), Some(name))),
                    None => {}
                }
            }
        }
        for (error, name) in errors {
            let span = |import: &Import| -> Span { name.map_or(import.path_span, |name| import.name_spans[name]) };
            let at = file.tree().and_then(|tree| Some(tree.source.excerpt(span(tree.imports().nth(import)?))));
            self.graph.errors.extend(at.map(|at| error.at(at)));
        }
        resolved(hit.map_or(if is_folder { ImportTarget::Folder } else { ImportTarget::Missing }, |hit| {
            ImportTarget::Module(self.add(hit))
        }))
    }

    /// Runs when nothing else waits, since only then are all exports known.
    fn add_submodules(&mut self) {
        let mut submodules = std::mem::take(&mut self.submodules);
        let names = Names::new(&self.graph, &[]);
        let mut depends_on_exports = false;
        submodules.retain(|it| {
            let target = self.graph.modules[it.importer].imports[it.import].target;
            depends_on_exports |= target != ImportTarget::Folder;
            Namespace::OF_DECLARATIONS
                .iter()
                .all(|&namespace| names.exports(target, namespace, &it.spelling).is_empty())
        });
        drop(names);
        self.graph.depends_on_exports |= depends_on_exports;
        for Submodule { importer, import, name, hit, .. } in submodules {
            self.graph.modules[importer].imports[import].submodules[name] = Some(self.add(hit));
        }
    }
}
