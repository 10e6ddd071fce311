//! What a name refers to.
//!
//! Every export of the closure is in one index, and a reachability test tells who sees it. A scope copied
//! into each module would be quadratic, since plain imports are transitive.

use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::reach::Reach;
use super::{Def, Entry, Graph, HeaderId, ModuleId, Namespace, Tag, Target};
use crate::c::Header;
use crate::c::declaration::Declaration;
use crate::syntax::ast::{ImportForm, ImportPath};
use crate::syntax::{Digest, with_stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scope {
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
    Qualifier(Target),
    /// The name of an import that failed, which is already reported.
    Broken,
}

pub type Answer = SmallVec<[Found; 1]>;

pub struct Names<'g> {
    pub graph: &'g Graph,
    /// By `HeaderId`. `None` for one that could not be read.
    headers: &'g [Option<Arc<Header>>],
    index: OnceLock<Index>,
    reach: OnceLock<Reach>,
    tables: OnceLock<Vec<OnceLock<Box<ImportTable>>>>,
    pub(super) by_tag: OnceLock<FxHashMap<Tag, ModuleId>>,
    declarers: OnceLock<FxHashMap<CompactString, SmallVec<[ModuleId; 2]>>>,
}

#[derive(Default)]
struct Index {
    /// The modules that export something under each name.
    exporters: FxHashMap<CompactString, SmallVec<[ModuleId; 2]>>,
    /// Those with `export from ... import *`, which could export any name.
    forwarders: Vec<ModuleId>,
    forwards_a_header: bool,
    /// Those with an import of bare names that failed.
    broken: Vec<ModuleId>,
}

/// One module's imports, by what they give it.
#[derive(Default)]
struct ImportTable {
    /// The positions of an import and of a name in it.
    by_name: FxHashMap<CompactString, SmallVec<[(usize, usize); 1]>>,
    qualifiers: FxHashMap<CompactString, SmallVec<[Target; 1]>>,
    /// Imported plainly or with `*`.
    direct: FxHashSet<ModuleId>,
    headers: Vec<Target>,
    by_any_form: FxHashSet<ModuleId>,
}

impl<'g> Names<'g> {
    pub fn new(graph: &'g Graph, headers: &'g [Option<Arc<Header>>]) -> Self {
        let (index, reach, tables, by_tag, declarers) = Default::default();
        Self { graph, headers, index, reach, tables, by_tag, declarers }
    }

