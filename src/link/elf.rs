//! Reads a little of a linked file, which may be large.

use std::fs::File;
use std::path::Path;

use object::elf::{DT_NEEDED, FileHeader64, SHT_DYNSYM, Sym64};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, ReadCache, ReadRef, StringTable};

pub type Elf<'data, R = &'data [u8]> = ElfFile64<'data, LittleEndian, R>;
type ElfHeader = FileHeader64<LittleEndian>;

pub fn sections<'a, R: ReadRef<'a>>(file: R) -> object::Result<SectionTable<'a, ElfHeader, R>> {
    ElfHeader::parse(file)?.sections(LittleEndian, file)
}

/// The names of the libraries that a shared library needs. `None` for any other file, such as a linker script.
pub fn needed(library: &Path) -> Option<Vec<String>> {
    let file = &ReadCache::new(File::open(library).ok()?);
    let table = sections(file).ok()?.dynamic_table(LittleEndian, file).ok()?;
    let names = table.iter().filter(|entry| entry.tag == DT_NEEDED).flat_map(|entry| table.string(entry));
    Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// What a shared library leaves undefined, without the names that are weak or have a version, and so a home.
pub fn unversioned_imports(library: &Path) -> Option<Vec<Vec<u8>>> {
    dynamic_symbols(library, |symbol, has_version| {
        symbol.is_undefined(LittleEndian) && !symbol.is_weak() && !has_version
    })
}

pub fn exports(library: &Path) -> Option<Vec<Vec<u8>>> {
    dynamic_symbols(library, |symbol, _| !symbol.is_undefined(LittleEndian))
}

fn dynamic_symbols(library: &Path, is_wanted: fn(&Sym64<LittleEndian>, bool) -> bool) -> Option<Vec<Vec<u8>>> {
    let file = &ReadCache::new(File::open(library).ok()?);
    let sections = sections(file).ok()?;
    let table = sections.symbols(LittleEndian, file, SHT_DYNSYM).ok()?;
    // Read one by one, each name would take a system call.
    let names = sections.section(table.string_section()).ok()?.data(LittleEndian, file).ok()?;
    let names = StringTable::<&[u8]>::new(names);
    let versions = sections.gnu_versym(LittleEndian, file).ok()?.map_or(&[][..], |(versions, _)| versions);
    let has_version = |index: usize| versions.get(index).is_some_and(|it| !it.0.get(LittleEndian).index().is_special());
    let symbols = table.iter().enumerate().skip(1).filter(|(index, symbol)| is_wanted(symbol, has_version(*index)));
    Some(symbols.flat_map(|(_, symbol)| symbol.name(LittleEndian, names)).map(Vec::from).collect())
}
