//! Reads the formats of `printf` and `scanf`, as the GNU C library does. It knows nothing of types.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Print,
    Scan,
}

/// What a conversion takes, or for `scanf` and `%n`, where it writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Demanded {
    /// Sizes are in bytes.
    Integer {
        size: u8,
        is_signed: bool,
    },
    /// Of `%c`, or of a `*` that gives a width. No length changes what it takes.
    FixedInteger {
        size: u8,
    },
    Float {
        size: u8,
    },
    Text,
    Pointer,
}

/// The use of one argument.
pub struct Placeholder {
    /// From its `%` to its letter, in the format.
    pub text: Range<usize>,
    /// Where its length, such as `ll`, starts.
    pub length: usize,
    pub argument: usize,
    pub demanded: Demanded,
    /// Whether the argument is a pointer to what is demanded.
    pub is_written: bool,
}

/// `None` if it has a conversion that C does not know, which a program may have registered.
pub fn placeholders(format: &[u8], direction: Direction) -> Option<Vec<Placeholder>> {
    let mut reader = FormatReader { format, at: 0, next_argument: 0, found: Vec::new() };
    while let Some(byte) = reader.take().filter(|&byte| byte != 0) {
        if byte == b'%' {
            reader.conversion(direction)?;
        }
    }
    Some(reader.found)
}

struct FormatReader<'a> {
    format: &'a [u8],
    at: usize,
    next_argument: usize,
    found: Vec<Placeholder>,
}

impl<'a> FormatReader<'a> {
    fn take(&mut self) -> Option<u8> {
        self.format.get(self.at).copied().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.format.get(self.at) == Some(&byte) && self.take().is_some()
    }

    fn run(&mut self, of: &[u8]) -> &'a [u8] {
        let rest = &self.format[self.at..];
        let length = rest.iter().take_while(|byte| of.contains(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn digits(&mut self) -> &'a [u8] {
        self.run(b"0123456789")
    }

    /// `2$`
    fn position(&mut self) -> Option<usize> {
        let start = self.at;
        let number = std::str::from_utf8(self.digits()).ok().and_then(|digits| digits.parse::<usize>().ok());
        let position = number.filter(|_| self.eat(b'$')).and_then(|number| number.checked_sub(1));
        if position.is_none() {
            self.at = start;
        }
        position
    }

    /// After a `%`.
    fn conversion(&mut self, direction: Direction) -> Option<()> {
        let (start, position, is_scan) = (self.at - 1, self.position(), direction == Direction::Scan);
        let is_skipped = self.run(if is_scan { b"*'I" } else { b"-+ #0'I" }).contains(&b'*');
        let mut uses = Vec::new();
        for is_precision in [false, true] {
            if is_precision && (is_scan || !self.eat(b'.')) {
                break;
            } else if !is_scan && self.eat(b'*') {
                uses.push((self.position(), Demanded::FixedInteger { size: 4 }, false));
            } else {
                self.digits();
            }
        }
        let (allocates, length) = (is_scan && self.eat(b'm'), self.at);
        let (size, float_size) = match self.run(b"hlLqjztZ") {
            b"" => (4, if is_scan { 4 } else { 8 }),
            b"hh" => (1, 0),
            b"h" => (2, 0),
            b"l" => (8, 8),
            b"ll" | b"L" | b"q" => (8, 16),
            b"j" | b"z" | b"t" | b"Z" => (8, 0),
            _ => return None,
        };
        let letter = self.take()?;
        if is_scan && letter == b'[' {
            _ = (self.eat(b'^'), self.eat(b']'));
            while self.take()? != b']' {}
        }
        let is_wide = size == 8 || letter.is_ascii_uppercase();
        let demanded = match letter {
            b'%' | b'm' => None,
            b'd' | b'i' | b'n' => Some(Demanded::Integer { size, is_signed: true }),
            b'u' | b'o' | b'x' | b'X' | b'b' | b'B' => Some(Demanded::Integer { size, is_signed: false }),
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' if float_size > 0 => {
                Some(Demanded::Float { size: float_size })
            }
            b'c' | b'C' | b's' | b'S' | b'[' if allocates => Some(Demanded::Pointer),
            b'c' if is_scan && !is_wide => Some(Demanded::FixedInteger { size: 1 }),
            b'c' | b'C' => Some(Demanded::FixedInteger { size: 4 }),
            b's' | b'S' | b'[' if is_scan && is_wide => Some(Demanded::FixedInteger { size: 4 }),
            b's' | b'S' if is_wide => Some(Demanded::Pointer),
            b's' => Some(Demanded::Text),
            b'[' if is_scan => Some(Demanded::Text),
            b'p' => Some(Demanded::Pointer),
            _ => return None,
        };
        uses.extend(demanded.filter(|_| !is_skipped).map(|demanded| (position, demanded, is_scan || letter == b'n')));
        for (position, demanded, is_written) in uses {
            let argument = position.unwrap_or(self.next_argument);
            self.next_argument += usize::from(position.is_none());
            self.found.push(Placeholder { text: start..self.at, length, argument, demanded, is_written });
        }
        Some(())
    }
}
