//! Scalars, signatures and operators as Cranelift spells them.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, AbiParam, ArgumentExtension, ArgumentPurpose, Opcode, Type, types};
use cranelift_codegen::isa::CallConv;

use crate::unit::{BinaryOp, Comparison, Extension, Parameter, Scalar, Signature};

pub const POINTER: Type = types::I64;

pub fn ty(scalar: Scalar) -> Type {
    match scalar {
        Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Pointer => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

pub fn signature(signature: &Signature, call_conv: CallConv) -> ir::Signature {
    let scalar = |scalar, extension| AbiParam {
        extension: match extension {
            Extension::None => ArgumentExtension::None,
            Extension::Sign => ArgumentExtension::Sext,
            Extension::Zero => ArgumentExtension::Uext,
        },
        ..AbiParam::new(ty(scalar))
    };
    let parameter = |parameter: &Parameter| match *parameter {
        Parameter::Scalar(ty, extension) => scalar(ty, extension),
        Parameter::Memory(layout) => AbiParam::special(POINTER, ArgumentPurpose::StructArgument(layout.size as u32)),
        Parameter::ResultAddress(_) => AbiParam::special(POINTER, ArgumentPurpose::StructReturn),
    };
    ir::Signature {
        params: signature.parameters.iter().map(parameter).collect(),
        returns: signature.results.iter().map(|&(ty, extension)| scalar(ty, extension)).collect(),
        call_conv,
    }
}

pub fn binary_opcode(op: BinaryOp, is_float: bool) -> Opcode {
    match op {
        BinaryOp::Add if is_float => Opcode::Fadd,
        BinaryOp::Subtract if is_float => Opcode::Fsub,
        BinaryOp::Multiply if is_float => Opcode::Fmul,
        BinaryOp::Divide if is_float => Opcode::Fdiv,
        BinaryOp::Add => Opcode::Iadd,
        BinaryOp::Subtract => Opcode::Isub,
        BinaryOp::Multiply => Opcode::Imul,
        BinaryOp::Divide => Opcode::Sdiv,
        BinaryOp::DivideUnsigned => Opcode::Udiv,
        BinaryOp::Remainder => Opcode::Srem,
        BinaryOp::RemainderUnsigned => Opcode::Urem,
        BinaryOp::And => Opcode::Band,
        BinaryOp::Or => Opcode::Bor,
        BinaryOp::Xor => Opcode::Bxor,
        BinaryOp::ShiftLeft => Opcode::Ishl,
        BinaryOp::ShiftRight => Opcode::Sshr,
        BinaryOp::ShiftRightUnsigned => Opcode::Ushr,
    }
}

pub fn condition_codes(comparison: Comparison) -> (IntCC, FloatCC) {
    match comparison {
        Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
        Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Comparison::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        Comparison::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        Comparison::BelowOrEqual => (IntCC::UnsignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Above => (IntCC::UnsignedGreaterThan, FloatCC::GreaterThan),
        Comparison::AboveOrEqual => (IntCC::UnsignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}
