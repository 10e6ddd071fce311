//! What an object offers to other objects and asks of them.

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::write::{self, SymbolSection};
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolFlags, SymbolKind, SymbolScope};

use crate::target::{Architecture, RelocationKind, Target};

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub defined: Vec<String>,
    pub undefined: Vec<String>,
    /// Those of the undefined that are neither weak nor thread-local.
    pub required: Vec<String>,
    /// Whether some of its code runs though nothing calls it.
    pub starts_itself: bool,
}

impl Symbols {
    fn add(&mut self, name: &[u8], is_undefined: bool, is_optional: bool) {
        let name = String::from_utf8_lossy(name).into_owned();
        self.required.extend((is_undefined && !is_optional).then(|| name.clone()));
        if is_undefined { &mut self.undefined } else { &mut self.defined }.push(name);
    }

    /// With `-flto`, gcc lists symbols only here: two strings, the name first, then 14 bytes, the kind first.
    fn add_lto_table(&mut self, mut table: &[u8]) -> Option<()> {
        const UNDEFINED: u8 = 2;
        const WEAK_UNDEFINED: u8 = 3;
        loop {
            let mut parts = table.splitn(3, |&byte| byte == 0);
            let (name, ([kind, ..], rest)) = (parts.next()?, parts.nth(1)?.split_first_chunk::<14>()?);
            self.add(name, matches!(*kind, UNDEFINED | WEAK_UNDEFINED), *kind == WEAK_UNDEFINED);
            table = rest;
        }
    }
}

pub fn symbols(object: &[u8], target: Target) -> Result<Symbols> {
    let wrong_kind = || format!("not an {} ELF object file", target.architecture().name());
    let file = ElfFile64::<LittleEndian>::parse(object).with_context(wrong_kind)?;
    let architecture = Architecture::of_machine(file.elf_header().e_machine.get(LittleEndian));
    ensure!(file.kind() == ObjectKind::Relocatable && architecture == Some(target.architecture()), wrong_kind());
    let mut symbols = Symbols::default();
    for symbol in file.symbols().filter(ObjectSymbol::is_global) {
        symbols.add(symbol.name_bytes()?, symbol.is_undefined(), symbol.is_weak() || symbol.kind() == SymbolKind::Tls);
    }
    for table in file.sections().filter(|section| section.name().is_ok_and(|it| it.starts_with(".gnu.lto_.symtab"))) {
        symbols.add_lto_table(table.data()?);
    }
    let is_run = |name: &str| [".init_array", ".fini_array", ".ctors", ".dtors"].iter().any(|it| name.starts_with(it));
    symbols.starts_itself = symbols.defined.iter().any(|name| name == "main")
        || file.sections().any(|section| section.name().is_ok_and(is_run));
    Ok(symbols)
}

/// An object that keeps `names` out of a library's interface: a symbol is as hidden as any mention of it.
pub fn hiding(names: &[&str], target: Target) -> Result<Vec<u8>> {
    let mut object = target.empty_object();
    for name in names {
        object.add_symbol(mention(name, SymbolScope::Linkage));
    }
    Ok(object.write()?)
}

/// An object that links as a program only if all of `names` are defined.
pub(super) fn main_that_needs(names: &[&str], target: Target) -> Result<Vec<u8>> {
    let mut object = target.empty_object();
    let section = object.section_id(write::StandardSection::Data);
    object.add_symbol(write::Symbol {
        kind: SymbolKind::Data,
        section: SymbolSection::Section(section),
        ..mention("main", SymbolScope::Dynamic)
    });
    for name in names {
        let offset = object.append_section_data(section, &[0; 8], 8);
        let symbol = object.add_symbol(mention(name, SymbolScope::Dynamic));
        let flags = target.relocation(RelocationKind::Address);
        object.add_relocation(section, write::Relocation { offset, symbol, addend: 0, flags })?;
    }
    Ok(object.write()?)
}

fn mention(name: &str, scope: SymbolScope) -> write::Symbol {
    let (kind, section, flags) = (SymbolKind::Unknown, SymbolSection::Undefined, SymbolFlags::None);
    write::Symbol { name: name.into(), value: 0, size: 0, kind, scope, weak: false, section, flags }
}
