//! Counting each of the handles in a value.

use crate::analysis::Known;
use crate::elaborate::builder::Elaborator;
use crate::elaborate::program::{NodeId, NodeKind, StmtKind};
use crate::syntax::with_stack;
use crate::types::{Position, Type, TypeId};

impl Elaborator<'_> {
    /// `change` is `Retain` or `Release`. The place is evaluated many times.
    pub(super) fn each_handle(&mut self, place: NodeId, change: Known, steps: &mut Vec<NodeId>) {
        let ty = self.ty(place);
        with_stack(|| match self.types[ty] {
            _ if self.types.is_handle(ty) => {
                let function = self.declared.helpers[&change];
                let header =
                    self.node(NodeKind::Convert(place), self.declared.functions[function].signature.parameters[0]);
                steps.push(self.call_function(function, &[header]));
            }
            // `None` is all zero, and so are the handles in it.
            Type::Optional(inner) => {
                let value = self.node(NodeKind::Field(place, Position { offset: 0, bits: None }), inner);
                self.each_handle(value, change, steps);
            }
            Type::Array(element, length) => {
                let [start, stop] = [0, length].map(|count| self.integer(count.into(), TypeId::INT));
                let (counting, mut inner) = (self.count(start, stop, false, Vec::new()), Vec::new());
                let item = self.node(NodeKind::Element { index: counting.item, base: place, limit: None }, element);
                self.each_handle(item, change, &mut inner);
                let body = inner.into_iter().map(|step| self.stmt(StmtKind::Evaluate(step))).collect();
                let statements = self.repeat(counting, body);
                steps.push(self.node(NodeKind::Statements(statements), TypeId::NONE));
            }
            _ => self.counted_fields(place).into_iter().for_each(|field| self.each_handle(field, change, steps)),
        })
    }

    /// Those that hold handles, of a struct or of an object, last first.
    pub fn counted_fields(&mut self, whole: NodeId) -> Vec<NodeId> {
        let shape = self.types.record(self.ty(whole)).and_then(|record| self.types.records[record].shape.clone());
        let fields = shape.iter().flat_map(|shape| shape.fields.values().rev());
        let fields = Vec::from_iter(fields.filter(|field| self.types.holds_handles(field.ty)));
        fields.into_iter().map(|field| self.node(NodeKind::Field(whole, field.position), field.ty)).collect()
    }

    /// The same place, as a node that can be evaluated again at no cost. What that takes is added to `steps`.
    pub fn pinned(&mut self, place: NodeId, steps: &mut Vec<NodeId>) -> NodeId {
        let mut whole = place;
        loop {
            match *self.kind(whole) {
                NodeKind::Local(_) | NodeKind::Global(_) => return place,
                NodeKind::Field(object, _) if self.types.is_aggregate(self.ty(object)) => whole = object,
                NodeKind::Field(object, _) | NodeKind::Dereference(object) if matches!(*self.kind(object), NodeKind::Local(it) if self.locals[it].name.is_empty() || self.is_self(object)) =>
                {
                    return place;
                }
                _ => break,
            }
        }
        let pointer = self.address_of(place);
        let pointer = self.remember(pointer, steps);
        self.dereference(pointer)
    }
}
