//! The System V x86-64 calling convention, which LLVM and Cranelift both leave to us for structs.
//!
//! A struct or array of up to 16 bytes is cut into eightbytes. One that holds only floats travels in an SSE
//! register, and any other in an integer register. If the registers that are left cannot take all of its
//! eightbytes, the whole of it goes on the stack, as anything larger does. A large result is written through
//! a pointer that the caller passes first.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::c_headers::declaration::{Class, Part};
use crate::syntax::with_stack;
use crate::target::CallingConvention;
use crate::types::{self, RecordOrigin, Type, TypeId, Types};
use crate::unit::{Extension, Layout, Parameter, Scalar, Signature};

/// An eightbyte, with its offset.
pub type Eightbyte = (i32, Scalar);

#[derive(Clone)]
pub enum Passing {
    Scalar(Scalar),
    /// No pieces for `None`, or for something of size 0.
    Pieces(SmallVec<Eightbyte, 2>),
    Memory,
}

pub struct Convention {
    pub signature: Signature,
    pub parameters: SmallVec<Passing, 6>,
    pub result: Passing,
}

pub struct Abi<'a> {
    types: &'a Types,
    pub rules: CallingConvention,
    parts: FxHashMap<TypeId, Rc<[Part]>>,
}

impl<'a> Abi<'a> {
    pub fn new(types: &'a Types) -> Self {
        let rules @ CallingConvention::SystemV = types.target.calling_convention();
        Self { types, rules, parts: FxHashMap::default() }
    }

