//! Divides an f-string into text and fields. Like Python 3.11, it is given the literal's end, so a field cannot hold
//! the literal's own quote.

use std::ops::Range;

use super::literal::Mistake;
use super::skim;

pub enum Piece {
    Text,
    Open,
    /// An expression, with any `=` and `!r` after it.
    Code,
    Colon,
    Close,
}

struct Divider<'a> {
    bytes: &'a [u8],
    at: usize,
    pieces: Vec<(Piece, Range<usize>)>,
}

/// `bytes` end before the closing quote, and `start` is just past the opening one.
pub fn divide(bytes: &[u8], start: usize) -> Result<Vec<(Piece, Range<usize>)>, Mistake> {
    let mut divider = Divider { bytes, at: start, pieces: Vec::new() };
    divider.parts(0)?;
    if divider.at < bytes.len() {
        return Err(("this `}` closes no field; write `}}` for a brace".into(), divider.at..divider.at + 1));
    }
    Ok(divider.pieces)
}

impl Divider<'_> {
    fn take(&mut self, piece: Piece, end: usize) {
        if end > self.at {
            self.pieces.push((piece, self.at..end));
        }
        self.at = end;
    }

    /// Up to the end or a lone `}`. `depth` counts the specifications around it, in which no brace is doubled.
    fn parts(&mut self, depth: u32) -> Result<(), Mistake> {
        let mut at = self.at;
        loop {
            match self.bytes.get(at) {
                Some(brace @ (b'{' | b'}')) if depth == 0 && self.bytes.get(at + 1) == Some(brace) => at += 2,
                Some(b'{') if depth == 2 => return Err(("this field is nested too deeply".into(), at..at + 1)),
                Some(b'{') => {
                    self.take(Piece::Text, at);
                    self.field(depth)?;
                    at = self.at;
                }
                None | Some(b'}') => break,
                Some(_) => at += 1,
            }
        }
        self.take(Piece::Text, at);
        Ok(())
    }

    fn field(&mut self, depth: u32) -> Result<(), Mistake> {
        let open = self.at;
        self.take(Piece::Open, open + 1);
        self.take(Piece::Code, self.code_end()?);
        if self.bytes.get(self.at) == Some(&b':') {
            self.take(Piece::Colon, self.at + 1);
            self.parts(depth + 1)?;
        }
        if self.at == self.bytes.len() {
            let message = "this `{` is not closed; write `{{` for a brace, and use the other quote inside a field";
            return Err((message.into(), open..open + 1));
        }
        self.take(Piece::Close, self.at + 1);
        Ok(())
    }

    fn code_end(&self) -> Result<usize, Mistake> {
        let (mut at, mut depth) = (self.at, 0_usize);
        while let Some(&byte) = self.bytes.get(at) {
            match byte {
                b':' | b'}' if depth == 0 => break,
                b')' | b']' if depth == 0 => return Err(("this bracket closes nothing".into(), at..at + 1)),
                b'#' => return Err(("a field of an f-string cannot hold a comment".into(), at..at + 1)),
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                b'"' | b'\'' => at = skim::quoted_end(self.bytes, at).unwrap_or(self.bytes.len()) - 1,
                _ => {}
            }
            at += 1;
        }
        Ok(at)
    }
}
