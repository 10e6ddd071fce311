//! The object of a `str` literal, as `stdlib/strings.pyxc` lays it out.

use crate::types::Types;
use crate::unit::Table;

/// The distance between two marks, in characters.
const STRIDE: usize = 32;

/// A header of zeros is that of an object which is never counted.
pub fn str_object(text: &[u8]) -> Table {
    let widths = || {
        text.utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().map(char::len_utf8).chain(chunk.invalid().iter().map(|_| 1)))
    };
    let (length, word) = (widths().count(), |count: usize| (count as u64).to_le_bytes());
    let mut bytes = vec![0; Types::OBJECT_HEADER_SIZE as usize];
    bytes.extend([text.len(), length, 0].into_iter().flat_map(word));
    bytes.extend([0, str::from_utf8(text).is_err().into()]);
    bytes.extend(text.iter().chain(&[0]));
    // The memory is read-only, so the marks cannot wait until an index needs them.
    if length != text.len() && length > 2 * STRIDE {
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let ends = widths().scan(0, |end, width| {
            *end += width;
            Some(*end)
        });
        bytes.extend(std::iter::once(0).chain(ends).step_by(STRIDE).flat_map(word));
    }
    Table { bytes, align: 8, addresses: Vec::new() }
}
