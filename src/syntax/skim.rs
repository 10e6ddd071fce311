//! Finds the end of a function's body without reading it.
//!
//! Only its own module needs such a body, and only while it is checked. Leaving bodies unread until then keeps a
//! large program's trees out of memory, and makes an import cheap however large the imported module is.

use std::ops::Range;

/// The width of the indentation at `at`, and where the line's text starts.
#[inline]
pub fn indentation(bytes: &[u8], mut at: usize) -> (usize, usize) {
    let mut width = 0;
    while let Some(&blank @ (b' ' | b'\t')) = bytes.get(at) {
        width = if blank == b' ' { width + 1 } else { width / 8 * 8 + 8 };
        at += 1;
    }
    while let Some(b' ' | b'\t' | 0x0b | 0x0c) = bytes.get(at) {
        at += 1;
    }
    (width, at)
}

pub fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |distance| at + distance)
}

/// 3 if the literal whose first quote is at `start` has triple quotes, or else 1.
pub fn quote_length(bytes: &[u8], start: usize) -> usize {
    if bytes[start..].starts_with(&[bytes[start]; 3]) { 3 } else { 1 }
}

/// Just past the literal whose first quote is at `start`, or else the end of the line or text in which it is left open.
pub fn quoted_end(bytes: &[u8], start: usize) -> Result<usize, usize> {
    let quote = &bytes[start..start + quote_length(bytes, start)];
    let mut at = start + quote.len();
    loop {
        match bytes[at..] {
            [] => return Err(at),
            [b'\n' | b'\r', ..] if quote.len() == 1 => return Err(at),
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', _, ..] => at += 2,
            [byte, ..] if byte == quote[0] && bytes[at..].starts_with(quote) => return Ok(at + quote.len()),
            _ => at += 1,
        }
    }
}

/// Whether a literal in `line`, which ends in its line break, goes on to the next.
pub fn ends_inside_string(line: &[u8]) -> bool {
    let mut at = 0;
    while let Some(distance) = memchr::memchr3(b'"', b'\'', b'#', &line[at..]).filter(|it| line[at + it] != b'#') {
        match quoted_end(line, at + distance) {
            Ok(end) => at = end,
            Err(end) => return end == line.len(),
        }
    }
    false
}

/// The lines from `start` on that are indented further than `outer`. `None` if a bracket in them never closes.
pub fn block(bytes: &[u8], start: usize, outer: usize) -> Option<Range<usize>> {
    let (mut at, mut end, mut depth) = (start, start, 0_usize);
    while at < bytes.len() {
        let (width, text) = indentation(bytes, at);
        let is_blank = matches!(bytes.get(text), None | Some(b'#' | b'\n' | b'\r'));
        if !is_blank && depth == 0 && width <= outer {
            break;
        }
        at = text;
        while let Some(&byte) = bytes.get(at) {
            // Without a branch for each bracket, which would be mispredicted.
            let step = BRACKET_STEPS[usize::from(byte)];
            if step != STOP {
                (depth, at) = (depth.saturating_add_signed(step.into()), at + 1);
            } else if let b'"' | b'\'' = byte {
                at = quoted_end(bytes, at).unwrap_or_else(|end| end);
            } else {
                at = if byte == b'#' { line_end(bytes, at) } else { at };
                break;
            }
        }
        end = if is_blank { end } else { at };
        at += 1;
    }
    (depth == 0).then_some(start..end)
}

const STOP: i8 = i8::MAX;

const BRACKET_STEPS: [i8; 256] = {
    let (mut steps, mut byte) = ([0; 256], 0);
    while byte < steps.len() {
        steps[byte] = match byte as u8 {
            b'(' | b'[' | b'{' => 1,
            b')' | b']' | b'}' => -1,
            b'"' | b'\'' | b'#' | b'\n' | b'\r' => STOP,
            _ => 0,
        };
        byte += 1;
    }
    steps
};
