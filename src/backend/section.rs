//! A section as gimli writes it, with the places that a linker must fill in.

use gimli::write::{Address, EndianVec, FileId, LineProgram, LineString, RelocateWriter, Relocation};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};

use crate::target::Target;
use crate::unit::debug::DIRECTORY;

/// Where far globals go. Linkers put it after all other data.
pub const FAR_SECTION: &str = ".lbss";

/// Version 5 brings an index of names, and gdb then overlooks the objects that have none.
pub const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: Target::POINTER_SIZE };

/// One without rows, and the ids of its files.
pub fn line_program<'a>(paths: impl Iterator<Item = &'a str>) -> (LineProgram, Vec<FileId>) {
    let text = |text: &str| LineString::String(text.into());
    let mut program = LineProgram::new(ENCODING, LineEncoding::default(), text(DIRECTORY), None, text(""), None);
    let files = paths.map(|path| program.add_file(text(path), program.default_directory(), None)).collect();
    (program, files)
}

#[derive(Clone)]
pub struct Section {
    bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Section {
    /// Its symbol is none of a Unit's.
    pub fn code_address(offset: usize) -> Address {
        Address::Symbol { symbol: usize::MAX, addend: offset as i64 }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.slice()
    }
}

impl Default for Section {
    fn default() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}
