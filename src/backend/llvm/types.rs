//! Scalars and signatures as LLVM spells them.

use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::llvm_sys::core::LLVMArrayType2;
use inkwell::types::{ArrayType, AsTypeRef, BasicType, BasicTypeEnum, FunctionType};

use crate::unit::{Extension, Layout, Parameter, Scalar, Signature};

pub fn scalar(context: &Context, scalar: Scalar) -> BasicTypeEnum<'_> {
    match scalar {
        Scalar::I8 => context.i8_type().into(),
        Scalar::I16 => context.i16_type().into(),
        Scalar::I32 => context.i32_type().into(),
        Scalar::I64 => context.i64_type().into(),
        Scalar::F32 => context.f32_type().into(),
        Scalar::F64 => context.f64_type().into(),
        Scalar::Pointer => context.ptr_type(AddressSpace::default()).into(),
    }
}

pub fn bytes(context: &Context, count: u64) -> ArrayType<'_> {
    // SAFETY: the result is an array type of this context. inkwell's own call takes a 32-bit length.
    unsafe { ArrayType::new(LLVMArrayType2(context.i8_type().as_type_ref(), count)) }
}

pub fn attribute(context: &Context, name: &str, value: u64) -> Attribute {
    context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
}

/// A function type, with the attributes that a declaration and each call must repeat.
pub struct Prototype<'ctx> {
    pub ty: FunctionType<'ctx>,
    pub attributes: Vec<(AttributeLoc, Attribute)>,
}

impl<'ctx> Prototype<'ctx> {
    pub fn new(context: &'ctx Context, signature: &Signature) -> Self {
        Self { ty: function_type(context, signature), attributes: attributes(context, signature) }
    }
}

fn function_type<'ctx>(context: &'ctx Context, signature: &Signature) -> FunctionType<'ctx> {
    let fixed = signature.fixed_parameters.map_or(signature.parameters.len(), |count| count as usize);
    let parameters: Vec<_> = signature.parameters[..fixed]
        .iter()
        .map(|parameter| match *parameter {
            Parameter::Scalar(ty, _) => scalar(context, ty).into(),
            Parameter::Memory(_) | Parameter::ResultAddress(_) => scalar(context, Scalar::Pointer).into(),
        })
        .collect();
    let is_variadic = signature.fixed_parameters.is_some();
    let results: Vec<_> = signature.results.iter().map(|&(ty, _)| scalar(context, ty)).collect();
    match results[..] {
        [] => context.void_type().fn_type(&parameters, is_variadic),
        [only] => only.fn_type(&parameters, is_variadic),
        _ => context.struct_type(&results, false).fn_type(&parameters, is_variadic),
    }
}

fn attributes(context: &Context, signature: &Signature) -> Vec<(AttributeLoc, Attribute)> {
    let extension = |extension| match extension {
        Extension::None => None,
        Extension::Sign => Some(attribute(context, "signext", 0)),
        Extension::Zero => Some(attribute(context, "zeroext", 0)),
    };
    let pointee = |name, layout: Layout| {
        context.create_type_attribute(Attribute::get_named_enum_kind_id(name), bytes(context, layout.size).into())
    };
    let mut attributes = Vec::new();
    for (index, parameter) in (0..).zip(&signature.parameters) {
        let mut add = |attribute| attributes.push((AttributeLoc::Param(index), attribute));
        match *parameter {
            Parameter::Scalar(_, how) => extension(how).into_iter().for_each(add),
            Parameter::Memory(layout) => {
                add(pointee("byval", layout));
                add(attribute(context, "align", layout.align.into()));
            }
            Parameter::ResultAddress(layout) => add(pointee("sret", layout)),
        }
    }
    if let [(_, how)] = signature.results[..] {
        attributes.extend(extension(how).map(|attribute| (AttributeLoc::Return, attribute)));
    }
    attributes
}
