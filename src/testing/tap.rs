//! Judges the output of a program that speaks TAP, the Test Anything Protocol, up to version 14.
//!
//! Only a stream that declares version 14 may number its checks in any order, and has its subtests judged. To the
//! earlier versions, an indented line is not TAP.

use std::collections::BTreeSet;

const SUBTEST_INDENT: usize = 4;
const YAML_INDENT: usize = 2;

#[derive(Default)]
pub struct TapReader {
    is_version_14: bool,
    top: TapDocument,
    /// Those that no check has closed yet, outermost first.
    subtests: Vec<TapDocument>,
    yaml: Yaml,
    bail_out: Option<String>,
    /// The last piece of output was only the start of its line.
    is_mid_line: bool,
}

/// Whether a block of diagnostics may start, or has started, at some indentation.
#[derive(Clone, Copy, Default)]
enum Yaml {
    #[default]
    Absent,
    Allowed(usize),
    Open(usize),
}

/// The whole stream, or one subtest.
#[derive(Default)]
struct TapDocument {
    indent: usize,
    /// By `pragma +strict`: a line that is not TAP fails it.
    is_strict: bool,
    planned: Option<usize>,
    /// The plan came after a check, so it must be the last word.
    is_closed: bool,
    checks: usize,
    failed: usize,
    /// Every number up to this has been used.
    numbered: usize,
    /// The other numbers that have.
    ahead: BTreeSet<usize>,
    /// The first breach of the protocol.
    breach: Option<String>,
}

