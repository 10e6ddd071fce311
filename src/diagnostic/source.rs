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

/// A place in a file, with the part of its line that is worth quoting.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: PathBuf,
    pub line: u32,
    pub column: u32,
    pub text: String,
    /// The bytes of `text` to underline.
    pub mark: Span,
}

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

    /// The whole of a line, counted from 1, for tools that report no byte offset.
    pub fn line_span(&self, line: u32) -> Span {
        let starts = self.line_starts();
        let index = (line.max(1) as usize).min(starts.len());
        let (start, end) = (starts[index - 1] as usize, starts.get(index).map_or(self.text.len(), |&at| at as usize));
        (start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()).into()
    }

    pub fn excerpt(&self, span: impl Into<Span>) -> Excerpt {
        const MARGIN: usize = 100;
        let span: Span = span.into();
        let line = self.line(span.start);
        let whole = self.line_span(line).range();
        let within = |offset: usize| self.text.floor_char_boundary(offset.clamp(whole.start, whole.end));
        let start = within(span.start as usize);
        let end = within((span.end as usize).clamp(start, start + MARGIN));
        let (from, to) = (within(start.saturating_sub(MARGIN)), within(end + MARGIN));
        let ellipsis = |clipped: bool| if clipped { "..." } else { "" };
        let (before, after) = (ellipsis(from > whole.start), ellipsis(to < whole.end));
        Excerpt {
            path: self.path.clone(),
            line,
            column: self.text[whole.start..start].chars().count() as u32 + 1,
            text: format!("{before}{}{after}", &self.text[from..to]),
            mark: (before.len() + start - from..before.len() + end - from).into(),
        }
    }
}

impl Index<Span> for Source {
    type Output = str;

    #[inline]
    fn index(&self, span: Span) -> &str {
        &self.text[span.range()]
    }
}
