//! What a name refers to.
//!
//! Every export of the closure is in one index, and a reachability test tells who sees it. A scope copied
//! into each module would be quadratic, since plain imports are transitive.

use std::sync::{Arc, OnceLock};

use compact_str::{CompactString, format_compact};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::graph::Graph;
use super::index::{ExportIndex, ImportTable, forwards_all};
use super::library;
use super::module::{Def, HeaderId, ImportTarget, ModuleId, Tag};
use super::reach::Reach;
use super::summary::{Entry, Namespace};
use crate::c_headers::Header;
use crate::c_headers::declaration::Declaration;
use crate::syntax::ast::ImportForm;
use crate::syntax::{Digest, with_stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LookupScope {
    /// What the module declares, exported or not.
    Own,
    /// What its imports give it. Only the best rank is found, but every visible `impl` is.
    Imported,
    /// What `module.name` and `from module import name` give.
    Exports,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    Decl(Def, Digest),
    /// With the header's own spelling of the name.
    C(HeaderId, CompactString),
    Qualifier(ImportTarget),
    /// The name of an import that failed, which is already reported.
    Broken,
}

impl Found {
    pub fn def(&self) -> Option<Def> {
        if let Self::Decl(def, _) = self { Some(*def) } else { None }
    }
}

pub type Answer = SmallVec<Found, 1>;

pub struct Names<'g> {
    pub graph: &'g Graph,
    /// By `HeaderId`. `None` for one that could not be read.
    headers: &'g [Option<Arc<Header>>],
    index: OnceLock<ExportIndex>,
    tables: OnceLock<Vec<OnceLock<Box<ImportTable>>>>,
    /// Through plain imports, and through `export from ... import *`.
    reach: OnceLock<Reach>,
    forwarding: OnceLock<Reach>,
    pub(super) by_tag: OnceLock<FxHashMap<Tag, ModuleId>>,
    /// Only hints want these, so a build without errors never lists them.
    pub(super) declarers: OnceLock<FxHashMap<CompactString, SmallVec<ModuleId, 2>>>,
    pub(super) broken_importers: OnceLock<Vec<ModuleId>>,
}

impl<'g> Names<'g> {
    pub fn new(graph: &'g Graph, headers: &'g [Option<Arc<Header>>]) -> Self {
        let (index, tables, reach, forwarding, by_tag, declarers, broken_importers) = Default::default();
        Self { graph, headers, index, tables, reach, forwarding, by_tag, declarers, broken_importers }
    }

