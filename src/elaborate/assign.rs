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
        let node = self.store(target, change);
        // To an expression around it, this is as bad as a call: it may replace what that is working on.
        self.calls += u32::from(self.types.holds_handles(self.fact(target).ty));
        node
    }

    fn store(&mut self, target: ExprId, change: Change) -> NodeId {
        let (fact, calls) = (self.fact(target), self.calls);
        let change = self.as_appending(target, change).unwrap_or(change);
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
        if let Change::Combine { op, meaning: meaning @ Meaning::Overloaded { .. }, .. } = change {
            return self.combine(target, op, meaning, right, self.calls > calls);
        }
        // As in Python, which object is meant is settled only once the value is known.
        let is_early =
            self.calls > calls && !fact.is_stored && matches!(change, Change::Set(_)) && self.lies_in_object(target);
        let right = if is_early { self.remember(right, &mut steps) } else { right };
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

    fn lies_in_object(&self, mut place: ExprId) -> bool {
        while let (ExprKind::Member(whole, _), Meaning::Field(_)) =
            (self.syntax[self.syntax.without_parentheses(place)].kind, self.fact(place).meaning)
        {
            if self.types.is_handle(self.fact(whole).ty) {
                return true;
            }
            place = whole;
        }
        false
    }

    /// `text = text + more`, which means what `text += more` does.
    fn as_appending(&self, target: ExprId, change: Change) -> Option<Change> {
        let (Change::Set(value), fact) = (change, self.fact(target)) else { return None };
        let ExprKind::Binary(op @ BinaryOp::Add, left, right) = self.syntax[value].kind else { return None };
        let is_same =
            matches!(fact.meaning, Meaning::Local(_) | Meaning::Global(_)) && self.fact(left).meaning == fact.meaning;
        let are_text = [fact.ty, self.fact(right).ty].iter().all(|&ty| self.types.is_str(ty));
        (is_same && are_text).then(|| Change::Combine {
            op,
            meaning: self.fact(value).meaning,
            amount: Some(right),
            yields_old: false,
        })
    }

    /// `op=` through a method.
    fn combine(&mut self, target: ExprId, op: BinaryOp, meaning: Meaning, right: NodeId, has_calls: bool) -> NodeId {
        let mut steps = Vec::new();
        let place = if self.fact(target).is_stored {
            self.lasting(target, &mut steps).place
        } else {
            let place = self.expr(target);
            self.pinned(place, &mut steps)
        };
        if op == BinaryOp::Add && [place, right].iter().all(|&side| self.types.is_str(self.ty(side))) {
            return self.append_text(place, right, has_calls, steps);
        }
        let old = self.remember(place, &mut steps);
        let new = self.operate(op, old, right, meaning);
        let new = self.convert(new, self.ty(place));
        let new = self.remember(new, &mut steps);
        let store = self.assign(place, new);
        self.sequence(steps, store)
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
