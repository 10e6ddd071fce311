//! Python's format specifications: `[[fill]align][sign][z][#][0][width][,|_][.precision][type]`.
//!
//! `stdlib/specs.pyxc` has the same rules for those that are known only at run time.

/// What a specification is applied to. The library's `Formatted` has the same order.
#[derive(Clone, Copy, PartialEq)]
pub enum Formatted {
    Text,
    Integer,
    Float,
}

/// The library's `Spec`. A character that was left out is 0.
#[derive(Clone, Copy)]
pub struct FormatSpec {
    fill: char,
    width: i32,
    precision: Option<i32>,
    align: char,
    sign: char,
    flags: u8,
    letter: char,
}

const ALTERNATE: u8 = 1;
const NO_NEGATIVE_ZERO: u8 = 2;
const COMMAS: u8 = 4;
const UNDERSCORES: u8 = 8;

const ALIGNS: &str = "<>^=";

impl Formatted {
    fn letters(self) -> &'static str {
        match self {
            Self::Text => "s",
            Self::Integer => "bcdoxXneEfFgG%",
            Self::Float => "eEfFgGn%",
        }
    }

    /// If `letter` is not one of its types, says so.
    pub fn check_letter(self, letter: char) -> Result<(), String> {
        if self.letters().contains(letter) {
            return Ok(());
        }
        let all = Vec::from_iter(self.letters().chars().map(String::from)).join(" ");
        Err(format!("it has no format `{}`, only `{all}`", letter.escape_debug()))
    }
}

fn take(rest: &mut &str, any_of: &str) -> Option<char> {
    let first = rest.chars().next().filter(|&first| any_of.contains(first))?;
    *rest = &rest[1..];
    Some(first)
}

fn take_number(rest: &mut &str) -> Result<Option<i32>, String> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| digits.parse().map_err(|_| format!("{digits} is too large"))).transpose()
}

impl FormatSpec {
    /// The error is the reason for which it does not suit.
    pub fn parse(mut text: &str, subject: Formatted) -> Result<Self, String> {
        let rest = &mut text;
        let fill = rest.chars().next().filter(|fill| rest[fill.len_utf8()..].starts_with(|it| ALIGNS.contains(it)));
        *rest = &rest[fill.map_or(0, char::len_utf8)..];
        let (align, sign) = (take(rest, ALIGNS), take(rest, "+- "));
        let mut flags = take(rest, "z").map_or(0, |_| NO_NEGATIVE_ZERO) | take(rest, "#").map_or(0, |_| ALTERNATE);
        let has_zero = fill.is_none() && take(rest, "0").is_some();
        let width = take_number(rest)?.unwrap_or(0);
        flags |= take(rest, ",_").map_or(0, |mark| if mark == ',' { COMMAS } else { UNDERSCORES });
        let precision = match take(rest, ".") {
            Some(_) => Some(take_number(rest)?.ok_or("a precision must follow the `.`")?),
            None => None,
        };
        let letter = match rest.parse() {
            _ if rest.is_empty() => '\0',
            Ok(letter) => subject.check_letter(letter).map(|()| letter)?,
            Err(_) => return Err("the form is `[[fill]align][sign][z][#][0][width][,][.precision][type]`".into()),
        };
        let align = align.or((has_zero && subject != Formatted::Text).then_some('=')).unwrap_or('\0');
        let fill = fill.unwrap_or(if has_zero { '0' } else { ' ' });
        let spec = Self { fill, width, precision, align, sign: sign.unwrap_or('\0'), flags, letter };
        spec.conflict(subject).map_or(Ok(spec), |reason| Err(reason.into()))
    }

    fn conflict(&self, subject: Formatted) -> Option<&'static str> {
        let is_whole = subject == Formatted::Integer && !"eEfFgG%".contains(self.letter);
        let has = |flags: u8| self.flags & flags != 0;
        Some(match self.letter {
            _ if subject == Formatted::Text && (self.sign != '\0' || self.flags != 0 || self.align == '=') => {
                "a sign, `=`, `z`, `#`, `,` and `_` are for numbers"
            }
            _ if is_whole && self.precision.is_some() => "a precision needs a float's format, such as `f`",
            _ if is_whole && has(NO_NEGATIVE_ZERO) => "`z` needs a float's format, such as `f`",
            'c' if self.sign != '\0' || self.flags != 0 => "`c` takes no sign, `#`, `,` or `_`",
            'n' if has(COMMAS | UNDERSCORES) => "`n` takes no `,` or `_`",
            'b' | 'o' | 'x' | 'X' if has(COMMAS) => "in this base, digits are grouped with `_`",
            _ => return None,
        })
    }

    /// The fields of the library's `Spec`, in their order. The fill is its UTF-8, first byte lowest.
    pub fn fields(&self) -> [i128; 7] {
        let mut fill = [0; 4];
        self.fill.encode_utf8(&mut fill);
        let [align, sign, letter] = [self.align, self.sign, self.letter].map(|it| u32::from(it).into());
        let precision = self.precision.unwrap_or(-1).into();
        [u32::from_le_bytes(fill).into(), self.width.into(), precision, align, sign, self.flags.into(), letter]
    }
}
