//! Literals and constants, and the types that they take from their context.

use super::Context;
use crate::check::Checker;
use crate::check::program::{Constant, NodeId, NodeKind, Value};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::ExprId;

impl Checker<'_> {
    pub(super) fn integer(&mut self, value: i128, ty: TypeId) -> NodeId {
        let bits = self.program.types.representation(ty).map_or(0, |integer| integer.wrap(value));
        self.node(NodeKind::Constant(bits), ty)
    }

    pub(super) fn boolean(&mut self, value: bool) -> NodeId {
        self.node(NodeKind::Constant(value.into()), TypeId::BOOL)
    }

    pub(super) fn string(&mut self, text: &str) -> NodeId {
        self.node(NodeKind::Text(text.as_bytes().into()), TypeId::TEXT)
    }

    pub(super) fn is_literal(&self, node: NodeId) -> bool {
        self.frame.body.nodes[node].is_literal
    }

    /// `value` may be negative. Under an unsigned type its magnitude must fit, and it wraps.
    #[inline]
    pub(super) fn integer_literal(&mut self, expr: ExprId, value: i128, default: TypeId, context: Context) -> NodeId {
        let types = &self.program.types;
        let is_large = value > i64::MAX.into();
        let ty = match context {
            Context::Type(TypeId::INT) if default == TypeId::SIZE => default,
            Context::Type(ty) if types.integer(ty).is_some() => ty,
            Context::Cast(ty) if is_large && types.integer(ty).is_some() => ty,
            Context::Cast(_) | Context::Type(TypeId::UNKNOWN) if is_large => TypeId::UINT64,
            _ => types.erased(default),
        };
        let Some(integer) = types.integer(ty) else { return self.invalid() };
        let fits = if integer.is_signed {
            (integer.min()..=integer.max()).contains(&value)
        } else {
            value.abs() <= integer.max()
        };
        let misfit = (!fits).then(|| {
            let error = Diagnostic::error(format!("{value} does not fit the type {}", self.show(ty)));
            error.note(format!("it holds {} to {}", integer.min(), integer.max()))
        });
        self.literal(expr, integer.wrap(value), ty, misfit)
    }

    pub(super) fn float_literal(
        &mut self,
        expr: ExprId,
        narrow: f32,
        wide: f64,
        default: TypeId,
        context: Context,
    ) -> NodeId {
        let ty = if let Context::Type(ty @ (TypeId::FLOAT32 | TypeId::FLOAT64)) = context { ty } else { default };
        let value = if ty == TypeId::FLOAT32 { narrow.into() } else { wide };
        // A constant may be infinite on purpose; a literal is so only by overflow.
        let is_written = matches!(self.tree()[expr].kind, crate::syntax::ast::ExprKind::Float(..));
        let overflows = value.is_infinite() && (is_written || wide.is_finite());
        let misfit =
            overflows.then(|| Diagnostic::error(format!("this number is too large for the type {}", self.show(ty))));
        self.literal(expr, value.to_bits(), ty, misfit)
    }

    #[inline]
    fn literal(&mut self, expr: ExprId, bits: u64, ty: TypeId, misfit: Option<Diagnostic>) -> NodeId {
        match misfit {
            Some(error) => _ = self.frame.misfits.insert(expr, (self.span(expr), error)),
            None if self.frame.misfits.is_empty() => {}
            None => _ = self.frame.misfits.swap_remove(&expr),
        }
        self.literal_node(NodeKind::Constant(bits), ty, true)
    }

    /// A use of a constant, by the name `expr`.
    pub(super) fn constant(&mut self, constant: Option<Constant>, expr: Option<ExprId>, context: Context) -> NodeId {
        let Some(Constant { value, ty, adapts }) = constant else { return self.invalid() };
        match (value, &self.program.types[ty], expr.filter(|_| adapts)) {
            (Value::Bits(bits), Type::Integer(integer), Some(expr)) => {
                self.integer_literal(expr, integer.value(bits), ty, context)
            }
            (Value::Float(narrow, wide), _, Some(expr)) => self.float_literal(expr, narrow, wide, ty, context),
            (Value::Float(_, wide), ..) => self.node(NodeKind::Constant(wide.to_bits()), ty),
            (Value::Bits(bits), ..) => self.node(NodeKind::Constant(bits), ty),
            (Value::Text(text), ..) => self.node(NodeKind::Text(text), ty),
        }
    }
}
