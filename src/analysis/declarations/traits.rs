//! Whether a class has what a trait asks for, and whether a type argument meets its bound.

use super::lookup::Resolution;
use crate::analysis::analyser::Analyser;
use crate::analysis::frame::Env;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Namespace};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};
use crate::types::{Signature, TypeId};

/// A trait with its argument, if it takes one.
#[derive(Clone, Copy, PartialEq)]
pub struct TraitUse {
    pub def: Def,
    argument: Option<TypeId>,
}

impl<'g> Analyser<'g> {
    pub fn bound(&mut self, expr: ExprId) -> Option<TraitUse> {
        let (nodes, span) = (self.nodes(), self.span(expr));
        let (head, arguments) = match nodes[expr].kind {
            ExprKind::Invalid | ExprKind::Partial(_) => return None,
            ExprKind::Index(head, list) => (head, &nodes[list]),
            _ => (expr, &[][..]),
        };
        let path = self.path(head, true);
        match (path, path.and_then(|path| self.item(path, Namespace::Type))) {
            (_, Some(Resolution::Source(def))) if matches!(self.decl(def).kind, DeclKind::Trait(_)) => {
                let name = self.name_of(def);
                match (self.decl(def).generics.is_empty(), arguments) {
                    (true, []) => return Some(TraitUse { def, argument: None }),
                    (false, &[argument]) => {
                        return Some(TraitUse { def, argument: Some(self.resolve_value_type(argument)) });
                    }
                    (true, _) => self.error(span, format!("the trait `{name}` takes no type argument")),
                    (false, _) => {
                        self.error(span, format!("the trait `{name}` takes one type argument, as in `{name}[int]`"))
                    }
                }
            }
            (Some(path), item @ (None | Some(Resolution::Broken | Resolution::Ambiguous(_)))) => {
                self.unusable(path, Namespace::Type, item)
            }
            _ => self.error(span, format!("`{}` is not a trait", self.text(self.span(head)))),
        }
        None
    }

    /// The traits that `class` takes on, by its own list and by the `impl`s in sight, and where each is named.
    pub fn traits_of(&mut self, class: Def, arguments: &[TypeId]) -> Vec<(TraitUse, Def, ExprId)> {
        let listed = self.decl(class).record().map_or(&[][..], |record| &record.traits);
        let mut named: Vec<_> = listed.iter().map(|&expr| (self.record_env(class, arguments), class, expr)).collect();
        for def in self.impls_of(class, None).concat() {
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
    pub fn meets_bounds(&mut self, def: Def, env: &Env<'g>, span: Span) -> bool {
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
            let class = self.types.record(ty).and_then(|record| Some((self.record_def(record)?, record)));
            let taken =
                class.map(|(class, record)| self.traits_of(class, &self.types.records[record].arguments.clone()));
            let is_undecided =
                self.types.is_open(ty) || [ty].into_iter().chain(bound.argument).any(|ty| self.types.is_dependent(ty));
            if !is_undecided && !taken.into_iter().flatten().any(|(taken, ..)| taken == bound) {
                let (wanted, generic) = (self.show_bound(bound), self.name_of(def));
                let asked = env.nodes.source.excerpt(env.nodes[expr].span);
                let error = Diagnostic::error(format!("{} does not have the trait `{wanted}`", self.show(ty)))
                    .related(asked, format!("`{generic}` asks for it of `{name}`"));
                let unseen = class.and_then(|(class, _)| {
                    let (here, class, mention) = (self.frame.env.module, self.name_of(class), self.name_of(bound.def));
                    self.inquiry.hints().unseen_impl(&error, here, class, mention)
                });
                let advice = format!("a class takes it on with `class C({wanted}):` or `impl {wanted} for C:`");
                self.report(span, unseen.unwrap_or_else(|| error.help(advice)));
                are_met = false;
            }
        }
        self.memos.bounds_in_progress.pop();
        are_met
    }

    fn show_bound(&self, bound: TraitUse) -> String {
        let mut name = self.name_of(bound.def).to_owned();
        self.types.write_arguments(bound.argument.as_slice(), false, &mut name);
        name
    }

    /// Checks the trait that `expr` names, in the class or `impl` `owner` of this module.
    pub fn check_conformance(&mut self, class: Def, owner: Def, expr: ExprId) {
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
            let first = self.inquiry.nodes(def).source.excerpt(self.inquiry.nodes(def)[first].span);
            let error = Diagnostic::error(format!("`{class_name}` takes on the trait `{trait_name}` twice"));
            return self.report(span, error.related(first, "it is first taken on here"));
        }
        let trait_nodes = self.inquiry.nodes(bound.def);
        let parameter = self.decl(bound.def).generics.first().map(|generic| trait_nodes.text(generic.name));
        let trait_env = Env { generics: parameter.zip(bound.argument).into_iter().collect(), ..self.env_of(bound.def) };
        for (name_span, header) in methods {
            let name = trait_nodes.text(*name_span);
            let wanted = self.within(trait_env.clone(), |this| this.signature(header, None));
            let mut spelt = String::new();
            self.types.write_signature(&wanted, false, &mut spelt);
            let asked = |error: Diagnostic| {
                error
                    .related(trait_nodes.source.excerpt(*name_span), format!("`{trait_name}` asks for `{name}{spelt}`"))
            };
            let Some(method) = self.find_method(class, name, span) else {
                let error =
                    Diagnostic::error(format!("`{class_name}` lacks the method `{name}` of the trait `{trait_name}`"));
                self.report(span, asked(error));
                continue;
            };
            let unknowns = vec![TypeId::UNKNOWN; arguments.len() + self.decl(method).generics.len()];
            let Some(function) = self.function(method, unknowns, span) else { continue };
            let complaint = if self.decl(method).function().is_some_and(|function| function.is_private) {
                "is private, and must be public for"
            } else if !self.decl(method).generics.is_empty()
                || !agrees(&self.declared.functions[function].signature, &wanted)
            {
                "does not have the types of"
            } else {
                continue;
            };
            let error = Diagnostic::error(format!(
                "the method `{name}` of `{class_name}` {complaint} the trait `{trait_name}`"
            ));
            let error =
                error.related(self.inquiry.nodes(method).source.excerpt(self.decl(method).name), "the method is here");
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
