//! A section as gimli writes it, with the places that a linker must fill in.

use gimli::LittleEndian;
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation};

#[derive(Clone)]
pub struct Section {
    bytes: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Section {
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
