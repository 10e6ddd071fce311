//! An object's tables for traces and for a debugger, which libwild copies whole and only fills in.

use object::{Object, ObjectSection, ObjectSymbol, ReadRef, RelocationFlags, RelocationTarget, SectionIndex, elf};
use rustc_hash::FxHashMap;

use crate::link::elf::Elf;
use crate::unit::run_time::TRACES_SECTION;

pub const NAMES: [&str; 5] = [TRACES_SECTION, ".debug_line", ".debug_info", ".debug_ranges", ".debug_loc"];

#[derive(PartialEq)]
pub struct SiteSection<'data> {
    name: &'static str,
    bytes: &'data [u8],
    /// By offset.
    fields: Vec<(usize, RelocatedField)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RelocatedField {
    /// The address of this offset in the object's code.
    Address(i64),
    /// The distance from the field to there.
    Distance(i64),
    /// So many bytes that lead to anything else: a symbol's number, and an addend.
    Other(usize, usize, i64),
}

impl RelocatedField {
    fn size(self) -> usize {
        match self {
            Self::Address(_) => 8,
            Self::Distance(_) => 4,
            Self::Other(size, ..) => size,
        }
    }
}

impl<'data> SiteSection<'data> {
    /// `None` if it has a field of an unknown kind.
    pub fn parse(file: &Elf<'data>, name: &'static str, code: SectionIndex) -> Option<Self> {
        let Some(section) = file.section_by_name(name) else {
            return Some(Self { name, bytes: &[], fields: Vec::new() });
        };
        let field = |(offset, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
            let symbol = file.symbol_by_index(index).ok()?;
            let place = symbol.address() as i64 + relocation.addend();
            let field = match (symbol.section_index() == Some(code), r_type) {
                (true, elf::R_X86_64_64) if symbol.is_local() => RelocatedField::Address(place),
                (true, elf::R_X86_64_PC32) if symbol.is_local() => RelocatedField::Distance(place),
                (false, elf::R_X86_64_64) => RelocatedField::Other(8, index.0, relocation.addend()),
                (false, elf::R_X86_64_32) => RelocatedField::Other(4, index.0, relocation.addend()),
                _ => return None,
            };
            Some((offset as usize, field))
        };
        let mut fields: Vec<_> = section.relocations().map(field).collect::<Option<_>>()?;
        fields.sort_unstable_by_key(|&(offset, _)| offset);
        Some(Self { name, bytes: section.data().ok()?, fields })
    }

    /// What to write at which offset, for a table of the same size.
    pub fn replace<'a, R: ReadRef<'a>>(
        &self,
        new: &Self,
        executable: &Elf<'a, R>,
        code: u64,
    ) -> Option<(u64, Vec<u8>)> {
        let section = executable.section_by_name(self.name)?;
        let (all, address) = (section.data().ok()?, section.address());
        let start = self.start_in(all, address, code)?;
        let linked = all.get(start..start + self.bytes.len())?;
        let value =
            |&(offset, field): &(usize, RelocatedField)| Some((field, linked.get(offset..offset + field.size())?));
        let others: FxHashMap<_, _> = self.fields.iter().map(value).collect::<Option<_>>()?;
        let address = address + start as u64;
        (self.linked(address, code, &others)? == linked).then_some(())?;
        Some((section.file_range()?.0 + start as u64, new.linked(address, code, &others)?))
    }

    /// Nothing says where the linker put it, but only this object's table leads to this object's code.
    fn start_in(&self, all: &[u8], address: u64, code: u64) -> Option<usize> {
        let &(offset, field) = self.fields.iter().find(|(_, field)| !matches!(field, RelocatedField::Other(..)))?;
        if let RelocatedField::Distance(place) = field {
            // Each table of traces opens with its size.
            let word = |at: usize| Some(i32::from_le_bytes(*all.get(at..)?.first_chunk()?));
            let next = |&at: &usize| Some(at + usize::try_from(word(at)?).ok().filter(|&size| size > 0)?);
            let target = |at: usize| (address + at as u64).checked_add_signed(word(at)?.into());
            let is_it = |&start: &usize| target(start + offset) == code.checked_add_signed(place);
            return std::iter::successors(Some(0), next).find(is_it);
        }
        let RelocatedField::Address(place) = field else { return None };
        let needle = code.checked_add_signed(place)?.to_le_bytes();
        let opening = &self.bytes[..self.fields[0].0];
        let starts = memchr::memmem::find_iter(all, &needle).filter_map(|at| at.checked_sub(offset));
        starts.into_iter().find(|&start| all[start..].starts_with(opening))
    }

    fn linked(&self, address: u64, code: u64, others: &FxHashMap<RelocatedField, &[u8]>) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.to_vec();
        for &(offset, field) in &self.fields {
            let target = bytes.get_mut(offset..offset + field.size())?;
            match field {
                RelocatedField::Address(place) => {
                    target.copy_from_slice(&code.checked_add_signed(place)?.to_le_bytes())
                }
                RelocatedField::Distance(place) => {
                    let distance = code.checked_add_signed(place)?.checked_signed_diff(address + offset as u64)?;
                    target.copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes());
                }
                RelocatedField::Other(..) => target.copy_from_slice(others.get(&field)?),
            }
        }
        Some(bytes)
    }
}
