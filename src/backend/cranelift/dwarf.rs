//! With `-g`: describes functions, scopes, variables and globals in DWARF.
//!
//! Each line in it is the number of a site, and its line program is empty. Placing the object writes both.

use std::ops::Range;

use anyhow::Result;
use cranelift_codegen::CompiledCode;
use gimli::DwAt;
use gimli::write::{self, Address, AttributeValue as Value, DwarfUnit, Expression, RangeList, Sections, UnitEntryId};
use oxc_index::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::dwarf_types::{self, TypeEntries, add, name, set, type_of};
use super::unwind::LINKAGE_SIZE;
use super::variables::Slots;
use crate::backend::section::{ENCODING, Section, line_program};
use crate::unit::debug::{DIRECTORY, FunctionDebug, PRODUCER, ScopeId, UnitDebug};
use crate::unit::sites::{FileId, SiteId};
use crate::unit::{Function, Instruction, Linkage, SymbolId, Unit, ValueId};

type CodeRanges = SmallVec<Range<u32>, 1>;

pub struct Description<'a> {
    unit: &'a Unit,
    debug: &'a UnitDebug,
    dwarf: DwarfUnit,
    files: IndexVec<FileId, write::FileId>,
    types: TypeEntries,
}

impl<'a> Description<'a> {
    pub fn new(unit: &'a Unit) -> Option<Self> {
        let debug = unit.debug.as_ref()?;
        let mut dwarf = DwarfUnit::new(ENCODING);
        let (program, files) = line_program(debug.files.iter().map(String::as_str));
        dwarf.unit.line_program = program;
        let types = dwarf_types::describe(&mut dwarf.unit, &debug.types);
        Some(Self { unit, debug, dwarf, files: files.into(), types })
    }

    pub fn add_function(&mut self, function: &Function, slots: &Slots, start: usize, compiled: &CompiledCode) {
        let Some((debug, frame)) = function.debug.as_ref().zip(compiled.buffer.frame_layout()) else { return };
        let mut frame_base = Expression::new();
        frame_base.op(gimli::DW_OP_call_frame_cfa);
        let subprogram = self.declare(gimli::DW_TAG_subprogram, &debug.name, function.symbol);
        let (declared, unit) = (self.declared(debug.file, debug.scopes.raw[0].site), &mut self.dwarf.unit);
        set(unit, subprogram, declared);
        set(unit, subprogram, extent(start, &(0..compiled.code_buffer().len() as u32)));
        set(unit, subprogram, debug.ty.result.map(|ty| type_of(self.types[ty])));
        set(unit, subprogram, [(gimli::DW_AT_frame_base, Value::Exprloc(frame_base))]);
        set(unit, subprogram, [(gimli::DW_AT_prototyped, Value::FlagPresent)]);

        let scopes = self.add_scopes(subprogram, debug, start, &scope_ranges(function, debug, compiled));
        for variable in &debug.variables {
            let Some((scope, slot)) = scopes[variable.scope].zip(slots[variable.slot]) else { continue };
            let above_bottom = i64::from(frame.stackslots[slot].offset);
            let mut location = Expression::new();
            location.op_fbreg(above_bottom - i64::from(frame.frame_to_fp_offset) - i64::from(LINKAGE_SIZE));
            let tag =
                if variable.parameter.is_some() { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable };
            let [file, line] = self.declared(debug.file, variable.site);
            let (ty, location) = (type_of(self.types[variable.ty]), (gimli::DW_AT_location, Value::Exprloc(location)));
            add(&mut self.dwarf.unit, scope, tag, [name(&variable.name), file, line, ty, location]);
        }
    }

    /// `None` for a scope that has no code.
    fn add_scopes(
        &mut self,
        subprogram: UnitEntryId,
        debug: &FunctionDebug,
        start: usize,
        ranges: &IndexVec<ScopeId, CodeRanges>,
    ) -> IndexVec<ScopeId, Option<UnitEntryId>> {
        let (unit, mut entries) = (&mut self.dwarf.unit, index_vec![Some(subprogram)]);
        for (scope, ranges) in debug.scopes.iter().zip(ranges).skip(1) {
            let parent: Option<UnitEntryId> = scope.parent.and_then(|parent| entries[parent]);
            entries.push(parent.filter(|_| !ranges.is_empty()).map(|parent| match &ranges[..] {
                [range] => add(unit, parent, gimli::DW_TAG_lexical_block, extent(start, range)),
                _ => {
                    let from_start = |offset: u32| start as u64 + u64::from(offset);
                    let pair = |it: &Range<u32>| write::Range::OffsetPair {
                        begin: from_start(it.start),
                        end: from_start(it.end),
                    };
                    let list = unit.ranges.add(RangeList(ranges.iter().map(pair).collect()));
                    add(unit, parent, gimli::DW_TAG_lexical_block, [(gimli::DW_AT_ranges, Value::RangeListRef(list))])
                }
            }));
        }
        entries
    }

