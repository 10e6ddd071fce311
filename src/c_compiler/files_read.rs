//! Which files a compiler read, and whether they stood still meanwhile.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use crate::cache::Stamp;

/// The files after the colon in the first rule of a makefile that a compiler wrote.
pub fn prerequisites(rule: &[u8]) -> Vec<OsString> {
    let mut rest = memchr::memmem::find(rule, b": ").map_or(&[][..], |colon| &rule[colon + 1..]);
    let mut words = vec![Vec::new()];
    loop {
        let (byte, length) = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', ..] => (None, 2),
            [b' ', ..] => (None, 1),
            [b'\\', byte @ (b' ' | b'\t' | b'#'), ..] | [b'$', byte @ b'$', ..] => (Some(*byte), 2),
            [byte, ..] => (Some(*byte), 1),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rest = &rest[length..];
    }
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

/// Whether the assembler may be told to read a file. In C, `.include` is more often a field.
pub fn has_assembler_directive(text: &[u8]) -> bool {
    let is_directive =
        |at: usize| matches!(text[at + ".include".len()..].trim_ascii_start().first(), Some(b'"' | b'\\'));
    memchr::memmem::find(text, b".incbin").is_some() || memchr::memmem::find_iter(text, b".include").any(is_directive)
}

/// Whether the file, or the link that leads to it, may have changed at or after `time`.
pub fn was_written(path: &Path, time: i64) -> bool {
    const SECOND: i64 = 1_000_000_000;
    [path.metadata(), path.symlink_metadata()].iter().any(|metadata| match metadata.as_ref().map(Stamp::from) {
        // Times in whole seconds give away a coarse file system; FAT counts in twos.
        Ok(Stamp::Present { changed, .. }) if changed % SECOND == 0 => changed + 2 * SECOND > time,
        Ok(Stamp::Present { changed, .. }) => changed >= time,
        _ => true,
    })
}
