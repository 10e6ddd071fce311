//! Puts what gimli wrote into an object.

use anyhow::{Context, Result};
use gimli::write::{RelocationTarget, Sections};
use object::write::{Object, Relocation, SectionId};
use object::{RelocationFlags, SectionKind, elf};

use crate::backend::section::Section;

pub fn add_unwind_table(object: &mut Object, code: SectionId, table: &Section) -> Result<()> {
    let id = object.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
    object.append_section_data(id, table.bytes(), 8);
    table.relocations.iter().try_for_each(|field| relocate(object, id, field, (code, 0), elf::R_X86_64_PC32))
}

/// `locate` gives the section and offset for the symbol of an address.
pub fn add_dwarf(
    object: &mut Object,
    sections: &Sections<Section>,
    locate: impl Fn(usize) -> (SectionId, u64),
) -> Result<()> {
    use gimli::SectionId::{DebugAbbrev, DebugInfo, DebugLine, DebugRanges};
    let mut added = Vec::new();
    for kind in [DebugAbbrev, DebugInfo, DebugLine, DebugRanges] {
        // Placing an object always fills in its lines.
        if let Some(section) = sections.get(kind).filter(|section| kind == DebugLine || !section.bytes().is_empty()) {
            let id = object.add_section(Vec::new(), kind.name().into(), SectionKind::Debug);
            object.append_section_data(id, section.bytes(), 1);
            added.push((kind, id, section));
        }
    }
    for &(_, id, section) in &added {
        for field in &section.relocations {
            match field.target {
                RelocationTarget::Symbol(symbol) => relocate(object, id, field, locate(symbol), elf::R_X86_64_64)?,
                RelocationTarget::Section(wanted) => {
                    let found = added.iter().find(|(kind, ..)| *kind == wanted).context("DWARF lacks a section")?;
                    relocate(object, id, field, (found.1, 0), elf::R_X86_64_32)?;
                }
            }
        }
    }
    Ok(())
}

fn relocate(
    object: &mut Object,
    section: SectionId,
    field: &gimli::write::Relocation,
    (target, offset): (SectionId, u64),
    r_type: elf::RelocationType,
) -> Result<()> {
    let (symbol, addend) = (object.section_symbol(target), field.addend + offset.cast_signed());
    let flags = RelocationFlags::Elf { r_type };
    Ok(object.add_relocation(section, Relocation { offset: field.offset as u64, symbol, addend, flags })?)
}
