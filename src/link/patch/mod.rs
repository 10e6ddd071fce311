//! Turns the last executable into the next without a link, after an edit that nothing outside an object can see.
//!
//! Invariant: the result is byte for byte what libwild would write. That holds when an object's new code takes the
//! same room and refers to the same things as its old code, and no symbol moves that anything refers to. Then the
//! layout stays, and each target's address can be read from a reference in the last executable. In any doubt,
//! the answer is `None` and a link follows.

mod frames;
mod tables;

use std::fs::File;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;

use object::elf::{self, Sym64};
use object::read::elf::ElfSymbol64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef, RelocationFlags, RelocationTarget,
    SectionIndex, SymbolIndex,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::LinkJob;
use crate::link::elf::Elf;
use frames::Frames;
use tables::SiteSection;

use crate::target::{Architecture, Target};

/// What a 32-bit field in the code is relative to its own place.
type FieldBase = (SymbolIndex, RelocationFlags, i64);

/// Bytes to write at an offset in the executable.
type Write = (u64, Vec<u8>);

/// Writes the job's draft from its last output. Each edit is an object's old and new bytes.
pub fn write_draft(job: &LinkJob, target: Target, edits: &[(Vec<u8>, Vec<u8>)]) -> Option<()> {
    // Here and below, a relocation fills a whole field, where others have it fill bits of an instruction.
    let Architecture::X86_64 = target.architecture();
    let reader = ReadCache::new(File::open(&job.output).ok()?);
    let executable = Elf::parse(&reader).ok()?;
    let mut writes = Vec::new();
    for (old, new) in edits {
        writes.extend(writes_for(&executable, &PatchableObject::parse(old)?, &PatchableObject::parse(new)?)?);
    }
    std::fs::copy(&job.output, job.draft()).ok()?;
    let draft = File::options().write(true).open(job.draft()).ok()?;
    writes.iter().try_for_each(|(offset, bytes)| draft.write_all_at(bytes, *offset)).ok()
}

fn writes_for<'a, R: ReadRef<'a>>(
    executable: &Elf<'a, R>,
    old: &PatchableObject,
    new: &PatchableObject,
) -> Option<Vec<Write>> {
    let (moved, differs) = (old.moved_symbols(new)?, |name: &str| old.contents(name) != new.contents(name));
    let text = executable.section_by_name(".text")?;
    let address = old.address_in(executable)?;
    let offset = text.file_range()?.0 + address.checked_sub(text.address())?;
    let mut writes = Vec::new();
    if differs(".text") {
        let linked = executable.data().read_bytes_at(offset, old.bytes.len() as u64).ok()?;
        let distances = old.distances(linked)?;
        // This proves that the linker did nothing to the old code but fill in its fields.
        (old.relocated(&distances)? == linked).then_some(())?;
        writes.push((offset, new.relocated(&distances)?));
    }
    for name in tables::NAMES.into_iter().filter(|name| differs(name)) {
        let [old, new] = [old, new].map(|code| SiteSection::parse(&code.file, name, code.section));
        writes.push(old?.replace(&new?, executable, address)?);
    }
    if differs(".eh_frame") {
        let [old, new] = [old, new].map(|code| Frames::parse(&code.file, code.section));
        writes.extend(old?.replace(&new?, executable, address)?);
    }
    if moved.is_empty() {
        return Some(writes);
    }

    let table = executable.section_by_name(".symtab")?.file_range()?.0;
    let inside = executable.symbols().filter(|it| it.address().wrapping_sub(address) < old.bytes.len() as u64);
    let entries: FxHashMap<_, _> = inside.map(|it| ((it.name_bytes().ok(), it.address()), it.index())).collect();
    for (before, after) in moved {
        let entry = entries.get(&(before.name_bytes().ok(), address + before.address()))?;
        let value = entry.0 * size_of::<Sym64<LittleEndian>>() + offset_of!(Sym64<LittleEndian>, st_value);
        writes.push((table + value as u64, [address + after.address(), after.size()].map(u64::to_le_bytes).concat()));
    }
    Some(writes)
}

struct PatchableObject<'data> {
    file: Elf<'data>,
    section: SectionIndex,
    bytes: &'data [u8],
    /// `None` unless all are relative. The code must then stay as it is.
    fields: Option<Vec<(usize, FieldBase)>>,
}

type ElfSymbol<'data, 'file> = ElfSymbol64<'data, 'file, LittleEndian>;

