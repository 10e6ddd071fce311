//! Goes through everything that the module itself declares.

use rustc_hash::FxHashMap;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Body, TopLevel};
use crate::analysis::frame::Env;
use crate::analysis::index::Definition;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Found, ImportTarget, LookupScope, Namespace};
use crate::syntax::ast::{DeclKind, Function, FunctionHeader, ImportForm, Record, RecordKind};
use crate::types::{Signature, Type, TypeId};

impl<'g> Analyser<'g> {
    /// Gives the top-level code.
    pub fn module(&mut self) -> (Body<'g>, Vec<TopLevel<'g>>) {
        let tree = self.inquiry.own_tree();
        self.imports();
        // Only a new declaration can clash with those that are already compiled.
        if tree.decls.last().is_some_and(|decl| self.is_new(decl.span)) {
            self.duplicates();
            tree.decls.indices().for_each(|decl| self.declaration(self.inquiry.own_def(decl)));
        }
        let top_level = self.top_level(tree.items_from(self.options.from));
        if let Some(aliases) = self.options.aliases {
            self.collect_offers(aliases);
        }
        self.waiting_bodies();
        if self.types.has_handles {
            [Known::Retain, Known::Release].into_iter().for_each(|known| _ = self.need(known, Span::default()));
            self.waiting_bodies();
        }
        self.name_general_instances();
        self.check_foreign_records();
        if !self.has_failed && (self.options.detail.debug || self.options.aliases.is_some()) {
            self.lay_out_pointees();
        }
        self.templates();
        let mut arrays = Vec::from_iter(std::mem::take(&mut self.array_types));
        arrays.sort_by_key(|&(_, span)| span);
        for (ty, span) in arrays {
            self.extent(ty, span);
        }
        if self.options.lints && !self.has_failed {
            self.warn_of_unused_declarations();
        }
        top_level
    }

    fn imports(&mut self) {
        for (import, resolved) in self.inquiry.own_tree().imports().zip(self.inquiry.own_imports()) {
            self.has_failed |= self.inquiry.is_broken(resolved.target);
            let ImportForm::Names(names) = &import.request.form else { continue };
            for ((name, submodule), &span) in names.iter().zip(&resolved.submodules).zip(&import.name_spans) {
                let theirs = Span { end: span.start + name.theirs.len() as u32, ..span };
                let namespaces = [Namespace::Function, Namespace::Type, Namespace::Variable, Namespace::Module];
                let mut answers =
                    namespaces.into_iter().map(|it| self.inquiry.exports(resolved.target, it, &name.theirs));
                match submodule.is_none().then(|| answers.find_map(|answer| answer.first().cloned())) {
                    Some(None) => self.not_exported(resolved.target, theirs, None),
                    Some(Some(found)) => {
                        self.has_failed |= found == Found::Broken;
                        self.note(theirs, |_| found.def().map(Definition::Declaration));
                    }
                    None => self.note(theirs, |_| submodule.map(|id| Definition::Module(ImportTarget::Module(id)))),
                }
                self.has_failed |= submodule.is_none() && resolved.target == ImportTarget::Folder;
            }
        }
    }

    fn duplicates(&mut self) {
        let tree = self.inquiry.own_tree();
        let groups =
            self.inquiry.own_summary().entries.chunk_by(|a, b| (&a.name, a.namespace) == (&b.name, b.namespace));
        for group in groups.filter(|group| group.len() > 1 && !group[0].namespace.is_of_impls()) {
            let decls = group.iter().map(|entry| &tree.decls[entry.decl]);
            let mut names =
                decls.filter(|it| !matches!(it.kind, DeclKind::Invalid) && !it.is_extern()).map(|it| it.name);
            let Some(first) = names.next() else { continue };
            names.for_each(|name| self.defined_twice(tree.text(name), name, first));
        }
    }

    fn distinct(&mut self, names: impl IntoIterator<Item = Span>) {
        let mut seen = FxHashMap::default();
        for span in names {
            let first = *seen.entry(self.text(span)).or_insert(span);
            if first != span {
                self.defined_twice(self.text(span), span, first);
            }
        }
    }

    fn declaration(&mut self, def: Def) {
        let decl = self.decl(def);
        self.distinct(decl.generics.iter().map(|generic| generic.name));
        // What a generic declares must make sense whatever its type arguments are.
        let template = self.record_env(def, &vec![TypeId::UNKNOWN; decl.generics.len()]);
        match &decl.kind {
            DeclKind::Invalid | DeclKind::ExternGlobal(_) => {}
            DeclKind::Function(function) => self.own_function(def, function),
            DeclKind::Record(record) => self.own_record(def, record, template),
            DeclKind::Alias(_) => _ = self.declared_type(def, decl.name),
            DeclKind::Enum(members) => {
                self.distinct(members.iter().map(|member| member.name));
                self.enum_type(def, members);
            }
            DeclKind::Trait(methods) => {
                self.distinct(methods.iter().map(|(name, _)| *name));
                for (_, header) in methods {
                    self.parameter_names(header, true);
                    self.within(template.clone(), |this| this.signature(header, None));
                }
            }
            DeclKind::Impl { of, .. } => match self.class_of(def) {
                Some((class, _)) => self.check_conformance(class, def, *of),
                None => _ = self.bound(*of),
            },
            DeclKind::Const(binding) => _ = self.declared_constant(def, *binding, decl.name),
            DeclKind::Global(_) => {
                let global = self.global(def, decl.name).filter(|_| self.is_new(decl.span));
                self.declared.own_globals.extend(global);
            }
        }
    }

    /// What is already compiled is only declared again.
    pub fn is_new(&self, span: Span) -> bool {
        span.start >= self.options.from
    }

