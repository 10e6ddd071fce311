//! Splits a text into tokens, and turns its indentation into `Indent` and `Dedent`.

use std::ops::Range;

use super::fields::{self, Piece};
use super::literal::{self, Quoting};
use super::token::{Token, TokenKind, TokenKind as K, continues_word};
use super::{borrowable, skim};
use crate::diagnostic::{Diagnostic, Source, Span};

/// Which functions' bodies to parse at once. `parse_deferred` gives the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Bodies {
    All,
    /// Generic ones, and those that are small enough to inline.
    Borrowable,
    Generic,
}

pub struct Lexed {
    pub tokens: Vec<Token>,
    pub comments: Vec<Span>,
    /// An `Invalid` token has its explanation here.
    pub errors: Vec<Diagnostic>,
}

/// `stand_ins` are the offsets just after each character that replaces bytes which were not UTF-8.
pub fn lex(source: &Source, stand_ins: &[usize]) -> Lexed {
    lex_part(source, stand_ins, 0..source.text.len(), Bodies::All)
}

/// `part` starts at the start of a line.
pub(super) fn lex_part(source: &Source, stand_ins: &[usize], part: Range<usize>, bodies: Bodies) -> Lexed {
    let run = |never_closed| Lexer::new(source, stand_ins, part.clone(), bodies, never_closed).run();
    let first = run(Vec::new());
    // A bracket that never closes would join the rest of the file into one line and hide its mistakes.
    let lexer = if first.open_brackets.is_empty() { first } else { run(first.open_brackets) };
    Lexed { tokens: lexer.tokens, comments: lexer.comments, errors: lexer.errors }
}

struct Lexer<'a> {
    source: &'a Source,
    bytes: &'a [u8],
    stand_ins: &'a [usize],
    at: usize,
    tokens: Vec<Token>,
    comments: Vec<Span>,
    errors: Vec<Diagnostic>,
    widths: Vec<usize>,
    open_brackets: Vec<usize>,
    never_closed: Vec<usize>,
    bodies: Bodies,
    /// The first token of this line, and whether the last unindented line could have declared a generic or a trait.
    line_start: usize,
    is_in_generic: bool,
}

impl<'a> Lexer<'a> {
    fn new(
        source: &'a Source,
        stand_ins: &'a [usize],
        part: Range<usize>,
        bodies: Bodies,
        never_closed: Vec<usize>,
    ) -> Self {
        let mark = if part.start == 0 && source.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        Self {
            source,
            bytes: &source.text.as_bytes()[..part.end],
            stand_ins,
            at: part.start + mark,
            tokens: Vec::with_capacity(part.len() / if bodies == Bodies::All { 2 } else { 16 }),
            comments: Vec::new(),
            errors: Vec::new(),
            widths: vec![0],
            open_brackets: Vec::new(),
            never_closed,
            bodies,
            line_start: 0,
            is_in_generic: false,
        }
    }

    fn run(mut self) -> Self {
        self.start_line();
        self.read_tokens();
        self.end_line();
        for _ in 1..self.widths.len() {
            self.push_after_last(K::Dedent);
        }
        self.push_after_last(K::End);
        self
    }

    fn read_tokens(&mut self) {
        while let Some(&byte) = self.bytes.get(self.at) {
            let start = self.at;
            let kind = match byte {
                b' ' | b'\t' | 0x0b | 0x0c => {
                    self.at += 1;
                    continue;
                }
                b'#' => {
                    self.at = skim::line_end(self.bytes, self.at);
                    self.comments.push((start..self.at).into());
                    continue;
                }
                b'\n' | b'\r' => {
                    self.at += 1;
                    if self.open_brackets.is_empty() {
                        self.end_line();
                        self.start_line();
                    }
                    continue;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                    self.skip_while(continues_word);
                    if matches!(self.peek(0), b'"' | b'\'') && literal::is_prefix(&self.bytes[start..self.at]) {
                        self.quoted(start);
                        continue;
                    }
                    if self.at - start == 1 { K::Name } else { K::of_word(&self.source.text[start..self.at]) }
                }
                b'0'..=b'9' => self.number(),
                b'.' if self.peek(1).is_ascii_digit() => self.number(),
                b'"' | b'\'' => {
                    self.quoted(start);
                    continue;
                }
                _ => self.mark(byte),
            };
            self.tokens.push(Token { kind, span: (start..self.at).into() });
        }
    }

