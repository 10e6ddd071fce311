//! Operators and conversions on constants, exactly as the machine does them. `None` where the result is undefined.

use super::model::TypeId;
use super::table::Types;
use crate::syntax::ast::{BinaryOp, UnaryOp};

fn float(value: f64, ty: TypeId) -> u64 {
    // A `float64` holds the exact result of a `float32` operation closely enough that this rounds as once.
    if ty == TypeId::FLOAT32 { f64::from(value as f32) } else { value }.to_bits()
}

pub fn unary(types: &Types, op: UnaryOp, ty: TypeId, bits: u64) -> Option<u64> {
    Some(match op {
        UnaryOp::Not => bits ^ 1,
        UnaryOp::Negate if ty.is_float() => (-f64::from_bits(bits)).to_bits(),
        UnaryOp::Negate => types.integer(ty)?.wrap(-i128::from(bits)),
        UnaryOp::Complement => types.integer(ty)?.wrap((!bits).into()),
    })
}

/// `ty` is that of both operands.
pub fn binary(types: &Types, op: BinaryOp, ty: TypeId, left: u64, right: u64) -> Option<u64> {
    if ty.is_float() {
        let (left, right) = (f64::from_bits(left), f64::from_bits(right));
        return match op {
            BinaryOp::Add => Some(float(left + right, ty)),
            BinaryOp::Subtract => Some(float(left - right, ty)),
            BinaryOp::Multiply => Some(float(left * right, ty)),
            BinaryOp::Divide => Some(float(left / right, ty)),
            BinaryOp::Remainder => Some(float(left % right, ty)),
            _ => compare(op, left, right),
        };
    }
    let integer = types.representation(ty)?;
    let (left, right) = (integer.value(left), integer.value(right));
    let divides = right != 0 && left / right <= integer.max();
    let shifts = (0..integer.bits().into()).contains(&right);
    Some(integer.wrap(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide => divides.then(|| left / right)?,
        BinaryOp::Remainder => divides.then(|| left % right)?,
        BinaryOp::ShiftLeft => shifts.then(|| left << right)?,
        BinaryOp::ShiftRight => shifts.then(|| left >> right)?,
        BinaryOp::BitAnd => left & right,
        BinaryOp::BitOr => left | right,
        BinaryOp::BitXor => left ^ right,
        _ => return compare(op, left, right),
    }))
}

fn compare<T: PartialOrd>(op: BinaryOp, left: T, right: T) -> Option<u64> {
    Some(u64::from(match op {
        BinaryOp::Equal => left == right,
        BinaryOp::NotEqual => left != right,
        BinaryOp::Less => left < right,
        BinaryOp::LessEqual => left <= right,
        BinaryOp::Greater => left > right,
        BinaryOp::GreaterEqual => left >= right,
        _ => return None,
    }))
}

pub fn convert(types: &Types, from: TypeId, to: TypeId, bits: u64) -> Option<u64> {
    if from.is_float() {
        let value = f64::from_bits(bits);
        return match types.integer(to) {
            Some(integer) => Some(value as i128)
                .filter(|whole| !value.is_nan() && (integer.min()..=integer.max()).contains(whole))
                .map(|it| integer.wrap(it)),
            None if to == TypeId::BOOL => Some((value != 0.0).into()),
            None => Some(float(value, to)),
        };
    }
    let value = types.representation(from)?.value(bits);
    Some(match to {
        TypeId::BOOL => (value != 0).into(),
        TypeId::FLOAT32 => f64::from(value as f32).to_bits(),
        TypeId::FLOAT64 => (value as f64).to_bits(),
        _ => types.representation(to)?.wrap(value),
    })
}