    pub fn header(&self, id: HeaderId) -> Option<&'g Header> {
        self.headers.get(id.index())?.as_deref()
    }

    pub fn find(&self, scope: Scope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        match scope {
            Scope::Own => {
                self.graph[module].summary().find(namespace, name).iter().map(|it| found(module, it)).collect()
            }
            Scope::Exports => self.exports(Target::Module(module), namespace, name),
            Scope::Imported => self.imported(module, namespace, name),
        }
    }

    pub fn exports(&self, target: Target, namespace: Namespace, name: &str) -> Answer {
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
                    (_, Target::Module(next)) => waiting.extend(seen.insert(next).then_some(next)),
                    _ => {}
                }
            }
        }
        names
    }

    /// Whether the module declares or passes on such a function. C has one namespace, so a global then yields the name.
    pub fn has_function(&self, module: ModuleId, name: &str) -> bool {
        [Scope::Own, Scope::Exports]
            .iter()
            .any(|&scope| !self.find(scope, module, Namespace::Function, name).is_empty())
    }

    /// Tells whether it found anything. `seen` ends cycles of re-exports.
    fn add_exports<'n>(
        &self,
        target: Target,
        namespace: Namespace,
        name: &'n str,
        seen: &mut FxHashSet<(ModuleId, &'n str)>,
        answer: &mut Answer,
    ) -> bool
    where
        'g: 'n,
    {
        let id = match target {
            Target::Module(id) => id,
            Target::Header(id) => return self.header_export(id, namespace, name).map(|it| add(answer, it)).is_some(),
            Target::Folder | Target::Missing => return false,
        };
        let module = &self.graph[id];
        let own = module.summary().find(namespace, name).iter().filter(|entry| entry.is_exported);
        if own.map(|entry| add(answer, found(id, entry))).count() > 0 {
            return true;
        }
        let forwarded = || module.summary().imports.iter().enumerate().filter(|(_, request)| request.is_exported);
        if forwarded().next().is_none() || !seen.insert((id, name)) {
            return false;
        }
        with_stack(|| {
            let by_name = self.table(id).by_name.get(name).into_iter().flatten();
            let exported = by_name.filter(|(import, _)| module.summary().imports[*import].is_exported);
            let stars = forwarded().filter(|(_, request)| request.form == ImportForm::Star);
            exported.filter(|&&position| self.add_named(id, position, namespace, seen, answer)).count() > 0
                || stars
                    .filter(|(at, _)| self.add_exports(module.imports[*at].target, namespace, name, seen, answer))
                    .count()
                    > 0
        })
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
            Some(submodule) => add(answer, Found::Qualifier(Target::Module(submodule))),
            None if resolved.target == Target::Folder || self.is_broken(resolved.target) => add(answer, Found::Broken),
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
        let is_impl = matches!(namespace, Namespace::Impl | Namespace::ImplMethod);
        for &position in table.by_name.get(name).into_iter().flatten().filter(|_| !is_impl) {
            self.add_named(id, position, namespace, seen, &mut answer);
        }
        if !answer.is_empty() {
            return answer;
        }
        let mut add_from = |target, answer: &mut Answer| _ = self.add_exports(target, namespace, name, seen, answer);
        let (usable, unusable): (SmallVec<[Target; 4]>, SmallVec<[Target; 4]>) =
            table.headers.iter().copied().partition(|&header| !self.is_unsupported(header, namespace, name));
        usable.into_iter().for_each(|header| add_from(header, &mut answer));
        if super::library::contains(id) {
            // The index holds the standard library only if the program imports it.
            sorted(&table.direct).into_iter().for_each(|module| add_from(Target::Module(module), &mut answer));
            return answer;
        }
        let exporters = index.exporters.get(name).map_or(&[][..], |modules| modules);
        let forwarders = if exporters.is_empty() && !index.forwards_a_header { &[][..] } else { &index.forwarders };
        let candidates = || exporters.iter().chain(forwarders).copied().filter(|&module| module != id);
        let is_direct = |module: &ModuleId| if is_impl { &table.by_any_form } else { &table.direct }.contains(module);
        if exporters.len() > 8 * table.direct.len().max(8) && !is_impl {
            sorted(&table.direct).into_iter().for_each(|module| add_from(Target::Module(module), &mut answer));
        } else {
            candidates().filter(is_direct).for_each(|module| add_from(Target::Module(module), &mut answer));
        }
        if answer.is_empty() || is_impl {
            let indirect = candidates().filter(|module| !is_direct(module) && self.reaches(id, *module));
            indirect.for_each(|module| add_from(Target::Module(module), &mut answer));
        }
        // What pyxc cannot use, such as C's `assert` or `MAX`, hides nothing: it only explains a failed lookup.
        if answer.is_empty() && !matches!(name, "assert" | "print" | "len" | "range") {
            unusable.into_iter().take(1).for_each(|header| add_from(header, &mut answer));
        }
        answer
    }

    fn is_unsupported(&self, target: Target, namespace: Namespace, name: &str) -> bool {
        let (Target::Header(id), Namespace::Function) = (target, namespace) else { return false };
        matches!(self.header(id).and_then(|header| header.value(name)), Some(Declaration::Unsupported(_)))
    }

    /// Whether an import that failed might have given `id` a name that seems unknown.
    pub fn may_lack_names(&self, id: ModuleId) -> bool {
        self.index().broken.iter().any(|&broken| broken == id || self.reaches(id, broken))
    }

    pub fn is_broken(&self, target: Target) -> bool {
        match target {
            Target::Header(id) => self.header(id).is_none(),
            other => other == Target::Missing,
        }
    }

    pub fn reaches(&self, importer: ModuleId, imported: ModuleId) -> bool {
        self.reach.get_or_init(|| Reach::new(self.graph)).reaches(importer, imported)
    }

    /// The files that declare `name`, exported or not. Only hints ask, so a build without errors never lists them.
    pub fn declarers(&self, name: &str) -> &[ModuleId] {
        let list = || {
            let mut declarers: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
            for (id, module) in self.graph.files() {
                module.summary().entries.iter().for_each(|it| declarers.entry(it.name.clone()).or_default().push(id));
            }
            declarers
        };
        self.declarers.get_or_init(list).get(name).map_or(&[], |modules| modules)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (id, module) in self.graph.visible() {
                let mut export = |name: &CompactString| {
                    let exporters = index.exporters.entry(name.clone()).or_default();
                    exporters.extend((exporters.last() != Some(&id)).then_some(id));
                };
                let entries = module.summary().entries.iter();
                entries
                    .filter(|it| it.is_exported && it.namespace != Namespace::Method)
                    .for_each(|it| export(&it.name));
                for (request, resolved) in module.summary().imports.iter().zip(&module.imports) {
                    match &request.form {
                        ImportForm::Names(names) if request.is_exported => {
                            names.iter().for_each(|name| export(&name.ours))
                        }
                        ImportForm::Plain | ImportForm::Star if self.is_broken(resolved.target) => {
                            index.broken.push(id)
                        }
                        ImportForm::Star if request.is_exported => {
                            index.forwarders.extend((index.forwarders.last() != Some(&id)).then_some(id));
                            index.forwards_a_header |= matches!(resolved.target, Target::Header(_));
                        }
                        _ => {}
                    }
                }
            }
            index
        })
    }

    fn table(&self, id: ModuleId) -> &ImportTable {
        let tables = self.tables.get_or_init(|| (0..self.graph.id_count()).map(|_| OnceLock::new()).collect());
        tables[id.index()].get_or_init(|| {
            let module = &self.graph[id];
            let mut table = ImportTable { by_any_form: module.imported().collect(), ..ImportTable::default() };
            for (at, (request, resolved)) in module.summary().imports.iter().zip(&module.imports).enumerate() {
                match (&request.form, &request.path) {
                    (ImportForm::As(name), _) | (ImportForm::Plain, ImportPath::Module { dotted: name, .. }) => {
                        table.qualifiers.entry(name.clone()).or_default().push(resolved.target);
                    }
                    (ImportForm::Names(names), _) => {
                        for (position, name) in names.iter().enumerate() {
                            table.by_name.entry(name.ours.clone()).or_default().push((at, position));
                        }
                    }
                    _ => {}
                }
                match (&request.form, resolved.target) {
                    (ImportForm::Plain | ImportForm::Star, Target::Module(imported)) => {
                        _ = table.direct.insert(imported)
                    }
                    (ImportForm::Plain | ImportForm::Star, header @ Target::Header(_)) => table.headers.push(header),
                    _ => {}
                }
            }
            Box::new(table)
        })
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

fn sorted(modules: &FxHashSet<ModuleId>) -> Vec<ModuleId> {
    let mut modules = Vec::from_iter(modules.iter().copied());
    modules.sort_unstable();
    modules
}
