//! What lies inside a record, as far as copying it and passing it by value go.

use clang_sys::*;

use crate::c::clang::Ty;
use crate::c::declaration::{Class, Interior, LARGEST_IN_REGISTERS, Part};

pub fn of(record: Ty) -> Interior {
    let mut parts = Vec::new();
    if record.size().is_some_and(|size| size <= LARGEST_IN_REGISTERS) {
        add_parts(record, 0, &mut parts);
    }
    Interior { has_volatile: has_volatile(record), parts }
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

fn add_parts(ty: Ty, offset: u64, parts: &mut Vec<Part>) {
    let ty = ty.canonical();
    let size = ty.size().unwrap_or(0);
    let mut scalar = |class| parts.push(Part { offset, size, class, align: size as u32 });
    match ty.kind() {
        CXType_Record => {
            for field in ty.fields() {
                let start = 8 * offset + field.bit_offset().unwrap_or(0);
                match field.bit_width() {
                    None => add_parts(field.ty(), start / 8, parts),
                    Some(0) => {}
                    Some(width) => {
                        let size = (start % 8 + u64::from(width)).div_ceil(8);
                        parts.push(Part { offset: start / 8, size, class: Class::Integer, align: 1 });
                    }
                }
            }
        }
        _ if size == 0 => {}
        CXType_ConstantArray => {
            let stride = ty.element().size().unwrap_or(size);
            (0..size).step_by(stride as usize).for_each(|at| add_parts(ty.element(), offset + at, parts));
        }
        CXType_Atomic => add_parts(ty.atomic_value(), offset, parts),
        CXType_Float | CXType_Double => scalar(Class::Float),
        CXType_Pointer => scalar(Class::Pointer),
        CXType_Bool..=CXType_LongLong | CXType_Enum => scalar(Class::Integer),
        _ => scalar(Class::Memory),
    }
}
