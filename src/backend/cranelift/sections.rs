//! Puts what gimli wrote into an object.

use anyhow::{Context, Result};
use gimli::write::{RelocationTarget, Sections};
use object::SectionKind;
use object::write::{Object, Relocation, SectionId};

use crate::backend::section::Section;
use crate::target::{RelocationKind, Target};

pub fn add_unwind_table(object: &mut Object, target: Target, code: SectionId, table: &Section) -> Result<()> {
    let id = object.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
    object.append_section_data(id, table.bytes(), 8);
    table
        .relocations
        .iter()
        .try_for_each(|field| relocate(object, target, id, field, (code, 0), RelocationKind::Distance))
}

/// `locate` gives the section and offset for the symbol of an address.
pub fn add_dwarf(
    object: &mut Object,
    target: Target,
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
                RelocationTarget::Symbol(symbol) => {
                    relocate(object, target, id, field, locate(symbol), RelocationKind::Address)?
                }
                RelocationTarget::Section(wanted) => {
                    let found = added.iter().find(|(kind, ..)| *kind == wanted).context("DWARF lacks a section")?;
                    relocate(object, target, id, field, (found.1, 0), RelocationKind::Offset)?;
                }
            }
        }
    }
    Ok(())
}

fn relocate(
    object: &mut Object,
    target: Target,
    section: SectionId,
    field: &gimli::write::Relocation,
    (to, offset): (SectionId, u64),
    kind: RelocationKind,
) -> Result<()> {
    let (symbol, addend) = (object.section_symbol(to), field.addend + offset.cast_signed());
    let flags = target.relocation(kind);
    Ok(object.add_relocation(section, Relocation { offset: field.offset as u64, symbol, addend, flags })?)
}
