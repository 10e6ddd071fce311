//! Tables that make finding a name cost the same however large the program is.

use std::collections::BTreeSet;

use compact_str::CompactString;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Graph;
use super::module::{HeaderId, ImportTarget, ModuleId};
use super::summary::{Namespace, closure};
use crate::syntax::ast::{ImportForm, ImportPath, ImportRequest};

/// `export from ... import *`
pub fn forwards_all(request: &ImportRequest) -> bool {
    request.is_exported && request.form == ImportForm::Star
}

/// Every export of the closure.
#[derive(Default)]
pub struct ExportIndex {
    /// By namespace, the modules that declare an export or pass it on by name.
    exporters: [FxHashMap<CompactString, SmallVec<ModuleId, 2>>; Namespace::COUNT],
    /// The modules that pass on all of a module's exports.
    forwarders: FxHashMap<ModuleId, Vec<ModuleId>>,
    /// Those that pass on all of a header.
    pub header_forwarders: Vec<(ModuleId, HeaderId)>,
    /// The exported names that may stand for a type's name.
    renames: FxHashMap<CompactString, Vec<CompactString>>,
}

impl ExportIndex {
    pub fn new(graph: &Graph) -> Self {
        let mut index = Self::default();
        for (id, module) in graph.visible() {
            let summary = module.summary();
            let mut export = |namespace: Namespace, name: &CompactString| {
                let exporters = index.exporters[namespace as usize].entry(name.clone()).or_default();
                exporters.extend((exporters.last() != Some(&id)).then_some(id));
            };
            let entries = summary.entries.iter().filter(|it| it.is_exported && it.namespace != Namespace::Method);
            entries.for_each(|entry| export(entry.namespace, &entry.name));
            for (request, resolved) in summary.imports.iter().zip(&module.imports).filter(|(it, _)| it.is_exported) {
                match (&request.form, resolved.target) {
                    (ImportForm::Names(names), _) => {
                        for namespace in Namespace::OF_DECLARATIONS.into_iter().chain([Namespace::Module]) {
                            names.iter().for_each(|name| export(namespace, &name.ours));
                        }
                    }
                    (_, ImportTarget::Module(source)) => index.forwarders.entry(source).or_default().push(id),
                    (_, ImportTarget::Header(header)) => index.header_forwarders.push((id, header)),
                    _ => {}
                }
            }
            summary
                .renames
                .iter()
                .for_each(|(ours, theirs)| index.renames.entry(theirs.clone()).or_default().push(ours.clone()));
        }
        index
    }

    pub fn exporters(&self, namespace: Namespace, name: &str) -> &[ModuleId] {
        self.exporters[namespace as usize].get(name).map_or(&[], |modules| modules)
    }

    /// `modules`, and those that pass all of their exports on, however indirectly.
    pub fn with_forwarders(&self, modules: impl IntoIterator<Item = ModuleId>) -> IndexSet<ModuleId> {
        closure(modules, |module| self.forwarders.get(&module).into_iter().flatten().copied())
    }

    /// Every name under which an `impl` may mean a class of this name.
    pub fn spellings<'n>(&'n self, class: &'n str) -> IndexSet<&'n str> {
        closure([class], |name| self.renames.get(name).into_iter().flatten().map(CompactString::as_str))
    }
}

/// One module's imports, by what they give it.
#[derive(Default)]
pub struct ImportTable {
    /// The positions of an import and of a name in it.
    pub by_name: FxHashMap<CompactString, SmallVec<(usize, usize), 1>>,
    pub qualifiers: FxHashMap<CompactString, SmallVec<ImportTarget, 1>>,
    /// Imported plainly or with `*`.
    pub direct: BTreeSet<ModuleId>,
    pub headers: Vec<ImportTarget>,
    pub by_any_form: BTreeSet<ModuleId>,
    /// Those of `by_any_form` that pass on all of another module.
    pub hubs: Vec<ModuleId>,
    /// What this module passes on all of.
    pub forwarded_modules: Vec<ModuleId>,
    pub forwarded_headers: Vec<ImportTarget>,
}

impl ImportTable {
    pub fn new(graph: &Graph, id: ModuleId) -> Self {
        let module = &graph[id];
        let mut table = Self { by_any_form: module.imported().collect(), ..Self::default() };
        let is_hub = |imported: &ModuleId| graph[*imported].summary().imports.iter().any(forwards_all);
        table.hubs = table.by_any_form.iter().copied().filter(is_hub).collect();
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
                (ImportForm::Plain | ImportForm::Star, ImportTarget::Module(imported)) => {
                    table.direct.insert(imported);
                    table.forwarded_modules.extend(request.is_exported.then_some(imported));
                }
                (ImportForm::Plain | ImportForm::Star, header @ ImportTarget::Header(_)) => {
                    table.headers.push(header);
                    table.forwarded_headers.extend(request.is_exported.then_some(header));
                }
                _ => {}
            }
        }
        table
    }
}
