//! Whether a class has what a trait asks for, and whether a type argument meets its bound.

use super::Item;
use crate::check::Checker;
use crate::check::frame::Env;
use crate::check::types::{Signature, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Namespace};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};

/// A trait with its argument, if it takes one.
#[derive(Clone, Copy, PartialEq)]
pub struct Bound {
    pub def: Def,
    argument: Option<TypeId>,
}

impl<'g> Checker<'g> {
    pub(super) fn bound(&mut self, expr: ExprId) -> Option<Bound> {
        let (tree, span) = (self.tree(), self.span(expr));
        let (head, arguments) = match tree[expr].kind {
            ExprKind::Invalid => return None,
            ExprKind::Index(head, list) => (head, &tree[list]),
            _ => (expr, &[][..]),
        };
        let path = self.path(head, true);
        match (path, path.and_then(|path| self.item(path, Namespace::Type))) {
            (_, Some(Item::Source(def))) if matches!(self.decl(def).kind, DeclKind::Trait(_)) => {
                let name = self.name_of(def);
                match (self.decl(def).generics.is_empty(), arguments) {
                    (true, []) => return Some(Bound { def, argument: None }),
                    (false, &[argument]) => {
                        return Some(Bound { def, argument: Some(self.resolve_value_type(argument)) });
                    }
                    (true, _) => self.error(span, format!("the trait `{name}` takes no type argument")),
                    (false, _) => {
                        self.error(span, format!("the trait `{name}` takes one type argument, as in `{name}[int]`"))
                    }
                }
            }
            (Some(path), item @ (None | Some(Item::Broken | Item::Ambiguous(_)))) => {
                self.unusable(path, Namespace::Type, item)
            }
            _ => self.error(span, format!("`{}` is not a trait", self.text(self.span(head)))),
        }
        None
    }

    /// The traits that `class` takes on, by its own list and by the `impl`s in sight, and where each is named.
    pub(super) fn traits_of(&mut self, class: Def, arguments: &[TypeId]) -> Vec<(Bound, Def, ExprId)> {
        let listed = self.record_syntax(class).map_or(&[][..], |record| &record.traits);
        let mut named: Vec<_> = listed.iter().map(|&expr| (self.record_env(class, arguments), class, expr)).collect();
        for def in self.impls_of(class, Namespace::Impl, "impl").concat() {
            if let (DeclKind::Impl { of, .. }, Some((_, parameters))) = (&self.decl(def).kind, self.class_of(def))
                && named.iter().all(|(_, known, _)| *known != def)
            {
                let generics = parameters.into_iter().zip(arguments.iter().copied()).collect();
                named.push((Env { generics, ..self.env_of(def) }, def, *of));
            }
        }
        let bound = |(env, def, expr)| Some((self.within(env, |this| this.bound(expr))?, def, expr));
        named.into_iter().filter_map(bound).collect()
    }

    /// `env` is the generic's, with its arguments. An unmet bound is reported at `span`.
    pub(super) fn meets_bounds(&mut self, def: Def, env: &Env<'g>, span: Span) -> bool {
        let generics = &self.decl(def).generics;
        if generics.iter().all(|generic| generic.bound.is_none()) {
            return true;
        }
        let arguments = &env.generics[env.generics.len() - generics.len()..];
        let key = (def, arguments.iter().map(|(_, ty)| *ty).collect());
        // A bound may mention the very instance that it guards.
        if self.memos.bounds_in_progress.contains(&key) || self.memos.bounds_in_progress.len() > 64 {
            return true;
        }
        self.memos.bounds_in_progress.push(key);
        let mut are_met = true;
        for (generic, &(name, ty)) in generics.iter().zip(arguments) {
            let Some(expr) = generic.bound else { continue };
            let Some(bound) = self.within(env.clone(), |this| this.bound(expr)) else { continue };
            let class = self.program.types.record(ty).and_then(|record| Some((self.record_def(record)?, record)));
            let taken = class
                .map(|(class, record)| self.traits_of(class, &self.program.types.records[record].arguments.clone()));
            if ty != TypeId::UNKNOWN && !taken.into_iter().flatten().any(|(taken, ..)| taken == bound) {
                let (wanted, generic) = (self.show_bound(bound), self.name_of(def));
                let error = Diagnostic::error(format!("{} does not have the trait `{wanted}`", self.show(ty)))
                    .related(
                        env.tree.source.excerpt(env.tree[expr].span),
                        format!("`{generic}` asks for it of `{name}`"),
                    )
                    .help(format!("a class takes it on with `class C({wanted}):` or `impl {wanted} for C:`"));
                self.report(span, error);
                are_met = false;
            }
        }
        self.memos.bounds_in_progress.pop();
        are_met
    }

