//! What a module offers to C under bare names.

use compact_str::CompactString;
use rustc_hash::FxHashSet;

use super::resolve::Head;
use crate::check::program::Offer;
use crate::check::{Aliases, Checker};
use crate::diagnostic::Span;
use crate::modules::{Def, ModuleId, Namespace, Scope, Target};
use crate::syntax::ast::{DeclKind, ImportForm};

impl Checker<'_> {
    pub(super) fn collect_offers(&mut self, aliases: &Aliases) {
        let module = self.program.module;
        let is_wanted =
            |name: &str| name != "main" && aliases.only.as_ref().is_none_or(|only| only.iter().any(|it| it == name));
        if aliases.is_input {
            let tree = self.tree();
            for &id in &self.program.own_functions {
                let function = &self.program.functions[id];
                let namesakes = self.names.graph[module].summary().find(Namespace::Function, &function.name);
                let is_exported = function.origin.def().is_some_and(|def| tree.decls[def.decl].is_exported)
                    || namesakes.iter().any(|it| it.is_exported);
                if (is_exported || !tree.has_module_line) && is_wanted(&function.name) {
                    self.program.offers.push((function.name.clone(), Offer::Function(id)));
                }
            }
        }
        for name in self.export_names(module, aliases.is_input).into_iter().filter(|name| is_wanted(name)) {
            for namespace in Namespace::OF_DECLARATIONS {
                if let [def, ..] = self.ask_defs(Scope::Exports, module, namespace, &name)[..] {
                    let def = self.own(def.module, namespace, self.name_of(def)).unwrap_or(def);
                    self.offer(name.clone(), def, aliases.is_input);
                }
            }
        }
    }

    fn offer(&mut self, name: CompactString, def: Def, has_functions: bool) {
        let (decl, span) = (self.decl(def), Span::default());
        let offer = match &decl.kind {
            _ if !decl.generics.is_empty() => None,
            DeclKind::Function(function) if function.body.is_some() && !has_functions => {
                self.function(def, Vec::new(), span).inspect(|&id| _ = self.use_function(id, span)).map(Offer::Function)
            }
            DeclKind::Global(_) if def.module == self.program.module => self.global(def, span).map(Offer::Global),
            DeclKind::Const(binding) => {
                let constant = self.declared_constant(def, *binding, span);
                return self.program.exported_constants.extend(constant.map(|constant| (name, constant)));
            }
            DeclKind::Record(_) | DeclKind::Enum(_) | DeclKind::Alias(_) => {
                let ty = if let Head::Type(ty) = self.declared_type(def, span) { Some((name, ty)) } else { None };
                return self.program.exported_types.extend(ty);
            }
            _ => None,
        };
        // C has one namespace, and the first to take a name keeps it.
        if let Some(offer) = offer.filter(|_| {
            matches!(offer, Some(Offer::Function(_))) || self.own(def.module, Namespace::Function, &name).is_none()
        }) {
            self.program.offers.push((name, offer));
        }
    }

    /// In source order, and then what is re-exported.
    fn export_names(&mut self, module: ModuleId, own_only: bool) -> indexmap::IndexSet<CompactString> {
        let (mut names, mut waiting, mut seen) =
            (indexmap::IndexSet::new(), vec![module], FxHashSet::from_iter([module]));
        while let Some(id) = waiting.pop() {
            let module = &self.names.graph[id];
            let mut entries: Vec<_> = module.summary().entries.iter().filter(|entry| entry.is_exported).collect();
            entries.sort_by_key(|entry| entry.decl);
            names.extend(
                entries
                    .into_iter()
                    .filter(|it| Namespace::OF_DECLARATIONS.contains(&it.namespace))
                    .map(|it| it.name.clone()),
            );
            for (request, resolved) in
                module.summary().imports.iter().zip(&module.imports).filter(|(it, _)| it.is_exported && !own_only)
            {
                match (&request.form, resolved.target) {
                    (ImportForm::Names(imported), _) => names.extend(imported.iter().map(|name| name.ours.clone())),
                    (_, Target::Module(next)) => {
                        self.lists_other_modules = true;
                        waiting.extend(seen.insert(next).then_some(next));
                    }
                    _ => {}
                }
            }
        }
        names
    }
}
