//! Counting within an expression.
//!
//! `at_risk` says that something could be let go of while the result is still in use. A handle that is then read from
//! where that could reach is held for the time.

use smallvec::SmallVec;

use super::state::{Counter, Owner};
use super::survey::Danger;
use crate::analysis::Known;
use crate::elaborate::program::{NodeId, NodeKind};
use crate::syntax::with_stack;
use crate::types::TypeId;

impl Counter<'_, '_> {
    /// The nodes that `work` makes stand where `node` does. A node without handles stays as it is.
    fn visit(&mut self, node: NodeId, work: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        if !self.effects(node).has_handles {
            return node;
        }
        let outer = std::mem::replace(&mut self.body.span, self.body.nodes[node].span);
        let result = with_stack(|| work(self));
        self.body.span = outer;
        result
    }

    /// For its effects alone.
    pub fn effect(&mut self, node: NodeId) -> NodeId {
        self.visit(node, |this| match *this.body.kind(node) {
            NodeKind::Sequence(_) | NodeKind::Conditional { .. } => {
                let result = this.yielding(node, Self::effect);
                if result != node {
                    this.body.nodes[result].ty = TypeId::NONE;
                }
                result
            }
            NodeKind::Assign { target, value } if this.body.holds_handles(target) => this.assign(target, value, false),
            _ => this.borrowed(node, false),
        })
    }

    /// With a count of its own for each handle.
    pub fn owned(&mut self, node: NodeId) -> NodeId {
        self.visit(node, |this| match *this.body.kind(node) {
            _ if !this.body.holds_handles(node) => this.borrowed(node, false),
            _ if this.is_literal(node) => node,
            NodeKind::Call(..) | NodeKind::Construct(..) => this.call(node, false),
            NodeKind::Adopt(value) => {
                let value = this.borrowed(value, false);
                this.body.sequence(Vec::new(), value)
            }
            NodeKind::Aggregate { .. } => this.with_each(node, |this, part, _| this.owned(part)),
            NodeKind::Present(value) | NodeKind::Convert(value) if this.is_fresh(value) => {
                this.with_each(node, |this, value, _| this.owned(value))
            }
            NodeKind::Sequence(_) | NodeKind::Conditional { .. } => {
                let first = this.statement.temporaries.len();
                this.yielding(node, |this, last| this.handed_over(last, first).unwrap_or_else(|| this.owned(last)))
            }
            _ => {
                let (value, mut steps) = (this.borrowed(node, false), Vec::new());
                let copy = this.body.remember(value, &mut steps);
                this.body.each_handle(copy, Known::Retain, &mut steps);
                this.body.sequence(steps, copy)
            }
        })
    }

    /// `node`, if it is a temporary that became an owner since the `first`, and now ceases to be one.
    fn handed_over(&mut self, node: NodeId, first: usize) -> Option<NodeId> {
        let local = self.as_temporary(node)?;
        let is_it =
            |it: &Owner| it.branches == self.statement.branches && self.as_temporary(it.variable) == Some(local);
        let at = self.statement.temporaries[first..].iter().position(is_it)?;
        self.statement.temporaries.remove(first + at);
        Some(node)
    }

