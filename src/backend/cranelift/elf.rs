//! Gathers compiled functions and data into an object that is cheap to link: one section of each kind, no symbols
//! for strings, and no relocations for calls that stay inside.

use anyhow::{Result, bail};
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, Function, LibCall, UserExternalName};
use cranelift_codegen::{CompiledCode, RelocTarget};
use object::write::{self, Object, Relocation, SectionId, StandardSection, SymbolSection};
use object::{SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::dwarf::Description;
use super::unwind::UnwindTable;
use super::variables::Slots;
use super::{code_map, sections};
use crate::backend::FAR_SECTION;
use crate::backend::code_map::MappedFunction;
use crate::target::{Architecture, RelocationKind, Target};
use crate::unit::{self, Contents, Linkage, SymbolId, Unit};

const FUNCTION_ALIGNMENT: usize = 16;

/// The link step can patch an object into the last executable while its code keeps its size and nothing that others
/// refer to moves. So such functions come first, and they and the whole are padded to multiples of these.
const ENTRY_PADDING: usize = 128;
const CODE_PADDING: usize = 512;

/// A field is relative to its own end.
const FIELD_SIZE: usize = 4;

/// The opcode that turns a `mov` from the global offset table into the address itself, and how far before
/// the field it stands.
const LEA: u8 = 0x8d;
const OPCODE_DISTANCE: usize = 2;

/// `mov al, 8` and the opcode of `jmp`. A variadic callee reads in `al` at most how many vector registers
/// hold arguments, and Cranelift cannot set it.
const STUB: [u8; 3] = [0xb0, 8, 0xe9];

/// What a relative field in the code refers to. It travels through Cranelift as the namespace of a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SymbolUse {
    Call,
    VariadicCall,
    /// A `mov` from the global offset table, which is how Cranelift takes every address.
    Address,
}

impl SymbolUse {
    const ALL: [Self; 3] = [Self::Call, Self::VariadicCall, Self::Address];

