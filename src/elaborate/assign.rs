//! `=`, `op=`, `++` and `--`.

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind};
use crate::analysis::{Known, Meaning};
use crate::c_headers::declaration::Access;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::types::TypeId;

/// What is done to a target.
#[derive(Clone, Copy)]
pub enum Change {
    Set(ExprId),
    /// Without an amount, by one.
    Combine {
        op: BinaryOp,
        meaning: Meaning,
        amount: Option<ExprId>,
        yields_old: bool,
    },
}

impl Elaborator<'_> {
    pub fn change(&mut self, target: ExprId, change: Change) -> NodeId {
        let (fact, calls) = (self.fact(target), self.calls);
        let right = match change {
            Change::Set(value) => self.expect(value, fact.ty),
            Change::Combine { amount: Some(amount), .. } => self.expr(amount),
            Change::Combine { amount: None, .. } => self.integer(1, TypeId::INT),
        };
        if let Meaning::SetItem(setter) = fact.meaning {
            return self.change_item(target, setter, change, right);
        }
        let mut steps = Vec::new();
        let may_move = fact.is_stored && self.calls > calls;
        let place = if may_move { self.lasting(target, &mut steps).place } else { self.expr(target) };
        let value = match change {
            Change::Set(_) => right,
            Change::Combine { op, meaning, .. } if may_move && self.access(place) != Access::Atomic => {
                let old = self.remember(place, &mut steps);
                let new = self.operate(op, old, right, meaning);
                self.convert(new, fact.ty)
            }
            Change::Combine { op, meaning, yields_old, .. } => {
                let amount = if may_move { self.remember(right, &mut steps) } else { right };
                let update = self.update(place, op, amount, meaning, yields_old);
                return self.after(steps, update);
            }
        };
        let value = if may_move { self.remember(value, &mut steps) } else { value };
        let store = self.assign(place, value);
        self.after(steps, store)
    }

    pub fn update(
        &mut self,
        target: NodeId,
        op: BinaryOp,
        amount: NodeId,
        meaning: Meaning,
        yields_old: bool,
    ) -> NodeId {
        let ty = self.ty(target);
        let current = self.node(NodeKind::Current, ty);
        let value = self.operate(op, current, amount, meaning);
        let value = self.convert(value, ty);
        self.node(NodeKind::Update { target, value, yields_old }, ty)
    }

    /// `object[key] = right`, through `__setitem__`, and for the other changes `__getitem__` before it.
    fn change_item(&mut self, item: ExprId, setter: FunctionId, change: Change, right: NodeId) -> NodeId {
        let ExprKind::Index(object, inside) = self.syntax[self.syntax.without_parentheses(item)].kind else {
            unreachable!("only a subscript calls `__setitem__`")
        };
        let (parameters, mut steps) = (&self.declared.functions[setter].signature.parameters, Vec::new());
        let key = self.expect(self.syntax[inside][0], parameters[1]);
        let (key, receiver) = (self.remember(key, &mut steps), self.lasting_receiver(object, &mut steps));
        let (old, new) = match change {
            Change::Set(_) => (None, right),
            Change::Combine { op, meaning, yields_old, .. } => {
                let old = self.invoke(self.implicit(item, Known::GetItem), receiver, &[key]);
                let old = self.remember(old, &mut steps);
                let new = self.operate(op, old, right, meaning);
                (yields_old.then_some(old), self.convert(new, parameters[2]))
            }
        };
        let new = self.remember(new, &mut steps);
        steps.push(self.invoke(setter, receiver, &[key, new]));
        self.sequence(steps, old.unwrap_or(new))
    }
}
