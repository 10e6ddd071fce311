//! Operators as LLVM spells them.

use inkwell::values::InstructionOpcode;
use inkwell::{FloatPredicate, IntPredicate};

use crate::unit::{BinaryOp, Comparison, Conversion, Scalar};

pub fn binary_opcode(op: BinaryOp, is_float: bool) -> InstructionOpcode {
    match op {
        BinaryOp::Add if is_float => InstructionOpcode::FAdd,
        BinaryOp::Subtract if is_float => InstructionOpcode::FSub,
        BinaryOp::Multiply if is_float => InstructionOpcode::FMul,
        BinaryOp::Divide if is_float => InstructionOpcode::FDiv,
        BinaryOp::Add => InstructionOpcode::Add,
        BinaryOp::Subtract => InstructionOpcode::Sub,
        BinaryOp::Multiply => InstructionOpcode::Mul,
        BinaryOp::Divide => InstructionOpcode::SDiv,
        BinaryOp::DivideUnsigned => InstructionOpcode::UDiv,
        BinaryOp::Remainder => InstructionOpcode::SRem,
        BinaryOp::RemainderUnsigned => InstructionOpcode::URem,
        BinaryOp::And => InstructionOpcode::And,
        BinaryOp::Or => InstructionOpcode::Or,
        BinaryOp::Xor => InstructionOpcode::Xor,
        BinaryOp::ShiftLeft => InstructionOpcode::Shl,
        BinaryOp::ShiftRight => InstructionOpcode::AShr,
        BinaryOp::ShiftRightUnsigned => InstructionOpcode::LShr,
    }
}

pub fn predicates(comparison: Comparison) -> (IntPredicate, FloatPredicate) {
    match comparison {
        Comparison::Equal => (IntPredicate::EQ, FloatPredicate::OEQ),
        Comparison::NotEqual => (IntPredicate::NE, FloatPredicate::UNE),
        Comparison::Less => (IntPredicate::SLT, FloatPredicate::OLT),
        Comparison::LessOrEqual => (IntPredicate::SLE, FloatPredicate::OLE),
        Comparison::Greater => (IntPredicate::SGT, FloatPredicate::OGT),
        Comparison::GreaterOrEqual => (IntPredicate::SGE, FloatPredicate::OGE),
        Comparison::Below => (IntPredicate::ULT, FloatPredicate::OLT),
        Comparison::BelowOrEqual => (IntPredicate::ULE, FloatPredicate::OLE),
        Comparison::Above => (IntPredicate::UGT, FloatPredicate::OGT),
        Comparison::AboveOrEqual => (IntPredicate::UGE, FloatPredicate::OGE),
    }
}

pub fn conversion_opcode(conversion: Conversion, to: Scalar) -> InstructionOpcode {
    match conversion {
        Conversion::Truncate => InstructionOpcode::Trunc,
        Conversion::SignExtend => InstructionOpcode::SExt,
        Conversion::ZeroExtend => InstructionOpcode::ZExt,
        Conversion::SignedToFloat => InstructionOpcode::SIToFP,
        Conversion::UnsignedToFloat => InstructionOpcode::UIToFP,
        Conversion::FloatToSigned => InstructionOpcode::FPToSI,
        Conversion::FloatToUnsigned => InstructionOpcode::FPToUI,
        Conversion::FloatToFloat if to == Scalar::F64 => InstructionOpcode::FPExt,
        Conversion::FloatToFloat => InstructionOpcode::FPTrunc,
        Conversion::IntegerToPointer => InstructionOpcode::IntToPtr,
        Conversion::PointerToInteger => InstructionOpcode::PtrToInt,
    }
}
