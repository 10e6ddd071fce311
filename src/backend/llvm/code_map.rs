//! Reads an object's map out of the DWARF that LLVM wrote, in which every line is a site's number.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gimli::{EndianSlice, LittleEndian, UnitRef};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex, SymbolKind};
use oxc_index::IndexVec;

use crate::backend::code_map::{CodeMap, Dwarf, Inlining, InliningId, MappedFunction, MappedSection, Row, RowRole};
use crate::backend::editor::Editor;
use crate::unit::Unit;
use crate::unit::sites::{FileId, SiteId};

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Inlinings = IndexVec<InliningId, Inlining>;

/// Before a link every section starts at 0, so these addresses have the section's number in their high half.
fn address(section: SectionIndex, offset: u64) -> u64 {
    (section.0 as u64) << 32 | offset
}

/// Gives the object with its map. Without `-g`, the DWARF has then served its purpose.
pub fn attach(object: Vec<u8>, unit: &Unit, is_optimized: bool) -> Result<Vec<u8>> {
    let file = ElfFile64::<object::LittleEndian>::parse(&*object)?;
    let sections = gimli::DwarfSections::load(|id| relocated(&file, id.name()))?;
    let dwarf = sections.borrow(|bytes| Reader::new(bytes, LittleEndian));
    let mut map = CodeMap { dwarf: Dwarf::None, sections: Vec::new(), inlinings: IndexVec::new() };
    if let Some(header) = dwarf.units().next()? {
        let described = dwarf.unit(header)?;
        let described = described.unit_ref(&dwarf);
        let mut rows = rows(described)?;
        // Unoptimised code that has no line, such as the loop that probes a large frame, belongs to what precedes it.
        rows.retain(|(_, row)| is_optimized || row.site.is_some());
        map.inlinings = inlinings(described, &mut rows)?;
        map.sections = by_function(&file, &rows, &map.inlinings);
        map.dwarf = match &unit.debug {
            Some(debug) => Dwarf::Full(files(described, &debug.files)?),
            None if is_optimized => Dwarf::None,
            None => Dwarf::Lines,
        };
    }
    if unit.debug.is_some() {
        return map.attach_to(object);
    }
    let mut editor = Editor::new(&object)?;
    editor.clear_dwarf(matches!(map.dwarf, Dwarf::Lines));
    map.attach_to(editor.finish())
}

fn relocated(file: &ElfFile64<object::LittleEndian>, name: &str) -> Result<Vec<u8>> {
    let Some(section) = file.section_by_name(name) else { return Ok(Vec::new()) };
    let mut bytes = section.data()?.to_vec();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let symbol = file.symbol_by_index(index)?;
        let place = symbol.address().wrapping_add_signed(relocation.addend());
        // An offset into another section of DWARF takes only the low half.
        let value = address(symbol.section_index().unwrap_or(SectionIndex(0)), place).to_le_bytes();
        let size = usize::from(relocation.size() / 8);
        bytes[offset as usize..][..size].copy_from_slice(&value[..size]);
    }
    Ok(bytes)
}

/// By address.
fn rows(unit: UnitRef<Reader>) -> Result<Vec<(u64, Row)>> {
    let mut program = unit.line_program.clone().context("LLVM wrote no lines")?.rows();
    let mut rows = Vec::new();
    while let Some((_, row)) = program.next_row()? {
        let site = row.line().and_then(|line| SiteId::from_line(line.get()));
        let role = match (row.prologue_end(), row.is_stmt()) {
            (true, _) => RowRole::PrologueEnd,
            (_, true) => RowRole::Statement,
            _ => RowRole::Other,
        };
        if !row.end_sequence() {
            rows.push((row.address(), Row { offset: 0, site, inlining: None, role }));
        }
    }
    rows.sort_by_key(|&(address, _)| address);
    Ok(rows)
}

/// Also gives each row its innermost.
fn inlinings(unit: UnitRef<Reader>, rows: &mut [(u64, Row)]) -> Result<Inlinings> {
    let (mut inlinings, mut entries) = (Inlinings::new(), unit.entries());
    let mut enclosing: Vec<(isize, InliningId)> = Vec::new();
    while let Some(entry) = entries.next_dfs()? {
        enclosing.truncate(enclosing.partition_point(|&(depth, _)| depth < entry.depth()));
        if entry.tag() != gimli::DW_TAG_inlined_subroutine {
            continue;
        }
        let call = entry.attr(gimli::DW_AT_call_line).and_then(|line| SiteId::from_line(line.udata_value()?));
        let id = inlinings.push(Inlining { call, outer: enclosing.last().map(|&(_, id)| id) });
        enclosing.push((entry.depth(), id));
        let mut ranges = unit.die_ranges(entry)?;
        while let Some(range) = ranges.next()? {
            let inside = between(rows, range.begin, range.end);
            rows[inside].iter_mut().for_each(|(_, row)| row.inlining = Some(id));
        }
    }
    Ok(inlinings)
}

fn between(rows: &[(u64, Row)], begin: u64, end: u64) -> std::ops::Range<usize> {
    let first_from = |limit: u64| rows.partition_point(|&(address, _)| address < limit);
    first_from(begin)..first_from(end)
}

fn by_function(
    file: &ElfFile64<object::LittleEndian>,
    rows: &[(u64, Row)],
    inlinings: &Inlinings,
) -> Vec<MappedSection> {
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    let functions: BTreeMap<_, _> =
        functions.filter_map(|it| Some(((it.section_index()?.0, it.address()), it.size()))).collect();
    let own_site = |row: &Row| {
        let outermost = std::iter::successors(row.inlining, |&id| inlinings[id].outer).last();
        outermost.map_or(row.site, |id| inlinings[id].call)
    };
    let mut sections: Vec<MappedSection> = Vec::new();
    for ((index, start), size) in functions {
        let first = address(SectionIndex(index), start);
        let inside = rows[between(rows, first, first + size)].iter();
        let mut rows: Vec<_> = inside.map(|&(at, row)| Row { offset: (at - first) as u32, ..row }).collect();
        let Some(site) = rows.iter().find_map(own_site) else { continue };
        if rows[0].offset > 0 {
            rows.insert(0, Row { offset: 0, site: None, inlining: None, role: RowRole::Other });
        }
        let function = MappedFunction { start: start as u32, size: size as u32, site, rows };
        match sections.last_mut().filter(|section| section.index == index) {
            Some(section) => section.functions.push(function),
            None => sections.push(MappedSection { index, functions: vec![function] }),
        }
    }
    sections
}

/// The Unit's files in LLVM's order.
fn files<'a>(unit: UnitRef<Reader<'a>>, paths: &IndexVec<FileId, String>) -> Result<Vec<FileId>> {
    let header = unit.line_program.as_ref().context("LLVM wrote no lines")?.header();
    let text = |value| anyhow::Ok(PathBuf::from(unit.attr_string(value)?.to_string()?));
    let find = |file: &gimli::FileEntry<Reader<'a>>| {
        let folder = file.directory(header).filter(|_| file.directory_index() > 0).map(text).transpose()?;
        let path = folder.unwrap_or_default().join(text(file.path_name())?);
        paths.position(|known| Path::new(known) == path).with_context(|| format!("LLVM made up {}", path.display()))
    };
    header.file_names().iter().map(find).collect()
}
