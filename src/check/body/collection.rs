//! `[...]` and `{...}`: arrays, and calls that fill a `List`, `Dict` or `Set`.

use super::Context;
use crate::check::Checker;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{Position, Type, TypeId};
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Namespace, library};
use crate::syntax::ast::{ExprId, ExprKind};

/// An expression that may have been checked without a context, to see what type it suggests.
#[derive(Clone, Copy)]
pub struct Probe {
    pub expr: ExprId,
    pub node: Option<NodeId>,
}

impl Probe {
    pub fn all(exprs: &[ExprId]) -> Vec<Self> {
        exprs.iter().map(|&expr| Self { expr, node: None }).collect()
    }
}

enum Part {
    /// An item, or a key and its value.
    Given(Vec<Probe>),
    /// What follows `*` or `**`.
    Spread(NodeId, Span),
}

impl Checker<'_> {
    /// A collection's literal and a generic function's name are left unchecked, since they want a context.
    pub(super) fn probe(&mut self, expr: ExprId) -> Probe {
        let is_literal = matches!(
            self.tree()[self.tree().without_parentheses(expr)].kind,
            ExprKind::Brackets(_) | ExprKind::Braces(_)
        );
        let is_generic =
            self.unless_variable(expr, Namespace::Function).is_some_and(|def| !self.decl(def).generics.is_empty());
        Probe { expr, node: (!is_literal && !is_generic).then(|| self.value(expr, Context::None)) }
    }

    /// Finishes a probe, now that it is known to need the type `ty`.
    #[inline]
    pub(super) fn settle(&mut self, probe: Probe, ty: TypeId) -> NodeId {
        match probe.node {
            Some(node) if !self.is_literal(node) => self.convert(node, ty, self.span(probe.expr)),
            _ => self.expect(probe.expr, ty),
        }
    }

    /// The type that all of `probes` can take. Literals have a say only where nothing else does, or as floats.
    pub(super) fn common_of(&mut self, probes: &[Probe], span: Span) -> Option<TypeId> {
        let nodes = probes.iter().filter_map(|probe| probe.node);
        let widest = |is_literal: bool| {
            let types = nodes.clone().filter(|&node| self.is_literal(node) == is_literal).map(|node| self.ty(node));
            types.reduce(
                |one, other| if other == TypeId::UNKNOWN { other } else { self.common_type(one, other).unwrap_or(one) },
            )
        };
        let ty = match (widest(false), widest(true)) {
            (Some(ty), Some(TypeId::FLOAT64)) if self.program.types.integer(ty).is_some() => Some(TypeId::FLOAT64),
            (typed, literal) => typed.or(literal),
        };
        if ty.is_none_or(|ty| ty == TypeId::NULL) {
            let error = Diagnostic::error("nothing here says what type the items have");
            self.report(span, error.help("give the variable a type, as in `var xs: List[int] = []`"));
            return None;
        }
        ty.filter(|&ty| ty != TypeId::UNKNOWN)
    }

    /// The same, when the first literal of a collection may have to speak for the others.
    fn item_type(&mut self, mut probes: Vec<&mut Probe>, span: Span) -> Option<TypeId> {
        probes.iter_mut().for_each(|probe| **probe = self.probe(probe.expr));
        let tree = self.tree();
        let is_filled = |probe: &&mut &mut Probe| match tree[probe.expr].kind {
            ExprKind::Brackets(inside) | ExprKind::Braces(inside) => !tree[inside].is_empty(),
            _ => true,
        };
        if probes.iter().all(|probe| probe.node.is_none())
            && let Some(first) = probes.iter_mut().find(is_filled)
        {
            first.node = Some(self.value(first.expr, Context::Infer));
        }
        self.common_of(&probes.into_iter().map(|probe| *probe).collect::<Vec<_>>(), span)
    }

    /// What is looped over or searched. `[1, 2]` is then an array, which needs no freeing.
    pub(super) fn container(&mut self, expr: ExprId) -> NodeId {
        let (tree, span) = (self.tree(), self.span(expr));
        match tree[tree.without_parentheses(expr)].kind {
            ExprKind::Brackets(inside) if !self.spreads(&tree[inside]) => {
                let mut probes = Probe::all(&tree[inside]);
                let Some(element) = self.item_type(probes.iter_mut().collect(), span) else {
                    return self.abandon(&probes);
                };
                let ty = self.program.types.intern(Type::Array(element, probes.len() as u64));
                self.array(ty, element, probes, span)
            }
            _ => self.value(expr, Context::Infer),
        }
    }

    /// A literal that is handed to a collection's method for any iterable, as in `xs.extend([1, 2])`, takes its
    /// types from the collection. Where it can be an array, it is one, so that nothing is left to free.
    pub(super) fn items_for(&mut self, receiver: NodeId, expr: ExprId) -> Option<NodeId> {
        let (tree, collection) = (self.tree(), self.program.types.pointee(self.ty(receiver))?);
        let item = *self.program.types.records[self.program.types.record(collection)?].arguments.first()?;
        let ty = match tree[expr].kind {
            ExprKind::Brackets(inside) if !self.spreads(&tree[inside]) => {
                self.program.types.intern(Type::Array(item, tree[inside].len() as u64))
            }
            ExprKind::Braces(_) if self.collection_arguments(collection, "List").is_none() => collection,
            _ => return None,
        };
        Some(self.expect(expr, ty))
    }

    pub(super) fn spreads(&self, items: &[ExprId]) -> bool {
        items.iter().any(|&item| matches!(self.tree()[item].kind, ExprKind::Spread(_)))
    }

    fn array(&mut self, ty: TypeId, element: TypeId, items: Vec<Probe>, span: Span) -> NodeId {
        let Some(stride) = self.stack_extent(ty, span).and(self.program.types.extent(element)) else {
            return self.abandon(&items);
        };
        let part = |(at, item)| (Position { offset: at * stride.size, bits: None }, self.settle(item, element));
        let parts = (0..).zip(items).map(part).collect();
        self.node(NodeKind::Aggregate { parts, is_full: true }, ty)
    }

    /// The type arguments of `ty`, if it is the standard library's collection `name`.
    fn collection_arguments(&self, ty: TypeId, name: &str) -> Option<Vec<TypeId>> {
        let record = self.program.types.record(ty)?;
        let is_it =
            self.record_def(record)?.module == library::COLLECTIONS && self.program.types.records[record].name == name;
        is_it.then(|| self.program.types.records[record].arguments.clone())
    }

    pub(super) fn brackets(&mut self, items: &[ExprId], context: Context, span: Span) -> NodeId {
        let error = match context {
            Context::Infer => return self.collection("List", None, items, span),
            Context::Type(TypeId::UNKNOWN) => return self.check_only(items),
            Context::Type(ty) => match (self.program.types[ty].clone(), self.collection_arguments(ty, "List")) {
                (Type::Array(element, length), _) if length == items.len() as u64 => {
                    return self.array(ty, element, Probe::all(items), span);
                }
                (Type::Array(..), _) => {
                    Diagnostic::error(format!("expected {}, found {}", self.show(ty), counted(items.len(), "element")))
                }
                (_, Some(arguments)) => return self.collection("List", Some(arguments), items, span),
                _ => Diagnostic::error(format!(
                    "expected {}, and `[...]` makes only an array or a `List`",
                    self.show(ty)
                )),
            },
            Context::None | Context::Cast(_) => {
                Diagnostic::error("nothing here says whether `[...]` is an array or a `List`")
                    .help("put it in a variable")
            }
        };
        self.report(span, error);
        self.check_only(items)
    }

    pub(super) fn braces(&mut self, entries: &[ExprId], context: Context, span: Span) -> NodeId {
        let wanted = |name| if let Context::Type(ty) = context { self.collection_arguments(ty, name) } else { None };
        let is_dict = match entries.first() {
            Some(&first) => matches!(self.tree()[first].kind, ExprKind::Pair(..) | ExprKind::Merge(_)),
            None => wanted("Set").is_none(),
        };
        let name = if is_dict { "Dict" } else { "Set" };
        match (context, wanted(name)) {
            (Context::Type(TypeId::UNKNOWN), _) => self.check_only(entries),
            (Context::Type(ty), None) if entries.is_empty() => {
                self.fail(span, format!("expected {}, found an empty `Dict` or `Set`", self.show(ty)))
            }
            (_, arguments) => self.collection(name, arguments, entries, span),
        }
    }

    fn collection(&mut self, name: &str, arguments: Option<Vec<TypeId>>, entries: &[ExprId], span: Span) -> NodeId {
        let mut parts: Vec<_> =
            entries.iter().filter_map(|&entry| self.part(name, entry, arguments.as_deref())).collect();
        let arguments = match arguments {
            None if parts.len() == entries.len() => self.infer_collection(name, &mut parts, span),
            given => given,
        };
        let def = self.own(library::COLLECTIONS, Namespace::Type, name);
        let ty = def
            .zip(arguments.clone())
            .map_or(TypeId::UNKNOWN, |(def, arguments)| self.record_type(def, arguments, span));
        let ty = self.of_bearable_weight(ty, span);
        let (Some(record), Some(arguments), Some(_)) =
            (self.program.types.record(ty), arguments, self.extent(ty, span))
        else {
            let given =
                parts.into_iter().flat_map(|part| if let Part::Given(probes) = part { probes } else { Vec::new() });
            return self.abandon(&given.collect::<Vec<_>>());
        };
        let mut steps = Vec::new();
        let empty = self.object(ty, record, Vec::new(), span);
        let collection = self.remember(empty, &mut steps);
        let receiver = self.address_of(collection);
        let add = self.special_method(
            record,
            match name {
                "List" => "append",
                "Set" => "add",
                _ => "__setitem__",
            },
            span,
        );
        for part in parts {
            steps.push(match part {
                Part::Given(probes) => {
                    let values = probes.into_iter().zip(&arguments).map(|(probe, &ty)| self.settle(probe, ty));
                    let values: Vec<_> = [receiver].into_iter().chain(values).collect();
                    self.call_function(add, &values, span)
                }
                Part::Spread(items, span) => {
                    let types = [&arguments[..], &[self.ty(items)]].concat();
                    let spread =
                        self.method(record, "__spread__", span).and_then(|def| self.function(def, types, span));
                    self.call_function(spread, &[receiver, items], span)
                }
            });
        }
        self.sequence(steps, collection)
    }

    /// `None` after a mistake.
    fn part(&mut self, name: &str, entry: ExprId, arguments: Option<&[TypeId]>) -> Option<Part> {
        let span = self.span(entry);
        let items = match (self.tree()[entry].kind, name == "Dict") {
            (ExprKind::Pair(key, value), true) => return Some(Part::Given(Probe::all(&[key, value]))),
            (ExprKind::Merge(mapping), true) => {
                let def = self.own(library::COLLECTIONS, Namespace::Type, name);
                let wanted = def.zip(arguments).filter(|_| matches!(self.tree()[mapping].kind, ExprKind::Braces(_)));
                let context = wanted.map_or(Context::Infer, |(def, arguments)| {
                    Context::Type(self.record_type(def, arguments.into(), span))
                });
                let mapping = self.value(mapping, context);
                match self.ty(mapping) {
                    ty if ty == TypeId::UNKNOWN || self.collection_arguments(ty, name).is_some() => mapping,
                    ty => self.fail(span, format!("{} is not a mapping, so `**` cannot merge it", self.show(ty))),
                }
            }
            (_, true) => {
                self.check_only(&[entry]);
                self.fail(span, "each entry of a `Dict` is `key: value` or `**mapping`")
            }
            (ExprKind::Spread(items), false) => self.container(items),
            (_, false) => return Some(Part::Given(Probe::all(&[entry]))),
        };
        (self.ty(items) != TypeId::UNKNOWN).then_some(Part::Spread(items, span))
    }

    /// The first collection that is spread or merged decides. Without one, the items do.
    fn infer_collection(&mut self, name: &str, parts: &mut [Part], span: Span) -> Option<Vec<TypeId>> {
        if let Some(&Part::Spread(items, span)) = parts.iter().find(|part| matches!(part, Part::Spread(..))) {
            return match name {
                "Dict" => self.collection_arguments(self.ty(items), name),
                _ => self.item_type_of(items, span).map(|item| vec![item]),
            };
        }
        let column = |at: usize| {
            let probes = parts
                .iter_mut()
                .filter_map(|part| if let Part::Given(probes) = part { probes.get_mut(at) } else { None });
            self.item_type(probes.collect(), span)
        };
        (0..if name == "Dict" { 2 } else { 1 }).map(column).collect()
    }
}
