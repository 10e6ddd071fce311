//! The values of number, character and string tokens.

use std::num::IntErrorKind;
use std::ops::Range;
use std::str::Chars;

use super::skim;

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

/// Whether a word that stands right before a quote belongs to the literal.
pub fn is_prefix(word: &[u8]) -> bool {
    ["r", "f", "u", "b", "rf", "fr", "rb", "br"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// What the prefix and the quotes of a closed literal say.
pub struct Quoting {
    pub is_raw: bool,
    pub is_format: bool,
    pub is_bytes: bool,
    pub inside: Range<usize>,
}

impl Quoting {
    pub fn of(token: &str) -> Self {
        let prefix = token.bytes().take_while(u8::is_ascii_alphabetic).count();
        let has = |letter: u8| token.bytes().take(prefix).any(|it| it.eq_ignore_ascii_case(&letter));
        let quote = skim::quote_length(token.as_bytes(), prefix);
        Self {
            is_raw: has(b'r'),
            is_format: has(b'f'),
            is_bytes: has(b'b'),
            inside: prefix + quote..token.len() - quote,
        }
    }
}

/// `token` includes its prefix and its quotes.
pub fn string(token: &str) -> Result<String, Mistake> {
    let Quoting { is_raw, inside, .. } = Quoting::of(token);
    decode(&token[..inside.end], inside.start, is_raw, false)
}

/// A piece of an f-string.
pub fn between_fields(token: &str, is_raw: bool) -> Result<String, Mistake> {
    decode(token, 0, is_raw, true)
}

/// From `start` on. Any line break is a `\n`.
fn decode(token: &str, start: usize, is_raw: bool, has_doubled_braces: bool) -> Result<String, Mistake> {
    let mut rest = token[start..].chars();
    let offset = |rest: &Chars| token.len() - rest.as_str().len();
    let skip =
        |rest: &mut Chars, text: &str| rest.as_str().strip_prefix(text).is_some() && rest.nth(text.len() - 1).is_some();
    let mut text = String::with_capacity(token.len());
    while let Some(next) = rest.next() {
        let start = offset(&rest) - 1;
        text.push(match next {
            '\\' if is_raw => next,
            '\\' if ["\r\n", "\n", "\r"].into_iter().any(|end| skip(&mut rest, end)) => continue,
            '\\' => escape(&mut rest).map_err(|message| (message, start..offset(&rest)))?,
            '\r' if skip(&mut rest, "\n") => '\n',
            '\r' => '\n',
            '{' | '}' if has_doubled_braces => rest.next().unwrap_or(next),
            plain => plain,
        });
    }
    Ok(text)
}

fn escape(rest: &mut Chars) -> Result<char, String> {
    let from_marker = rest.as_str();
    let marker = rest
        .next()
        .ok_or("`\\{` and `\\}` are not escapes; write `\\\\` for a backslash, and `{{` or `}}` for a brace")?;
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
        'N' => return Err("characters have no names here; write the character, or its code as `\\uHHHH`".to_owned()),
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