    /// `None` for a struct, an array or `None`.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        Some(match self.types[ty] {
            Type::Float32 => Scalar::F32,
            Type::Float64 => Scalar::F64,
            Type::Pointer(_) | Type::Null => Scalar::Pointer,
            Type::Record(_) | Type::Optional(_) if self.types.is_handle(ty) => Scalar::Pointer,
            _ => integer_of_size(self.types.representation(ty)?.size.into()),
        })
    }

    pub fn layout(&self, ty: TypeId) -> Layout {
        self.types
            .extent(ty)
            .map_or(Layout { size: 0, align: 1 }, |extent| Layout { size: extent.size, align: extent.align })
    }

    /// Room for `ty` as whole stack slots. A typedef's alignment does not move an argument.
    pub fn padded(&self, ty: TypeId) -> Layout {
        let Layout { size, align } = self.layout(self.types.unqualified(ty));
        let slot = self.rules.stack_slot();
        Layout { size: size.next_multiple_of(slot.into()), align: align.max(slot) }
    }

    /// `extra` are the types of the arguments in the `...` part of one call.
    pub fn convention(&mut self, source: &types::Signature, extra: &[TypeId]) -> Convention {
        let mut signature = Signature::default();
        let (integer_registers, float_registers) = self.rules.argument_registers();
        let (mut integers, mut floats) = (0, 0);
        let result = self.passing(source.result);
        let result = self.unless_empty(result, source.result);
        match &result {
            Passing::Scalar(scalar) => signature.results.push((*scalar, self.extension(source.result))),
            Passing::Pieces(pieces) => {
                signature.results.extend(pieces.iter().map(|&(_, scalar)| (scalar, Extension::None)))
            }
            Passing::Memory => {
                signature.parameters.push(Parameter::ResultAddress(self.layout(self.types.unqualified(source.result))));
                integers += 1;
            }
        }
        let mut parameters = SmallVec::new();
        let mut fixed_count = signature.parameters.len();
        for (index, &ty) in source.parameters.iter().chain(extra).enumerate() {
            let mut passing = self.passing(ty);
            let scalars: SmallVec<Scalar, 2> = match &passing {
                Passing::Scalar(scalar) => [*scalar].into_iter().collect(),
                Passing::Pieces(pieces) => pieces.iter().map(|&(_, scalar)| scalar).collect(),
                Passing::Memory => SmallVec::new(),
            };
            let needs_floats = scalars.iter().filter(|scalar| scalar.is_float()).count();
            let needs_integers = scalars.len() - needs_floats;
            if integers + needs_integers <= integer_registers && floats + needs_floats <= float_registers {
                (integers, floats) = (integers + needs_integers, floats + needs_floats);
            } else if matches!(passing, Passing::Pieces(_)) {
                passing = Passing::Memory;
            }
            let is_on_stack = matches!(passing, Passing::Memory);
            let passing = self.unless_empty(passing, ty);
            match passing {
                Passing::Memory => signature.parameters.push(Parameter::Memory(self.padded(ty))),
                _ if is_on_stack => {}
                _ => signature
                    .parameters
                    .extend(scalars.iter().map(|&scalar| Parameter::Scalar(scalar, self.extension(ty)))),
            }
            parameters.push(passing);
            if index < source.parameters.len() {
                fixed_count = signature.parameters.len();
            }
        }
        signature.fixed_parameters = source.is_variadic.then_some(fixed_count as u32);
        Convention { signature, parameters, result }
    }

    /// A record that holds only padding may take registers, but never memory.
    fn unless_empty(&self, passing: Passing, ty: TypeId) -> Passing {
        let shape = || self.types.record(ty).and_then(|record| self.types.records[record].shape.as_ref());
        match passing {
            Passing::Memory if shape().is_some_and(|shape| shape.interior.is_empty) => Passing::Pieces(SmallVec::new()),
            _ => passing,
        }
    }

    fn extension(&self, ty: TypeId) -> Extension {
        match self.types.representation(ty) {
            Some(integer) if integer.size < 4 && integer.is_signed => Extension::Sign,
            Some(integer) if integer.size < 4 => Extension::Zero,
            _ => Extension::None,
        }
    }

    fn passing(&mut self, ty: TypeId) -> Passing {
        if let Some(scalar) = self.scalar(ty) {
            return Passing::Scalar(scalar);
        }
        let size = self.layout(ty).size;
        if size > self.rules.largest_in_registers() {
            return Passing::Memory;
        }
        let parts = self.parts(ty);
        if parts.iter().any(|part| part.class == Class::Memory || !part.offset.is_multiple_of(part.align.into())) {
            return Passing::Memory;
        }
        let piece = |offset: u64| {
            let inside = parts.iter().filter(|part| part.overlaps_eightbyte(offset));
            let length = (size - offset).min(8);
            let scalar = match inside.map(|part| part.class).max()? {
                Class::Integer => integer_of_size(length.next_power_of_two()),
                Class::Pointer => Scalar::Pointer,
                Class::Float if length == 4 => Scalar::F32,
                Class::Float => Scalar::F64,
                Class::Padding | Class::Memory => return None,
            };
            Some((offset as i32, scalar))
        };
        Passing::Pieces((0..size).step_by(8).filter_map(piece).collect())
    }

    /// Of a type that is small enough for registers.
    fn parts(&mut self, ty: TypeId) -> Rc<[Part]> {
        if let Some(parts) = self.parts.get(&ty) {
            return parts.clone();
        }
        let (types, size, mut parts) = (self.types, self.layout(ty).size, Vec::new());
        let mut add = |inner: &[Part], at: u64| {
            for part in inner.iter().map(|part| Part { offset: at + part.offset, ..*part }) {
                // Unions of unions would otherwise have exponentially many.
                if !parts.contains(&part) {
                    parts.push(part);
                }
            }
        };
        match &types[ty] {
            Type::Array(element, length) if size > 0 => {
                let inner = with_stack(|| self.parts(*element));
                (0..*length).for_each(|index| add(&inner, index * (size / length)));
            }
            Type::Array(..) | Type::None => {}
            Type::Optional(inner) if let Some(flag) = types.presence_flag(ty) => {
                add(&with_stack(|| self.parts(*inner)), 0);
                add(&self.parts(TypeId::BOOL), flag.offset);
            }
            Type::Record(record) if !types.is_handle(ty) => {
                match (&types.records[*record].origin, &types.records[*record].shape) {
                    (_, None) => {}
                    (RecordOrigin::C(_), Some(shape)) => add(&shape.interior.parts, 0),
                    (RecordOrigin::Source(_), Some(shape)) => {
                        for field in shape.fields.values() {
                            add(&with_stack(|| self.parts(field.ty)), field.position.offset);
                        }
                    }
                }
            }
            _ => {
                let class = match self.scalar(ty) {
                    Some(Scalar::Pointer) => Class::Pointer,
                    Some(Scalar::F32 | Scalar::F64) => Class::Float,
                    Some(_) => Class::Integer,
                    None => Class::Memory,
                };
                add(&[Part { offset: 0, size, class, align: size as u32 }], 0);
            }
        }
        self.parts.entry(ty).or_insert(parts.into()).clone()
    }
}

pub fn integer_of_size(bytes: u64) -> Scalar {
    match bytes {
        1 => Scalar::I8,
        2 => Scalar::I16,
        4 => Scalar::I32,
        _ => Scalar::I64,
    }
}
