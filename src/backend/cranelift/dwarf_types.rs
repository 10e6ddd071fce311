//! Describes a Unit's types in DWARF.

use gimli::write::{AttributeValue as Value, Unit, UnitEntryId};
use gimli::{DwAt, DwTag};
use oxc_index::IndexVec;

use crate::unit::debug::{DebugType, DebugTypeId, Encoding, Member};

pub type TypeEntries = IndexVec<DebugTypeId, UnitEntryId>;

/// Adds an entry with these attributes.
pub fn add(
    unit: &mut Unit,
    parent: UnitEntryId,
    tag: DwTag,
    attributes: impl IntoIterator<Item = (DwAt, Value)>,
) -> UnitEntryId {
    let id = unit.add(parent, tag);
    set(unit, id, attributes);
    id
}

pub fn set(unit: &mut Unit, id: UnitEntryId, attributes: impl IntoIterator<Item = (DwAt, Value)>) {
    let entry = unit.get_mut(id);
    attributes.into_iter().for_each(|(name, value)| entry.set(name, value));
}

/// In place, since a table of strings would cost a relocation for each, and the linker a search for equal ones.
pub fn name(text: &str) -> (DwAt, Value) {
    (gimli::DW_AT_name, Value::String(text.into()))
}

pub fn type_of(entry: UnitEntryId) -> (DwAt, Value) {
    (gimli::DW_AT_type, Value::UnitRef(entry))
}

fn size(bytes: u64) -> (DwAt, Value) {
    (gimli::DW_AT_byte_size, Value::Udata(bytes))
}

pub fn describe(unit: &mut Unit, types: &IndexVec<DebugTypeId, DebugType>) -> TypeEntries {
    // Each has its entry before any is filled in, since they refer to each other in any order.
    let entries: TypeEntries = types.iter().map(|ty| unit.add(unit.root(), tag(ty))).collect();
    let (of, mut int32) = (|ty: DebugTypeId| type_of(entries[ty]), None);
    for (ty, &id) in types.iter().zip(&entries) {
        match *ty {
            DebugType::Base { name: ref text, size, encoding } => set(unit, id, base(text, size, encoding)),
            DebugType::Pointer(target) => set(unit, id, target.map(of).into_iter().chain([size(8)])),
            DebugType::Array { element, length, .. } => {
                set(unit, id, [of(element)]);
                add(unit, id, gimli::DW_TAG_subrange_type, [(gimli::DW_AT_count, Value::Udata(length))]);
            }
            DebugType::Record { name: ref text, layout, ref members, .. } => {
                set(unit, id, [name(text), size(layout.size)]);
                for member in members {
                    let added = add(unit, id, gimli::DW_TAG_member, [name(&member.name), of(member.ty)]);
                    place(unit, added, member);
                }
            }
            DebugType::Opaque { name: ref text } => {
                set(unit, id, [name(text), (gimli::DW_AT_declaration, Value::FlagPresent)]);
            }
            DebugType::Enum { name: ref text, ref members } => {
                let stored = *int32.get_or_insert_with(|| {
                    add(unit, unit.root(), gimli::DW_TAG_base_type, base("int32", 4, Encoding::Signed))
                });
                set(unit, id, [name(text), size(4), type_of(stored)]);
                for (text, value) in members {
                    let value = (gimli::DW_AT_const_value, Value::Sdata((*value).into()));
                    add(unit, id, gimli::DW_TAG_enumerator, [name(text), value]);
                }
            }
            DebugType::Function(ref function) => {
                set(
                    unit,
                    id,
                    function.result.map(of).into_iter().chain([(gimli::DW_AT_prototyped, Value::FlagPresent)]),
                );
                for &parameter in &function.parameters {
                    add(unit, id, gimli::DW_TAG_formal_parameter, [of(parameter)]);
                }
            }
        }
    }
    entries
}

fn tag(ty: &DebugType) -> DwTag {
    match ty {
        DebugType::Base { .. } => gimli::DW_TAG_base_type,
        DebugType::Pointer(_) => gimli::DW_TAG_pointer_type,
        DebugType::Array { .. } => gimli::DW_TAG_array_type,
        DebugType::Record { is_union: true, .. } => gimli::DW_TAG_union_type,
        DebugType::Record { .. } | DebugType::Opaque { .. } => gimli::DW_TAG_structure_type,
        DebugType::Enum { .. } => gimli::DW_TAG_enumeration_type,
        DebugType::Function(_) => gimli::DW_TAG_subroutine_type,
    }
}

fn base(text: &str, bytes: u32, encoding: Encoding) -> [(DwAt, Value); 3] {
    [name(text), size(bytes.into()), (gimli::DW_AT_encoding, Value::Encoding(encoding.code()))]
}

fn place(unit: &mut Unit, id: UnitEntryId, member: &Member) {
    if member.is_bit_field {
        let bits = [(gimli::DW_AT_data_bit_offset, member.bit_offset), (gimli::DW_AT_bit_size, member.bit_size)];
        set(unit, id, bits.map(|(name, count)| (name, Value::Udata(count))));
    } else {
        set(unit, id, [(gimli::DW_AT_data_member_location, Value::Udata(member.bit_offset / 8))]);
    }
}