    #[inline]
    fn peek(&self, ahead: usize) -> u8 {
        self.bytes.get(self.at + ahead).copied().unwrap_or(0)
    }

    #[inline]
    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while test(self.peek(0)) {
            self.at += 1;
        }
    }

    /// Tokens without text sit right after the last one, which is where a missing one belongs.
    fn push_after_last(&mut self, kind: TokenKind) {
        let end = self.tokens.last().map_or(0, |token| token.span.end);
        self.tokens.push(Token { kind, span: Span { start: end, end } });
    }

    fn end_line(&mut self) {
        if self.tokens.len() > self.line_start {
            self.push_after_last(K::Newline);
            if self.bodies != Bodies::All {
                self.skip_body();
            }
            self.line_start = self.tokens.len();
        }
    }

    /// After the header of a function that is not generic, makes one token of its whole block.
    fn skip_body(&mut self) {
        let kinds = || self.tokens[self.line_start..].iter().map(|token| token.kind);
        let mut header =
            kinds().skip_while(|kind| matches!(kind, K::Indent | K::Dedent | K::Export | K::Public | K::Private));
        let is_plain = [K::Def, K::Name, K::OpenParen].into_iter().all(|kind| header.next() == Some(kind));
        let outer = self.widths[self.widths.len() - 1];
        if outer == 0 {
            self.is_in_generic = !is_plain && kinds().any(|kind| matches!(kind, K::OpenBracket | K::Trait));
        }
        if is_plain && !self.is_in_generic && kinds().nth_back(1) == Some(K::Colon) {
            match skim::block(self.bytes, self.at, outer) {
                Some(body) if body.is_empty() || self.bodies == Bodies::Borrowable && self.is_small(body.clone()) => {}
                Some(body) => {
                    self.at = body.end;
                    self.tokens.push(Token { kind: K::Body, span: body.into() });
                }
                None => self.bodies = Bodies::All,
            }
        }
    }

    fn is_small(&self, body: Range<usize>) -> bool {
        lex_part(self.source, self.stand_ins, body, Bodies::All).tokens.len() <= borrowable::INLINE_WEIGHT
    }

    fn start_line(&mut self) {
        let width;
        (width, self.at) = skim::indentation(self.bytes, self.at);
        if matches!(self.bytes.get(self.at), None | Some(b'#' | b'\n' | b'\r')) {
            return;
        }
        if self.widths.last().is_some_and(|&open| width > open) {
            self.widths.push(width);
            self.tokens.push(Token { kind: K::Indent, span: (self.at..self.at).into() });
        }
        while let [.., outer, inner] = self.widths[..]
            && width < inner
        {
            if width > outer {
                // Keep the line in the inner block, so that one slip gives one message.
                let error = Diagnostic::error("this line's indentation matches no enclosing block")
                    .at(self.source.excerpt(self.at..self.at + 1))
                    .help(format!("it is {width} columns wide, between blocks of {outer} and {inner}"));
                self.errors.push(error);
                break;
            }
            self.widths.pop();
            self.push_after_last(K::Dedent);
        }
    }

    /// Finds where a number ends. Its digits are checked when its value is taken.
    fn number(&mut self) -> TokenKind {
        let digit = |byte: u8| byte.is_ascii_digit() || byte == b'_';
        let mut kind = K::Integer;
        self.skip_while(digit);
        if self.peek(0) == b'.' {
            kind = K::Float;
            self.at += 1;
            self.skip_while(digit);
        }
        // `1else` is a number and a word; `1e` is a number that lacks its exponent.
        if matches!(self.peek(0), b'e' | b'E') && self.peek(1) != b'l' {
            kind = K::Float;
            self.at += if matches!(self.peek(1), b'+' | b'-') { 2 } else { 1 };
        }
        let digits_end = self.at;
        self.skip_while(continues_word);
        if self.at > digits_end
            && matches!(K::of_word(&self.source.text[digits_end..self.at]), K::Else | K::Elif | K::While)
        {
            self.at = digits_end;
        }
        kind
    }

    /// The literal whose first quote stands here, and whose prefix is at `start`.
    fn quoted(&mut self, start: usize) {
        let (opening, end) = (self.at + skim::quote_length(self.bytes, self.at), skim::quoted_end(self.bytes, self.at));
        let is_triple = opening > self.at + 1;
        self.at = end.unwrap_or_else(|end| end);
        let (whole, text) = (start..self.at, &self.source.text[start..self.at]);
        let stand_in = self.stand_ins.get(self.stand_ins.partition_point(|&end| end <= start));
        let (message, place) = match end.map(|_| Quoting::of(text)) {
            Err(_) if is_triple => ("this string is never closed".into(), start..opening),
            Err(_) => ("a string is not closed before the end of the line".into(), whole.clone()),
            _ if stand_in.is_some_and(|&end| end < self.at) => {
                ("this literal holds bytes that are not UTF-8".into(), whole.clone())
            }
            Ok(Quoting { is_bytes: true, .. }) => {
                ("there are no `b` literals; `\"...\".encode()` gives a `List[uint8]`".into(), whole.clone())
            }
            Ok(Quoting { is_format: true, inside, .. }) => {
                match fields::divide(&self.bytes[..start + inside.end], opening) {
                    Ok(pieces) => return self.format_string(whole, start + inside.end, pieces),
                    Err(mistake) => mistake,
                }
            }
            Ok(_) => {
                let kind = if text.starts_with('\'') && !is_triple { K::Character } else { K::String };
                return self.tokens.push(Token { kind, span: whole.into() });
            }
        };
        let kind = self.invalid(place, message);
        self.tokens.push(Token { kind, span: whole.into() });
    }

    fn format_string(&mut self, whole: Range<usize>, closing_quote: usize, pieces: Vec<(Piece, Range<usize>)>) {
        self.tokens.push(Token { kind: K::FormatString, span: whole.clone().into() });
        // Within a field, as within a bracket, a line goes on.
        let (bytes, brackets) = (self.bytes, std::mem::replace(&mut self.open_brackets, vec![whole.start]));
        for (piece, range) in pieces {
            let kind = match piece {
                Piece::Text => K::FormatText,
                Piece::Open => K::OpenBrace,
                Piece::Colon => K::Colon,
                Piece::Close => K::CloseBrace,
                Piece::Code => {
                    (self.at, self.bytes) = (range.start, &bytes[..range.end]);
                    self.read_tokens();
                    continue;
                }
            };
            self.tokens.push(Token { kind, span: range.into() });
        }
        (self.at, self.bytes, self.open_brackets) = (whole.end, bytes, brackets);
        self.tokens.push(Token { kind: K::FormatEnd, span: (closing_quote..whole.end).into() });
    }

    #[inline]
    fn mark(&mut self, byte: u8) -> TokenKind {
        let start = self.at;
        let (kind, length) = match (byte, self.peek(1)) {
            (b'(', _) => (self.open(K::OpenParen), 1),
            (b'[', _) => (self.open(K::OpenBracket), 1),
            (b'{', _) => (self.open(K::OpenBrace), 1),
            (b')', _) => (self.close(K::CloseParen), 1),
            (b']', _) => (self.close(K::CloseBracket), 1),
            (b'}', _) => (self.close(K::CloseBrace), 1),
            (b',', _) => (K::Comma, 1),
            (b':', _) => (K::Colon, 1),
            (b'~', _) => (K::Tilde, 1),
            (b'.', b'.') if self.peek(2) == b'.' => (K::Ellipsis, 3),
            (b'.', _) => (K::Dot, 1),
            (b'+', b'+') => (K::PlusPlus, 2),
            (b'+', b'=') => (K::PlusAssign, 2),
            (b'+', _) => (K::Plus, 1),
            (b'-', b'-') => (K::MinusMinus, 2),
            (b'-', b'=') => (K::MinusAssign, 2),
            (b'-', b'>') => (K::Arrow, 2),
            (b'-', _) => (K::Minus, 1),
            (b'*', b'=') => (K::StarAssign, 2),
            (b'*', _) => (K::Star, 1),
            (b'/', b'=') => (K::SlashAssign, 2),
            (b'/', _) => (K::Slash, 1),
            (b'%', b'=') => (K::PercentAssign, 2),
            (b'%', _) => (K::Percent, 1),
            (b'^', b'=') => (K::CaretAssign, 2),
            (b'^', _) => (K::Caret, 1),
            (b'&', b'&') => (K::AmpAmp, 2),
            (b'&', b'=') => (K::AmpAssign, 2),
            (b'&', _) => (K::Amp, 1),
            (b'|', b'|') => (K::PipePipe, 2),
            (b'|', b'=') => (K::PipeAssign, 2),
            (b'|', _) => (K::Pipe, 1),
            (b'=', b'=') => (K::Equal, 2),
            (b'=', _) => (K::Assign, 1),
            (b'!', b'=') => (K::NotEqual, 2),
            (b'!', _) => (K::Bang, 1),
            (b'<', b'<') if self.peek(2) == b'=' => (K::ShiftLeftAssign, 3),
            (b'<', b'<') => (K::ShiftLeft, 2),
            (b'<', b'=') => (K::LessEqual, 2),
            (b'<', _) => (K::Less, 1),
            (b'>', b'>') if self.peek(2) == b'=' => (K::ShiftRightAssign, 3),
            (b'>', b'>') => (K::ShiftRight, 2),
            (b'>', b'=') => (K::GreaterEqual, 2),
            (b'>', _) => (K::Greater, 1),
            _ => return self.stray_character(),
        };
        self.at = start + length;
        kind
    }

    fn open(&mut self, kind: TokenKind) -> TokenKind {
        if self.never_closed.binary_search(&self.at).is_err() {
            self.open_brackets.push(self.at);
        }
        kind
    }

    fn close(&mut self, kind: TokenKind) -> TokenKind {
        self.open_brackets.pop();
        kind
    }

    #[cold]
    fn stray_character(&mut self) -> TokenKind {
        let start = self.at;
        let character = self.source.text[start..].chars().next().unwrap_or_default();
        self.at += character.len_utf8();
        let message = match character {
            ';' => "there is no `;`: the end of a line ends a statement".to_owned(),
            '\u{fffd}' | '\0' => "this is not UTF-8 text; save the file as UTF-8".to_owned(),
            '!'..='~' => format!("the character `{character}` has no meaning here"),
            _ => {
                format!("the character `{}` (U+{:04X}) has no meaning here", character.escape_debug(), character as u32)
            }
        };
        self.invalid(start..self.at, message)
    }

    #[cold]
    fn invalid(&mut self, place: Range<usize>, message: String) -> TokenKind {
        // The parser drops the rest of the line, so further messages about it would only be noise.
        if !self.tokens.iter().rev().take_while(|token| token.kind != K::Newline).any(|token| token.kind == K::Invalid)
        {
            self.errors.push(Diagnostic::error(message).at(self.source.excerpt(place)));
        }
        K::Invalid
    }
}
