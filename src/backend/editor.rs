//! Replaces and adds sections of a finished object. Sections and symbols keep their numbers, so the rest is copied.

use std::borrow::Cow;

use anyhow::{Context, Result};
use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{I64, LittleEndian as LE, U16, U32, U64, pod};

use crate::target::{Architecture, RelocationKind};

pub struct Editor<'a> {
    header: FileHeader64<LE>,
    sections: Vec<(SectionHeader64<LE>, Cow<'a, [u8]>)>,
    /// The numbers of the section of sections' names, and of the symbol table.
    names: usize,
    symbols: usize,
    architecture: Architecture,
}

/// A field that the linker fills with the address of a section, or with where that starts among its namesakes.
pub struct Reference {
    pub offset: usize,
    pub kind: RelocationKind,
    pub section: usize,
    pub addend: i64,
}

impl<'a> Editor<'a> {
    pub fn new(object: &'a [u8]) -> Result<Self> {
        let header = *FileHeader64::<LE>::parse(object)?;
        let read = |section: &SectionHeader64<LE>| Ok((*section, section.data(LE, object)?.into()));
        let sections: Vec<_> = header.section_headers(LE, object)?.iter().map(read).collect::<Result<_>>()?;
        let symbols = sections.iter().position(|(section, _)| section.sh_type(LE) == elf::SHT_SYMTAB);
        let names = header.shstrndx(LE, object)? as usize;
        let architecture = Architecture::of_machine(header.e_machine(LE)).context("the object is for no target")?;
        Ok(Self { header, architecture, sections, names, symbols: symbols.context("the object has no symbols")? })
    }

    fn name(&self, section: usize) -> &[u8] {
        let rest = self.data(self.names).get(self.sections[section].0.sh_name(LE) as usize..).unwrap_or_default();
        &rest[..memchr::memchr(0, rest).unwrap_or(0)]
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        let found = (0..self.sections.len()).find(|&section| self.name(section) == name.as_bytes());
        found.with_context(|| format!("the object has no section {name}"))
    }

    pub fn data(&self, section: usize) -> &[u8] {
        &self.sections[section].1
    }

    pub fn data_mut(&mut self, section: usize) -> &mut Vec<u8> {
        self.sections[section].1.to_mut()
    }

    /// Empties the sections of DWARF, and unless `is_wanted_again`, tells the linker to leave them out.
    pub fn clear_dwarf(&mut self, is_wanted_again: bool) {
        for index in 0..self.sections.len() {
            let name = self.name(index);
            if name.strip_prefix(b".rela").unwrap_or(name).starts_with(b".debug_") {
                let (section, data) = &mut self.sections[index];
                *data = Cow::default();
                if !is_wanted_again {
                    section.sh_flags.set(LE, section.sh_flags(LE) | elf::SHF_EXCLUDE);
                }
            }
        }
    }

    /// A section that is loaded with the program, and that a linker keeps even if nothing refers to it.
    pub fn add_loaded(&mut self, name: &str, align: u64) -> usize {
        self.add(name.as_bytes(), elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_GNU_RETAIN, align)
    }

    pub fn add_unloaded(&mut self, name: &str) -> usize {
        self.add(name.as_bytes(), elf::SHT_PROGBITS, elf::SectionFlags::default(), 1)
    }

    fn add(&mut self, name: &[u8], kind: elf::SectionType, flags: elf::SectionFlags, align: u64) -> usize {
        let section = SectionHeader64 {
            sh_name: self.add_string(self.names, name),
            sh_type: U32::new(LE, kind),
            sh_flags: U64::new(LE, flags),
            sh_addralign: U64::new(LE, align),
            ..self.sections[0].0
        };
        self.sections.push((section, Cow::default()));
        self.sections.len() - 1
    }

    fn add_string(&mut self, section: usize, text: &[u8]) -> U32<LE> {
        let strings = self.data_mut(section);
        let offset = U32::new(LE, strings.len() as u32);
        strings.extend(text.iter().chain(&[0]));
        offset
    }

    pub fn fill(&mut self, section: usize, data: Vec<u8>, references: &[Reference]) -> Result<()> {
        let symbols = pod::slice_from_all_bytes::<Sym64<LE>>(self.data(self.symbols)).ok().context("bad symbols")?;
        let mut symbol_of = vec![None; self.sections.len()];
        for (index, symbol) in (0..).zip(symbols).filter(|(_, symbol)| symbol.st_type() == elf::STT_SECTION) {
            symbol_of[usize::from(symbol.st_shndx(LE).0)] = Some(index);
        }
        let encode = |it: &Reference| {
            let symbol = symbol_of.get(it.section).copied().flatten().context("a section has no symbol")?;
            let r_info = Rela64::r_info(LE, false, symbol, self.architecture.relocation(it.kind));
            Ok(Rela64 { r_offset: U64::new(LE, it.offset as u64), r_info, r_addend: I64::new(LE, it.addend) })
        };
        let entries: Vec<_> = references.iter().map(encode).collect::<Result<_>>()?;
        self.sections[section].1 = data.into();
        if !entries.is_empty() {
            let relocations = self.relocations_of(section);
            self.sections[relocations].1 = pod::bytes_of_slice(&entries).to_vec().into();
        }
        Ok(())
    }

    fn relocations_of(&mut self, target: usize) -> usize {
        let is_it = |it: &SectionHeader64<LE>| it.sh_type(LE) == elf::SHT_RELA && it.sh_info(LE) as usize == target;
        self.sections.iter().position(|(section, _)| is_it(section)).unwrap_or_else(|| {
            let index = self.add(&[b".rela", self.name(target)].concat(), elf::SHT_RELA, elf::SHF_INFO_LINK, 8);
            let section = &mut self.sections[index].0;
            section.sh_link.set(LE, self.symbols as u32);
            section.sh_info.set(LE, target as u32);
            section.sh_entsize.set(LE, size_of::<Rela64<LE>>() as u64);
            index
        })
    }

    /// Gives a whole section a global name.
    pub fn add_symbol(&mut self, name: &str, section: usize) {
        let symbol = Sym64 {
            st_name: self.add_string(self.sections[self.symbols].0.sh_link(LE) as usize, name.as_bytes()),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_OBJECT),
            st_shndx: U16::new(LE, elf::SymbolSection(section as u16)),
            st_size: U64::new(LE, self.data(section).len() as u64),
            ..Sym64::default()
        };
        self.data_mut(self.symbols).extend(pod::bytes_of(&symbol));
    }

    pub fn finish(mut self) -> Vec<u8> {
        const ALIGNMENT: usize = 8;
        let room = |(_, data): &(_, Cow<[u8]>)| data.len() + ALIGNMENT + size_of::<SectionHeader64<LE>>();
        let mut object = Vec::with_capacity(size_of_val(&self.header) + self.sections.iter().map(room).sum::<usize>());
        object.resize(size_of_val(&self.header), 0);
        for (section, data) in &mut self.sections[1..] {
            section.sh_offset.set(LE, object.len() as u64);
            if section.sh_type(LE) != elf::SHT_NOBITS {
                section.sh_size.set(LE, data.len() as u64);
            }
            object.extend_from_slice(data);
            object.resize(object.len().next_multiple_of(ALIGNMENT), 0);
        }
        self.header.e_shoff.set(LE, object.len() as u64);
        self.header.e_shnum.set(LE, self.sections.len() as u16);
        object[..size_of_val(&self.header)].copy_from_slice(pod::bytes_of(&self.header));
        self.sections.iter().for_each(|(section, _)| object.extend_from_slice(pod::bytes_of(section)));
        object
    }
}
