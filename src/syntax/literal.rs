//! The values of number, character and string tokens.

use std::num::IntErrorKind;
use std::ops::Range;
use std::str::Chars;

/// What is wrong, and the bytes of the token that it concerns.
pub type Mistake = (String, Range<usize>);

/// `_` may only stand between digits.
fn without_separators(text: &str, is_digit: impl Fn(&u8) -> bool) -> Option<std::borrow::Cow<'_, str>> {
    let bytes = text.as_bytes();
    if !bytes.contains(&b'_') {
        return Some(text.into());
    }
    let separates = |at: usize| bytes[..at].last().is_some_and(&is_digit) && bytes.get(at + 1).is_some_and(&is_digit);
    text.match_indices('_').all(|(at, _)| separates(at)).then(|| text.replace('_', "").into())
}

fn malformed(text: &str) -> Mistake {
    ("this is not a valid number".to_owned(), 0..text.len())
}

pub fn integer(text: &str) -> Result<u64, Mistake> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let digits = if radix == 10 { digits } else { digits.strip_prefix('_').unwrap_or(digits) };
    let digits = without_separators(digits, u8::is_ascii_hexdigit).ok_or_else(|| malformed(text))?;
    u64::from_str_radix(&digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => ("this number does not fit in 64 bits".to_owned(), 0..text.len()),
        _ => malformed(text),
    })
}

/// The value at each width, since rounding twice could differ from rounding once.
pub fn float(text: &str) -> Result<(f64, f32), Mistake> {
    if text.ends_with(['e', 'E', '+', '-']) {
        return Err(("this number's exponent has no digits".to_owned(), 0..text.len()));
    }
    let digits = without_separators(text, u8::is_ascii_digit).ok_or_else(|| malformed(text))?;
    digits.parse().ok().zip(digits.parse().ok()).ok_or_else(|| malformed(text))
}

pub fn character(token: &str) -> Result<char, Mistake> {
    let text = string(token)?;
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (Some(only), None) => Ok(only),
        _ => Err(("single quotes hold exactly one character; a string takes double quotes".to_owned(), 0..token.len())),
    }
}

/// `token` includes its quotes.
pub fn string(token: &str) -> Result<String, Mistake> {
    let mut rest = token[1..token.len() - 1].chars();
    let offset = |rest: &Chars| token.len() - 1 - rest.as_str().len();
    let mut text = String::with_capacity(token.len());
    while let Some(next) = rest.next() {
        let start = offset(&rest) - 1;
        text.push(match next {
            '\\' => escape(&mut rest).map_err(|message| (message, start..offset(&rest)))?,
            plain => plain,
        });
    }
    Ok(text)
}

fn escape(rest: &mut Chars) -> Result<char, String> {
    let from_marker = rest.as_str();
    let marker = rest.next().unwrap_or_default();
    let (digits, radix, counts) = match marker {
        'a' => return Ok('\x07'),
        'b' => return Ok('\x08'),
        't' => return Ok('\t'),
        'n' => return Ok('\n'),
        'v' => return Ok('\x0b'),
        'f' => return Ok('\x0c'),
        'r' => return Ok('\r'),
        '\\' | '\'' | '"' | '?' => return Ok(marker),
        '0'..='7' => (from_marker, 8, 1..=3),
        'x' => (rest.as_str(), 16, 2..=2),
        'u' => (rest.as_str(), 16, 4..=4),
        'U' => (rest.as_str(), 16, 8..=8),
        _ => return Err(format!("`\\{}` is not an escape; write `\\\\` for a backslash", marker.escape_debug())),
    };
    let count = digits.chars().take(*counts.end()).take_while(|digit| digit.is_digit(radix)).count();
    *rest = digits[count..].chars();
    if !counts.contains(&count) {
        return Err(format!("`\\{marker}` takes exactly {} hexadecimal digits", counts.end()));
    }
    let code = u32::from_str_radix(&digits[..count], radix).ok();
    code.and_then(char::from_u32).ok_or_else(|| "this escape is not a Unicode code point".to_owned())
}
