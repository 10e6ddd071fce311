//! An object's unwind table, as libwild writes it: whole into `.eh_frame`, and each entry into the sorted index.

use object::{Object, ObjectSection, ObjectSymbol, ReadRef, RelocationFlags, RelocationTarget, SectionIndex, elf};

use crate::link::elf::Elf;

/// What `.eh_frame_hdr` holds before its rows.
const INDEX_HEADER_SIZE: usize = 12;
/// Two distances from the index: to some code, and to its entry.
const ROW_SIZE: usize = 8;
/// How far into an entry the address of its code stands.
const ADDRESS_OFFSET: usize = 8;

pub struct Frames<'data> {
    bytes: &'data [u8],
    /// For each entry, where it starts in the table and where its code starts in the object's.
    entries: Vec<(usize, i64)>,
}

impl<'data> Frames<'data> {
    /// `None` if it refers to anything but the section `code`.
    pub fn parse(file: &Elf<'data>, code: SectionIndex) -> Option<Self> {
        let section = file.section_by_name(".eh_frame")?;
        let entry = |(offset, relocation): (u64, object::Relocation)| {
            let RelocationTarget::Symbol(index) = relocation.target() else { return None };
            let symbol = file.symbol_by_index(index).ok().filter(|symbol| symbol.section_index() == Some(code))?;
            (relocation.flags() == RelocationFlags::Elf { r_type: elf::R_X86_64_PC32 }).then_some(())?;
            Some(((offset as usize).checked_sub(ADDRESS_OFFSET)?, symbol.address() as i64 + relocation.addend()))
        };
        let entries: Vec<_> = section.relocations().map(entry).collect::<Option<_>>()?;
        entries.is_sorted_by_key(|&(_, code)| code).then_some(Self { bytes: section.data().ok()?, entries })
    }

    /// What to write at which offsets, for a table of the same size and as many entries.
    pub fn replace<'a, R: ReadRef<'a>>(
        &self,
        new: &Self,
        executable: &Elf<'a, R>,
        code_address: u64,
    ) -> Option<[(u64, Vec<u8>); 2]> {
        let (table, index) = (executable.section_by_name(".eh_frame")?, executable.section_by_name(".eh_frame_hdr")?);
        let rows = index.data().ok()?.get(INDEX_HEADER_SIZE..)?.as_chunks::<ROW_SIZE>().0;
        let field = |row: &[u8; ROW_SIZE], at: usize| i64::from(i32::from_le_bytes(row.as_chunks().0[at]));
        let code = code_address.checked_signed_diff(index.address())?;
        let first = rows.partition_point(|row| field(row, 0) < code);
        let start = field(rows.get(first)?, 1) - self.entries.first()?.0 as i64;
        let offsets = [
            table.file_range()?.0 + index.address().checked_add_signed(start)?.checked_sub(table.address())?,
            index.file_range()?.0 + (INDEX_HEADER_SIZE + first * ROW_SIZE) as u64,
        ];
        for (offset, bytes) in offsets.into_iter().zip(self.linked(start, code)?) {
            (executable.data().read_bytes_at(offset, bytes.len() as u64).ok()? == bytes).then_some(())?;
        }
        let [entries, rows] = new.linked(start, code)?;
        Some([(offsets[0], entries), (offsets[1], rows)])
    }

    /// The table and its rows of the index, given how far the table and the code are from the index.
    fn linked(&self, start: i64, code: i64) -> Option<[Vec<u8>; 2]> {
        let encode = |distance: i64| i32::try_from(distance).ok().map(i32::to_le_bytes);
        let (mut table, mut rows) = (self.bytes.to_vec(), Vec::new());
        for &(entry, function) in &self.entries {
            let field = entry + ADDRESS_OFFSET;
            *table.get_mut(field..)?.first_chunk_mut()? = encode(code + function - (start + field as i64))?;
            rows.extend([encode(code + function)?, encode(start + entry as i64)?].as_flattened());
        }
        Some([table, rows])
    }
}
