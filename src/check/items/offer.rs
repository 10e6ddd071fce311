//! What a module offers to C under bare names.

use compact_str::CompactString;

use super::resolve::Head;
use crate::check::program::Offer;
use crate::check::{Aliases, Checker};
use crate::diagnostic::Span;
use crate::modules::{Def, Namespace, Scope, library};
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
        for (name, decl) in &aliases.forwarded_globals {
            let global = self.global(Def { module, decl: *decl }, Span::default());
            self.program.offers.extend(global.map(|id| (name.clone(), Offer::Global(id))));
        }
        let mut imports = self.names.graph[module].summary().imports.iter();
        self.lists_other_modules |=
            !aliases.is_input && imports.any(|it| it.is_exported && it.form == ImportForm::Star);
        for name in self.names.export_names(module, aliases.is_input).into_iter().filter(|name| is_wanted(name)) {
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
            DeclKind::Global(_)
                if !library::contains(def.module) && !self.names.has_function(self.program.module, &name) =>
            {
                self.global(def, span).map(Offer::Global)
            }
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
        self.program.offers.extend(offer.map(|offer| (name, offer)));
    }
}