    /// Of any type.
    pub fn borrowed(&mut self, node: NodeId, at_risk: bool) -> NodeId {
        self.visit(node, |this| {
            let is_counted = this.body.holds_handles(node);
            let is_hold = is_counted && at_risk && this.body.kind(node).is_place() && !this.is_stable(node);
            if is_counted && this.is_fresh(node) || is_hold {
                let owned = this.owned(node);
                let (store, variable) = this.keep(owned, !this.is_fresh(node));
                return this.body.sequence(vec![store], variable);
            }
            // A pointer may lead into what the operands hold.
            let outlives = at_risk && (is_counted || this.body.types.pointee(this.body.ty(node)).is_some());
            match *this.body.kind(node) {
                NodeKind::Sequence(_) | NodeKind::Conditional { .. } => {
                    this.yielding(node, |this, last| this.borrowed(last, at_risk))
                }
                NodeKind::Assign { target, value } if is_counted => this.assign(target, value, true),
                NodeKind::Assign { target, value } if this.as_temporary(target).is_some() => {
                    let value = this.borrowed(value, this.statement.may_release);
                    this.with_operands(node, &[target, value])
                }
                NodeKind::Assign { target, value } | NodeKind::Update { target, value, .. } => {
                    let operands = [this.place(target, this.effects(value).may_release), this.borrowed(value, false)];
                    this.with_operands(node, &operands)
                }
                NodeKind::Initialise { target, value } => {
                    let (target, value) = (this.place(target, this.effects(value).may_release), this.owned(value));
                    let store = this.body.assign(target, value);
                    this.body.node(NodeKind::Sequence([store].into()), TypeId::NONE)
                }
                NodeKind::Release(place) => {
                    let (place, mut steps) = (this.place(place, false), Vec::new());
                    let is_handle = this.body.types.is_handle(this.body.ty(place));
                    let place = if is_handle { place } else { this.body.pinned(place, &mut steps) };
                    this.body.each_handle(place, Known::Release, &mut steps);
                    this.body.node(NodeKind::Sequence(steps.into()), TypeId::NONE)
                }
                NodeKind::AddressOf(place) => {
                    let place = this.place(place, at_risk);
                    this.with_operands(node, &[place])
                }
                NodeKind::Call(..) | NodeKind::Construct(..) => this.call(node, outlives),
                // Those that elaboration makes copy literals, and name nothing that is counted.
                NodeKind::Statements(_) => node,
                NodeKind::Present(value) if !this.body.kind(value).is_place() => {
                    this.with_each(node, |this, value, _| this.borrowed(value, at_risk))
                }
                ref kind if kind.is_place() => this.place(node, false),
                _ => this.with_each(node, |this, operand, is_followed| this.borrowed(operand, outlives || is_followed)),
            }
        })
    }

    /// Keeps alive the object that a place lies in.
    fn place(&mut self, node: NodeId, at_risk: bool) -> NodeId {
        self.visit(node, |this| match *this.body.kind(node) {
            NodeKind::Present(whole) if this.body.kind(whole).is_place() => {
                this.with_each(node, |this, whole, _| this.place(whole, at_risk))
            }
            NodeKind::Present(_) => this.borrowed(node, at_risk),
            ref kind if kind.is_place() => this.with_each(node, |this, operand, is_followed| {
                match this.body.types.is_aggregate(this.body.ty(operand)) {
                    true => this.place(operand, at_risk),
                    false => this.borrowed(operand, at_risk || is_followed),
                }
            }),
            _ if this.body.holds_handles(node) && !this.is_literal(node) => {
                let (owned, ty) = (this.owned(node), this.body.ty(node));
                let (store, variable) = this.keep(owned, false);
                let pointer = this.body.address_of(variable);
                let pointer = this.body.sequence(vec![store], pointer);
                this.body.node(NodeKind::Dereference(pointer), ty)
            }
            _ => this.borrowed(node, at_risk),
        })
    }

    fn call(&mut self, node: NodeId, outlives: bool) -> NodeId {
        let (first, ty) = (self.statement.temporaries.len(), self.body.ty(node));
        let at_risk = outlives || self.body.danger_of(self.body.kind(node)) == Danger::ToAll;
        let call = self.with_each(node, |this, operand, is_followed| this.borrowed(operand, at_risk || is_followed));
        if self.statement.are_lasting || self.body.types.pointee(ty).is_some() {
            return call;
        }
        let branches = self.statement.branches;
        let holds =
            Vec::from_iter(self.statement.temporaries.extract_if(first.., |it| it.is_hold && it.branches == branches));
        self.then_release(call, &holds)
    }

    /// Yields what `node` does.
    pub fn then_release(&mut self, node: NodeId, owners: &[Owner]) -> NodeId {
        if owners.is_empty() {
            return node;
        }
        let (mut steps, ty) = (Vec::new(), self.body.ty(node));
        let result = (ty != TypeId::NONE).then(|| self.body.remember(node, &mut steps));
        steps.extend(result.is_none().then_some(node));
        owners.iter().rev().for_each(|owner| self.body.each_handle(owner.variable, Known::Release, &mut steps));
        steps.extend(result);
        self.body.node(NodeKind::Sequence(steps.into()), ty)
    }

