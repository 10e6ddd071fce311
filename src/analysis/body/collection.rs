//! `[...]` and `{...}`: arrays, and the literals of a `List`, `Dict` or `Set`.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Construction, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Namespace, library};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{RecordId, Type, TypeId};

#[derive(Clone, Copy)]
enum LiteralEntry {
    /// An item, or a key with its value.
    Given(ExprId, Option<ExprId>),
    /// What follows `*` or `**`, with its type.
    Spread(ExprId, TypeId, Span),
}

impl Analyser<'_> {
    /// Analyses an expression without a context, to see what type it suggests. A collection's literal and a generic
    /// function's name are left for later, since they want one.
    pub fn probe(&mut self, expr: ExprId) -> Option<Fact> {
        if let Some(fact) = self.frame.facts.get(expr).filter(|fact| fact.ty != TypeId::NONE) {
            return Some(fact);
        }
        let kind = self.nodes()[self.nodes().without_parentheses(expr)].kind;
        let waits = matches!(kind, ExprKind::Brackets(_) | ExprKind::Braces(_))
            || self.unless_variable(expr, Namespace::Function).is_some_and(|def| !self.decl(def).generics.is_empty());
        (!waits).then(|| self.value(expr, Context::None))
    }

    /// The type that all of `probed` can take. Literals have a say only where nothing else does, or as floats.
    pub fn common_of(&mut self, probed: &[ExprId], span: Span) -> Option<TypeId> {
        let facts = Vec::from_iter(probed.iter().filter_map(|&expr| self.frame.facts.get(expr)));
        let widest = |is_literal: bool| {
            let given = facts.iter().filter(|fact| fact.is_literal == is_literal && fact.ty != TypeId::ABSENT);
            given.map(|fact| fact.ty).reduce(|one, other| {
                match [one, other].iter().any(|&ty| ty == TypeId::UNKNOWN || ty == TypeId::NONE) {
                    true => TypeId::UNKNOWN,
                    false => self.common_type(one, other).unwrap_or(if self.types.is_str(other) { other } else { one }),
                }
            })
        };
        let ty = match (widest(false), widest(true)) {
            (Some(ty), Some(TypeId::FLOAT64)) if self.types.integer(ty).is_some() => Some(TypeId::FLOAT64),
            (Some(ty), Some(TypeId::FLOAT64)) if self.types.is_open(ty) => Some(TypeId::UNKNOWN),
            (typed, literal) => typed.or(literal),
        };
        if ty.is_none_or(|ty| ty == TypeId::NULL) {
            let error = Diagnostic::error("nothing here says what type the items have");
            self.report(span, error.help("give the variable a type, as in `var xs: List[int] = []`"));
            return None;
        }
        let ty = ty.filter(|&ty| ty != TypeId::UNKNOWN && ty != TypeId::NONE)?;
        Some(if facts.iter().any(|fact| fact.ty == TypeId::ABSENT) {
            self.joined(ty, TypeId::ABSENT).unwrap_or(ty)
        } else {
            ty
        })
    }

    /// The same, when the first literal of a collection may have to speak for the others.
    fn item_type(&mut self, items: &[ExprId], span: Span) -> Option<TypeId> {
        let nodes = self.nodes();
        let is_filled = |item: &&ExprId| match nodes[**item].kind {
            ExprKind::Brackets(inside) | ExprKind::Braces(inside) => !nodes[inside].is_empty(),
            _ => true,
        };
        if items.iter().filter_map(|&item| self.probe(item)).count() == 0
            && let Some(&first) = items.iter().find(is_filled)
        {
            self.value(first, Context::Infer);
        }
        self.common_of(items, span)
    }

    pub fn inferred_array(&mut self, items: &[ExprId], span: Span) -> Fact {
        let Some(element) = self.item_type(items, span) else { return self.check_only(items) };
        let ty = self.types.intern(Type::Array(element, items.len() as u64));
        self.array(ty, element, items, span)
    }

    /// A literal that is handed to a collection's method for any iterable, as in `xs.extend([1, 2])`, takes its
    /// types from the collection. Where it can be an array, it is one, so that nothing is left to free.
    pub fn items_for(&mut self, record: RecordId, expr: ExprId) -> Option<Fact> {
        let (nodes, collection) = (self.nodes(), self.types.intern(Type::Record(record)));
        let item = *self.types.records[record].arguments.first()?;
        let ty = match nodes[expr].kind {
            ExprKind::Brackets(inside) if !self.spreads(&nodes[inside]) => {
                self.types.intern(Type::Array(item, nodes[inside].len() as u64))
            }
            ExprKind::Braces(_) if self.collection_of(collection) != Some(Known::List) => collection,
            _ => return None,
        };
        Some(self.expect(expr, ty))
    }

    pub fn spreads(&self, items: &[ExprId]) -> bool {
        items.iter().any(|&item| matches!(self.nodes()[item].kind, ExprKind::Spread(_)))
    }

    fn array(&mut self, ty: TypeId, element: TypeId, items: &[ExprId], span: Span) -> Fact {
        if self.stack_extent(ty, span).is_none() {
            return self.check_only(items);
        }
        items.iter().for_each(|&item| _ = self.expect(item, element));
        self.value_fact(ty, Meaning::Plain)
    }

    /// Which of the standard library's collections `ty` is, if it is one.
    pub fn collection_of(&self, ty: TypeId) -> Option<Known> {
        let record = self.types.record(ty)?;
        let is_library = self.record_def(record)?.module == library::COLLECTIONS;
        Known::COLLECTIONS.into_iter().find(|known| is_library && self.types.records[record].name == known.name())
    }

    fn collection_arguments(&self, ty: TypeId, collection: Known) -> Option<Vec<TypeId>> {
        let record = self.types.record(ty).filter(|_| self.collection_of(ty) == Some(collection))?;
        Some(self.types.records[record].arguments.clone())
    }

    pub fn brackets(&mut self, expr: ExprId, items: &[ExprId], context: Context) -> Fact {
        let error = match context {
            Context::Infer => return self.collection(expr, Known::List, None, items),
            Context::Type(TypeId::UNKNOWN) => return self.check_only(items),
            Context::Type(ty) => match (self.types[ty].clone(), self.collection_arguments(ty, Known::List)) {
                (Type::Array(element, length), _) if length == items.len() as u64 => {
                    return self.array(ty, element, items, self.span(expr));
                }
                (Type::Array(..), _) => {
                    Diagnostic::error(format!("expected {}, found {}", self.show(ty), counted(items.len(), "element")))
                }
                (_, Some(arguments)) => return self.collection(expr, Known::List, Some(arguments), items),
                _ => Diagnostic::error(format!(
                    "expected {}, and `[...]` makes only an array or a `List`",
                    self.show(ty)
                )),
            },
            _ => Diagnostic::error("nothing here says whether `[...]` is an array or a `List`")
                .help("put it in a variable"),
        };
        self.report(self.span(expr), error);
        self.check_only(items)
    }

    pub fn braces(&mut self, expr: ExprId, entries: &[ExprId], context: Context) -> Fact {
        let wanted = |known| if let Context::Type(ty) = context { self.collection_arguments(ty, known) } else { None };
        let is_dict = match entries.first() {
            Some(&first) => matches!(self.nodes()[first].kind, ExprKind::Pair(..) | ExprKind::Merge(_)),
            None => wanted(Known::Set).is_none(),
        };
        let known = if is_dict { Known::Dict } else { Known::Set };
        match (context, wanted(known)) {
            (Context::Type(TypeId::UNKNOWN), _) => self.check_only(entries),
            (Context::Type(ty), None) if entries.is_empty() => {
                self.fail(self.span(expr), format!("expected {}, found an empty `Dict` or `Set`", self.show(ty)))
            }
            (_, arguments) => self.collection(expr, known, arguments, entries),
        }
    }

    fn collection(&mut self, expr: ExprId, known: Known, arguments: Option<Vec<TypeId>>, written: &[ExprId]) -> Fact {
        let span = self.span(expr);
        let entries: Vec<_> = written.iter().filter_map(|&it| self.entry(known, it, arguments.as_deref())).collect();
        let arguments = match arguments {
            None if entries.len() == written.len() => self.infer_collection(known, &entries, span),
            given => given,
        };
        let ty =
            self.known(known).zip(arguments.clone()).map(|(def, arguments)| self.record_type(def, arguments, span));
        let ty = self.of_bearable_weight(ty.unwrap_or(TypeId::UNKNOWN), span);
        let (Some(record), Some(arguments), Some(_)) = (self.types.record(ty), arguments, self.extent(ty, span)) else {
            return self.check_only(written);
        };
        let Construction { make, init } = self.construction(record, span);
        self.imply(expr, Known::Make, make);
        self.imply(expr, Known::Init, init);
        if entries.iter().any(|entry| matches!(entry, LiteralEntry::Given(..))) {
            let add = self.known_method(record, known.adder(), &[], span);
            self.imply(expr, Known::Add, add);
        }
        for entry in entries {
            match entry {
                LiteralEntry::Given(item, value) => {
                    for (part, &ty) in [item].into_iter().chain(value).zip(&arguments) {
                        let converted = self.expect(part, ty);
                        self.check_collected(part, converted.ty);
                    }
                }
                LiteralEntry::Spread(items, ty, span) => {
                    let spread = self.known_method(record, Known::Spread, &[ty], span);
                    self.imply(items, Known::Spread, spread);
                }
            }
        }
        Fact::value(ty, Meaning::Plain)
    }

    /// `None` after a mistake.
    fn entry(&mut self, known: Known, entry: ExprId, arguments: Option<&[TypeId]>) -> Option<LiteralEntry> {
        let span = self.span(entry);
        let (items, ty) = match (self.nodes()[entry].kind, known == Known::Dict) {
            (ExprKind::Pair(key, value), true) => return Some(LiteralEntry::Given(key, Some(value))),
            (ExprKind::Merge(mapping), true) => {
                let wanted = self
                    .known(known)
                    .zip(arguments)
                    .filter(|_| matches!(self.nodes()[mapping].kind, ExprKind::Braces(_)));
                let wanted = wanted.map(|(def, arguments)| self.record_type(def, arguments.into(), span));
                let ty = self.value(mapping, wanted.map_or(Context::Infer, Context::Type)).ty;
                if !self.types.is_open(ty) && self.collection_of(ty) != Some(known) {
                    self.error(span, format!("{} is not a mapping, so `**` cannot merge it", self.show(ty)));
                    return None;
                }
                (mapping, ty)
            }
            (_, true) => {
                self.check_only(&[entry]);
                self.error(span, "each entry of a `Dict` is `key: value` or `**mapping`");
                return None;
            }
            (ExprKind::Spread(items), false) => (items, self.value(items, Context::Items).ty),
            (_, false) => return Some(LiteralEntry::Given(entry, None)),
        };
        (!self.types.is_open(ty)).then_some(LiteralEntry::Spread(items, ty, span))
    }

    /// The first collection that is spread or merged decides. Without one, the items do.
    fn infer_collection(&mut self, known: Known, entries: &[LiteralEntry], span: Span) -> Option<Vec<TypeId>> {
        let (mut items, mut values) = (Vec::new(), Vec::new());
        for &entry in entries {
            match entry {
                LiteralEntry::Spread(_, ty, _) if known == Known::Dict => return self.collection_arguments(ty, known),
                LiteralEntry::Spread(items, _, span) => return self.item_type_of(items, span).map(|item| vec![item]),
                LiteralEntry::Given(item, value) => (items.push(item), values.extend(value)),
            };
        }
        let columns = [items, values].into_iter().take(if known == Known::Dict { 2 } else { 1 });
        columns.map(|column| self.item_type(&column, span)).collect()
    }
}
