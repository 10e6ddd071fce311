//! Warnings about what is never used.

use super::analyser::Analyser;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{LookupScope, Namespace};
use crate::syntax::ast::{DeclKind, ImportForm};

impl Analyser<'_> {
    fn warn_unused(&mut self, what: &str, name: &str, span: Span) {
        if !name.starts_with('_') && !name.starts_with("test_") && name != "main" {
            let warning = Diagnostic::warning(format!("unused {what} `{name}`"));
            self.report(span, warning.help(format!("remove it, or call it `_{name}`")));
        }
    }

    /// For the body in the frame, whose first locals are its parameters.
    pub fn warn_of_unused_variables(&mut self, parameter_count: usize) {
        // After a mistake, a use may have been lost with the text around it.
        if self.options.lints && !self.has_failed {
            let locals = self.frame.locals.iter().skip(parameter_count);
            let unused: Vec<_> = locals.filter(|local| !local.is_used).map(|local| local.span).collect();
            unused.into_iter().for_each(|span| self.warn_unused("variable", self.text(span), span));
        }
    }

    pub fn warn_of_unused_declarations(&mut self) {
        let (module, tree) = (self.inquiry.module(), self.inquiry.own_tree());
        for (id, decl) in tree.decls.iter_enumerated().filter(|(_, decl)| !decl.is_exported) {
            let what = match &decl.kind {
                DeclKind::Function(function) if function.body.is_some() && function.owner.is_none() => "function",
                DeclKind::Global(_) => "variable",
                _ => continue,
            };
            let namesakes = self.ask_defs(LookupScope::Own, module, Namespace::Function, tree.name(id));
            if !self.used.contains(&self.inquiry.own_def(id))
                && !namesakes.iter().any(|&def| what == "function" && self.decl(def).is_exported)
            {
                self.warn_unused(what, tree.name(id), decl.name);
            }
        }
        for import in tree.imports().filter(|import| !import.request.is_exported) {
            let names = match &import.request.form {
                ImportForm::As(name) => vec![name],
                ImportForm::Names(names) => names.iter().map(|name| &name.ours).collect(),
                ImportForm::Plain | ImportForm::Star => continue,
            };
            for (name, &span) in names.into_iter().zip(&import.name_spans) {
                let is_found = |namespace| self.inquiry.has_found_import(namespace, name);
                if !Namespace::OF_DECLARATIONS.into_iter().chain([Namespace::Module]).any(is_found) {
                    self.warn_unused("import", name, span);
                }
            }
        }
    }
}
