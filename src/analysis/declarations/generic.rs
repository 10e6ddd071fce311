//! Asking for instances of generics, and finding their type arguments.

use std::rc::Rc;

use super::resolve::Head;
use crate::analysis::analyser::Analyser;
use crate::analysis::frame::{Demand, Env};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::with_stack;
use crate::types::{Type, TypeId};

const DEEPEST_INSTANCE: u32 = 500;
/// For one module.
const MOST_INSTANCES: usize = 200_000;

/// The type parameters of one generic while its arguments are being matched.
pub struct Inference<'g> {
    /// Of the generic. Its last parameters are the ones to find, and are unknown there.
    pub env: Env<'g>,
    pub found: Vec<Option<TypeId>>,
}

impl Inference<'_> {
    /// Which of the parameters to find `ty` is, if it is just one's name.
    pub fn parameter(&self, ty: ExprId) -> Option<usize> {
        let name = self.env.nodes.as_name(ty)?;
        self.env.generics[self.env.generics.len() - self.found.len()..].iter().position(|(known, _)| *known == name)
    }

    /// Whether `ty` mentions a parameter that is still to find.
    pub fn is_open(&self, ty: ExprId) -> bool {
        let nodes = self.env.nodes;
        with_stack(|| match nodes[ty].kind {
            ExprKind::PointerType(inner) | ExprKind::Parenthesized(inner) => self.is_open(inner),
            _ if let Some(inner) = nodes.optional_of(ty) => self.is_open(inner),
            ExprKind::Index(base, list) => self.is_open(base) || nodes[list].iter().any(|&it| self.is_open(it)),
            ExprKind::FunctionType { types, .. } => nodes[types].iter().any(|&it| self.is_open(it)),
            _ => self.parameter(ty).is_some_and(|at| self.found[at].is_none()),
        })
    }
}

impl<'g> Analyser<'g> {
    /// Notes that the text at `span` asks for an instance. `None` once instantiation has run away.
    pub fn demand(&mut self, name: &str, arguments: &[TypeId], span: Span) -> Option<Rc<Demand<'g>>> {
        let Env { module, nodes, demand: parent, .. } = self.frame.env.clone();
        let depth = parent.as_ref().map_or(1, |parent| parent.depth + 1);
        let mut instance = name.to_owned();
        self.types.write_arguments(arguments, false, &mut instance);
        let count = self.declared.functions.len() + self.types.records.len();
        if !self.memos.instantiation_is_endless && (depth > DEEPEST_INSTANCE || count > MOST_INSTANCES && depth > 1) {
            let generic = name.split('[').next().unwrap_or(name);
            let error = Diagnostic::error(format!("the instantiation of `{generic}` is endless")).note(format!(
                "instances may ask for one another {DEEPEST_INSTANCE} deep, and a module may have {MOST_INSTANCES}"
            ));
            self.report(span, error);
            self.memos.instantiation_is_endless = true;
        }
        (!self.memos.instantiation_is_endless).then(|| Rc::new(Demand { module, nodes, span, instance, parent, depth }))
    }

    /// Learns what it can from the fact that the type spelt `pattern` has to take a value of type `actual`.
    pub fn infer(&mut self, inference: &mut Inference<'g>, pattern: ExprId, actual: TypeId) {
        if actual == TypeId::ABSENT && inference.parameter(pattern).is_none() {
            return;
        } else if let Some(at) = inference.parameter(pattern) {
            inference.found[at].get_or_insert(actual);
            return;
        }
        let nodes = inference.env.nodes;
        let mut pairs: Vec<(ExprId, TypeId)> = Vec::new();
        match (nodes[pattern].kind, self.types[actual].clone()) {
            (_, Type::Unknown | Type::Parameter(_)) => {
                inference.found.iter_mut().for_each(|found| _ = found.get_or_insert(TypeId::UNKNOWN));
            }
            (ExprKind::Parenthesized(inner), _) => pairs.push((inner, actual)),
            _ if let Some(inner) = nodes.optional_of(pattern) => {
                pairs.push((inner, self.types.present(actual).unwrap_or(actual)))
            }
            (ExprKind::PointerType(inner), Type::Pointer(element) | Type::Array(element, _)) => {
                pairs.push((inner, element))
            }
            (ExprKind::FunctionType { types, .. }, Type::Function(signature)) => {
                pairs.extend(
                    nodes[types].iter().copied().zip(signature.parameters.iter().copied().chain([signature.result])),
                );
            }
            (ExprKind::Index(base, list), actual) => {
                match (self.within(inference.env.clone(), |this| this.resolve_head(base)), actual) {
                    (Head::Generic(def), Type::Record(record)) if self.record_def(record) == Some(def) => {
                        pairs.extend(
                            nodes[list].iter().copied().zip(self.types.records[record].arguments.iter().copied()),
                        );
                    }
                    (Head::Type(_), Type::Array(element, _)) => pairs.push((base, element)),
                    _ => {}
                }
            }
            _ => {}
        }
        for (pattern, actual) in pairs {
            with_stack(|| self.infer(inference, pattern, actual));
        }
    }
}
