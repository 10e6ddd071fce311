//! A file's text, and positions in it.

use std::ops::{Index, Range};
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// A range of bytes in one [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end.max(self.start) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

/// A range in a file, with as much of its text as is worth quoting.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: PathBuf,
    pub line: u32,
    pub column: u32,
    /// From the range's first line on.
    pub text: String,
    /// The bytes of `text` to underline.
    pub mark: Span,
    /// Just past the range, however little of it is quoted.
    pub end: LineColumn,
}

/// Replaces a range of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    pub path: PathBuf,
    pub start: LineColumn,
    pub end: LineColumn,
    pub text: String,
}

/// How many bytes of a line are quoted on each side of a mark, and under it.
const MARGIN: usize = 100;
const MOST_LINES_QUOTED: u32 = 8;

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text, line_starts: OnceLock::new() }
    }

    /// LF, CR LF and a lone CR each end a line. A byte order mark is not part of the first.
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let first = bytes.len() - self.text.strip_prefix('\u{feff}').unwrap_or(&self.text).len();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            std::iter::once(first).chain(ends.map(|at| at + 1)).map(|at| at as u32).collect()
        })
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset).max(1) as u32
    }

    /// The line that holds `offset`, and all the offsets that it holds.
    pub fn line_around(&self, offset: u32) -> (u32, Range<u32>) {
        let (starts, line) = (self.line_starts(), self.line(offset));
        (line, starts[line as usize - 1]..starts.get(line as usize).copied().unwrap_or(u32::MAX))
    }

    /// The whole of a line, counted from 1, for tools that report no byte offset.
    pub fn line_span(&self, line: u32) -> Span {
        let starts = self.line_starts();
        let index = (line.max(1) as usize).min(starts.len());
        let (start, end) = (starts[index - 1] as usize, starts.get(index).map_or(self.text.len(), |&at| at as usize));
        (start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()).into()
    }

    /// The nearest offset that is in the line `whole`, and not inside a character.
    fn within(&self, whole: &Range<usize>, offset: usize) -> usize {
        self.text.floor_char_boundary(offset.clamp(whole.start, whole.end))
    }

    pub fn line_column(&self, offset: u32) -> LineColumn {
        let line = self.line(offset);
        let whole = self.line_span(line).range();
        let before = &self.text[whole.start..self.within(&whole, offset as usize)];
        LineColumn { line, column: before.chars().count() as u32 + 1 }
    }

    pub fn excerpt(&self, span: impl Into<Span>) -> Excerpt {
        let span: Span = span.into();
        let (start, end) = (self.line_column(span.start), self.line_column(span.end.max(span.start)));
        let (text, mark) =
            self.quote_lines(span, start.line, end.line).unwrap_or_else(|| self.quote_line(span, start.line));
        Excerpt { path: self.path.clone(), line: start.line, column: start.column, text, mark, end }
    }

    /// `None` unless there are several, and they are few and short enough to read.
    fn quote_lines(&self, span: Span, first: u32, last: u32) -> Option<(String, Span)> {
        (1..MOST_LINES_QUOTED).contains(&(last - first)).then_some(())?;
        let lines: Vec<_> = (first..=last).map(|line| self.line_span(line).range()).collect();
        lines.iter().all(|line| line.len() <= 2 * MARGIN).then_some(())?;
        let text = lines.iter().map(|line| &self.text[line.clone()]).collect::<Vec<_>>().join("\n");
        let (first, last) = (lines.first()?, lines.last()?);
        let start = self.within(first, span.start as usize) - first.start;
        let end = text.len() - (last.end - self.within(last, span.end as usize));
        Some((text, (start..end).into()))
    }

    fn quote_line(&self, span: Span, line: u32) -> (String, Span) {
        let whole = self.line_span(line).range();
        let within = |offset: usize| self.within(&whole, offset);
        let start = within(span.start as usize);
        let end = within((span.end as usize).clamp(start, start + MARGIN));
        let (from, to) = (within(start.saturating_sub(MARGIN)), within(end + MARGIN));
        let ellipsis = |clipped: bool| if clipped { "..." } else { "" };
        let (before, after) = (ellipsis(from > whole.start), ellipsis(to < whole.end));
        let mark = before.len() + start - from..before.len() + end - from;
        (format!("{before}{}{after}", &self.text[from..to]), mark.into())
    }

    pub fn replace(&self, span: Span, text: impl Into<String>) -> Edit {
        let (start, end) = (self.line_column(span.start), self.line_column(span.end));
        Edit { path: self.path.clone(), start, end, text: text.into() }
    }

    pub fn insert(&self, offset: u32, text: impl Into<String>) -> Edit {
        self.replace(Span { start: offset, end: offset }, text)
    }

    /// A new line before the one that holds `offset`, which ends as the file's first line does.
    pub fn insert_line(&self, offset: u32, text: &str) -> Edit {
        let first_end = self.line_span(1).end as usize;
        let ending = self.line_starts().get(1).map_or("\n", |&second| &self.text[first_end..second as usize]);
        self.insert(self.line_span(self.line(offset)).start, format!("{text}{ending}"))
    }
}

impl Index<Span> for Source {
    type Output = str;

    #[inline]
    fn index(&self, span: Span) -> &str {
        &self.text[span.range()]
    }
}
