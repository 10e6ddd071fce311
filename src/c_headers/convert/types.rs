//! C's types as pyxc sees them.

use clang_sys::*;
use compact_str::{CompactString, format_compact};

use super::interior;
use crate::c_headers::clang::{Cursor, Ty};
use crate::c_headers::declaration::{Access, Field, Qualifiers, Record, RecordName, Signature, Type};
use crate::c_headers::dialect::CompilerDialect;
use crate::cache::Key;

pub fn convert(ty: Ty) -> Type {
    peel(ty).qualified(if ty.is_volatile() { Access::Volatile } else { Access::Plain }.into())
}

/// `inner`, which `outer` stands for and may align differently.
fn aligned_as(outer: Ty, inner: Ty, access: Access) -> Type {
    convert(inner).qualified(Qualifiers { access, align: outer.align().filter(|&align| Some(align) != inner.align()) })
}

/// Typedefs are peeled one by one, because `size_t` must be told from `unsigned long`.
fn peel(ty: Ty) -> Type {
    let integer = |signed| Type::Integer { size: ty.size().unwrap_or_default() as u8, signed };
    match ty.kind() {
        // clang goes on with `int` in place of a type that it does not know.
        CXType_Typedef if ty.declaration().is_invalid() => Type::Unsupported(ty.declaration().name()),
        CXType_Typedef if ty.declaration().name() == "size_t" => integer(true),
        CXType_Typedef => aligned_as(ty, ty.declaration().aliased_type(), Access::Plain),
        CXType_Elaborated => convert(ty.unelaborated()),
        CXType_Void => Type::Void,
        CXType_Bool => Type::Bool,
        // Plain `char` is `int8` even under `-funsigned-char`, so that strings stay strings.
        CXType_Char_S | CXType_Char_U | CXType_SChar => integer(true),
        CXType_Short | CXType_Int | CXType_Long | CXType_LongLong => integer(true),
        CXType_UChar | CXType_UShort | CXType_UInt | CXType_ULong | CXType_ULongLong => integer(false),
        CXType_Float => Type::Float32,
        CXType_Double => Type::Float64,
        CXType_Enum if ty.size() == Some(4) => integer(!exceeds_int(ty.declaration())),
        CXType_Enum if ty.size().is_some() => convert(ty.declaration().enum_storage()),
        // Any other size takes a lock, which only libatomic has.
        CXType_Atomic if matches!(ty.atomic_value().size(), Some(1 | 2 | 4 | 8)) => {
            aligned_as(ty, ty.atomic_value(), Access::Atomic)
        }
        CXType_Pointer => Type::Pointer(convert(ty.pointee()).into()),
        CXType_ConstantArray | CXType_IncompleteArray => match convert(ty.element()) {
            Type::Record(name) if name.display == "__va_list_tag" => Type::Unsupported("va_list".into()),
            element => Type::Array(element.into(), ty.length().unwrap_or(0)),
        },
        CXType_Record => Type::Record(record_name(ty.declaration())),
        CXType_FunctionProto | CXType_FunctionNoProto if ty.follows_c_convention() => {
            Type::Function(Box::new(Signature {
                parameters: ty.parameters().map(parameter).collect(),
                result: passed(ty.result()),
                // libclang calls `int f()` variadic, but headers write it for a function of no parameters.
                variadic: ty.kind() == CXType_FunctionProto && ty.is_variadic(),
            }))
        }
        kind if kind != ty.canonical().kind() => aligned_as(ty, ty.canonical(), Access::Plain),
        _ => Type::Unsupported(spelling(ty.canonical())),
    }
}

fn exceeds_int(enumeration: Cursor) -> bool {
    let is_large =
        |member: Cursor| member.kind() == CXCursor_EnumConstantDecl && member.unsigned_value() > i32::MAX.into();
    matches!(convert(enumeration.enum_storage()), Type::Integer { signed: false, .. })
        && enumeration.children().into_iter().any(is_large)
}

/// A record that may travel in registers can be passed only if the class of each of its members is known.
fn passed(ty: Ty) -> Type {
    fn lacking(ty: Ty) -> Option<Type> {
        let ty = ty.canonical();
        match ty.kind() {
            CXType_Record => ty.fields().into_iter().find_map(|field| lacking(field.ty())),
            CXType_ConstantArray => lacking(ty.element()),
            CXType_Pointer => None,
            _ => Some(convert(ty)).filter(|ty| matches!(ty, Type::Unsupported(_))),
        }
    }
    let may_use_registers = interior::may_use_registers(ty);
    may_use_registers.then(|| lacking(ty)).flatten().unwrap_or_else(|| convert(ty))
}

fn parameter(ty: Ty) -> Type {
    let canonical = ty.canonical();
    match (passed(ty), canonical.kind()) {
        (Type::Array(element, _), _) => Type::Pointer(element),
        (Type::Qualified(ref ty, Qualifiers { access, .. }), _) if let Type::Array(element, _) = &**ty => {
            Type::Pointer(element.clone().qualified(access.into()).into())
        }
        (_, CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray) => {
            Type::Pointer(convert(canonical.element()).into())
        }
        (function, CXType_FunctionProto | CXType_FunctionNoProto) => Type::Pointer(function.into()),
        // glibc's socket functions take such a union, which is passed as its first member is.
        (union, CXType_Record) if canonical.declaration().has_attribute("transparent_union") => {
            canonical.fields().first().map_or(union, |first| convert(first.ty()))
        }
        (other, _) => other.unqualified(),
    }
}