impl<'data> PatchableObject<'data> {
    fn parse(object: &'data [u8]) -> Option<Self> {
        let file = Elf::parse(object).ok()?;
        let text = file.section_by_name(".text")?;
        let field = |(offset, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let flags = relocation.flags();
            let is_relative =
                matches!(flags, RelocationFlags::Elf { r_type: elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 });
            // A weak symbol that stays undefined is 0 wherever the field is.
            let symbol = file.symbol_by_index(index).ok()?;
            let has_place = !(symbol.is_weak() && symbol.is_undefined());
            (is_relative && has_place).then_some((offset as usize, (index, flags, relocation.addend())))
        };
        let fields = text.relocations().map(field).collect();
        let (section, bytes) = (text.index(), text.data().ok()?);
        Some(Self { file, section, bytes, fields })
    }

    /// A section and its relocations.
    fn contents(&self, name: &str) -> [Option<&'data [u8]>; 2] {
        [name, &format!(".rela{name}")].map(|name| self.file.section_by_name(name)?.data().ok())
    }

    /// All that decides the layout of the executable, or goes into it outside this code and its tables.
    fn outline(&self) -> impl PartialEq {
        let sections = self.file.sections().map(|section| {
            let name = section.name().unwrap_or_default();
            let (size, subject) = ((name != ".rela.text").then_some(section.size()), name.trim_start_matches(".rela"));
            let may_change = [".text", ".symtab", ".eh_frame"].contains(&subject) || tables::NAMES.contains(&subject);
            (name, section.flags(), section.align(), size, section.data().ok().filter(|_| !may_change))
        });
        let symbols = self.file.symbols().map(|it| (it.name_bytes().ok(), it.flags(), it.section()));
        let targets: FxHashSet<_> = self.fields.iter().flatten().map(|(_, target)| *target).collect();
        (sections.collect::<Vec<_>>(), symbols.collect::<Vec<_>>(), targets)
    }

    /// The symbols whose place or size differs in `new`, provided that only the symbol table can tell.
    fn moved_symbols<'a>(&'a self, new: &'a Self) -> Option<Vec<(ElfSymbol<'data, 'a>, ElfSymbol<'data, 'a>)>> {
        (self.outline() == new.outline()).then_some(())?;
        let relocations = self.file.sections().flat_map(|section| section.relocations());
        let referenced: FxHashSet<_> = relocations.map(|(_, relocation)| relocation.target()).collect();
        let is_unnoticed = |(before, after): &(ElfSymbol, ElfSymbol)| {
            let may_move = before.is_local() && !referenced.contains(&RelocationTarget::Symbol(before.index()));
            // The table for the dynamic linker repeats sizes, and of two weak symbols one is left out.
            let may_resize = before.scope() != object::SymbolScope::Dynamic && !before.is_weak();
            before.section_index() == Some(self.section)
                && may_resize
                && (may_move || before.address() == after.address())
        };
        let pairs = self.file.symbols().zip(new.file.symbols());
        let moved: Vec<_> = pairs.filter(|(a, b)| (a.address(), a.size()) != (b.address(), b.size())).collect();
        moved.iter().all(is_unnoticed).then_some(moved)
    }

    /// Where the code starts, going by a function whose name the executable has just once.
    fn address_in<'a, R: ReadRef<'a>>(&self, executable: &Elf<'a, R>) -> Option<u64> {
        let is_anchor = |it: &ElfSymbol| it.section_index() == Some(self.section) && it.is_global() && !it.is_weak();
        let anchor = self.file.symbols().find(is_anchor)?;
        let name = anchor.name_bytes().ok()?;
        let mut namesakes = executable.symbols().filter(|it| it.size() == anchor.size() && it.name_bytes() == Ok(name));
        namesakes.next().filter(|_| namesakes.next().is_none())?.address().checked_sub(anchor.address())
    }

    /// How far each target is from the start of the code, read from the code as it was linked.
    fn distances(&self, linked: &[u8]) -> Option<FxHashMap<FieldBase, i64>> {
        let distance = |offset: usize| Some(i64::from(i32::from_le_bytes(*linked.get(offset..)?.first_chunk()?)));
        self.fields
            .as_ref()?
            .iter()
            .map(|&(offset, target)| Some((target, distance(offset)? + offset as i64)))
            .collect()
    }

    fn relocated(&self, distances: &FxHashMap<FieldBase, i64>) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.to_vec();
        for &(offset, target) in self.fields.as_ref()? {
            let value = i32::try_from(distances.get(&target)? - offset as i64).ok()?;
            *bytes.get_mut(offset..)?.first_chunk_mut()? = value.to_le_bytes();
        }
        Some(bytes)
    }
}
