//! What a debugger needs of the sites: all of `.debug_line`, and the lines in `.debug_info`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use gimli::LittleEndian;
use gimli::write::{self, Address, AttributeValue, DwarfUnit, LineProgram, RelocationTarget, Sections};
use oxc_index::{IndexVec, index_vec};

use super::traces::PADDING;
use crate::backend::code_map::{CodeMap, Dwarf, MappedFunction, MappedSection, RowRole};
use crate::backend::editor::{Editor, Reference};
use crate::backend::{ENCODING, Section, line_program};
use crate::target::RelocationKind;
use crate::unit::debug::DIRECTORY;
use crate::unit::sites::{FileId, Lines, SiteId};

type Files = IndexVec<FileId, Option<write::FileId>>;

pub fn write(editor: &mut Editor, map: &CodeMap, lines: &Lines) -> Result<()> {
    let is_full = matches!(map.dwarf, Dwarf::Full(_));
    // Without `-g`, a debugger steps over the standard library.
    let is_shown = |function: &MappedFunction| is_full || !lines.routine_of(function.site).is_library;
    let functions = map.sections.iter().flat_map(|section| section.functions.iter().map(move |it| (section, it)));
    let shown = Vec::from_iter(functions.filter(|(_, function)| is_shown(function)));
    let order = match &map.dwarf {
        Dwarf::Full(order) => order.clone(),
        Dwarf::Lines if !shown.is_empty() => {
            Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|(_, it)| lines.routine_of(it.site).file)))
        }
        Dwarf::Lines | Dwarf::None => {
            editor.clear_dwarf(false);
            return Ok(());
        }
    };
    let (mut program, ids) = line_program(order.iter().map(|&file| &*lines.paths[file]));
    let mut files: Files = index_vec![None; lines.paths.len()];
    order.iter().zip(ids).for_each(|(&file, id)| files[file] = Some(id));
    for section in &map.sections {
        for run in section.functions.split(|function| !is_shown(function)) {
            add_sequence(&mut program, section, run, lines, &files);
        }
    }
    let mut sections = Sections::new(Section::default());
    if is_full {
        let (mut line_strings, mut strings) = Default::default();
        program.write(&mut sections.debug_line, ENCODING, &mut line_strings, &mut strings)?;
        replace_sites(editor, lines)?;
    } else {
        let mut dwarf = DwarfUnit::new(ENCODING);
        dwarf.unit.line_program = program;
        describe_unit(&mut dwarf.unit, &lines.paths[order[0]], map);
        shown
            .iter()
            .for_each(|(section, function)| describe_function(&mut dwarf.unit, section, function, lines, &files));
        dwarf.write(&mut sections)?;
        fill(editor, ".debug_abbrev", &sections.debug_abbrev, <[u8]>::to_vec)?;
        fill(editor, ".debug_info", &sections.debug_info, <[u8]>::to_vec)?;
    }
    fill(
        editor,
        ".debug_line",
        &sections.debug_line,
        |bytes| if shown.is_empty() { bytes.to_vec() } else { padded(bytes) },
    )
}

fn address(section: &MappedSection, offset: u32) -> Address {
    Address::Symbol { symbol: section.index, addend: offset.into() }
}

fn add_sequence(
    program: &mut LineProgram,
    section: &MappedSection,
    run: &[MappedFunction],
    lines: &Lines,
    files: &Files,
) {
    let Some((first, last)) = run.first().zip(run.last()) else { return };
    program.begin_sequence(Some(address(section, first.start)));
    for function in run {
        let mut previous = None;
        for row in &function.rows {
            let site = row.site.unwrap_or(function.site);
            let (file, line) = (lines.routine_of(site).file, row.site.map_or(0, |site| lines.sites[site].line));
            let (place, is_statement) = ((file, line, row.inlining), row.role != RowRole::Other);
            // A second row for a line would make a debugger stop in the middle of it.
            let adds_nothing = |(known, was_statement)| known == place && (was_statement || !is_statement);
            if row.role != RowRole::PrologueEnd && previous.is_some_and(adds_nothing) {
                continue;
            }
            previous = Some((place, is_statement));
            let written = program.row();
            written.address_offset = (function.start + row.offset - first.start).into();
            written.file = files[file].unwrap_or(written.file);
            written.line = line.into();
            written.is_statement = is_statement;
            written.prologue_end = row.role == RowRole::PrologueEnd;
            program.generate_row();
        }
    }
    program.end_sequence((last.start + last.size - first.start).into());
}