    /// The address of a global is that of the symbol with its number.
    pub fn finish(mut self, code_size: usize) -> Result<Sections<Section>> {
        for global in &self.debug.globals {
            let mut location = Expression::new();
            location.op_addr(Address::Symbol { symbol: global.symbol.index(), addend: 0 });
            let entry = self.declare(gimli::DW_TAG_variable, &global.name, global.symbol);
            let [file, line] = self.declared(FileId::new(0), global.site);
            let (ty, location) = (type_of(self.types[global.ty]), (gimli::DW_AT_location, Value::Exprloc(location)));
            set(&mut self.dwarf.unit, entry, [file, line, ty, location]);
        }
        let (root, unit) = (self.dwarf.unit.root(), &mut self.dwarf.unit);
        let texts = [(gimli::DW_AT_producer, PRODUCER), (gimli::DW_AT_comp_dir, DIRECTORY)];
        set(unit, root, texts.map(|(name, text)| (name, Value::String(text.into()))));
        set(unit, root, self.debug.files.first().map(|path| name(path)));
        set(unit, root, [(gimli::DW_AT_language, Value::Language(gimli::DW_LANG_C))]);
        if code_size > 0 {
            set(unit, root, extent(0, &(0..code_size as u32)));
        }
        let mut sections = Sections::new(Section::default());
        self.dwarf.write(&mut sections)?;
        Ok(sections)
    }

    /// It gets no linkage name: in C, gdb would show that in place of the name in the source.
    fn declare(&mut self, tag: gimli::DwTag, text: &str, symbol: SymbolId) -> UnitEntryId {
        let is_external = self.unit.symbols[symbol].linkage != Linkage::Internal;
        let external = is_external.then_some((gimli::DW_AT_external, Value::FlagPresent));
        let root = self.dwarf.unit.root();
        add(&mut self.dwarf.unit, root, tag, [name(text)].into_iter().chain(external))
    }

    fn declared(&self, file: FileId, site: SiteId) -> [(DwAt, Value); 2] {
        [
            (gimli::DW_AT_decl_file, Value::FileIndex(Some(self.files[file]))),
            (gimli::DW_AT_decl_line, Value::Data4(site.as_line())),
        ]
    }
}

/// Of a part of the function that starts at `start`.
fn extent(start: usize, part: &Range<u32>) -> [(DwAt, Value); 2] {
    [
        (gimli::DW_AT_low_pc, Value::Address(Section::code_address(start + part.start as usize))),
        (gimli::DW_AT_high_pc, Value::Udata(part.len() as u64)),
    ]
}

/// The code of each scope, with that of the scopes inside it.
fn scope_ranges(function: &Function, debug: &FunctionDebug, compiled: &CompiledCode) -> IndexVec<ScopeId, CodeRanges> {
    let mut ranges = index_vec![CodeRanges::new(); debug.scopes.len()];
    if ranges.len() == 1 {
        return ranges;
    }
    let locations = compiled.buffer.get_srclocs_sorted().iter().filter(|location| !location.loc.as_abs().is_default());
    let mut runs = Vec::from_iter(locations.filter_map(|location| {
        match function.code[ValueId::from_raw(location.loc.as_abs().bits())] {
            Instruction::Position { scope, .. } => Some((location.start, scope)),
            _ => None,
        }
    }));
    runs.dedup_by_key(|&mut (_, scope)| scope);
    let ends = runs.iter().skip(1).map(|&(start, _)| start).chain([compiled.code_buffer().len() as u32]);
    for (&(start, scope), end) in runs.iter().zip(ends) {
        for scope in std::iter::successors(Some(scope), |&scope| debug.scopes[scope].parent) {
            match ranges[scope].last_mut() {
                Some(last) if last.end == start => last.end = end,
                _ => ranges[scope].push(start..end),
            }
        }
    }
    ranges
}
