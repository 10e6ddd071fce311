//! What lies inside a record, as far as copying it and passing it by value go.
//!
//! gcc and clang read the System V rules differently for unusual records, so each is followed as it is.

use clang_sys::*;

use crate::c_headers::clang::{Cursor, Ty};
use crate::c_headers::declaration::{Class, Interior, Part};
use crate::c_headers::dialect::{CompilerDialect, Family};
use crate::target::CallingConvention;

const LARGEST_IN_REGISTERS: u64 = CallingConvention::SystemV.largest_in_registers();

/// One that is aligned beyond that may be a vector, which has wider registers.
pub fn may_use_registers(ty: Ty) -> bool {
    ty.size().is_some_and(|size| size <= LARGEST_IN_REGISTERS)
        || ty.align().is_some_and(|align| u64::from(align) > LARGEST_IN_REGISTERS)
}

pub fn of(record: Ty, &CompilerDialect { family, target, .. }: &CompilerDialect) -> Interior {
    let CallingConvention::SystemV = target.calling_convention();
    let mut classifier = Classifier { family, parts: Vec::new() };
    if record.size().is_some_and(|size| size <= LARGEST_IN_REGISTERS) {
        classifier.add(record, 0);
    }
    let is_empty = family != Family::Clang && is_empty(record);
    Interior { has_volatile: has_volatile(record), is_empty, parts: classifier.parts }
}

fn has_volatile(ty: Ty) -> bool {
    let ty = ty.canonical();
    match ty.kind() {
        CXType_Record => {
            ty.fields().iter().any(|field| field.ty().canonical().is_volatile() || has_volatile(field.ty()))
        }
        CXType_ConstantArray => has_volatile(ty.element()),
        kind => kind == CXType_Atomic,
    }
}

fn is_empty(ty: Ty) -> bool {
    let ty = ty.canonical();
    match ty.kind() {
        CXType_Record => ty.fields().into_iter().all(|field| is_padding(field) || is_empty(field.ty())),
        CXType_ConstantArray | CXType_IncompleteArray => ty.length() == Some(0) || is_empty(ty.element()),
        _ => false,
    }
}

fn is_padding(field: Cursor) -> bool {
    field.bit_width().is_some() && field.name().is_empty()
}

struct Classifier {
    family: Family,
    parts: Vec<Part>,
}

impl Classifier {
    fn push(&mut self, offset: u64, size: u64, class: Class, align: u64) {
        self.parts.push(Part { offset, size, class, align: align as u32 });
    }

    fn add(&mut self, ty: Ty, offset: u64) {
        let ty = ty.canonical();
        let size = ty.size().unwrap_or(0);
        if self.family == Family::Clang {
            self.push(offset, 0, Class::Padding, ty.align().unwrap_or(1).into());
        }
        let class = match (ty.kind(), self.family) {
            // To gcc, something of no size still has a class unless it lies between two eightbytes.
            (_, Family::Gcc { .. }) if size == 0 && offset.is_multiple_of(8) => return,
            (CXType_Record, _) => return ty.fields().into_iter().for_each(|field| self.add_field(ty, field, offset)),
            (CXType_ConstantArray, _) => return self.add_array(ty.element(), size, offset),
            (CXType_IncompleteArray, Family::Gcc { .. }) => return,
            (CXType_Atomic, Family::Gcc { .. }) => return self.add(ty.atomic_value(), offset),
            (CXType_Float | CXType_Double, _) => Class::Float,
            (CXType_Pointer, _) => Class::Pointer,
            (CXType_Bool..=CXType_LongLong | CXType_Enum, _) => Class::Integer,
            _ => Class::Memory,
        };
        self.push(offset, size, class, size.max(1));
    }

    fn add_array(&mut self, element: Ty, size: u64, offset: u64) {
        let (first, stride) = (self.parts.len(), element.size().unwrap_or(0));
        if self.family == Family::Clang {
            return (0..size).step_by(stride.max(1) as usize).for_each(|at| self.add(element, offset + at));
        }
        // gcc classifies the first element, even if there is none, and repeats the result over the eightbytes.
        let (start, end) = (offset / 8 * 8, (offset + size).next_multiple_of(8));
        if offset % 8 + stride > LARGEST_IN_REGISTERS {
            return self.push(offset, 0, Class::Memory, 1);
        }
        self.add(element, offset);
        let inner = self.parts.split_off(first);
        self.parts.extend(inner.iter().map(|part| Part { size: 0, ..*part }));
        let period = (offset + stride - start).next_multiple_of(8).max(8);
        for at in (start..end).step_by(8) {
            let model = start + (at - start) % period;
            let class = inner.iter().filter(|part| part.overlaps_eightbyte(model)).map(|part| part.class).max();
            let from = at.max(offset);
            let length = ((at + 8).min(offset + size) - from).max(1);
            self.push(from, length, class.unwrap_or(Class::Padding), 1);
        }
    }

    fn add_field(&mut self, record: Ty, field: Cursor, offset: u64) {
        let position = field.bit_offset().unwrap_or(0);
        let (offset, shift) = (offset + position / 8, position % 8);
        let Some(width) = field.bit_width().map(u64::from) else { return self.add(field.ty(), offset) };
        let bytes = (shift + width).div_ceil(8);
        let Family::Gcc { major } = self.family else {
            return self.push(offset, bytes, if is_padding(field) { Class::Padding } else { Class::Integer }, 1);
        };
        // gcc takes some bit-fields for whole integers, which then have to be aligned.
        let whole = width.div_ceil(8).next_power_of_two();
        let is_packed = || {
            [field, record.declaration()]
                .iter()
                .any(|it| it.children().iter().any(|child| child.kind() == CXCursor_PackedAttr))
        };
        if record.declaration().kind() == CXCursor_UnionDecl
            || width == 8 * whole && position.is_multiple_of(width) && !is_packed()
        {
            self.push(offset, whole, Class::Integer, whole);
        } else if width > 0 {
            self.push(offset, bytes, Class::Integer, 1);
        } else if major < 12 && !offset.is_multiple_of(8) {
            self.push(offset, 1, Class::Integer, 1);
        }
    }
}