    pub fn header(&self, id: HeaderId) -> Option<&'g Header> {
        self.headers.get(id.index())?.as_deref()
    }

    pub fn find(&self, scope: LookupScope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        if !namespace.is_of_impls() {
            return self.find_spelling(scope, module, namespace, name);
        }
        let (class, method) = name.split_at(name.find('.').unwrap_or(name.len()));
        let mut answer = Answer::new();
        for class in self.index().spellings(class) {
            let found = self.find_spelling(scope, module, namespace, &format_compact!("{class}{method}"));
            found.into_iter().for_each(|found| add(&mut answer, found));
        }
        answer
    }

    fn find_spelling(&self, scope: LookupScope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        match scope {
            LookupScope::Own => {
                self.graph[module].summary().find(namespace, name).iter().map(|it| found(module, it)).collect()
            }
            LookupScope::Exports => self.exports(ImportTarget::Module(module), namespace, name),
            LookupScope::Imported => self.imported(module, namespace, name),
        }
    }

    pub fn exports(&self, target: ImportTarget, namespace: Namespace, name: &str) -> Answer {
        let mut answer = Answer::new();
        self.add_exports(target, namespace, name, &mut FxHashSet::default(), &mut answer);
        answer
    }

    /// In source order, and then what is re-exported.
    pub fn export_names(&self, module: ModuleId, own_only: bool) -> IndexSet<CompactString> {
        let (mut names, mut waiting, mut seen) = (IndexSet::new(), vec![module], FxHashSet::from_iter([module]));
        while let Some(id) = waiting.pop() {
            let module = &self.graph[id];
            let is_listed = |entry: &&Entry| entry.is_exported && Namespace::OF_DECLARATIONS.contains(&entry.namespace);
            let mut entries: Vec<_> = module.summary().entries.iter().filter(is_listed).collect();
            entries.sort_by_key(|entry| entry.decl);
            names.extend(entries.into_iter().map(|entry| entry.name.clone()));
            let imports = module.summary().imports.iter().zip(&module.imports);
            for (request, resolved) in imports.filter(|(request, _)| request.is_exported && !own_only) {
                match (&request.form, resolved.target) {
                    (ImportForm::Names(imported), _) => names.extend(imported.iter().map(|name| name.ours.clone())),
                    (_, ImportTarget::Module(next)) => waiting.extend(seen.insert(next).then_some(next)),
                    _ => {}
                }
            }
        }
        names
    }

    /// Tells whether it found anything. `seen` ends cycles of re-exports.
    fn add_exports<'n>(
        &self,
        target: ImportTarget,
        namespace: Namespace,
        name: &'n str,
        seen: &mut FxHashSet<(ModuleId, &'n str)>,
        answer: &mut Answer,
    ) -> bool
    where
        'g: 'n,
    {
        let id = match target {
            ImportTarget::Module(id) => id,
            ImportTarget::Header(id) => {
                return self.header_export(id, namespace, name).map(|it| add(answer, it)).is_some();
            }
            ImportTarget::Folder | ImportTarget::Missing => return false,
        };
        let module = &self.graph[id];
        let own = module.summary().find(namespace, name).iter().filter(|entry| entry.is_exported);
        if own.map(|entry| add(answer, found(id, entry))).count() > 0 {
            return true;
        }
        if !module.summary().imports.iter().any(|request| request.is_exported) || !seen.insert((id, name)) {
            return false;
        }
        let table = self.table(id);
        with_stack(|| {
            let by_name = table.by_name.get(name).into_iter().flatten().filter(|_| !namespace.is_of_impls());
            let exported = by_name.filter(|(import, _)| module.summary().imports[*import].is_exported);
            if exported.filter(|&&position| self.add_named(id, position, namespace, seen, answer)).count() > 0 {
                return true;
            }
            // Where two modules behind a hub have the name, one may hide the other, and only a walk can tell.
            let mut behind = self.exporters(namespace, name).filter(|&other| other != id && self.forwards(id, other));
            let first = (!table.forwarded_modules.is_empty()).then(|| behind.next()).flatten();
            let modules =
                if first.is_some() && behind.next().is_some() { &table.forwarded_modules } else { first.as_slice() };
            let targets =
                modules.iter().copied().map(ImportTarget::Module).chain(table.forwarded_headers.iter().copied());
            targets.filter(|&target| self.add_exports(target, namespace, name, seen, answer)).count() > 0
        })
    }

    /// The modules at which an export of this name starts.
    fn exporters(&self, namespace: Namespace, name: &str) -> impl Iterator<Item = ModuleId> {
        let index = self.index();
        let headers = index.header_forwarders.iter();
        let headers = headers.filter(move |(_, header)| self.header_export(*header, namespace, name).is_some());
        index.exporters(namespace, name).iter().copied().chain(headers.map(|(module, _)| *module))
    }

    /// What one name of a `from` stands for.
    fn add_named<'n>(
        &self,
        id: ModuleId,
        (import, name): (usize, usize),
        namespace: Namespace,
        seen: &mut FxHashSet<(ModuleId, &'n str)>,
        answer: &mut Answer,
    ) -> bool
    where
        'g: 'n,
    {
        let (request, resolved) = (&self.graph[id].summary().imports[import], &self.graph[id].imports[import]);
        let ImportForm::Names(names) = &request.form else { return false };
        match resolved.submodules[name] {
            Some(_) if namespace != Namespace::Module => return false,
            Some(submodule) => add(answer, Found::Qualifier(ImportTarget::Module(submodule))),
            None if resolved.target == ImportTarget::Folder || self.is_broken(resolved.target) => {
                add(answer, Found::Broken)
            }
            None => return self.add_exports(resolved.target, namespace, &names[name].theirs, seen, answer),
        }
        true
    }

    fn header_export(&self, id: HeaderId, namespace: Namespace, name: &str) -> Option<Found> {
        let is_there = match namespace {
            Namespace::Type => self.header(id)?.type_named(name).is_some(),
            Namespace::Function => {
                matches!(self.header(id)?.value(name)?, Declaration::Function { .. } | Declaration::Unsupported(_))
            }
            Namespace::Variable => {
                matches!(self.header(id)?.value(name)?, Declaration::Variable { .. } | Declaration::Constant(_))
            }
            _ => false,
        };
        is_there.then(|| Found::C(id, name.into()))
    }

    fn imported(&self, id: ModuleId, namespace: Namespace, name: &str) -> Answer {
        let (table, index) = (self.table(id), self.index());
        let (mut answer, seen) = (Answer::new(), &mut FxHashSet::default());
        if namespace == Namespace::Module {
            table
                .qualifiers
                .get(name)
                .into_iter()
                .flatten()
                .for_each(|&target| add(&mut answer, Found::Qualifier(target)));
        }
        let is_impl = namespace.is_of_impls();
        for &position in table.by_name.get(name).into_iter().flatten().filter(|_| !is_impl) {
            self.add_named(id, position, namespace, seen, &mut answer);
        }
        if !answer.is_empty() {
            return answer;
        }
        let mut add_from = |target, answer: &mut Answer| _ = self.add_exports(target, namespace, name, seen, answer);
        let (usable, unusable): (SmallVec<ImportTarget, 4>, SmallVec<ImportTarget, 4>) =
            table.headers.iter().copied().partition(|&header| !self.is_unsupported(header, namespace, name));
        usable.into_iter().for_each(|header| add_from(header, &mut answer));
        let direct = if is_impl { &table.by_any_form } else { &table.direct };
        let exporters = || self.exporters(namespace, name).filter(|&module| module != id);
        // The index holds the standard library only if the program imports it.
        if library::contains(id) || index.exporters(namespace, name).len() > direct.len() {
            direct.iter().for_each(|&module| add_from(ImportTarget::Module(module), &mut answer));
        } else if exporters().next().is_some() {
            let near = exporters().chain(table.hubs.iter().copied()).filter(|module| direct.contains(module));
            near.for_each(|module| add_from(ImportTarget::Module(module), &mut answer));
        }
        if (answer.is_empty() || is_impl) && !library::contains(id) && exporters().next().is_some() {
            let all = index.with_forwarders(exporters()).into_iter();
            let far = all.filter(|module| *module != id && !direct.contains(module) && self.reaches(id, *module));
            far.for_each(|module| add_from(ImportTarget::Module(module), &mut answer));
        }
        // What pyxc cannot use, such as C's `assert` or `MAX`, hides nothing: it only explains a failed lookup.
        if answer.is_empty() {
            unusable.into_iter().take(1).for_each(|header| add_from(header, &mut answer));
        }
        answer
    }

    fn is_unsupported(&self, target: ImportTarget, namespace: Namespace, name: &str) -> bool {
        let (ImportTarget::Header(id), Namespace::Function) = (target, namespace) else { return false };
        matches!(self.header(id).and_then(|header| header.value(name)), Some(Declaration::Unsupported(_)))
    }

    pub fn is_broken(&self, target: ImportTarget) -> bool {
        match target {
            ImportTarget::Header(id) => self.header(id).is_none(),
            other => other == ImportTarget::Missing,
        }
    }

    pub(super) fn reaches(&self, importer: ModuleId, imported: ModuleId) -> bool {
        let reach = || Reach::new(self.graph, |request| request.form == ImportForm::Plain);
        self.reach.get_or_init(reach).reaches(importer, imported)
    }

    fn forwards(&self, hub: ModuleId, module: ModuleId) -> bool {
        self.forwarding.get_or_init(|| Reach::new(self.graph, forwards_all)).reaches(hub, module)
    }

    pub(super) fn imports_directly(&self, importer: ModuleId, imported: ModuleId) -> bool {
        self.table(importer).by_any_form.contains(&imported)
    }

    /// Whether the module declares the variable `first` above the variable `second`.
    pub(super) fn is_above(&self, module: ModuleId, first: &str, second: &str) -> bool {
        let position = |name| self.graph[module].summary().find(Namespace::Variable, name).first().map(|it| it.decl);
        position(first) < position(second)
    }

    fn index(&self) -> &ExportIndex {
        self.index.get_or_init(|| ExportIndex::new(self.graph))
    }

    fn table(&self, id: ModuleId) -> &ImportTable {
        let tables = self.tables.get_or_init(|| (0..self.graph.id_count()).map(|_| OnceLock::new()).collect());
        tables[id.index()].get_or_init(|| Box::new(ImportTable::new(self.graph, id)))
    }
}

fn found(module: ModuleId, entry: &Entry) -> Found {
    Found::Decl(Def { module, decl: entry.decl }, entry.digest)
}

/// One declaration may arrive by several routes.
fn add(answer: &mut Answer, found: Found) {
    if !answer.contains(&found) {
        answer.push(found);
    }
}