    fn own_record(&mut self, def: Def, record: &'g Record, template: Env<'g>) {
        let span = self.decl(def).name;
        self.distinct(record.fields.iter().map(|field| field.name));
        if self.decl(def).generics.is_empty() {
            let ty = self.record_type(def, Vec::new(), span);
            self.types.record(ty).and_then(|record| self.shape(record, span));
        } else {
            self.meets_bounds(def, &template, span);
            self.within(template, |this| this.lay_out(def));
        }
        if record.kind == RecordKind::Class {
            record.traits.iter().for_each(|&expr| self.check_conformance(def, def, expr));
        }
    }

    fn parameter_names(&mut self, header: &FunctionHeader, is_method: bool) {
        self.distinct(header.parameters.iter().map(|parameter| parameter.name));
        if let Some(parameter) = header.parameters.iter().find(|it| is_method && self.text(it.name) == "self") {
            self.error(parameter.name, "a method does not list `self`: it is always there");
        }
    }

    fn own_function(&mut self, def: Def, syntax: &'g Function) {
        let (span, name) = (self.decl(def).name, self.name_of(def));
        self.parameter_names(&syntax.header, syntax.owner.is_some());
        let Some(env) = self.function_env(def, &[]) else { return };
        let Some(function) = self.function(def, vec![TypeId::UNKNOWN; env.generics.len()], span) else { return };
        let signature = self.declared.functions[function].signature.clone();
        self.require_sizes(&signature, span);
        match env.class {
            Some(_) if name == Known::Init.name() && ![TypeId::NONE, TypeId::UNKNOWN].contains(&signature.result) => {
                self.error(span, "`__init__` cannot have a result");
            }
            Some(class) if name == Known::Del.name() => self.finaliser(def, class, &signature),
            Some(class) => self.distinct_method(def, class),
            None => self.agrees_with_namesakes(def, function),
        }
        if self.is_new(span) && env.generics.is_empty() {
            self.check_defaults(def, function);
        }
        if syntax.body.is_none() {
            return;
        }
        if name == "main" && env.class.is_none() && self.options.has_main {
            self.main(function, !env.generics.is_empty(), span);
        }
        if self.is_new(span) && env.generics.is_empty() {
            self.declared.own_functions.push(function);
            self.function_body(function, def, env);
        }
    }

    fn finaliser(&mut self, def: Def, class: Def, signature: &Signature) {
        let error = if !self.decl(class).record().is_some_and(|it| it.is_ref) {
            Diagnostic::error("only a `ref class` has a `__del__`, since other values are copied and never freed")
                .help(format!("write `ref class {}`", self.name_of(class)))
        } else if self.inquiry.owner(def) != Some(class) || self.decl(def).function().is_some_and(|it| it.is_private) {
            Diagnostic::error("`__del__` must be public, and stand in the class's own block")
        } else if signature.parameters.len() > 1
            || signature.result != TypeId::NONE
            || !self.decl(def).generics.is_empty()
        {
            Diagnostic::error("`__del__` has no parameters and no result")
        } else {
            return;
        };
        self.report(self.decl(def).name, error);
    }

    /// A method of an `impl` must not repeat one that the class already has.
    fn distinct_method(&mut self, def: Def, class: Def) {
        let (span, name) = (self.decl(def).name, self.name_of(def));
        if self.inquiry.owner(def) != Some(class)
            && let Some(first) = self.find_method(class, name, span).filter(|&first| first != def)
        {
            let error = Diagnostic::error(format!("the method `{name}` of `{}` is defined twice", self.name_of(class)));
            let first = self.inquiry.nodes(first).source.excerpt(self.decl(first).name);
            self.report(span, error.related(first, "it is first defined here"));
        }
    }

    fn agrees_with_namesakes(&mut self, def: Def, function: FunctionId) {
        let (span, name) = (self.decl(def).name, self.name_of(def));
        let class = self
            .own(def.module, Namespace::Type, name)
            .filter(|&it| self.decl(it).record().is_some_and(|it| it.kind == RecordKind::Class));
        if let Some(class) = class.filter(|_| !self.decl(def).is_extern()) {
            let [first, second] = [span.min(self.decl(class).name), span.max(self.decl(class).name)];
            self.defined_twice(name, second, first);
        }
        let first = self.ask_defs(LookupScope::Own, def.module, Namespace::Function, name)[0];
        if first == def
            || self.decl(first).function().is_none()
            || !self.decl(first).is_extern() && !self.decl(def).is_extern()
        {
            return;
        }
        let unknowns = vec![TypeId::UNKNOWN; self.decl(first).generics.len()];
        let Some(earlier) = self.function(first, unknowns, span) else { return };
        if self.declared.functions[earlier].signature != self.declared.functions[function].signature {
            let error = Diagnostic::error(format!("`{name}` is declared again with other types"));
            self.report(
                span,
                error.related(self.nodes().source.excerpt(self.decl(first).name), "it is first declared here"),
            );
        }
    }

    fn main(&mut self, function: FunctionId, is_generic: bool, span: Span) {
        let signature = self.declared.functions[function].signature.clone();
        let arguments = [TypeId::INT32, self.types.pointer_to(TypeId::TEXT)];
        let takes_well = signature.parameters.is_empty()
            || signature.parameters == arguments
            || signature.parameters.contains(&TypeId::UNKNOWN);
        if is_generic || !takes_well {
            self.error(span, "`main` takes no parameters, or `(argc: int32, argv: ptr[ptr[int8]])`");
        } else if !matches!(self.types[signature.result], Type::None | Type::Integer(_) | Type::Unknown) {
            self.error(span, format!("`main` returns an integer or `None`, not {}", self.show(signature.result)));
        }
        self.declared.main = Some(function);
    }
}
