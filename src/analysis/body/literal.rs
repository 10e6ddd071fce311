//! Literals and constants, and the types that they take from their context.

use std::rc::Rc;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{Constant, Value};
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::Context;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

impl Analyser<'_> {
    pub fn text_fact(&mut self, text: Rc<[u8]>, ty: TypeId) -> Fact {
        Fact::value(ty, Meaning::Text(self.declared.texts.push(text)))
    }

    /// A `str`, unless its place wants a pointer.
    pub fn string_literal(&mut self, text: Rc<[u8]>, context: Context) -> Fact {
        let ty = match context {
            Context::Type(ty) | Context::Cast(ty) if self.types.pointee(ty).is_some() => TypeId::TEXT,
            Context::Variadic => TypeId::TEXT,
            _ => self.str_type(),
        };
        Fact { is_literal: true, ..self.text_fact(text, ty) }
    }

    /// `value` may be negative. Under an unsigned type its magnitude must fit, and it wraps.
    #[inline]
    pub fn integer_literal(&mut self, expr: ExprId, value: i128, default: TypeId, context: Context) -> Fact {
        let types = &self.types;
        let is_large = value > i64::MAX.into();
        let ty = match context {
            Context::Type(TypeId::INT) if default == TypeId::SIZE => default,
            Context::Type(ty) if types.integer(ty).is_some() => ty,
            Context::Cast(ty) if is_large && types.integer(ty).is_some() => ty,
            Context::Cast(_) | Context::Type(TypeId::UNKNOWN) if is_large => TypeId::UINT64,
            _ => types.erased(default),
        };
        let Some(integer) = types.integer(ty) else { return Fact::UNKNOWN };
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

    pub fn float_literal(&mut self, expr: ExprId, narrow: f32, wide: f64, default: TypeId, context: Context) -> Fact {
        let ty = if let Context::Type(ty @ (TypeId::FLOAT32 | TypeId::FLOAT64)) = context { ty } else { default };
        let value = if ty == TypeId::FLOAT32 { narrow.into() } else { wide };
        // A constant may be infinite on purpose; a literal is so only by overflow.
        let is_written = matches!(self.nodes()[expr].kind, ExprKind::Float(..));
        let overflows = value.is_infinite() && (is_written || wide.is_finite());
        let misfit =
            overflows.then(|| Diagnostic::error(format!("this number is too large for the type {}", self.show(ty))));
        self.literal(expr, value.to_bits(), ty, misfit)
    }

    #[inline]
    fn literal(&mut self, expr: ExprId, bits: u64, ty: TypeId, misfit: Option<Diagnostic>) -> Fact {
        match misfit {
            Some(error) if !self.frame.is_partial => _ = self.frame.misfits.insert(expr, error),
            _ if self.frame.misfits.is_empty() => {}
            _ => _ = self.frame.misfits.swap_remove(&expr),
        }
        Fact { is_literal: true, ..self.value_fact(ty, Meaning::Constant(bits)) }
    }

    /// A use of a constant, by the name `expr`.
    pub fn constant(&mut self, constant: Option<Constant>, expr: ExprId, context: Context) -> Fact {
        let Some(Constant { value, ty, adapts }) = constant else { return Fact::UNKNOWN };
        match (value, &self.types[ty]) {
            (Value::Bits(bits), Type::Integer(integer)) if adapts => {
                self.integer_literal(expr, integer.value(bits), ty, context)
            }
            (Value::Float(narrow, wide), _) if adapts => self.float_literal(expr, narrow, wide, ty, context),
            (Value::Float(_, wide), _) => self.value_fact(ty, Meaning::Constant(wide.to_bits())),
            (Value::Bits(bits), _) => self.value_fact(ty, Meaning::Constant(bits)),
            (Value::Text(text), _) if self.types.is_str(ty) && adapts => self.string_literal(text, context),
            (Value::Text(text), _) => self.text_fact(text, ty),
        }
    }
}
