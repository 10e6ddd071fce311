//! The System V x86-64 calling convention, which LLVM and Cranelift both leave to us for structs.
//!
//! A struct or array of up to 16 bytes is cut into eightbytes. One that holds only floats travels in an SSE
//! register, and any other in an integer register. If the registers that are left cannot take all of its
//! eightbytes, the whole of it goes on the stack, as anything larger does. A large result is written through
//! a pointer that the caller passes first.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::check::types::{self, Type, TypeId, Types};
use crate::syntax::with_stack;
use crate::unit::{Extension, Layout, Parameter, Scalar, Signature};

const LARGEST_IN_REGISTERS: usize = 16;
const INTEGER_REGISTERS: usize = 6;
const SSE_REGISTERS: usize = 8;

/// Where two things share a byte or an eightbyte, the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    Float,
    /// An integer, but the optimiser does better for knowing what it is.
    Pointer,
    Integer,
    Memory,
}

/// An eightbyte, with its offset.
pub type Piece = (i32, Scalar);

#[derive(Clone)]
pub enum Passing {
    Scalar(Scalar),
    /// No pieces for `None`, or for something of size 0.
    Pieces(SmallVec<[Piece; 2]>),
    Memory,
}

pub struct Convention {
    pub signature: Signature,
    pub parameters: SmallVec<[Passing; 6]>,
    pub result: Passing,
}

pub struct Abi<'a> {
    types: &'a Types,
    classes: FxHashMap<TypeId, [Class; LARGEST_IN_REGISTERS]>,
}

impl<'a> Abi<'a> {
    pub fn new(types: &'a Types) -> Self {
        Self { types, classes: FxHashMap::default() }
    }

    /// `None` for a struct, an array or `None`.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        Some(match self.types[ty] {
            Type::Float32 => Scalar::F32,
            Type::Float64 => Scalar::F64,
            Type::Pointer(_) | Type::Null => Scalar::Pointer,
            _ => integer_of_size(self.types.representation(ty)?.size.into()),
        })
    }

    pub fn layout(&self, ty: TypeId) -> Layout {
        self.types
            .extent(ty)
            .map_or(Layout { size: 0, align: 1 }, |extent| Layout { size: extent.size, align: extent.align })
    }

    /// Room for `ty` as whole eightbytes.
    pub fn padded(&self, ty: TypeId) -> Layout {
        let Layout { size, align } = self.layout(ty);
        Layout { size: size.next_multiple_of(8), align: align.max(8) }
    }

    /// `extra` are the types of the arguments in the `...` part of one call.
    pub fn convention(&mut self, source: &types::Signature, extra: &[TypeId]) -> Convention {
        let mut signature = Signature::default();
        let (mut integers, mut floats) = (0, 0);
        let result = self.passing(source.result);
        match &result {
            Passing::Scalar(scalar) => signature.results.push((*scalar, self.extension(source.result))),
            Passing::Pieces(pieces) => {
                signature.results.extend(pieces.iter().map(|&(_, scalar)| (scalar, Extension::None)))
            }
            Passing::Memory => {
                signature.parameters.push(Parameter::ResultAddress(self.layout(source.result)));
                integers += 1;
            }
        }
        let mut parameters = SmallVec::new();
        let mut fixed_count = signature.parameters.len();
        for (index, &ty) in source.parameters.iter().chain(extra).enumerate() {
            let mut passing = self.passing(ty);
            let scalars: SmallVec<[Scalar; 2]> = match &passing {
                Passing::Scalar(scalar) => [*scalar].into_iter().collect(),
                Passing::Pieces(pieces) => pieces.iter().map(|&(_, scalar)| scalar).collect(),
                Passing::Memory => SmallVec::new(),
            };
            let needs_floats = scalars.iter().filter(|scalar| scalar.is_float()).count();
            let needs_integers = scalars.len() - needs_floats;
            if integers + needs_integers <= INTEGER_REGISTERS && floats + needs_floats <= SSE_REGISTERS {
                (integers, floats) = (integers + needs_integers, floats + needs_floats);
            } else if matches!(passing, Passing::Pieces(_)) {
                passing = Passing::Memory;
            }
            match passing {
                Passing::Memory => signature.parameters.push(Parameter::Memory(self.padded(ty))),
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
        let size = self.layout(ty).size as usize;
        if size > LARGEST_IN_REGISTERS {
            return Passing::Memory;
        }
        let mut pieces = SmallVec::new();
        for (offset, eightbyte) in (0..).step_by(8).zip(self.classes(ty)[..size].chunks(8)) {
            pieces.push(match eightbyte.iter().max() {
                Some(Class::Memory) => return Passing::Memory,
                Some(Class::Integer) => (offset, integer_of_size(eightbyte.len().next_power_of_two())),
                Some(Class::Pointer) => (offset, Scalar::Pointer),
                Some(Class::Float) => (offset, if eightbyte.len() == 4 { Scalar::F32 } else { Scalar::F64 }),
                Some(Class::Padding) | None => continue,
            });
        }
        Passing::Pieces(pieces)
    }

    /// The class of each byte of a type that is small enough for registers.
    fn classes(&mut self, ty: TypeId) -> [Class; LARGEST_IN_REGISTERS] {
        if let Some(&classes) = self.classes.get(&ty) {
            return classes;
        }
        let (types, size) = (self.types, self.layout(ty).size as usize);
        let mut classes = [Class::Padding; LARGEST_IN_REGISTERS];
        let mut merge = |offset: u64, part: &[Class]| {
            classes.iter_mut().skip(offset as usize).zip(part).for_each(|(class, &other)| *class = other.max(*class));
        };
        match &types[ty] {
            Type::Array(element, length) if size > 0 => {
                let part = with_stack(|| self.classes(*element));
                (0..*length).for_each(|index| merge(index * (size as u64 / length), &part));
            }
            Type::Array(..) | Type::None => {}
            Type::Record(record) => {
                for field in types.records[*record].shape.iter().flat_map(|shape| shape.fields.values()) {
                    let is_aligned = field.position.offset.is_multiple_of(self.layout(field.ty).align.into());
                    match field.position.bits {
                        Some(bits) => merge(
                            field.position.offset,
                            &[Class::Integer; 9][..usize::from(bits.shift + bits.width).div_ceil(8)],
                        ),
                        None if is_aligned => merge(field.position.offset, &with_stack(|| self.classes(field.ty))),
                        None => merge(0, &[Class::Memory]),
                    }
                }
            }
            _ => match self.scalar(ty) {
                Some(Scalar::Pointer) => merge(0, &[Class::Pointer; 8]),
                Some(scalar) => merge(0, &[if scalar.is_float() { Class::Float } else { Class::Integer }; 8][..size]),
                None => merge(0, &[Class::Memory]),
            },
        }
        self.classes.insert(ty, classes);
        classes
    }
}

fn integer_of_size(bytes: usize) -> Scalar {
    match bytes {
        1 => Scalar::I8,
        2 => Scalar::I16,
        4 => Scalar::I32,
        _ => Scalar::I64,
    }
}
