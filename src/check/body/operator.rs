//! Unary, binary and logical operators.

use super::{Context, fold};
use crate::check::Checker;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};

/// A value, with the text that it can be checked again from if it is made of literals.
#[derive(Clone, Copy)]
pub struct Operand {
    pub node: NodeId,
    pub expr: Option<ExprId>,
}

impl From<NodeId> for Operand {
    fn from(node: NodeId) -> Self {
        Self { node, expr: None }
    }
}

impl Checker<'_> {
    #[inline]
    pub(super) fn operand(&mut self, expr: ExprId, context: Context) -> Operand {
        Operand { node: self.value(expr, context), expr: Some(expr) }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: ExprId, context: Context, span: Span) -> NodeId {
        let node = match (op, self.tree()[operand].kind) {
            (UnaryOp::Not, _) => self.condition(operand),
            // Taken together, so that a signed type's minimum can be written.
            (UnaryOp::Negate, ExprKind::Integer(value)) if value <= 1 << 63 => {
                return self.integer_literal(operand, -i128::from(value), TypeId::INT, context);
            }
            (UnaryOp::Negate, ExprKind::Character(value)) => {
                return self.integer_literal(operand, -i128::from(u32::from(value)), TypeId::INT32, context);
            }
            _ => self.value(operand, context),
        };
        let ty = self.ty(node);
        match op {
            _ if ty == TypeId::UNKNOWN => node,
            UnaryOp::Negate if !self.program.types.is_number(ty) => {
                self.fail(span, format!("`-` takes a number, not {}", self.show(ty)))
            }
            UnaryOp::Complement if self.program.types.integer(ty).is_none() => {
                self.fail(span, format!("`~` takes an integer, not {}", self.show(ty)))
            }
            _ => self.apply_unary(op, node),
        }
    }

    pub(super) fn apply_unary(&mut self, op: UnaryOp, node: NodeId) -> NodeId {
        let ty = self.ty(node);
        let folded = if let NodeKind::Constant(bits) = *self.kind(node) {
            fold::unary(&self.program.types, op, ty, bits)
        } else {
            None
        };
        let kind = folded.map_or(NodeKind::Unary(op, node), NodeKind::Constant);
        self.literal_node(kind, ty, self.is_literal(node))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, context: Context, span: Span) -> NodeId {
        let (left, right) = (self.operand(left, context), self.operand(right, context));
        self.operate(op, left, right, span)
    }

    /// Checks a side that is all literals again, where its type is at odds with the other's.
    fn reconcile(&mut self, left: Operand, right: Operand) -> (NodeId, NodeId) {
        let (left_type, right_type) = (self.ty(left.node), self.ty(right.node));
        let differ = match (&self.program.types[left_type], &self.program.types[right_type]) {
            _ if left_type == right_type => false,
            (Type::Integer(left), Type::Integer(right)) => left.is_signed != right.is_signed,
            (Type::Unknown, _) | (_, Type::Unknown) => true,
            _ => left_type.is_float() && right_type.is_float(),
        };
        let literal = |side: Operand| side.expr.filter(|_| differ && self.is_literal(side.node));
        let left_gives_way =
            self.program.types.integer(left_type).is_some_and(|it| it.is_signed) || left_type == TypeId::FLOAT64;
        match (literal(left), literal(right)) {
            (Some(expr), other) if other.is_none() || left_gives_way => {
                (self.value(expr, Context::Type(right_type)), right.node)
            }
            (_, Some(expr)) => (left.node, self.value(expr, Context::Type(left_type))),
            _ => (left.node, right.node),
        }
    }

    pub(super) fn operate(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> NodeId {
        let (left, right) = if op.is_shift() { (left.node, right.node) } else { self.reconcile(left, right) };
        let (left_type, right_type) = (self.ty(left), self.ty(right));
        if left_type == TypeId::UNKNOWN || right_type == TypeId::UNKNOWN {
            return self.invalid();
        }
        let types = &self.program.types;
        let are_integers = types.integer(left_type).is_some() && types.integer(right_type).is_some();
        let are_numbers = are_integers || types.is_number(left_type) && types.is_number(right_type);
        let is_equality = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        let operand_type = match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => are_integers.then_some(left_type),
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor if !are_integers => None,
            _ if are_numbers => self.common_type(left_type, right_type),
            BinaryOp::Add | BinaryOp::Subtract => return self.pointer_arithmetic(op, left, right, span),
            _ => match (&types[left_type], &types[right_type]) {
                (Type::Pointer(_), Type::Pointer(_)) if op.is_comparison() => {
                    (types.erased(left_type) == types.erased(right_type)).then_some(left_type)
                }
                (Type::Pointer(_) | Type::Null, Type::Null) | (Type::Null, Type::Pointer(_)) if is_equality => {
                    self.common_type(left_type, right_type)
                }
                (Type::Bool | Type::Enum(_), _) if is_equality => (left_type == right_type).then_some(left_type),
                _ => None,
            },
        };
        let Some(ty) = operand_type else { return self.unsuited(op, left_type, right_type, span) };
        let is_literal = !op.is_comparison() && self.is_literal(left) && self.is_literal(right);
        let [left, right] = [left, right].map(|node| if self.ty(node) == ty { node } else { self.changed(node, ty) });
        let folded = match (self.kind(left), self.kind(right)) {
            (&NodeKind::Constant(left), &NodeKind::Constant(right)) => {
                fold::binary(&self.program.types, op, ty, left, right)
            }
            _ => None,
        };
        let kind = folded.map_or(NodeKind::Binary(op, left, right), NodeKind::Constant);
        self.literal_node(kind, if op.is_comparison() { TypeId::BOOL } else { ty }, is_literal)
    }

    fn unsuited(&mut self, op: BinaryOp, left: TypeId, right: TypeId, span: Span) -> NodeId {
        let (one, other) = self.show_both(left, right);
        let error = Diagnostic::error(format!("`{}` cannot take {one} and {other}", op.sign()));
        let is_bitwise = matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
        let error = match (&self.program.types[left], &self.program.types[right]) {
            (Type::Integer(_), Type::Integer(_)) => {
                error.help("signed and unsigned integers do not mix; cast one of them")
            }
            (Type::Bool, Type::Bool) if is_bitwise => error.help("use `and`, `or` or `!=` on `bool`s"),
            (Type::Integer(_), Type::Bool) if is_bitwise => {
                error.help("comparisons bind more tightly, as in C: write `(a & b) == c`")
            }
            (Type::Bool, _) if op.is_comparison() && right != TypeId::BOOL => {
                error.help("comparisons do not chain; join two with `and`")
            }
            _ => error,
        };
        self.reject(span, error)
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, left: NodeId, right: NodeId, span: Span) -> NodeId {
        let (left_type, right_type) = (self.ty(left), self.ty(right));
        let (left, right) = (self.decay(left, span), self.decay(right, span));
        let types = &self.program.types;
        let (kind, pointer, ty) = match (&types[self.ty(left)], &types[self.ty(right)]) {
            (Type::Unknown, _) | (_, Type::Unknown) => return self.invalid(),
            (Type::Pointer(_), Type::Integer(_)) => {
                let amount = self.changed(right, TypeId::INT);
                let amount = if op == BinaryOp::Add { amount } else { self.apply_unary(UnaryOp::Negate, amount) };
                (NodeKind::Advance(left, amount), left, self.ty(left))
            }
            (Type::Integer(_), Type::Pointer(_)) if op == BinaryOp::Add => {
                (NodeKind::Advance(self.changed(left, TypeId::INT), right), right, self.ty(right))
            }
            (Type::Pointer(one), Type::Pointer(other))
                if op == BinaryOp::Subtract && types.erased(*one) == types.erased(*other) =>
            {
                (NodeKind::Distance(left, right), left, TypeId::INT)
            }
            _ => return self.unsuited(op, left_type, right_type, span),
        };
        if self.element_of(self.ty(pointer), span).is_some() { self.node(kind, ty) } else { self.invalid() }
    }

    /// What a pointer points at, which needs a size if the pointer is to be indexed or stepped.
    pub(super) fn element_of(&mut self, pointer: TypeId, span: Span) -> Option<TypeId> {
        if pointer == TypeId::ADDRESS {
            self.error(span, "a `ptr[None]` cannot be indexed or stepped; cast it to a pointer to some type");
            return None;
        }
        let element = self.program.types.pointee(pointer)?;
        self.extent(element, span).map(|_| element)
    }

    pub(super) fn logical(&mut self, left: ExprId, right: ExprId, is_and: bool) -> NodeId {
        let (left, right, settled) = (self.condition(left), self.condition(right), self.boolean(!is_and));
        if is_and { self.choose(left, right, settled) } else { self.choose(left, settled, right) }
    }

    pub(super) fn conditional(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
        context: Context,
        span: Span,
    ) -> NodeId {
        let condition = self.condition(condition);
        let (then, otherwise) = (self.operand(then, context), self.operand(otherwise, context));
        let (then, otherwise) = self.reconcile(then, otherwise);
        let (one, other) = (self.ty(then), self.ty(otherwise));
        if [self.ty(condition), one, other].contains(&TypeId::UNKNOWN) {
            return self.invalid();
        }
        // Arrays decay only if the arms do not agree as they are, or a pointer is wanted.
        let wanted = if let Context::Type(ty) = context { self.program.types.pointee(ty) } else { None };
        let [then, otherwise] =
            [then, otherwise].map(|arm| if one == other && wanted.is_none() { arm } else { self.decay(arm, span) });
        let Some(ty) = self.common_type(self.ty(then), self.ty(otherwise)) else {
            let (one, other) = self.show_both(one, other);
            return self.fail(span, format!("the arms of this conditional have no common type: {one} and {other}"));
        };
        let is_literal = self.is_literal(then) && self.is_literal(otherwise);
        let [then, otherwise] = [then, otherwise].map(|arm| self.convert(arm, ty, span));
        let node = self.choose(condition, then, otherwise);
        self.frame.body.nodes[node].is_literal = is_literal;
        node
    }

    pub(super) fn choose(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        if [condition, then, otherwise].iter().any(|&node| self.ty(node) == TypeId::UNKNOWN) {
            return self.invalid();
        }
        let &NodeKind::Constant(is_true) = self.kind(condition) else {
            return self.node(NodeKind::Conditional { condition, then, otherwise }, self.ty(then));
        };
        let taken = if is_true != 0 { then } else { otherwise };
        if self.is_place(taken) { self.sequence(Vec::new(), taken) } else { taken }
    }
}
