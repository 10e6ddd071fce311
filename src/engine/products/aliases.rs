//! Which modules offer bare names to C.

use compact_str::CompactString;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::assembly::Callbacks;
use crate::analysis::Aliases;
use crate::engine::plan::{Product, ProductKind};
use crate::engine::records::ModuleJob;
use crate::engine::stage::Stage;
use crate::modules::{Found, ImportTarget, Inquiry, ModuleId, Namespace, library};
use crate::syntax::ast::{DeclId, DeclKind};
use crate::unit::Linking;

impl<'a> Stage<'a> {
    /// The entries whose exports any foreign object may call.
    pub(super) fn callable(&self, product: &Product, modules: &[ModuleId]) -> Vec<ModuleId> {
        let (graph, plan) = (self.names.graph, self.pipeline.plan);
        let own = graph.entries[product.entries.clone()].first().filter(|_| plan.folder.is_some());
        let others = graph.entries[..plan.callable_entries].iter().filter(|module| modules.contains(module));
        let has_others = !matches!(product.kind, ProductKind::Library { .. });
        own.into_iter().chain(others.filter(|_| has_others)).copied().collect()
    }

    pub(super) fn aliases(
        &self,
        product: &Product,
        modules: &[ModuleId],
        callbacks: &Callbacks,
    ) -> FxHashMap<ModuleId, Aliases> {
        let (graph, plan) = (self.names.graph, self.pipeline.plan);
        let entries = &graph.entries[product.entries.clone()];
        let mut aliases = FxHashMap::default();
        if let ProductKind::Library { .. } = product.kind {
            aliases.insert(entries[0], Aliases { library: Some(product.name.clone()), ..Aliases::default() });
        } else if product.kind != ProductKind::Script {
            // A bare name is defined only where something needs it, so that it never captures a call to C.
            let is_input = plan.folder.is_none();
            let mut needs: IndexSet<&str> =
                self.native.needs().filter(|name| !callbacks.bound.contains_key(name)).collect();
            needs.extend(
                entries.iter().filter(|_| is_input && entries.len() > 1).flat_map(|&module| self.externs(module)),
            );
            for module in self.callable(product, modules) {
                let only: Vec<CompactString> =
                    needs.iter().filter(|name| self.offers(module, name, is_input)).map(|&name| name.into()).collect();
                needs.retain(|name| !only.iter().any(|taken| taken == name));
                if !only.is_empty() {
                    aliases.insert(module, Aliases { is_input, only: Some(only), ..Aliases::default() });
                }
            }
        }
        for (&name, &(module, _)) in &callbacks.bound {
            let none = || Aliases { only: Some(Vec::new()), ..Aliases::default() };
            aliases.entry(module).or_insert_with(none).only.iter_mut().for_each(|only| only.push(name.into()));
        }
        let exporters = entries.first().into_iter().chain(callbacks.bound.values().map(|(module, _)| module));
        for &module in IndexSet::<_>::from_iter(exporters) {
            self.forward_globals(module, &mut aliases);
        }
        aliases
    }

    /// A function is passed on by a wrapper, but only the object that defines a global can give it another name.
    fn forward_globals(&self, entry: ModuleId, aliases: &mut FxHashMap<ModuleId, Aliases>) -> Option<()> {
        let names = self.names;
        let only = aliases.get(&entry).filter(|it| !it.is_input)?.only.clone();
        for name in only.unwrap_or_else(|| Vec::from_iter(names.export_names(entry, false))) {
            if let [Found::Decl(def, _), ..] =
                names.exports(ImportTarget::Module(entry), Namespace::Variable, &name)[..]
                && def.module != entry
                && !Inquiry::new(names, entry)?.has_function(&name)
                && matches!(names.graph[def.module].file.tree()?.decls[def.decl()].kind, DeclKind::Global(_))
            {
                let none = || Aliases { only: Some(Vec::new()), ..Aliases::default() };
                aliases.entry(def.module).or_insert_with(none).forwarded_globals.push((name, def.decl()));
            }
        }
        Some(())
    }

    /// The C functions that a module declares.
    pub(super) fn externs(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        let module = &self.names.graph[module];
        let tree = module.file.tree();
        let functions = module.summary().entries.chunk_by(|a, b| (&a.name, a.namespace) == (&b.name, b.namespace));
        let kind = move |decl: DeclId| tree.map(|tree| &tree.decls[decl].kind);
        let is_extern = move |decl| matches!(kind(decl), Some(DeclKind::Function(it)) if it.body.is_none());
        functions
            .filter(move |namesakes| namesakes.iter().all(|entry| is_extern(entry.decl)))
            .map(|namesakes| namesakes[0].name.as_str())
    }

    pub(super) fn offers(&self, module: ModuleId, name: &str, is_input: bool) -> bool {
        let (file, target) = (&self.names.graph[module].file, ImportTarget::Module(module));
        let offers_all = is_input && file.tree().is_some_and(|tree| !tree.has_module_line());
        let method = name.split_once('.').filter(|_| is_input).map(|(_, method)| (Namespace::ImplMethod, method));
        let own = [(Namespace::Function, name), (Namespace::Method, name)].into_iter().chain(method);
        let is_offered = own
            .flat_map(|(namespace, name)| file.summary.find(namespace, name))
            .any(|entry| offers_all || entry.is_exported)
            || [Namespace::Function, Namespace::Variable]
                .iter()
                .any(|&namespace| !self.names.exports(target, namespace, name).is_empty());
        is_offered && name != "main" && !self.externs(module).any(|declared| declared == name)
    }

    /// `printd` and `putchard`, where they are called and nothing else defines them.
    pub fn runtime(&self, jobs: &[ModuleJob]) -> Option<ModuleJob> {
        let calls = jobs.iter().filter_map(|job| self.record(job)).flat_map(|record| &record.hooks.runtime_calls);
        let mut only: Vec<CompactString> = calls.cloned().collect();
        only.extend(self.native.needs().filter(|name| self.offers(library::RUNTIME, name, false)).map(Into::into));
        let aliases = || jobs.iter().filter_map(|job| job.aliases.as_ref()?.only.as_ref()).flatten();
        only.retain(|name| !self.native.defines(name) && !aliases().any(|alias| alias == name));
        only.sort();
        only.dedup();
        let aliases = (!only.is_empty()).then_some(Aliases { only: Some(only), ..Aliases::default() })?;
        Some(ModuleJob { module: library::RUNTIME, aliases: Some(aliases), linking: Linking::Program })
    }
}
