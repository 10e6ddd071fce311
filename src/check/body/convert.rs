//! Implicit conversions and casts.

use super::{Context, fold};
use crate::check::Checker;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::ExprId;

impl Checker<'_> {
    /// Between values. An array's decay needs a place too, and is not counted here.
    pub(super) fn converts(&self, from: TypeId, to: TypeId) -> bool {
        self.program.types.erased(from) == self.program.types.erased(to)
            || matches!((from, to), (TypeId::SIZE, TypeId::INT) | (TypeId::INT, TypeId::SIZE))
            || match (&self.program.types[from], &self.program.types[to]) {
                (Type::Integer(from), Type::Integer(to)) => from.is_signed == to.is_signed && from.size <= to.size,
                (Type::Integer(_), Type::Float32 | Type::Float64) | (Type::Float32, Type::Float64) => true,
                (Type::Pointer(_), Type::Pointer(_)) => from == TypeId::ADDRESS || to == TypeId::ADDRESS,
                (Type::Null, Type::Pointer(_)) => true,
                _ => false,
            }
    }

    pub(super) fn common_type(&self, left: TypeId, right: TypeId) -> Option<TypeId> {
        if (left, right) == (TypeId::INT, TypeId::SIZE) {
            return Some(right);
        }
        self.converts(right, left).then_some(left).or_else(|| self.converts(left, right).then_some(right))
    }

    fn casts(&self, from: TypeId, to: TypeId) -> bool {
        match (&self.program.types[from], &self.program.types[to]) {
            (Type::Integer(_), Type::Pointer(_) | Type::Enum(_)) | (Type::Enum(_), Type::Enum(_)) => true,
            (Type::Pointer(_) | Type::Null, Type::Pointer(_) | Type::Integer(_) | Type::Bool) => true,
            (Type::Integer(_) | Type::Float32 | Type::Float64 | Type::Bool | Type::Enum(_), _) => {
                to == TypeId::BOOL || self.program.types.is_number(to)
            }
            _ => false,
        }
    }

    #[inline]
    pub(super) fn convert(&mut self, node: NodeId, to: TypeId, span: Span) -> NodeId {
        if self.ty(node) == to { node } else { self.convert_other(node, to, span) }
    }

    fn convert_other(&mut self, original: NodeId, to: TypeId, span: Span) -> NodeId {
        let to = self.program.types.of_value(to);
        let node = if self.program.types.pointee(to).is_some() { self.decay(original, span) } else { original };
        let from = self.ty(node);
        if from == TypeId::UNKNOWN || to == TypeId::UNKNOWN {
            return self.invalid();
        } else if self.converts(from, to) {
            return if self.program.types.is_aggregate(to) { node } else { self.changed(node, to) };
        }
        let (wanted, found) = self.show_both(to, self.ty(original));
        let error = Diagnostic::error(format!("expected {wanted}, found {found}"));
        let error = match self.program.types.pointee(to) {
            Some(pointee) if pointee == from && self.is_place(node) => error.help("`addr(...)` gives a pointer to it"),
            Some(_) if self.is_literal(node) && matches!(self.kind(node), NodeKind::Constant(0)) => {
                error.help("the pointer to nothing is `null`")
            }
            _ if self.program.types.pointee(from) == Some(to) => error.help("`[0]` gives what a pointer points at"),
            pointee if self.casts(from, to) && pointee.is_some() == self.program.types.pointee(from).is_some() => {
                error.help(format!("a cast converts it: `{}(...)`", self.program.types.name(to)))
            }
            _ => error,
        };
        self.reject(span, error)
    }

    /// A conversion that is known to be allowed. The result is never a place.
    pub(super) fn changed(&mut self, node: NodeId, to: TypeId) -> NodeId {
        let kind = match *self.kind(node) {
            NodeKind::Constant(bits) => {
                fold::convert(&self.program.types, self.ty(node), to, bits).map(NodeKind::Constant)
            }
            NodeKind::Text(ref text) if self.program.types.pointee(to).is_some() => Some(NodeKind::Text(text.clone())),
            _ => None,
        };
        self.node(kind.unwrap_or(NodeKind::Convert(node)), to)
    }

    /// An array as a pointer to its first element. Anything else stays as it is.
    pub(super) fn decay(&mut self, node: NodeId, span: Span) -> NodeId {
        match self.program.types[self.ty(node)] {
            Type::Array(element, _) if self.is_place(node) => self.first_element(node, element),
            Type::Array(..) => {
                self.fail(span, "this array is a temporary value, so it gives no pointer; put it in a variable")
            }
            _ => node,
        }
    }

    pub(super) fn first_element(&mut self, array: NodeId, element: TypeId) -> NodeId {
        self.pointer_into(array, element)
    }

    pub(super) fn cast(&mut self, to: TypeId, arguments: &[ExprId], span: Span) -> NodeId {
        let &[operand] = arguments else {
            self.check_only(arguments);
            return self.fail(span, format!("a cast to {} takes one value", self.show(to)));
        };
        let to = self.program.types.of_value(to);
        let original = self.value(operand, Context::Cast(to));
        let node = self.decay(original, span);
        match self.ty(node) {
            TypeId::UNKNOWN => self.node(NodeKind::Invalid, if to == TypeId::NONE { TypeId::UNKNOWN } else { to }),
            from if self.casts(from, to) => self.changed(node, to),
            _ => self.fail(span, format!("cannot cast {} to {}", self.show(self.ty(original)), self.show(to))),
        }
    }

    /// C's default promotions, for an argument in the `...` part.
    pub(super) fn promoted(&mut self, expr: ExprId) -> NodeId {
        let node = self.value(expr, Context::None);
        let node = self.decay(node, self.span(expr));
        let ty = self.ty(node);
        match self.program.types.representation(ty) {
            Some(integer) if integer.size < 4 => self.changed(node, TypeId::integer(4, integer.is_signed)),
            None if ty == TypeId::FLOAT32 => self.changed(node, TypeId::FLOAT64),
            _ => node,
        }
    }
}
