//! What C compilers say, as diagnostics.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::diagnostic::{Diagnostic, Excerpt, Source};

/// After this many errors, the rest are mostly echoes.
const MOST_ERRORS: usize = 10;

static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\S.*?)(?::(\d+))?(?::(\d+))?: (?:fatal )?(error|warning|note): (.*)$").expect("it is valid")
});

/// The line of a C file, marked at a column that counts bytes from 1.
pub fn excerpt(path: &Path, line: u32, column: u32) -> Option<Excerpt> {
    let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
    let source = Source::new(path.canonicalize().ok()?, text);
    let start = (source.line_span(line).start + column.saturating_sub(1)) as usize;
    let word = source.text.bytes().skip(start).take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    Some(source.excerpt(start..start + word.max(1)))
}

/// Adds a remark with its place, where it has one.
pub fn attach(diagnostic: Diagnostic, place: Option<Excerpt>, text: &str) -> Diagnostic {
    match place {
        Some(place) => diagnostic.related(place, text),
        None => diagnostic.note(text),
    }
}

/// The warnings and errors in the output of a compiler that ran in `root`.
pub fn parse(output: &str, root: &Path) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    // A numbered gutter marks a line of quoted source, which may hold anything.
    let lines = output.lines().filter(|line| !line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" |"));
    for parts in lines.filter_map(|line| MESSAGE.captures(line)) {
        let number = |group| parts.get(group).and_then(|digits| digits.as_str().parse().ok());
        let place = number(2).and_then(|line| excerpt(&root.join(&parts[1]), line, number(3).unwrap_or(1)));
        let diagnostic = match &parts[4] {
            "error" => Diagnostic::error(&parts[5]),
            "warning" => Diagnostic::warning(&parts[5]),
            _ => {
                let explained = diagnostics.pop().map(|last| attach(last, place, &parts[5]));
                diagnostics.extend(explained);
                continue;
            }
        };
        diagnostics.push(place.into_iter().fold(diagnostic, Diagnostic::at));
    }
    diagnostics
}

/// The first few `errors` in the `output` of a run that failed on `name`, as one.
pub fn failure(errors: Vec<Diagnostic>, output: &str, name: &str) -> Diagnostic {
    let mut errors = errors.into_iter();
    let Some(first) = errors.next() else {
        return Diagnostic::error(format!("the C compiler failed on {name}")).note(output.trim());
    };
    errors.take(MOST_ERRORS).fold(first, |first, error| {
        attach(first, error.primary.map(|label| label.excerpt), &format!("error: {}", error.message))
    })
}