    pub fn to(self, symbol: SymbolId) -> UserExternalName {
        UserExternalName::new(self as u32, symbol.raw())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Referent {
    Symbol(SymbolUse, SymbolId),
    Library(&'static str),
    /// The same by way of a stub, which has no lines, so a debugger steps over the call.
    Unseen(&'static str),
}

#[derive(Clone, Copy)]
struct Placement {
    section: SectionId,
    offset: u64,
    size: u64,
}

pub struct Writer<'a> {
    unit: &'a Unit,
    target: Target,
    object: Object<'static>,
    text: SectionId,
    code: Vec<u8>,
    /// The offset of each field in `code` that is still to be filled.
    fields: Vec<(usize, Referent)>,
    definitions: IndexVec<SymbolId, Option<Placement>>,
    symbols: IndexVec<SymbolId, Option<write::SymbolId>>,
    stubs: FxHashMap<Referent, usize>,
    far: Option<SectionId>,
    cells: FxHashMap<SymbolId, Placement>,
    frames: UnwindTable,
    description: Option<Description<'a>>,
    mapped: Vec<MappedFunction>,
}

impl<'a> Writer<'a> {
    pub fn new(target: Target, unit: &'a Unit) -> Self {
        // Padding, stubs and the rewriting of loads are in its machine code.
        let Architecture::X86_64 = target.architecture();
        let mut object = target.empty_object();
        Self {
            unit,
            text: object.section_id(StandardSection::Text),
            target,
            object,
            code: Vec::new(),
            fields: Vec::new(),
            definitions: index_vec![None; unit.symbols.len()],
            symbols: index_vec![None; unit.symbols.len()],
            stubs: FxHashMap::default(),
            far: None,
            cells: FxHashMap::default(),
            frames: UnwindTable::new(target),
            description: Description::new(unit),
            mapped: Vec::new(),
        }
    }

    pub fn functions_in_order(&self) -> Vec<&'a unit::Function> {
        let is_own = |function: &&unit::Function| self.unit.symbols[function.symbol].linkage != Linkage::Inlinable;
        let mut functions: Vec<_> = self.unit.functions.iter().filter(is_own).collect();
        functions.sort_by_key(|function| !self.is_entry(function.symbol));
        functions
    }

    fn is_entry(&self, symbol: SymbolId) -> bool {
        self.unit.symbols[symbol].linkage != Linkage::Internal || self.unit.constructors.contains(&symbol)
    }

    fn pad(&mut self, multiple: usize) {
        const INT3: u8 = 0xcc;
        self.code.resize(self.code.len().next_multiple_of(multiple), INT3);
    }

    pub fn add_function(
        &mut self,
        source: &unit::Function,
        slots: &Slots,
        function: &Function,
        compiled: &CompiledCode,
    ) -> Result<()> {
        let (symbol, start) = (source.symbol, self.code.len());
        self.mapped.extend(code_map::of_function(source, start, compiled));
        self.description.iter_mut().for_each(|description| description.add_function(source, slots, start, compiled));
        self.code.extend_from_slice(compiled.code_buffer());
        self.pad(if self.is_entry(symbol) { ENTRY_PADDING } else { FUNCTION_ALIGNMENT });
        self.frames.add_function(start, compiled);
        let size = compiled.code_buffer().len() as u64;
        self.definitions[symbol] = Some(Placement { section: self.text, offset: start as u64, size });
        for relocation in compiled.buffer.relocs() {
            if !matches!(relocation.kind, Reloc::X86CallPCRel4 | Reloc::X86GOTPCRel4) {
                bail!("Cranelift asks for an unknown relocation, {}", relocation.kind);
            }
            let target = match relocation.target {
                RelocTarget::ExternalName(ExternalName::User(name)) => {
                    let name = &function.params.user_named_funcs()[name];
                    Referent::Symbol(SymbolUse::ALL[name.namespace as usize], SymbolId::from_raw(name.index))
                }
                RelocTarget::ExternalName(ExternalName::LibCall(function)) => match function {
                    LibCall::Memcpy => Referent::Unseen("memcpy"),
                    LibCall::Memmove => Referent::Unseen("memmove"),
                    LibCall::Memset => Referent::Unseen("memset"),
                    other => bail!("Cranelift asks for an unknown function, {other}"),
                },
                ref other => bail!("Cranelift asks for an unknown symbol, {other:?}"),
            };
            let field = start + relocation.offset as usize;
            if matches!((relocation.kind, target), (Reloc::X86GOTPCRel4, Referent::Unseen(_))) {
                self.code[field - OPCODE_DISTANCE] = LEA;
            }
            self.fields.push((field, target));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.add_data()?;
        self.add_symbols();
        let stubs_start = self.code.len();
        for (field, target) in std::mem::take(&mut self.fields) {
            self.fill(field, target)?;
        }
        if !self.stubs.is_empty() {
            self.frames.add_frameless(stubs_start..self.code.len());
        }
        self.add_constructors()?;
        self.pad(CODE_PADDING);
        self.object.set_section_data(self.text, self.code, FUNCTION_ALIGNMENT as u64);
        if let Some(frames) = self.frames.finish()? {
            sections::add_unwind_table(&mut self.object, self.target, self.text, &frames)?;
        }
        if let Some(description) = self.description {
            let locate = |symbol: usize| match self.definitions.raw.get(symbol) {
                Some(Some(definition)) => (definition.section, definition.offset),
                _ => (self.text, 0),
            };
            sections::add_dwarf(&mut self.object, self.target, &description.finish(stubs_start)?, locate)?;
        }
        code_map::attach(self.object, self.unit, self.mapped)
    }

    fn add_data(&mut self) -> Result<()> {
        let mut addresses = Vec::new();
        for data in &self.unit.data {
            self.definitions[data.symbol] = Some(match &data.contents {
                Contents::Zeroed(layout) => {
                    let section = self.zeroed_section(self.unit.symbols[data.symbol].is_far);
                    let offset = self.object.append_section_bss(section, layout.size.max(1), layout.align.into());
                    Placement { section, offset, size: layout.size }
                }
                Contents::Text(bytes) => self.add_constant(StandardSection::ReadOnlyData, bytes, 1),
                Contents::Table(table) if table.addresses.is_empty() => {
                    self.add_constant(StandardSection::ReadOnlyData, &table.bytes, table.align)
                }
                Contents::Table(table) => {
                    let added = self.add_constant(StandardSection::ReadOnlyDataWithRel, &table.bytes, table.align);
                    addresses.extend(table.addresses.iter().map(|&(at, id)| (added.section, added.offset + at, id)));
                    added
                }
            });
        }
        addresses.into_iter().try_for_each(|(section, offset, id)| self.add_address(section, offset, id))
    }

    fn zeroed_section(&mut self, is_far: bool) -> SectionId {
        if !is_far {
            return self.object.section_id(StandardSection::UninitializedData);
        }
        *self.far.get_or_insert_with(|| {
            self.object.add_section(Vec::new(), FAR_SECTION.into(), SectionKind::UninitializedData)
        })
    }

    fn add_constant(&mut self, kind: StandardSection, bytes: &[u8], align: u32) -> Placement {
        let section = self.object.section_id(kind);
        let offset = self.object.append_section_data(section, bytes, align.into());
        Placement { section, offset, size: bytes.len() as u64 }
    }

    /// Has the whole address of a symbol put at an offset in a section.
    fn add_address(&mut self, section: SectionId, offset: u64, id: SymbolId) -> Result<()> {
        let (symbol, addend) = match self.definitions[id].filter(|_| self.unit.symbols[id].name.is_empty()) {
            Some(definition) => (self.object.section_symbol(definition.section), definition.offset.cast_signed()),
            None => (self.symbol(id), 0),
        };
        let flags = self.target.relocation(RelocationKind::Address);
        Ok(self.object.add_relocation(section, Relocation { offset, symbol, addend, flags })?)
    }

    /// Holds the address of a far global. A linker would trade an entry of its own table for a 32-bit offset.
    fn cell(&mut self, id: SymbolId) -> Result<Placement> {
        if let Some(&cell) = self.cells.get(&id) {
            return Ok(cell);
        }
        let cell = self.add_constant(StandardSection::ReadOnlyDataWithRel, &[0; 8], 8);
        self.cells.insert(id, cell);
        self.add_address(cell.section, cell.offset, id).map(|()| cell)
    }

    fn add_symbols(&mut self) {
        for (id, symbol) in self.unit.symbols.iter_enumerated() {
            if self.definitions[id].is_some() && !symbol.name.is_empty() {
                self.symbol(id);
            }
        }
        for alias in &self.unit.aliases {
            let added = self.add_symbol(&alias.name, Linkage::Public, self.definitions[alias.target]);
            if self.unit.symbols[alias.target].signature.is_none() {
                let st_info = elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_OBJECT);
                let st_other = elf::SymbolOther::default().with_visibility(elf::STV_PROTECTED);
                self.object.symbol_mut(added).flags = SymbolFlags::Elf { st_info, st_other };
            }
        }
    }

    /// An undefined symbol is added on first use, so that one which is only declared needs no definition.
    fn symbol(&mut self, id: SymbolId) -> write::SymbolId {
        let symbol = &self.unit.symbols[id];
        let added =
            self.symbols[id].unwrap_or_else(|| self.add_symbol(&symbol.name, symbol.linkage, self.definitions[id]));
        *self.symbols[id].insert(added)
    }

    fn add_symbol(&mut self, name: &str, linkage: Linkage, definition: Option<Placement>) -> write::SymbolId {
        self.object.add_symbol(write::Symbol {
            name: name.into(),
            value: definition.map_or(0, |definition| definition.offset),
            size: definition.map_or(0, |definition| definition.size),
            kind: match definition {
                Some(definition) if definition.section != self.text => SymbolKind::Data,
                _ => SymbolKind::Text,
            },
            scope: match linkage {
                Linkage::Internal => SymbolScope::Compilation,
                Linkage::Hidden | Linkage::Shared => SymbolScope::Linkage,
                _ => SymbolScope::Dynamic,
            },
            weak: linkage == Linkage::Shared,
            section: definition
                .map_or(SymbolSection::Undefined, |definition| SymbolSection::Section(definition.section)),
            flags: SymbolFlags::None,
        })
    }

    fn fill(&mut self, field: usize, target: Referent) -> Result<()> {
        let (symbol, offset, kind) = match target {
            Referent::Unseen(name) => return self.call_by_stub(field, Referent::Library(name)),
            Referent::Library(name) => {
                let known = self.object.symbol_id(name.as_bytes());
                (known.unwrap_or_else(|| self.add_symbol(name, Linkage::Foreign, None)), 0, RelocationKind::Call)
            }
            Referent::Symbol(SymbolUse::VariadicCall, id) => {
                return self.call_by_stub(field, Referent::Symbol(SymbolUse::Call, id));
            }
            Referent::Symbol(SymbolUse::Address, id) if self.unit.symbols[id].is_far => {
                let cell = self.cell(id)?;
                (self.object.section_symbol(cell.section), cell.offset, RelocationKind::Distance)
            }
            // Any other symbol may be far away, or have its address decided by another object.
            Referent::Symbol(SymbolUse::Address, id)
                if !matches!(self.unit.symbols[id].linkage, Linkage::Internal | Linkage::Hidden) =>
            {
                (self.symbol(id), 0, RelocationKind::TableEntry)
            }
            Referent::Symbol(reference, id) => {
                if reference == SymbolUse::Address {
                    self.code[field - OPCODE_DISTANCE] = LEA;
                }
                match self.definitions[id] {
                    Some(Placement { section, offset, .. }) if section == self.text => {
                        return self.point(field, offset as usize);
                    }
                    Some(Placement { section, offset, .. }) => {
                        (self.object.section_symbol(section), offset, RelocationKind::Distance)
                    }
                    None => (self.symbol(id), 0, RelocationKind::Call),
                }
            }
        };
        let addend = offset.cast_signed() - FIELD_SIZE as i64;
        let flags = self.target.relocation(kind);
        Ok(self.object.add_relocation(self.text, Relocation { offset: field as u64, symbol, addend, flags })?)
    }

    /// Points a field at another place in the code.
    fn point(&mut self, field: usize, target: usize) -> Result<()> {
        let distance = i32::try_from(target as i64 - (field + FIELD_SIZE) as i64)?;
        self.code[field..][..FIELD_SIZE].copy_from_slice(&distance.to_le_bytes());
        Ok(())
    }

    fn call_by_stub(&mut self, field: usize, callee: Referent) -> Result<()> {
        let stub = *self.stubs.entry(callee).or_insert(self.code.len());
        if stub == self.code.len() {
            self.code.extend(STUB.into_iter().chain([0; FIELD_SIZE]));
            self.fill(stub + STUB.len(), callee)?;
        }
        self.point(field, stub)
    }

    fn add_constructors(&mut self) -> Result<()> {
        if self.unit.constructors.is_empty() {
            return Ok(());
        }
        let section = self.object.add_section(Vec::new(), b".init_array".to_vec(), SectionKind::Data);
        self.object.section_mut(section).flags =
            SectionFlags::Elf { sh_type: elf::SHT_INIT_ARRAY, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
        for &constructor in &self.unit.constructors {
            let offset = self.object.append_section_data(section, &[0; 8], 8);
            self.add_address(section, offset, constructor)?;
        }
        Ok(())
    }
}
