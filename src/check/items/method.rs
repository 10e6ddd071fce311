//! Finding a class's methods, in its own block or in an `impl`.

use super::Item;
use crate::check::Checker;
use crate::check::program::FunctionId;
use crate::check::types::{RecordId, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Namespace, Scope, library};
use crate::syntax::ast::{DeclKind, ExprKind, RecordKind};

impl<'g> Checker<'g> {
    /// The class that a class's block or an `impl` gives methods to, and the names of its type parameters there.
    pub(super) fn class_of(&mut self, owner: Def) -> Option<(Def, Vec<&'g str>)> {
        let tree = self.tree_of(owner);
        let DeclKind::Impl { target, .. } = self.decl(owner).kind else {
            return Some((owner, self.decl(owner).generics.iter().map(|generic| tree.text(generic.name)).collect()));
        };
        self.within(self.env_of(owner), |this| {
            let (head, parameters) = match tree[target].kind {
                ExprKind::Index(head, list) => (head, tree[list].iter().map(|&it| tree.as_name(it)).collect()),
                _ => (target, Some(Vec::new())),
            };
            let named = this.path(head, true).and_then(|path| this.item(path, Namespace::Type));
            let class = match named {
                Some(Item::Source(def)) if this.record_syntax(def).is_some() => Some(def),
                _ => match this.resolve(head) {
                    TypeId::UNKNOWN => return None,
                    ty => this.program.types.record(ty).and_then(|record| this.record_def(record)),
                },
            };
            let Some(class) =
                class.filter(|&def| this.record_syntax(def).is_some_and(|it| it.kind == RecordKind::Class))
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
                let names: Vec<_> = generics.iter().map(|generic| this.tree_of(class).text(generic.name)).collect();
                let brackets = if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) };
                let class = this.name_of(class);
                this.error(this.span(target), format!("an `impl` is for the whole class: write `{class}{brackets}`"));
            }
            Some((class, parameters?))
        })
    }

    /// The `impl`s of `class`, or their methods of one name, that the text being checked can see. Each group
    /// hides the later ones. The last is there only in an instance, which also sees what this module does.
    pub(super) fn impls_of(&mut self, class: Def, namespace: Namespace, name: &str) -> Vec<Vec<Def>> {
        let here = self.frame.env.module;
        let mut places = vec![(Scope::Own, class.module), (Scope::Own, here), (Scope::Imported, here)];
        if self.frame.env.request.is_some() {
            places.extend([Scope::Own, Scope::Imported].map(|scope| (scope, self.program.module)));
        }
        let group = |(scope, module)| {
            let mut defs = self.ask_defs(scope, module, namespace, name);
            defs.retain(|&def| {
                let owner = self.function_syntax(def).and_then(|function| function.owner).unwrap_or(def.decl);
                self.class_of(Def { decl: owner, ..def }).is_some_and(|(target, _)| target == class)
            });
            defs
        };
        places.into_iter().map(group).collect()
    }

    pub(in crate::check) fn find_method(&mut self, class: Def, name: &str, span: Span) -> Option<Def> {
        let in_block = self.own(class.module, Namespace::Method, &format!("{}.{name}", self.name_of(class)));
        if in_block.is_some() || self.record_syntax(class)?.kind != RecordKind::Class {
            return in_block;
        }
        let groups = self.impls_of(class, Namespace::ImplMethod, name);
        let (rank, mut defs) = groups.into_iter().enumerate().find(|(_, defs)| !defs.is_empty())?;
        self.program.has_private_instances |= rank > 2;
        let importer = &self.names.graph[if rank > 2 { self.program.module } else { self.frame.env.module }];
        let is_direct = |def: &Def| importer.imported().any(|module| module == def.module);
        if defs.iter().any(is_direct) {
            defs.retain(is_direct);
        }
        if defs.iter().any(|def| def.module != defs[0].module) {
            let error = Diagnostic::error(format!("the method `{name}` of `{}` is ambiguous", self.name_of(class)));
            let origin = |error: Diagnostic, def: &Def| {
                error.related(self.tree_of(*def).source.excerpt(self.decl(*def).name), "one is here")
            };
            self.report(span, defs.iter().fold(error, origin));
        }
        Some(defs[0])
    }

    /// The method `name` of a value's class, with an error if it is out of reach.
    pub(in crate::check) fn method(&mut self, record: RecordId, name: &str, span: Span) -> Option<Def> {
        let def = self.find_method(self.record_def(record)?, name, span)?;
        self.check_access(record, name, self.function_syntax(def)?.is_private, span);
        Some(def)
    }

    /// A method that the language itself calls, such as `__len__`.
    pub(in crate::check) fn special_method(&mut self, record: RecordId, name: &str, span: Span) -> Option<FunctionId> {
        let def = self.method(record, name, span).filter(|&def| self.decl(def).generics.is_empty())?;
        self.function(def, self.program.types.records[record].arguments.clone(), span)
    }

    pub(in crate::check) fn check_access(&mut self, record: RecordId, member: &str, is_private: bool, span: Span) {
        let Some(class) = self.record_def(record).filter(|_| is_private) else { return };
        let is_within_library = library::contains(class.module) && library::contains(self.frame.env.module);
        if self.frame.env.class != Some(class) && !is_within_library {
            self.error(span, format!("`{member}` is private to the class `{}`", self.name_of(class)));
        }
    }

    /// The names in a record's own block.
    pub(in crate::check) fn member_names(&self, class: Def) -> Vec<&'g str> {
        let (tree, Some(record)) = (self.tree_of(class), self.record_syntax(class)) else { return Vec::new() };
        let fields = record.fields.iter().map(|field| tree.text(field.name));
        fields.chain(record.methods.iter().map(|&method| tree.name(method))).collect()
    }

    pub(super) fn has_member(&self, class: Def, name: &str) -> bool {
        self.member_names(class).contains(&name)
    }
}
