//! Goes through everything that the module itself declares.

use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::check::frame::Env;
use crate::check::program::FunctionId;
use crate::check::types::{Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Namespace, Scope, Target};
use crate::syntax::ast::{DeclKind, Function, Header, ImportForm, Record, RecordKind};

impl<'g> Checker<'g> {
    pub(in crate::check) fn module(&mut self) {
        self.imports();
        // Only a new declaration can clash with the REPL's earlier ones.
        if self.tree().decls.iter().any(|decl| self.is_new(decl.span)) {
            self.duplicates();
            for decl in self.tree().decls.indices() {
                self.declaration(Def { module: self.program.module, decl });
            }
        }
        self.top_level();
        if let Some(aliases) = self.options.aliases {
            self.collect_offers(aliases);
        }
        self.check_waiting_bodies();
        self.check_foreign_records();
        let mut arrays = Vec::from_iter(std::mem::take(&mut self.array_types));
        arrays.sort_by_key(|&(_, span)| span);
        for (ty, span) in arrays {
            self.extent(ty, span);
        }
        if self.has_failed {
            return;
        }
        if self.options.lints {
            self.warn_of_unused_declarations();
        }
        if self.options.detail.debug || self.options.aliases.is_some() {
            self.lay_out_pointees();
        }
    }

    fn imports(&mut self) {
        for (import, resolved) in self.tree().imports.iter().zip(&self.names.graph[self.program.module].imports) {
            self.has_failed |= self.names.is_broken(resolved.target);
            let ImportForm::Names(names) = &import.request.form else { continue };
            for ((name, submodule), &span) in names.iter().zip(&resolved.submodules).zip(&import.name_spans) {
                let mut namespaces =
                    [Namespace::Function, Namespace::Type, Namespace::Variable, Namespace::Module].into_iter();
                if submodule.is_none()
                    && namespaces.all(|it| self.exports_of(resolved.target, it, &name.theirs).is_empty())
                {
                    self.not_exported(resolved.target, &name.theirs, span, None);
                }
                self.has_failed |= submodule.is_none() && resolved.target == Target::Folder;
            }
        }
    }

    fn duplicates(&mut self) {
        let (module, tree) = (self.program.module, self.tree());
        let entries = &self.names.graph[module].summary().entries;
        for group in entries.chunk_by(|a, b| (&a.name, a.namespace) == (&b.name, b.namespace)) {
            let defs = group.iter().map(|entry| Def { module, decl: entry.decl });
            let mut defs =
                defs.filter(|&def| !matches!(self.decl(def).kind, DeclKind::Invalid) && !self.is_extern(def));
            let (Some(first), rest) = (defs.next(), defs.collect::<Vec<_>>()) else { continue };
            if !matches!(group[0].namespace, Namespace::Impl | Namespace::ImplMethod) {
                rest.iter().for_each(|&def| {
                    self.defined_twice(tree.name(def.decl), self.decl(def).name, self.decl(first).name)
                });
            }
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
        // A generic is checked once with its parameters unknown, for the mistakes that no argument could mend.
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
                self.program.own_globals.extend(global);
            }
        }
    }

    /// In the REPL, earlier items are declared again but not compiled again.
    pub(in crate::check) fn is_new(&self, span: Span) -> bool {
        self.options.repl_start.is_none_or(|start| span.start >= start)
    }

    fn own_record(&mut self, def: Def, record: &'g Record, template: Env<'g>) {
        let span = self.decl(def).name;
        self.distinct(record.fields.iter().map(|field| field.name));
        if self.decl(def).generics.is_empty() {
            let ty = self.record_type(def, Vec::new(), span);
            self.extent(ty, span);
        } else {
            self.meets_bounds(def, &template, span);
            self.within(template, |this| this.lay_out(def));
        }
        if record.kind == RecordKind::Class {
            record.traits.iter().for_each(|&expr| self.check_conformance(def, def, expr));
        }
    }

    fn parameter_names(&mut self, header: &Header, is_method: bool) {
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
        let signature = self.program.functions[function].signature.clone();
        self.require_sizes(&signature, span);
        match env.class {
            Some(_) if name == "__init__" && ![TypeId::NONE, TypeId::UNKNOWN].contains(&signature.result) => {
                self.error(span, "`__init__` cannot have a result");
            }
            Some(class) => self.distinct_method(def, class),
            None => self.agrees_with_namesakes(def, function),
        }
        if syntax.body.is_none() {
            return;
        }
        if name == "main" && env.class.is_none() && self.options.repl_start.is_none() {
            self.main(function, !env.generics.is_empty(), span);
        }
        if self.is_new(span) {
            self.program.own_functions.extend(env.generics.is_empty().then_some(function));
            self.function_body(function, def, env);
        }
    }

    /// A method of an `impl` must not repeat one that the class already has.
    fn distinct_method(&mut self, def: Def, class: Def) {
        let (span, name) = (self.decl(def).name, self.name_of(def));
        if self
            .function_syntax(def)
            .is_some_and(|function| function.owner != Some(class.decl) || def.module != class.module)
            && let Some(first) = self.find_method(class, name, span).filter(|&first| first != def)
        {
            let error = Diagnostic::error(format!("the method `{name}` of `{}` is defined twice", self.name_of(class)));
            let first = self.tree_of(first).source.excerpt(self.decl(first).name);
            self.report(span, error.related(first, "it is first defined here"));
        }
    }

    fn agrees_with_namesakes(&mut self, def: Def, function: FunctionId) {
        let (span, name) = (self.decl(def).name, self.name_of(def));
        let class = self
            .own(def.module, Namespace::Type, name)
            .filter(|&it| self.record_syntax(it).is_some_and(|it| it.kind == RecordKind::Class));
        if let Some(class) = class.filter(|_| !self.is_extern(def)) {
            let [first, second] = [span.min(self.decl(class).name), span.max(self.decl(class).name)];
            self.defined_twice(name, second, first);
        }
        let first = self.ask_defs(Scope::Own, def.module, Namespace::Function, name)[0];
        if first == def || self.function_syntax(first).is_none() || !self.is_extern(first) && !self.is_extern(def) {
            return;
        }
        let unknowns = vec![TypeId::UNKNOWN; self.decl(first).generics.len()];
        let Some(earlier) = self.function(first, unknowns, span) else { return };
        if self.program.functions[earlier].signature != self.program.functions[function].signature {
            let error = Diagnostic::error(format!("`{name}` is declared again with other types"));
            self.report(
                span,
                error.related(self.tree().source.excerpt(self.decl(first).name), "it is first declared here"),
            );
        }
    }

    fn main(&mut self, function: FunctionId, is_generic: bool, span: Span) {
        let signature = self.program.functions[function].signature.clone();
        let arguments = [TypeId::INT32, self.program.types.pointer_to(TypeId::TEXT)];
        let takes_well = signature.parameters.is_empty()
            || signature.parameters == arguments
            || signature.parameters.contains(&TypeId::UNKNOWN);
        if is_generic || !takes_well {
            self.error(span, "`main` takes no parameters, or `(argc: int32, argv: ptr[ptr[int8]])`");
        } else if !matches!(self.program.types[signature.result], Type::None | Type::Integer(_) | Type::Unknown) {
            self.error(span, format!("`main` returns an integer or `None`, not {}", self.show(signature.result)));
        }
        self.program.main = Some(function);
    }
}
