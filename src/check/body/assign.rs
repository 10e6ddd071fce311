//! `=`, `op=`, `++` and `--`.

use super::Context;
use super::member::Subscript;
use super::operator::Operand;
use crate::check::Checker;
use crate::check::frame::Meaning;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{RecordId, TypeId};
use crate::diagnostic::Span;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};

/// What is done to a target.
#[derive(Clone, Copy)]
enum Change {
    Set(ExprId),
    Combine(BinaryOp, ExprId),
    Step { op: BinaryOp, yields_old: bool },
}

impl Checker<'_> {
    pub(super) fn assignment(&mut self, op: Option<BinaryOp>, target: ExprId, value: ExprId, span: Span) -> NodeId {
        self.change(target, op.map_or(Change::Set(value), |op| Change::Combine(op, value)), span)
    }

    pub(super) fn step(&mut self, target: ExprId, op: BinaryOp, is_prefix: bool, span: Span) -> NodeId {
        self.change(target, Change::Step { op, yields_old: !is_prefix }, span)
    }

    fn change(&mut self, target: ExprId, change: Change, span: Span) -> NodeId {
        let (inner, target_span) = (self.tree().without_parentheses(target), self.span(target));
        let local = self.tree().as_name(inner).and_then(|name| self.frame.scopes.get(name));
        let place = match (local, change) {
            // Setting a variable is not a use of it.
            (Some(&Meaning::Local(local)), Change::Set(_)) => {
                self.node(NodeKind::Local(local), self.frame.body.locals[local].ty)
            }
            _ => match self.subscript(inner) {
                Subscript::Done(node) => node,
                Subscript::Class { receiver, record, key } => {
                    if self.has_method(record, "__setitem__", span) || !self.has_method(record, "__ref__", span) {
                        return self.change_item(receiver, record, key, change, span).unwrap_or_else(|| self.invalid());
                    }
                    self.item_in_place(receiver, record, key, target_span)
                }
            },
        };
        let is_constant = matches!(self.tree()[inner].kind, ExprKind::Name)
            && matches!(self.kind(place), NodeKind::Constant(_) | NodeKind::Text(_));
        if is_constant {
            return self.fail(
                target_span,
                format!("`{}` is a constant, so it cannot be assigned to", self.text(self.span(inner))),
            );
        }
        let target = self.assignable(place, target_span);
        let ty = self.ty(target);
        match change {
            Change::Set(value) => {
                let value = self.expect(value, ty);
                self.node(NodeKind::Assign { target, value }, ty)
            }
            Change::Combine(op, _) | Change::Step { op, .. } => {
                let amount = self.amount(change, ty, span);
                self.update(target, op, amount, matches!(change, Change::Step { yields_old: true, .. }), span)
            }
        }
    }

    pub(super) fn assignable(&mut self, node: NodeId, span: Span) -> NodeId {
        if self.is_place(node) || self.ty(node) == TypeId::UNKNOWN {
            return node;
        }
        self.fail(span, "only a variable, a field or an element can be assigned to, and this is only a value")
    }

    /// The right side of a change to a target of type `ty`.
    fn amount(&mut self, change: Change, ty: TypeId, span: Span) -> Operand {
        match change {
            Change::Set(value) | Change::Combine(_, value) => self.operand(value, Context::Type(ty)),
            Change::Step { .. } if self.program.types.integer(ty).is_some() => self.integer(1, ty).into(),
            Change::Step { .. }
                if ty.is_float() || ty == TypeId::UNKNOWN || self.program.types.pointee(ty).is_some() =>
            {
                self.integer(1, TypeId::INT).into()
            }
            Change::Step { op, .. } => self
                .fail(span, format!("`{0}{0}` takes a number or a pointer, not {1}", op.sign(), self.show(ty)))
                .into(),
        }
    }

    pub(super) fn update(
        &mut self,
        target: NodeId,
        op: BinaryOp,
        amount: Operand,
        yields_old: bool,
        span: Span,
    ) -> NodeId {
        let ty = self.ty(target);
        if self.program.types.is_aggregate(ty) && self.ty(amount.node) != TypeId::UNKNOWN {
            return self.fail(span, format!("`{}=` cannot take {}", op.sign(), self.show(ty)));
        }
        let current = self.node(NodeKind::Current, ty);
        let value = self.operate(op, current.into(), amount, span);
        let value = self.convert(value, ty, span);
        self.node(NodeKind::Update { target, value, yields_old }, ty)
    }

    /// `object[key] = value`, through `__setitem__`, and for the other changes `__getitem__` before it.
    fn change_item(
        &mut self,
        receiver: NodeId,
        record: RecordId,
        key: ExprId,
        change: Change,
        span: Span,
    ) -> Option<NodeId> {
        let (setter, signature) = self.protocol(record, "__setitem__", 2, span, "assigned to by index")?;
        let (ty, mut steps) = (signature.parameters[2], Vec::new());
        let key = self.expect(key, signature.parameters[1]);
        let (key, receiver) = (self.remember(key, &mut steps), self.remember(receiver, &mut steps));
        let (old, new) = match change {
            Change::Set(value) => (None, self.expect(value, ty)),
            Change::Combine(op, _) | Change::Step { op, .. } => {
                let (getter, _) = self.protocol(record, "__getitem__", 1, span, "indexed")?;
                let old = self.call_function(Some(getter), &[receiver, key], span);
                let old = self.remember(old, &mut steps);
                let amount = self.amount(change, self.ty(old), span);
                let new = self.operate(op, old.into(), amount, span);
                (
                    Some(old).filter(|_| matches!(change, Change::Step { yields_old: true, .. })),
                    self.convert(new, ty, span),
                )
            }
        };
        let new = self.remember(new, &mut steps);
        steps.push(self.call_function(Some(setter), &[receiver, key, new], span));
        Some(self.sequence(steps, old.unwrap_or(new)))
    }
}
