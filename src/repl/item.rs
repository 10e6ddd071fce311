//! Finds where an item ends, one line at a time, so that it can run before any more is read.

use crate::diagnostic::Source;
use crate::syntax::{self, Bodies, Dialect, TokenKind as K};

/// With the further lines that a string in it takes.
pub struct Line {
    bytes: Vec<u8>,
    /// Each token, and the byte at which it starts.
    tokens: Vec<(K, usize)>,
}

impl Line {
    pub fn new(bytes: Vec<u8>) -> Self {
        let tokens = syntax::lex(&Source::new("", String::from_utf8_lossy(&bytes).into()), &[]).tokens.into_iter();
        let tokens = tokens.filter(|token| !matches!(token.kind, K::Indent | K::Dedent | K::Newline | K::End));
        Self { tokens: tokens.map(|token| (token.kind, token.span.start as usize)).collect(), bytes }
    }

    fn first(&self) -> Option<K> {
        self.tokens.first().map(|&(kind, _)| kind)
    }

    pub fn is_indented(&self) -> bool {
        self.first().is_some() && matches!(self.bytes[0], b' ' | b'\t')
    }

    fn is_comment(&self) -> bool {
        self.first().is_none() && self.bytes.contains(&b'#')
    }
}

#[derive(Default)]
pub struct PendingItem {
    text: Vec<u8>,
    lines: u32,
    /// The number of the newest `Line`.
    line: u32,
    has_code: bool,
    /// The character that closes each open bracket.
    closers: Vec<u8>,
    /// The line and the byte from which an error is a mistake, rather than the lack of what is still to be read.
    judged_from: (u32, usize),
    /// Whether the statement that is being read is in a block.
    is_nested: bool,
    /// Its last token outside brackets.
    previous: Option<K>,
    has_open_block: bool,
    /// The unindented `if`s that may still get an `else` and `do`s that lack their `while`, innermost last.
    unfinished: Vec<K>,
    /// Since the last code.
    blank_lines: usize,
}

impl PendingItem {
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// A blank line or a comment.
    pub fn is_trivial(&self) -> bool {
        !self.has_code
    }

    pub fn blank_lines(&self) -> usize {
        self.blank_lines
    }

    pub fn is_complete(&self) -> bool {
        self.closers.is_empty() && !self.has_open_block && self.unfinished.is_empty()
    }

    /// Whether `line` is part of this item, rather than the start of the next.
    pub fn admits(&self, line: &Line) -> bool {
        match line.first() {
            _ if self.is_empty() || !self.closers.is_empty() => true,
            None => true,
            Some(_) if line.is_indented() => self.blank_lines == 0,
            Some(K::Elif | K::Else) => self.unfinished.last() == Some(&K::If),
            Some(K::While) => self.unfinished.contains(&K::Do),
            Some(_) => false,
        }
    }

    pub fn push(&mut self, line: Line) {
        self.text.extend(line.bytes.iter().chain(b"\n"));
        self.line = self.lines + 1;
        self.lines += 1 + memchr::memchr_iter(b'\n', &line.bytes).count() as u32;
        let Some(&(last, last_start)) = line.tokens.last() else {
            if self.closers.is_empty() && !line.is_comment() {
                self.has_open_block = false;
                self.blank_lines += 1;
            }
            return;
        };
        if self.closers.is_empty() {
            (self.is_nested, self.previous, self.judged_from) = (line.is_indented(), None, (self.line, 0));
        }
        (self.has_code, self.blank_lines) = (true, 0);
        line.tokens.iter().for_each(|&(kind, start)| self.follow(kind, start));
        let invites_more = matches!(last, K::Comma | K::OpenParen | K::OpenBracket | K::OpenBrace);
        if !self.closers.is_empty() && !invites_more && self.is_hopeless(last_start) {
            self.closers.clear();
        }
        if self.closers.is_empty() {
            self.has_open_block = self.is_nested || last == K::Colon;
        }
    }

    fn follow(&mut self, kind: K, start: usize) {
        if self.closers.is_empty() {
            if !self.is_nested {
                self.follow_statements(kind);
            }
            self.previous = Some(kind);
        }
        match kind {
            K::Do => self.judged_from = (self.line, start + 1),
            K::OpenParen => self.closers.push(b')'),
            K::OpenBracket => self.closers.push(b']'),
            K::OpenBrace => self.closers.push(b'}'),
            K::CloseParen | K::CloseBracket | K::CloseBrace => drop(self.closers.pop()),
            _ => {}
        }
    }

    /// An `if` after a value, and an `else` without a colon, belong to a conditional expression.
    fn follow_statements(&mut self, kind: K) {
        match (self.previous, kind) {
            (None | Some(K::Colon), K::If | K::Do) => self.unfinished.push(kind),
            (Some(K::Else), K::Colon) => drop(self.unfinished.pop_if(|open| *open == K::If)),
            (Some(K::Colon), K::While) => {}
            (_, K::While) => {
                let innermost = self.unfinished.iter().rposition(|&open| open == K::Do);
                self.unfinished.truncate(innermost.unwrap_or(usize::MAX));
            }
            _ => {}
        }
    }

    /// Whether the statement already holds a mistake. Waiting for its bracket to close would swallow the items after it.
    fn is_hopeless(&self, last_start: usize) -> bool {
        let closed = self.text.iter().chain(self.closers.iter().rev()).copied().collect();
        let tree = syntax::parse("".into(), closed, Dialect::Module, Bodies::All);
        let offset = |(line, byte)| tree.source.line_span(line).start as usize + byte;
        let place = |position| {
            let excerpt = tree.source.excerpt(offset(position)..offset(position));
            (excerpt.line, excerpt.column)
        };
        let inside = place(self.judged_from)..=place((self.line, last_start));
        let mut mistakes = tree.errors.iter().filter_map(|error| error.primary.as_ref());
        mistakes.any(|label| inside.contains(&(label.excerpt.line, label.excerpt.column)))
    }
}
