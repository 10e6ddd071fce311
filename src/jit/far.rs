//! Gives far globals memory of their own.
//!
//! ORC would put them between an object's code and its constants, out of each other's reach, and would touch every
//! page. Code reaches a far global only through 64-bit fields, so each field is given the address itself.

use std::mem::offset_of;

use anyhow::{Result, ensure};
use compact_str::CompactString;
use object::elf::{Rela64, SectionHeader64, Sym64};
use object::read::elf::{ElfFile64, FileHeader, Rela, SectionHeader};
use object::{LittleEndian as Le, Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolIndex, SymbolScope};
use rustc_hash::FxHashMap;

use crate::backend::FAR_SECTION;

/// The addresses of those that other objects can name.
pub type Addresses = FxHashMap<CompactString, u64>;

/// 64-bit words to write at offsets in an object.
type Edits = Vec<(usize, u64)>;

/// For objects that are about to be linked.
pub fn place(objects: &mut [Vec<u8>], addresses: &mut Addresses) -> Result<()> {
    let sections = objects.iter().map(|bytes| allocate(&ElfFile64::parse(&**bytes)?, addresses));
    for (own, bytes) in sections.collect::<Result<Vec<_>>>()?.into_iter().zip(objects) {
        if own.is_none() && addresses.is_empty() {
            continue;
        }
        let file = ElfFile64::parse(&**bytes)?;
        let mut edits = resolve(&file, own, addresses)?;
        edits.extend(own.into_iter().flat_map(|(section, _)| empty(&file, section)));
        for (offset, word) in edits {
            bytes[offset..][..8].copy_from_slice(&word.to_le_bytes());
        }
    }
    Ok(())
}

/// Gives the object's section of far globals, and its address.
fn allocate(file: &ElfFile64<Le>, addresses: &mut Addresses) -> Result<Option<(SectionIndex, u64)>> {
    let Some(section) = file.section_by_name(FAR_SECTION) else { return Ok(None) };
    let named = || file.symbols().filter(|it| it.section_index() == Some(section.index()) && it.is_global());
    // C may reach what it can see in any way.
    if named().any(|symbol| symbol.scope() == SymbolScope::Dynamic) {
        return Ok(None);
    }
    let align = section.align().max(1);
    // SAFETY: this only allocates. The memory is never freed, as the code is not.
    let memory = unsafe { libc::calloc(section.size().saturating_add(align) as usize, 1) };
    ensure!(!memory.is_null(), "there is no memory for {} bytes of globals", section.size());
    let address = (memory as u64).next_multiple_of(align);
    for symbol in named() {
        addresses.insert(symbol.name()?.into(), address + symbol.address());
    }
    Ok(Some((section.index(), address)))
}

/// Makes each reference to a far global one to symbol 0, whose address is 0, with the global's address added.
fn resolve(file: &ElfFile64<Le>, own: Option<(SectionIndex, u64)>, addresses: &Addresses) -> Result<Edits> {
    let address_of = |index: SymbolIndex| {
        let symbol = file.symbol_by_index(index).ok()?;
        match own {
            Some((section, address)) if symbol.section_index() == Some(section) => Some(address + symbol.address()),
            _ => addresses.get(symbol.name().ok().filter(|_| symbol.is_undefined())?).copied(),
        }
    };
    let mut edits = Edits::new();
    for header in file.elf_section_table().iter() {
        let Some((relocations, _)) = header.rela(Le, file.data())? else { continue };
        for (offset, relocation) in (header.sh_offset(Le) as usize..).step_by(size_of::<Rela64<Le>>()).zip(relocations)
        {
            if let Some(address) = relocation.symbol(Le, false).and_then(address_of) {
                edits.push((offset + offset_of!(Rela64<Le>, r_info), relocation.r_type(Le, false).0.into()));
                edits.push((
                    offset + offset_of!(Rela64<Le>, r_addend),
                    address.wrapping_add_signed(relocation.r_addend(Le)),
                ));
            }
        }
    }
    Ok(edits)
}

/// Leaves the section and its symbols without extent.
fn empty(file: &ElfFile64<Le>, section: SectionIndex) -> Edits {
    let header = file.elf_header().e_shoff(Le) as usize + section.0 * size_of::<SectionHeader64<Le>>();
    let mut edits = vec![(header + offset_of!(SectionHeader64<Le>, sh_size), 0)];
    let table = file.section_by_index(file.elf_symbol_table().section()).ok().and_then(|table| table.file_range());
    for symbol in file.symbols().filter(|symbol| symbol.section_index() == Some(section)) {
        let entry = table.unwrap_or_default().0 as usize + symbol.index().0 * size_of::<Sym64<Le>>();
        edits.extend([offset_of!(Sym64<Le>, st_value), offset_of!(Sym64<Le>, st_size)].map(|field| (entry + field, 0)));
    }
    edits
}