/// With instructions that do nothing, before the one that ends the last sequence.
fn padded(program: &[u8]) -> Vec<u8> {
    const END_SEQUENCE_SIZE: usize = 3;
    let (most, end) = program.split_at(program.len() - END_SEQUENCE_SIZE);
    let size = program.len().next_multiple_of(PADDING);
    let mut padded = [most, &vec![gimli::DW_LNS_set_basic_block.0; size - program.len()], end].concat();
    padded[..4].copy_from_slice(&(size as u32 - 4).to_le_bytes());
    padded
}

fn describe_unit(unit: &mut write::Unit, path: &str, map: &CodeMap) {
    let root = unit.get_mut(unit.root());
    root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C));
    root.set(gimli::DW_AT_name, AttributeValue::String(path.into()));
    root.set(gimli::DW_AT_comp_dir, AttributeValue::String(DIRECTORY.into()));
    if let [section] = &map.sections[..]
        && let Some(last) = section.functions.last()
    {
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(section, 0)));
        root.set(gimli::DW_AT_high_pc, AttributeValue::Data4(last.start + last.size));
    }
}

fn describe_function(
    unit: &mut write::Unit,
    section: &MappedSection,
    function: &MappedFunction,
    lines: &Lines,
    files: &Files,
) {
    let (named, id) = (lines.routine_of(function.site), unit.add(unit.root(), gimli::DW_TAG_subprogram));
    let entry = unit.get_mut(id);
    entry.set(gimli::DW_AT_name, AttributeValue::String(named.name.as_bytes().into()));
    entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(files[named.file]));
    entry.set(gimli::DW_AT_decl_line, AttributeValue::Data4(lines.sites[function.site].line));
    entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(address(section, function.start)));
    entry.set(gimli::DW_AT_high_pc, AttributeValue::Data4(function.size));
}

fn fill(editor: &mut Editor, name: &str, section: &Section, bytes: impl Fn(&[u8]) -> Vec<u8>) -> Result<()> {
    let convert = |it: &write::Relocation| {
        let (kind, section) = match it.target {
            RelocationTarget::Symbol(section) => (RelocationKind::Address, section),
            RelocationTarget::Section(id) => (RelocationKind::Offset, editor.find(id.name())?),
        };
        Ok(Reference { offset: it.offset, kind, section, addend: it.addend })
    };
    let references: Vec<_> = section.relocations.iter().map(convert).collect::<Result<_>>()?;
    editor.fill(editor.find(name)?, bytes(section.bytes()), &references)
}

/// Overwrites each site's number in `.debug_info` with its line.
fn replace_sites(editor: &mut Editor, lines: &Lines) -> Result<()> {
    let section = editor.find(".debug_info")?;
    let header = gimli::DebugInfo::new(editor.data(section), LittleEndian).units().next()?.context("no DWARF")?;
    let abbreviations = gimli::DebugAbbrev::new(editor.data(editor.find(".debug_abbrev")?), LittleEndian);
    let abbreviations = header.abbreviations(&abbreviations)?;
    let (mut entries, mut fields) = (header.entries_raw(&abbreviations, None)?, Vec::new());
    while !entries.is_empty() {
        for &attribute in entries.read_abbreviation()?.map_or(&[][..], |abbreviation| abbreviation.attributes()) {
            let (offset, value) = (entries.next_offset().0, entries.read_attribute_inline(attribute)?.raw_value());
            if let (gimli::DW_AT_decl_line | gimli::DW_AT_call_line, gimli::AttributeValue::Data4(number)) =
                (attribute.name(), value)
            {
                fields.extend(SiteId::from_line(number.into()).map(|site| (offset, lines.sites[site].line)));
            }
        }
    }
    let bytes = editor.data_mut(section);
    fields.into_iter().for_each(|(offset, line)| bytes[offset..][..4].copy_from_slice(&line.to_le_bytes()));
    Ok(())
}
