//! Finding a class's methods, in its own block or in an `impl`.

use super::lookup::Resolution;
use crate::analysis::analyser::Analyser;
use crate::analysis::declared::FunctionId;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, LookupScope, Namespace, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind, RecordKind};
use crate::types::{RecordId, TypeId};

impl<'g> Analyser<'g> {
    /// The class that a class's block or an `impl` gives methods to, and the names of its type parameters there.
    pub fn class_of(&mut self, owner: Def) -> Option<(Def, Vec<&'g str>)> {
        let nodes = self.inquiry.nodes(owner);
        let DeclKind::Impl { target, .. } = self.decl(owner).kind else {
            return Some((owner, self.decl(owner).generics.iter().map(|generic| nodes.text(generic.name)).collect()));
        };
        if let Some(class) = self.memos.impls.get(&owner) {
            return class.clone();
        }
        let class = self.class_of_impl(owner, target);
        self.memos.impls.insert(owner, class.clone());
        class
    }

    fn class_of_impl(&mut self, owner: Def, target: ExprId) -> Option<(Def, Vec<&'g str>)> {
        let nodes = self.inquiry.nodes(owner);
        self.within(self.env_of(owner), |this| {
            let (head, parameters) = match nodes[target].kind {
                ExprKind::Index(head, list) => (head, nodes[list].iter().map(|&it| nodes.as_name(it)).collect()),
                _ => (target, Some(Vec::new())),
            };
            let named = this.path(head, true).and_then(|path| this.item(path, Namespace::Type));
            let class = match named {
                Some(Resolution::Source(def)) if this.decl(def).record().is_some() => Some(def),
                _ => match this.resolve(head) {
                    TypeId::UNKNOWN => return None,
                    ty => this.types.record(ty).and_then(|record| this.record_def(record)),
                },
            };
            let Some(class) =
                class.filter(|&def| this.decl(def).record().is_some_and(|it| it.kind == RecordKind::Class))
            else {
                this.error(
                    this.span(target),
                    format!("`{}` is not a class, so it cannot have an `impl`", this.text(this.span(head))),
                );
                return None;
            };
            let generics = &this.decl(class).generics;
            let parameters: Option<Vec<_>> = parameters.filter(|names: &Vec<_>| names.len() == generics.len());
            if parameters.is_none() {
                let names: Vec<_> =
                    generics.iter().map(|generic| this.inquiry.nodes(class).text(generic.name)).collect();
                let brackets = if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) };
                let class = this.name_of(class);
                this.error(this.span(target), format!("an `impl` is for the whole class: write `{class}{brackets}`"));
            }
            Some((class, parameters?))
        })
    }

    /// The `impl`s of `class`, or their methods of one name, that the text being analysed can see. Each group
    /// hides the later ones. The last two are there only in an instance, which also sees what this module does.
    pub fn impls_of(&mut self, class: Def, method: Option<&str>) -> Vec<Vec<Def>> {
        // A program may give methods to any class that it can name.
        if !library::contains(class.module) || library::is_public(class.module) && self.decl(class).is_exported {
            self.depend_on_identity();
        }
        let (here, class_name) = (self.frame.env.module, self.name_of(class));
        let (namespace, name) = match method {
            Some(method) => (Namespace::ImplMethod, format!("{class_name}.{method}")),
            None => (Namespace::Impl, class_name.to_owned()),
        };
        let mut places =
            vec![(LookupScope::Own, class.module), (LookupScope::Own, here), (LookupScope::Imported, here)];
        if self.frame.env.demand.is_some() {
            places.extend([LookupScope::Own, LookupScope::Imported].map(|scope| (scope, self.inquiry.module())));
        }
        let group = |(scope, module)| {
            let mut defs = self.ask_defs(scope, module, namespace, &name);
            defs.retain(|&def| self.class_of(self.inquiry.owner(def).unwrap_or(def)).is_some_and(|it| it.0 == class));
            defs
        };
        places.into_iter().map(group).collect()
    }

    fn method_in_block(&mut self, class: Def, name: &'g str) -> Option<Def> {
        if let Some(&method) = self.memos.methods.get(&(class, name)) {
            return method;
        }
        let key = format!("{}.{name}", self.name_of(class));
        let method = self.ask_defs(LookupScope::Own, class.module, Namespace::Method, &key).first().copied();
        self.memos.methods.insert((class, name), method);
        method
    }

    pub fn find_method(&mut self, class: Def, name: &'g str, span: Span) -> Option<Def> {
        if !library::contains(class.module) {
            self.depend_on_identity();
        }
        let in_block = self.method_in_block(class, name);
        if in_block.is_some() || self.decl(class).record()?.kind != RecordKind::Class {
            return in_block;
        }
        let groups = self.impls_of(class, Some(name));
        let (rank, mut defs) = groups.into_iter().enumerate().find(|(_, defs)| !defs.is_empty())?;
        self.declared.has_private_instances |= rank > 2;
        let importer = if rank > 2 { self.inquiry.module() } else { self.frame.env.module };
        if defs.len() > 1 {
            let mut direct = defs.clone();
            direct.retain(|def| self.inquiry.imports_directly(importer, def.module));
            defs = if direct.is_empty() { defs } else { direct };
        }
        if defs.iter().any(|def| def.module != defs[0].module) {
            let error = Diagnostic::error(format!("the method `{name}` of `{}` is ambiguous", self.name_of(class)));
            let origin = |error: Diagnostic, def: &Def| {
                error.related(self.inquiry.nodes(*def).source.excerpt(self.decl(*def).name), "one is here")
            };
            self.report(span, defs.iter().fold(error, origin));
        }
        Some(defs[0])
    }

    /// The method `name` of a value's class, with an error if it is out of reach.
    pub fn method(&mut self, record: RecordId, name: &'g str, span: Span) -> Option<Def> {
        let def = self.find_method(self.record_def(record)?, name, span)?;
        self.check_access(record, name, self.decl(def).function()?.is_private, span);
        Some(def)
    }

    pub fn has_method(&mut self, record: RecordId, name: &'g str, span: Span) -> bool {
        self.record_def(record).and_then(|class| self.find_method(class, name, span)).is_some()
    }

    /// A method that the language itself calls. `own` are its own type arguments.
    pub fn known_method(&mut self, record: RecordId, known: Known, own: &[TypeId], span: Span) -> Option<FunctionId> {
        let def = self.method(record, known.name(), span);
        let def = def.filter(|&def| self.decl(def).generics.len() == own.len())?;
        let function = self.function(def, [&self.types.records[record].arguments, own].concat(), span)?;
        self.use_function(function, span);
        Some(function)
    }

    pub fn check_access(&mut self, record: RecordId, member: &str, is_private: bool, span: Span) {
        let Some(class) = self.record_def(record).filter(|_| is_private) else { return };
        let is_within_library = library::contains(class.module) && library::contains(self.frame.env.module);
        if self.frame.env.class != Some(class) && !is_within_library {
            self.error(span, format!("`{member}` is private to the class `{}`", self.name_of(class)));
        }
    }

    /// The names in a record's own block, for a hint.
    pub fn member_names(&mut self, class: Def) -> Vec<&'g str> {
        let (nodes, record) = (self.inquiry.nodes(class), self.decl(class).record());
        let fields = record.into_iter().flat_map(|record| &record.fields).map(|field| nodes.text(field.name));
        fields.chain(self.inquiry.hints().method_names(class)).collect()
    }
}
