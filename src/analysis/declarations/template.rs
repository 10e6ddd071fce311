//! A generic on its own, with its parameters as types, so that its mistakes show before anything uses it.
//!
//! What is found through a parameter, as in `self.itme`, breaks no program until there is an instance, and so is a
//! warning. The instance reports it again, as an error.

use crate::analysis::analyser::Analyser;
use crate::diagnostic::{Diagnostic, Severity};
use crate::modules::{Def, library};
use crate::syntax::ast::{Decl, DeclKind};
use crate::types::{Type, TypeId};

impl Analyser<'_> {
    /// It comes last, so that nothing which is compiled can rest on a mistake that was let through here.
    pub fn templates(&mut self) {
        if library::contains(self.inquiry.module()) || self.memos.instantiation_is_endless {
            return;
        }
        self.is_in_templates = true;
        for (id, decl) in self.inquiry.own_tree().decls.iter_enumerated() {
            if self.is_new(decl.span) && (!decl.generics.is_empty() || decl.is_method()) {
                self.template(self.inquiry.own_def(id), decl);
            }
        }
    }

    fn template(&mut self, def: Def, decl: &Decl) -> Option<()> {
        let env = match decl.kind {
            DeclKind::Function(_) => self.function_env(def, &[])?,
            DeclKind::Record(_) => self.record_env(def, &vec![TypeId::UNKNOWN; decl.generics.len()]),
            _ => return None,
        };
        let parameter = |(name, _): &(&str, _)| self.types.intern(Type::Parameter((*name).into()));
        let parameters = Some(Vec::from_iter(env.generics.iter().map(parameter))).filter(|all| !all.is_empty())?;
        let unknowns = vec![TypeId::UNKNOWN; parameters.len()];
        let (first, had_failed) = (self.diagnostics.len(), self.has_failed);
        self.analyse_with(def, parameters);
        self.waiting_bodies();
        self.memos.instantiation_is_endless = false;
        self.diagnostics[first..].iter().find(|diagnostic| diagnostic.is_error())?;

        let found = self.diagnostics.split_off(first);
        let warnings: Vec<_> =
            found.into_iter().filter(Diagnostic::is_error).filter_map(|it| self.demoted(it)).collect();
        // Its words may come from a hint.
        self.inquiry.forgo_lookups();
        // The mistakes that show even with the parameters unknown are errors, and hide the warnings at their places.
        self.has_failed = had_failed;
        let index = self.index.take();
        self.analyse_with(def, unknowns);
        self.index = index;
        self.memos.waiting.clear();
        self.diagnostics.extend(warnings);
        Some(())
    }

    fn analyse_with(&mut self, def: Def, arguments: Vec<TypeId>) -> Option<()> {
        let span = self.decl(def).name;
        if self.decl(def).record().is_some() {
            let ty = self.record_type(def, arguments, span);
            return self.extent(ty, span).map(drop);
        }
        let (env, function) = (self.function_env(def, &arguments)?, self.function(def, arguments, span)?);
        self.check_defaults(def, function);
        self.function_body(function, def, env);
        Some(())
    }

    /// A warning is stored with its module, so it must not quote another file.
    fn demoted(&self, error: Diagnostic) -> Option<Diagnostic> {
        let path = &self.inquiry.own_tree().source.path;
        let mut labels = error.primary.into_iter().chain(error.related);
        let excerpt = labels.find(|label| label.excerpt.path == *path)?.excerpt;
        let mut fixes = error.fixes;
        fixes.retain(|fix| fix.edits.iter().all(|edit| edit.path == *path));
        let warning = Diagnostic { severity: Severity::Warning, primary: None, related: Vec::new(), fixes, ..error };
        Some(warning.at(excerpt).note("this is an error once something uses the generic"))
    }
}
