//! `[...]` and `{...}`: arrays, and the calls that fill a `List`, `Dict` or `Set`.

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind, StmtKind};
use crate::analysis::{Construction, Known, Meaning};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Position, Type, TypeId};

/// So many constant entries in a row are added by a loop over a table, and not by a call for each.
const SHORTEST_TABLE: usize = 16;

impl Elaborator<'_> {
    pub fn literal(&mut self, expr: ExprId, entries: &[ExprId], ty: TypeId) -> NodeId {
        if let Type::Array(element, _) = self.types[ty] {
            let items = entries.iter().map(|&item| self.expect(item, element)).collect();
            return self.array(ty, element, items);
        }
        let mut steps = Vec::new();
        let [make, init] = [Known::Make, Known::Init].map(|known| self.implied(expr, known));
        let empty = self.construct(Construction { make, init }, Vec::new(), ty);
        if entries.is_empty() {
            return empty;
        }
        let receiver = self.remember(empty, &mut steps);
        let are_constant: Vec<_> = entries.iter().map(|&entry| (entry, self.is_constant_entry(entry))).collect();
        for run in are_constant.chunk_by(|one, other| one.1 && other.1) {
            if run.len() >= SHORTEST_TABLE {
                let table = Vec::from_iter(run.iter().map(|(entry, _)| self.parts(*entry)));
                steps.push(self.add_table(self.implicit(expr, Known::Add), receiver, &table));
                continue;
            }
            for &(entry, _) in run {
                let parts = self.parts(entry);
                let function = self.implied(parts[0], Known::Spread).unwrap_or_else(|| self.implicit(expr, Known::Add));
                let values =
                    Vec::from_iter([receiver].into_iter().chain(parts.into_iter().map(|part| self.expr(part))));
                steps.push(self.call_function(function, &values));
            }
        }
        self.sequence(steps, receiver)
    }

    /// An item, a key and its value, or what is spread.
    fn parts(&self, entry: ExprId) -> Vec<ExprId> {
        match self.syntax[entry].kind {
            ExprKind::Pair(key, value) => vec![key, value],
            ExprKind::Spread(items) | ExprKind::Merge(items) => vec![items],
            _ => vec![entry],
        }
    }

    fn is_constant_entry(&self, entry: ExprId) -> bool {
        self.parts(entry)
            .into_iter()
            .all(|part| matches!(self.fact(part).meaning, Meaning::Constant(_) | Meaning::Text(_)))
    }

    fn array(&mut self, ty: TypeId, element: TypeId, items: Vec<NodeId>) -> NodeId {
        let stride = self.types.extent(element).expect("analysis has laid the element out").size;
        let parts = (0..).zip(items).map(|(at, item)| (Position { offset: at * stride, bits: None }, item)).collect();
        self.node(NodeKind::Aggregate { parts, is_full: true }, ty)
    }

    fn add_table(&mut self, add: FunctionId, receiver: NodeId, rows: &[Vec<ExprId>]) -> NodeId {
        let [start, stop] = [0, rows.len()].map(|count| self.integer(count as i128, TypeId::INT));
        let counting = self.count(start, stop, false, Vec::new());
        let mut arguments = vec![receiver];
        for (column, &element) in self.declared.functions[add].signature.parameters[1..].iter().enumerate() {
            let element = self.types.of_value(element);
            let ty = self.types.intern(Type::Array(element, rows.len() as u64));
            let items = rows.iter().map(|row| self.expect(row[column], element)).collect();
            let table = self.array(ty, element, items);
            arguments.push(self.element(table, counting.item));
        }
        let call = self.call_function(add, &arguments);
        let statements = self.repeat(counting, vec![self.stmt(StmtKind::Evaluate(call))]);
        self.node(NodeKind::Statements(statements), TypeId::NONE)
    }
}
