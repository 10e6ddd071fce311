//! Makes an object's map from Cranelift's source locations, each of which is the id of a `Position`.

use anyhow::Result;
use cranelift_codegen::CompiledCode;
use object::SectionKind;
use object::write::Object;
use oxc_index::IndexVec;

use crate::backend::code_map::{CodeMap, Dwarf, MappedFunction, MappedSection, Row, RowRole};
use crate::backend::editor::Editor;
use crate::unit::{Function, Instruction, Unit, ValueId};

pub fn of_function(function: &Function, start: usize, compiled: &CompiledCode) -> Option<MappedFunction> {
    let (header, locations) = (function.site?, compiled.buffer.get_srclocs_sorted());
    let mut rows = Vec::with_capacity(locations.len() + 1);
    rows.push(Row { offset: 0, site: Some(header), inlining: None, role: RowRole::Statement });
    let (mut blocks, mut end) = (compiled.bb_starts.iter().copied().peekable(), 0);
    for location in locations.iter().filter(|location| !location.loc.as_abs().is_default()) {
        // A block may open with reloads, which have no location. A jump must not land in the line before.
        let block = std::iter::from_fn(|| blocks.next_if(|&start| start <= location.start)).last();
        let offset = block.filter(|&start| start >= end && end > 0).unwrap_or(location.start);
        end = location.end;
        if let Instruction::Position { site, .. } = function.code[ValueId::from_raw(location.loc.as_abs().bits())]
            && rows[rows.len() - 1].site != Some(site)
        {
            let role = if rows.len() == 1 { RowRole::PrologueEnd } else { RowRole::Statement };
            rows.push(Row { offset, site: Some(site), inlining: None, role });
        }
    }
    Some(MappedFunction { start: start as u32, size: compiled.code_buffer().len() as u32, site: header, rows })
}

/// Writes the object, with its map.
pub fn attach(mut object: Object, unit: &Unit, functions: Vec<MappedFunction>) -> Result<Vec<u8>> {
    let dwarf = match &unit.debug {
        Some(debug) => Dwarf::Full(debug.files.indices().collect()),
        None if functions.is_empty() => Dwarf::None,
        None => Dwarf::Lines,
    };
    for name in [".debug_abbrev", ".debug_info", ".debug_line"].into_iter().filter(|_| matches!(dwarf, Dwarf::Lines)) {
        let section = object.add_section(Vec::new(), name.into(), SectionKind::Debug);
        object.section_symbol(section);
    }
    let object = object.write()?;
    let index = Editor::new(&object)?.find(".text")?;
    let sections = Vec::from_iter((!functions.is_empty()).then_some(MappedSection { index, functions }));
    CodeMap { dwarf, sections, inlinings: IndexVec::new() }.attach_to(object)
}