    fn show_bound(&self, bound: Bound) -> String {
        let mut name = self.name_of(bound.def).to_owned();
        self.program.types.write_arguments(bound.argument.as_slice(), false, &mut name);
        name
    }

    /// Checks the trait that `expr` names, in the class or `impl` `owner` of this module.
    pub(super) fn check_conformance(&mut self, class: Def, owner: Def, expr: ExprId) {
        let (span, class_name) = (self.span(expr), self.name_of(class));
        let arguments = vec![TypeId::UNKNOWN; self.decl(class).generics.len()];
        let taken = self.traits_of(class, &arguments);
        let Some(at) = taken.iter().position(|&(_, def, named)| (def, named) == (owner, expr)) else { return };
        let bound = taken[at].0;
        let (DeclKind::Trait(methods), trait_name) = (&self.decl(bound.def).kind, self.name_of(bound.def)) else {
            return;
        };
        let mut others =
            taken.iter().enumerate().filter(|&(other, (_, def, _))| other < at || def.module != owner.module);
        if let Some((_, &(_, def, first))) = others.find(|(_, (other, ..))| other.def == bound.def) {
            let first = self.tree_of(def).source.excerpt(self.tree_of(def)[first].span);
            let error = Diagnostic::error(format!("`{class_name}` takes on the trait `{trait_name}` twice"));
            return self.report(span, error.related(first, "it is first taken on here"));
        }
        let trait_tree = self.tree_of(bound.def);
        let parameter = self.decl(bound.def).generics.first().map(|generic| trait_tree.text(generic.name));
        let trait_env = Env { generics: parameter.zip(bound.argument).into_iter().collect(), ..self.env_of(bound.def) };
        for (name_span, header) in methods {
            let name = trait_tree.text(*name_span);
            let wanted = self.within(trait_env.clone(), |this| this.signature(header, None));
            let mut spelt = String::new();
            self.program.types.write_signature(&wanted, false, &mut spelt);
            let asked = |error: Diagnostic| {
                error.related(trait_tree.source.excerpt(*name_span), format!("`{trait_name}` asks for `{name}{spelt}`"))
            };
            let Some(method) = self.find_method(class, name, span) else {
                let error =
                    Diagnostic::error(format!("`{class_name}` lacks the method `{name}` of the trait `{trait_name}`"));
                self.report(span, asked(error));
                continue;
            };
            let unknowns = vec![TypeId::UNKNOWN; arguments.len() + self.decl(method).generics.len()];
            let Some(function) = self.function(method, unknowns, span) else { continue };
            let complaint = if self.function_syntax(method).is_some_and(|function| function.is_private) {
                "is private, and must be public for"
            } else if !self.decl(method).generics.is_empty()
                || !agrees(&self.program.functions[function].signature, &wanted)
            {
                "does not have the types of"
            } else {
                continue;
            };
            let error = Diagnostic::error(format!(
                "the method `{name}` of `{class_name}` {complaint} the trait `{trait_name}`"
            ));
            let error =
                error.related(self.tree_of(method).source.excerpt(self.decl(method).name), "the method is here");
            self.report(span, asked(error));
        }
    }
}

fn agrees(method: &Signature, wanted: &Signature) -> bool {
    let same = |(one, other): (&TypeId, &TypeId)| one == other || *one == TypeId::UNKNOWN || *other == TypeId::UNKNOWN;
    method.parameters.len() == wanted.parameters.len() + 1
        && method.parameters[1..].iter().zip(&wanted.parameters).all(same)
        && same((&method.result, &wanted.result))
}