/// Whether a struct, union or enum has a name of its own. Without one, clang spells it by its typedef.
pub fn has_tag(declaration: Cursor) -> bool {
    !declaration.is_anonymous() && declaration.ty().spelling().contains(' ')
}

/// A tag is enough to name a record, which may be incomplete in one header and complete in another.
/// A record without a tag is always complete, so its members tell it from another of the same name.
pub fn record_name(declaration: Cursor) -> RecordName {
    let display = display(declaration);
    let identity = if has_tag(declaration) {
        declaration.ty().spelling()
    } else {
        format_compact!("{display}#{:.16}", shape(declaration.ty()).to_string())
    };
    RecordName { identity, display }
}

pub fn is_named(declaration: Cursor, name: &RecordName) -> bool {
    display(declaration) == name.display && record_name(declaration) == *name
}

fn display(declaration: Cursor) -> CompactString {
    match (declaration.is_anonymous(), declaration.kind()) {
        (true, CXCursor_UnionDecl) => "(unnamed union)".into(),
        (true, _) => "(unnamed struct)".into(),
        (false, _) if has_tag(declaration) => declaration.name(),
        (false, _) => declaration.ty().spelling(),
    }
}

/// Follows no pointer. Leading underscores are left out, as glibc adds them to fields depending on feature macros.
fn shape(ty: Ty) -> Key {
    let ty = ty.canonical();
    let member = |field: Cursor| {
        let name = field.name().trim_start_matches('_').to_owned();
        (name, field.bit_offset(), field.bit_width(), shape(field.ty()))
    };
    match ty.kind() {
        CXType_Record => Key::of(&(ty.size(), ty.fields().into_iter().map(member).collect::<Vec<_>>())),
        CXType_ConstantArray | CXType_IncompleteArray => Key::of(&(ty.length(), shape(ty.element()))),
        _ => Key::of(&spelling(ty)),
    }
}

/// clang spells an unnamed type with the path of its file, which must reach no key.
fn spelling(ty: Ty) -> CompactString {
    let spelling = ty.spelling();
    spelling.split_once(" at ").map_or(spelling.clone(), |(before, _)| format_compact!("{before})"))
}

pub fn enumerator(cursor: Cursor) -> i128 {
    let is_signed = matches!(convert(cursor.parent().enum_storage()), Type::Integer { signed: true, .. });
    if is_signed { cursor.signed_value() } else { cursor.unsigned_value() }
}

pub fn record(ty: Ty, dialect: &CompilerDialect) -> Option<Record> {
    Some(Record {
        is_union: ty.declaration().kind() == CXCursor_UnionDecl,
        size: ty.size()?,
        align: ty.align()?,
        fields: members(ty)?.iter().map(NamedField::converted).collect(),
        interior: interior::of(ty, dialect),
        refusal: None,
    })
}

/// A named field of a record, or of an anonymous member of it.
pub struct NamedField<'t> {
    pub field: Cursor<'t>,
    pub bit_offset: u64,
    is_volatile: bool,
}

impl NamedField<'_> {
    fn converted(&self) -> Field {
        let access = if self.is_volatile { Access::Volatile } else { Access::Plain };
        let (name, ty) = (self.field.name(), field_type(self.field).qualified(access.into()));
        Field { name, ty, bit_offset: self.bit_offset, bit_width: self.field.bit_width() }
    }
}

pub fn members(record: Ty) -> Option<Vec<NamedField>> {
    let mut found = Vec::new();
    for field in record.canonical().fields() {
        let (name, bit_offset, is_volatile) = (field.name(), field.bit_offset()?, field.ty().canonical().is_volatile());
        // Some versions of libclang describe an anonymous member in place of its name.
        if !name.is_empty() && !name.contains(' ') {
            found.push(NamedField { field, bit_offset, is_volatile });
        } else if field.bit_width().is_none() {
            found.extend(members(field.ty())?.into_iter().map(|inner| NamedField {
                bit_offset: bit_offset + inner.bit_offset,
                is_volatile: is_volatile || inner.is_volatile,
                ..inner
            }));
        }
    }
    Some(found)
}

/// A bit-field of an enum type is extended as the enum's own integer type is, which is mostly unsigned.
fn field_type(field: Cursor) -> Type {
    let canonical = field.ty().canonical();
    let is_enum_bits = canonical.kind() == CXType_Enum && field.bit_width().is_some();
    convert(if is_enum_bits { canonical.declaration().enum_storage() } else { field.ty() })
}

/// The member that `record.a.b` means, under the name `alias`.
pub fn nested_field(record: Ty, path: &[CompactString], alias: &str) -> Option<Field> {
    let (mut holder, mut start) = (record, 0);
    let (last, outer) = path.split_last()?;
    for name in outer {
        let member = holder.canonical().fields().into_iter().find(|member| member.name() == name)?;
        (holder, start) = (member.ty(), start + member.bit_offset()?);
    }
    let field = members(holder)?.iter().find(|member| member.field.name() == last)?.converted();
    Some(Field { name: alias.into(), bit_offset: start + field.bit_offset, ..field })
}