enum TapLine<'a> {
    Version(usize),
    Plan(usize),
    Check(TestPoint),
    BailOut(&'a str),
    Pragmas(&'a str),
    /// A comment, or a blank line.
    Remark,
    Other,
}

struct TestPoint {
    is_ok: bool,
    number: Option<usize>,
    /// By `# TODO` or `# SKIP`.
    is_excused: bool,
}

impl TapReader {
    /// Takes a line, or a piece of one that is too long to keep.
    pub fn read(&mut self, bytes: &[u8]) {
        if !std::mem::replace(&mut self.is_mid_line, !bytes.ends_with(b"\n")) {
            String::from_utf8_lossy(bytes).trim_end().split('\r').for_each(|line| self.read_line(line));
        }
    }

    fn read_line(&mut self, whole: &str) {
        let text = whole.trim_start_matches(' ');
        let indent = whole.len() - text.len();
        if self.is_yaml(indent, text) {
            return;
        }
        match TapLine::parse(text) {
            TapLine::Remark => {}
            _ if !indent.is_multiple_of(SUBTEST_INDENT) => self.innermost().stray(text),
            TapLine::Other => self.innermost().stray(text),
            TapLine::BailOut(reason) => _ = self.bail_out.get_or_insert_with(|| unescape(reason)),
            TapLine::Version(version) => self.is_version_14 |= indent == 0 && version >= 14,
            TapLine::Plan(count) => self.document(indent).0.plan(count),
            TapLine::Pragmas(pragmas) => self.document(indent).0.obey(pragmas),
            TapLine::Check(point) => {
                let is_version_14 = self.is_version_14;
                let (document, subtest) = self.document(indent);
                let subtest_failure = subtest.filter(|_| is_version_14).and_then(TapDocument::failure);
                document.check(point, subtest_failure, is_version_14);
                self.yaml = Yaml::Allowed(indent + YAML_INDENT);
            }
        }
    }

    /// What a block holds is data, however much it looks like TAP.
    fn is_yaml(&mut self, indent: usize, text: &str) -> bool {
        let (next, is_yaml) = match self.yaml {
            yaml if text.is_empty() => (yaml, true),
            Yaml::Allowed(at) if indent == at && text == "---" => (Yaml::Open(at), true),
            Yaml::Allowed(at) if text.starts_with('#') => (Yaml::Allowed(at), false),
            Yaml::Open(at) if indent == at && text == "..." => (Yaml::Absent, true),
            Yaml::Open(at) if indent >= at => (Yaml::Open(at), true),
            _ => (Yaml::Absent, false),
        };
        self.yaml = next;
        is_yaml
    }

    fn innermost(&mut self) -> &mut TapDocument {
        self.subtests.last_mut().unwrap_or(&mut self.top)
    }

    /// The document that a line at `indent` belongs to, and the subtest of it that the line ends.
    fn document(&mut self, indent: usize) -> (&mut TapDocument, Option<TapDocument>) {
        let deeper = self.subtests.partition_point(|subtest| subtest.indent <= indent);
        let ended = self.subtests.drain(deeper..).next().filter(|subtest| subtest.indent == indent + SUBTEST_INDENT);
        if self.innermost().indent < indent {
            let is_strict = self.innermost().is_strict;
            self.subtests.push(TapDocument { indent, is_strict, ..TapDocument::default() });
        }
        (self.innermost(), ended)
    }

    /// Why the program fails, now that it has ended.
    pub fn failure(self) -> Option<String> {
        match self.bail_out {
            Some(reason) if reason.is_empty() => Some("bailed out".to_owned()),
            Some(reason) => Some(format!("bailed out: {reason}")),
            None => self.top.failure(),
        }
    }
}

impl TapDocument {
    fn fail(&mut self, why: String) {
        self.breach.get_or_insert(why);
    }

    fn stray(&mut self, text: &str) {
        if self.is_strict {
            self.fail(format!("printed `{}`, which is not TAP, after `pragma +strict`", text.escape_debug()));
        }
    }

    fn obey(&mut self, pragmas: &str) {
        if let Some(pragma) = pragmas.split_whitespace().rfind(|pragma| matches!(*pragma, "+strict" | "-strict")) {
            self.is_strict = pragma == "+strict";
        }
    }

    fn plan(&mut self, count: usize) {
        self.is_closed = self.checks > 0;
        if self.planned.replace(count).is_some() {
            self.fail("printed more than one plan".to_owned());
        }
    }

    fn check(&mut self, point: TestPoint, subtest_failure: Option<String>, allows_any_order: bool) {
        self.checks += 1;
        self.failed += usize::from(!point.is_ok && !point.is_excused);
        let (place, number) = (self.checks, point.number.unwrap_or(self.checks));
        let is_new = number > self.numbered && self.ahead.insert(number);
        while self.ahead.remove(&(self.numbered + 1)) {
            self.numbered += 1;
        }
        if self.is_closed {
            self.fail("printed its plan between two checks".to_owned());
        } else if !is_new || (number != place && !allows_any_order) {
            self.fail(format!("check {place} is numbered {number}"));
        } else if let Some(why) = subtest_failure.filter(|_| point.is_ok && !point.is_excused) {
            self.fail(format!("in the subtest of check {number}: {why}"));
        }
    }

    fn failure(self) -> Option<String> {
        let Self { checks, failed, .. } = self;
        self.breach.or(match self.planned {
            Some(planned) if planned != checks => Some(format!("broke its plan: {planned} planned, {checks} run")),
            _ if failed > 0 => Some(format!("{failed} of {checks} checks failed")),
            None => Some("printed no plan".to_owned()),
            Some(planned) => self.ahead.last().map(|number| format!("check {number} is outside its plan of {planned}")),
        })
    }
}

impl<'a> TapLine<'a> {
    /// `text` has no indentation.
    fn parse(text: &'a str) -> Self {
        let is_plan_end = |(_, rest): &(usize, &str)| rest.is_empty() || rest.trim_start().starts_with('#');
        if text.starts_with('#') {
            Self::Remark
        } else if let Some(point) = TestPoint::parse(text) {
            Self::Check(point)
        } else if let Some((count, _)) = text.strip_prefix("1..").and_then(leading_number).filter(is_plan_end) {
            Self::Plan(count)
        } else if let Some(reason) = strip_in_any_case(text, "Bail out!") {
            Self::BailOut(reason.trim())
        } else if let Some((version, _)) = text.strip_prefix("TAP version ").and_then(leading_number) {
            Self::Version(version)
        } else {
            text.strip_prefix("pragma ").map_or(Self::Other, Self::Pragmas)
        }
    }
}

impl TestPoint {
    fn parse(text: &str) -> Option<Self> {
        let ends_word = |rest: &str| rest.chars().next().is_none_or(|next| next.is_whitespace() || next == '#');
        let negated = text.strip_prefix("not ");
        let rest = negated.unwrap_or(text).strip_prefix("ok").filter(|rest| ends_word(rest))?;
        let number = leading_number(rest.trim_start()).filter(|(_, rest)| ends_word(rest)).map(|(number, _)| number);
        let is_excuse = |directive| ["TODO", "SKIP"].iter().any(|word| strip_in_any_case(directive, word).is_some());
        Some(Self { is_ok: negated.is_none(), number, is_excused: directive(rest).is_some_and(is_excuse) })
    }
}

/// What follows the first `#` that is neither escaped nor, as in `page.html#skip`, inside a word.
fn directive(description: &str) -> Option<&str> {
    let (mut letters, mut is_in_word) = (description.chars(), false);
    loop {
        let (letter, rest) = (letters.next()?, letters.as_str());
        match letter {
            '\\' if rest.starts_with(['\\', '#']) => is_in_word = letters.next() == Some('#'),
            '#' if !is_in_word || rest.starts_with(char::is_whitespace) => return Some(rest.trim_start()),
            _ => is_in_word = !letter.is_whitespace(),
        }
    }
}

/// The number that `text` starts with, and what follows it.
fn leading_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    (rest.len() < text.len()).then(|| (text[..text.len() - rest.len()].parse().unwrap_or(usize::MAX), rest))
}

fn strip_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

fn unescape(text: &str) -> String {
    text.split(r"\\").map(|part| part.replace(r"\#", "#")).collect::<Vec<_>>().join(r"\")
}