    /// Takes the new value before it lets go of the old.
    fn assign(&mut self, target: NodeId, value: NodeId, is_used: bool) -> NodeId {
        if let Some(local) = self.as_temporary(target) {
            let usage = self.survey.usages[local];
            let is_changed = usage.is_addressed || usage.assignments > 1;
            let mut owners = self.statement.temporaries.iter();
            // A node that stands in two places gives its temporary a value twice.
            let is_owner =
                !self.statement.given.insert(local) && owners.any(|it| self.as_temporary(it.variable) == Some(local));
            if !is_owner {
                let owns = is_changed || self.is_fresh(value) || self.statement.may_release && !self.is_stable(value);
                let value = if owns { self.owned(value) } else { self.borrowed(value, false) };
                let owner = Owner { variable: target, branches: self.statement.branches, is_hold: false };
                self.statement.temporaries.extend(owns.then_some(owner));
                return self.body.assign(target, value);
            }
        }
        let mut steps = Vec::new();
        let place = self.place(target, self.effects(value).may_release);
        let (place, value) = (self.body.pinned(place, &mut steps), self.owned(value));
        let new = self.body.remember(value, &mut steps);
        let kept = is_used.then(|| {
            let (store, kept) = self.keep(new, false);
            steps.push(store);
            self.body.each_handle(kept, Known::Retain, &mut steps);
            kept
        });
        let old = self.body.remember(place, &mut steps);
        steps.push(self.body.assign(place, new));
        self.body.each_handle(old, Known::Release, &mut steps);
        let ty = kept.map_or(TypeId::NONE, |kept| self.body.ty(kept));
        self.body.node(NodeKind::Sequence(steps.into_iter().chain(kept).collect()), ty)
    }

    /// Whether `node` comes with counts of its own.
    fn is_fresh(&self, mut node: NodeId) -> bool {
        while let NodeKind::Convert(inner) | NodeKind::Present(inner) = *self.body.kind(node) {
            node = inner;
        }
        let makes = matches!(
            self.body.kind(node),
            NodeKind::Call(..) | NodeKind::Construct(..) | NodeKind::Adopt(_) | NodeKind::Aggregate { .. }
        );
        makes && self.body.holds_handles(node) && !self.is_literal(node)
    }

    /// Literals are not counted.
    fn is_literal(&self, node: NodeId) -> bool {
        match self.body.kind(node) {
            NodeKind::Constant(_) | NodeKind::Text(_) => true,
            NodeKind::Aggregate { parts, .. } => parts.iter().all(|&(_, part)| with_stack(|| self.is_literal(part))),
            _ => false,
        }
    }

    /// A sequence or a conditional, with `last` applied to what may be its value.
    fn yielding(&mut self, node: NodeId, mut last: impl FnMut(&mut Self, NodeId) -> NodeId) -> NodeId {
        let mut operands = self.body.kind(node).operands();
        if let NodeKind::Sequence(_) = self.body.kind(node) {
            let count = operands.len();
            for (at, operand) in operands.iter_mut().enumerate() {
                *operand = if at + 1 < count { self.effect(*operand) } else { last(self, *operand) };
            }
        } else {
            operands[0] = self.borrowed(operands[0], false);
            self.statement.branches += 1;
            operands[1..].iter_mut().for_each(|arm| *arm = last(self, *arm));
            self.statement.branches -= 1;
        }
        self.with_operands(node, &operands)
    }

    /// `change` is also told whether a later operand could let go of something.
    fn with_each(&mut self, node: NodeId, mut change: impl FnMut(&mut Self, NodeId, bool) -> NodeId) -> NodeId {
        let operands = self.body.kind(node).operands();
        let last_risk = operands.iter().rposition(|&operand| self.effects(operand).may_release).unwrap_or(0);
        let changed = operands.into_iter().enumerate().map(|(at, operand)| change(self, operand, at < last_risk));
        let changed: SmallVec<_, 4> = changed.collect();
        self.with_operands(node, &changed)
    }

    fn with_operands(&mut self, node: NodeId, operands: &[NodeId]) -> NodeId {
        let old = &self.body.nodes[node];
        if old.kind.operands()[..] == *operands {
            return node;
        }
        let new = old.with_operands(operands);
        self.body.nodes.push(new)
    }
}
