//! Expressions, by kind.

use super::assign::Change;
use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind};
use crate::analysis::{Fact, Meaning};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::types::TypeId;

impl Elaborator<'_> {
    #[inline]
    pub fn expr(&mut self, expr: ExprId) -> NodeId {
        let expr = self.syntax.without_parentheses(expr);
        let (fact, span) = (self.fact(expr), self.syntax[expr].span);
        match fact.meaning {
            Meaning::Constant(bits) => self.leaf(NodeKind::Constant(bits), fact.ty, span),
            Meaning::Local(local) if self.locals[local].ty == fact.ty => {
                self.leaf(NodeKind::Local(local), fact.ty, span)
            }
            _ => self.at(span, |this| {
                let node = this.compound(expr, fact);
                if fact.is_narrowed { this.node(NodeKind::Present(node), fact.ty) } else { node }
            }),
        }
    }

    /// A value where one of type `ty` is wanted.
    #[inline]
    pub fn expect(&mut self, expr: ExprId, ty: TypeId) -> NodeId {
        let node = self.expr(expr);
        self.convert(node, ty)
    }

    fn compound(&mut self, expr: ExprId, fact: Fact) -> NodeId {
        let syntax = self.syntax;
        match (syntax[expr].kind, fact.meaning) {
            (_, Meaning::Text(text)) => self.node(NodeKind::Text(self.declared.texts[text].clone()), fact.ty),
            (_, Meaning::Local(local)) => self.local(local),
            (_, Meaning::Global(global)) => {
                self.wanted.mentions.globals[global] = true;
                self.node(NodeKind::Global(global), self.declared.globals[global].ty)
            }
            (_, Meaning::Function(function)) => self.function(function),
            (_, Meaning::Shimmed(shim)) => {
                let address = self.harmlessly(|this| this.call_function(shim, &[]));
                if fact.place.is_some() { self.dereference(address) } else { address }
            }
            (_, Meaning::Call(call)) => self.call(&self.facts.calls[call], fact.ty),
            (ExprKind::Unary(op, operand), _) => {
                let operand = self.expr(operand);
                self.unary(op, operand)
            }
            (ExprKind::Binary(op, left, right), meaning) => {
                let (left, right) = (self.expr(left), self.expr(right));
                self.operate(op, left, right, meaning)
            }
            (ExprKind::Is { left, right, negated }, meaning) => {
                let (left, right) = (self.expr(left), self.expr(right));
                self.operate(if negated { BinaryOp::NotEqual } else { BinaryOp::Equal }, left, right, meaning)
            }
            (ExprKind::And(left, right), _) => {
                let (left, right, settled) = (self.expr(left), self.expr(right), self.integer(0, TypeId::BOOL));
                self.choose(left, right, settled)
            }
            (ExprKind::Or(left, right), _) => {
                let (left, right, settled) = (self.expr(left), self.expr(right), self.integer(1, TypeId::BOOL));
                self.choose(left, settled, right)
            }
            (ExprKind::Conditional { condition, then, otherwise }, _) => {
                let (condition, [then, otherwise]) =
                    (self.expr(condition), [then, otherwise].map(|it| self.expect(it, fact.ty)));
                self.choose(condition, then, otherwise)
            }
            (ExprKind::In { item, items, negated }, Meaning::Search(function)) => {
                let found = self.membership(item, items, function);
                if negated { self.unary(UnaryOp::Not, found) } else { found }
            }
            (ExprKind::Assign { op: None, target, value }, _) => self.change(target, Change::Set(value)),
            (ExprKind::Assign { op: Some(op), target, value }, meaning) => {
                self.change(target, Change::Combine { op, meaning, amount: Some(value), yields_old: false })
            }
            (ExprKind::Step { target, op, is_prefix }, meaning) => {
                self.change(target, Change::Combine { op, meaning, amount: None, yields_old: !is_prefix })
            }
            (ExprKind::Index(object, inside), Meaning::GetItem(function)) => {
                self.lookup(function, object, syntax[inside][0])
            }
            (ExprKind::Index(object, inside), Meaning::Ref(function)) => {
                let pointer = self.lookup(function, object, syntax[inside][0]);
                self.dereference(pointer)
            }
            (ExprKind::Index(base, inside), _) => {
                let (base, index) = (self.expr(base), self.expect(syntax[inside][0], TypeId::INT));
                self.element(base, index)
            }
            (ExprKind::Member(object, _), Meaning::Field(at)) => {
                let object = self.expr(object);
                self.field(object, at)
            }
            (ExprKind::Addr(place), _) => {
                let place = self.expr(place);
                self.explicit_address_of(place)
            }
            (ExprKind::Brackets(entries) | ExprKind::Braces(entries), _) => {
                self.literal(expr, &syntax[entries], fact.ty)
            }
            (kind, _) => unreachable!("a clean analysis has no {kind:?} as a value"),
        }
    }

    pub fn element(&mut self, base: NodeId, index: NodeId) -> NodeId {
        let field = if let NodeKind::Field(whole, at) = *self.kind(base) { Some((self.ty(whole), at)) } else { None };
        let limit = self.types.checked_length(self.ty(base), field);
        self.node(NodeKind::Element { index, base, limit }, self.element_type(base))
    }

    /// Of a record, or of the one that a pointer points at.
    pub fn field(&mut self, object: NodeId, at: u32) -> NodeId {
        let field = self.types.field(self.ty(object), at).expect("analysis has laid the record out");
        let object = if self.types.pointee(self.ty(object)).is_some() { self.dereference(object) } else { object };
        let object = if self.types.is_handle(self.ty(object)) { self.made(object) } else { object };
        self.node(NodeKind::Field(object, field.position), field.ty)
    }

    /// `meaning` is the operator's.
    #[inline]
    pub fn operate(&mut self, op: BinaryOp, left: NodeId, right: NodeId, meaning: Meaning) -> NodeId {
        match meaning {
            Meaning::Operands(ty) => {
                let (left, right) =
                    (self.convert(left, ty), if op.is_shift() { right } else { self.convert(right, ty) });
                self.binary(op, left, right)
            }
            Meaning::Identity => {
                let is_same = self.identity(left, right);
                if op == BinaryOp::NotEqual { self.unary(UnaryOp::Not, is_same) } else { is_same }
            }
            Meaning::Overloaded { function, is_swapped, is_negated } => {
                let result = self.call_operator(function, left, right, is_swapped);
                if is_negated { self.unary(UnaryOp::Not, result) } else { result }
            }
            Meaning::ThreeWay { function, is_swapped } => {
                let (order, zero) =
                    (self.call_operator(function, left, right, is_swapped), self.integer(0, TypeId::INT));
                if is_swapped { self.binary(op, zero, order) } else { self.binary(op, order, zero) }
            }
            _ => self.pointer_arithmetic(op, left, right),
        }
    }

    fn call_operator(&mut self, function: FunctionId, left: NodeId, right: NodeId, is_swapped: bool) -> NodeId {
        let (parameters, mut steps) = (&self.declared.functions[function].signature.parameters, Vec::new());
        let (first, second) = if is_swapped {
            let left = self.convert(left, parameters[1]);
            (right, self.remember(left, &mut steps))
        } else {
            (left, right)
        };
        let is_method = self.types.record(self.ty(first)).is_some() && self.types.present(parameters[0]).is_none();
        let call = if is_method {
            let receiver = self.receiver(first);
            self.invoke(function, receiver, &[second])
        } else {
            self.call_function(function, &[first, second])
        };
        self.after(steps, call)
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> NodeId {
        let [left, right] = [left, right].map(|side| self.decay(side));
        match [left, right].map(|side| self.types.pointee(self.ty(side)).is_some()) {
            [true, true] => self.node(NodeKind::Distance(left, right), TypeId::INT),
            [true, false] => {
                let amount = self.convert(right, TypeId::INT);
                let amount = if op == BinaryOp::Add { amount } else { self.unary(UnaryOp::Negate, amount) };
                self.node(NodeKind::Advance(left, amount), self.ty(left))
            }
            [false, _] => {
                let amount = self.convert(left, TypeId::INT);
                self.node(NodeKind::Advance(amount, right), self.ty(right))
            }
        }
    }
}
