//! What a module offers to C under bare names.

use compact_str::CompactString;

use super::resolve::Head;
use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{FunctionId, Offer};
use crate::analysis::options::Aliases;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, LookupScope, Namespace, library};
use crate::syntax::ast::DeclKind;

impl Analyser<'_> {
    pub fn collect_offers(&mut self, aliases: &Aliases) {
        let module = self.inquiry.module();
        let is_wanted =
            |name: &str| name != "main" && aliases.only.as_ref().is_none_or(|only| only.iter().any(|it| it == name));
        if aliases.is_input {
            let tree = self.inquiry.own_tree();
            for &id in &self.declared.own_functions {
                let function = &self.declared.functions[id];
                let namesakes = self.inquiry.own_summary().find(Namespace::Function, &function.name);
                let is_exported = function.origin.def().is_some_and(|def| self.decl(def).is_exported)
                    || namesakes.iter().any(|it| it.is_exported);
                if (is_exported || !tree.has_module_line()) && is_wanted(&function.name) {
                    self.declared.offers.push((function.name.clone(), Offer::Function(id)));
                }
            }
        }
        for (name, decl) in &aliases.forwarded_globals {
            let global = self.global(self.inquiry.own_def(*decl), Span::default());
            self.declared.offers.extend(global.map(|id| (name.clone(), Offer::Global(id))));
        }
        for name in self.inquiry.export_names(aliases.is_input).into_iter().filter(|name| is_wanted(name)) {
            for namespace in Namespace::OF_DECLARATIONS {
                if let [def, ..] = self.ask_defs(LookupScope::Exports, module, namespace, &name)[..] {
                    let def = self.own(def.module, namespace, self.name_of(def)).unwrap_or(def);
                    self.offer(name.clone(), def, aliases.is_input);
                }
            }
        }
        if aliases.library.is_some() {
            for (_, offer) in self.declared.offers.clone() {
                if let Offer::Function(function) = offer {
                    self.check_library_export(function);
                }
            }
        }
    }

    /// C can neither make a `str` nor let go of a handle.
    fn check_library_export(&mut self, function: FunctionId) -> Option<()> {
        let (def, signature) =
            (self.declared.functions[function].origin.def()?, self.declared.functions[function].signature.clone());
        let (name, header) = (self.name_of(def), &self.decl(def).function()?.header);
        self.within(self.env_of(def), |this| {
            let is_text = |this: &Self, ty| this.types.is_str(this.types.present(ty).unwrap_or(ty));
            for (parameter, &ty) in header.parameters.iter().zip(&signature.parameters) {
                if is_text(this, ty) {
                    let error = Diagnostic::error(format!("a library cannot export `{name}`, since C has no `str` to pass"));
                    let help = format!("take a `ptr[int8]`, and copy it with `str({})`", this.text(parameter.name));
                    this.report(this.span(parameter.ty), error.help(help));
                }
            }
            if let Some(result) = header.result.filter(|_| this.types.holds_handles(signature.result)) {
                let shown = this.show(signature.result);
                let error = format!("a library cannot export `{name}`, since C cannot let go of the {shown} that it returns");
                let help = match is_text(this, signature.result) {
                    true => "return a `ptr[int8]` from `strdup`, or fill a buffer that the caller passes",
                    false => "return a `ptr` to a struct from `calloc` that holds it, or fill a buffer that the caller passes",
                };
                this.report(this.span(result), Diagnostic::error(error).help(help));
            }
        });
        Some(())
    }

    fn offer(&mut self, name: CompactString, def: Def, has_functions: bool) {
        let (decl, span) = (self.decl(def), Span::default());
        let offer = match &decl.kind {
            _ if !decl.generics.is_empty() => None,
            DeclKind::Function(function) if function.body.is_some() && !has_functions => {
                self.function(def, Vec::new(), span).inspect(|&id| _ = self.use_function(id, span)).map(Offer::Function)
            }
            DeclKind::Global(_) if !library::contains(def.module) && !self.inquiry.has_function(&name) => {
                self.global(def, span).map(Offer::Global)
            }
            DeclKind::Const(binding) => {
                let constant = self.declared_constant(def, *binding, span);
                return self.declared.exported_constants.extend(constant.map(|constant| (name, constant)));
            }
            DeclKind::Record(_) | DeclKind::Enum(_) | DeclKind::Alias(_) => {
                let ty = if let Head::Type(ty) = self.declared_type(def, span) { Some((name, ty)) } else { None };
                return self.declared.exported_types.extend(ty);
            }
            _ => None,
        };
        self.declared.offers.extend(offer.map(|offer| (name, offer)));
    }
}
