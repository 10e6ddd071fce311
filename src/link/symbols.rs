//! What an object offers to other objects and asks of them.

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectKind, ObjectSymbol};

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub defined: Vec<String>,
    pub undefined: Vec<String>,
}

pub fn symbols(object: &[u8]) -> Result<Symbols> {
    const WRONG_KIND: &str = "not an x86-64 ELF object file";
    let file = ElfFile64::<LittleEndian>::parse(object).context(WRONG_KIND)?;
    ensure!(file.kind() == ObjectKind::Relocatable && file.architecture() == Architecture::X86_64, WRONG_KIND);
    let mut symbols = Symbols::default();
    for symbol in file.symbols().filter(ObjectSymbol::is_global) {
        let list = if symbol.is_undefined() { &mut symbols.undefined } else { &mut symbols.defined };
        list.push(String::from_utf8_lossy(symbol.name_bytes()?).into_owned());
    }
    Ok(symbols)
}
