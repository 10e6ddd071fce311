//! What a diagnostic holds, and how one is put together.

use super::source::{Edit, Excerpt, Source, Span};
use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Where the mistake is, and the words under the caret.
    pub primary: Option<Label>,
    /// Other places that explain it.
    pub related: Vec<Label>,
    /// Facts, such as another tool's output.
    pub notes: Vec<String>,
    /// What to do next.
    pub help: Vec<String>,
    /// Ways to mend the mistake, each of which is enough.
    pub fixes: Vec<Fix>,
}

/// Edits that are made together. They do not overlap, and each is placed in the text as it is before any is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    pub excerpt: Excerpt,
    pub text: String,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            primary: None,
            related: Vec::new(),
            notes: Vec::new(),
            help: Vec::new(),
            fixes: Vec::new(),
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn at(mut self, excerpt: Excerpt) -> Self {
        self.primary = Some(Label { excerpt, text: String::new() });
        self
    }

    /// Sets the words under the caret.
    pub fn label(mut self, text: impl Into<String>) -> Self {
        if let Some(primary) = &mut self.primary {
            primary.text = text.into();
        }
        self
    }

    pub fn related(mut self, excerpt: Excerpt, text: impl Into<String>) -> Self {
        self.related.push(Label { excerpt, text: text.into() });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }

    /// Suggests the candidate that `wrong` is most likely a misspelling of.
    pub fn suggest<S: AsRef<str> + Display>(self, wrong: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match nearest(wrong, candidates) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn fix(mut self, title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        let edits = Vec::from_iter(edits);
        self.fixes.extend((!edits.is_empty()).then(|| Fix { title: title.into(), edits }));
        self
    }

    /// As [`Self::suggest`] for the name at `span`, with the fix.
    pub fn respell<S: AsRef<str> + Display>(
        self,
        source: &Source,
        span: Span,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        let Some(name) = nearest(&source[span], candidates) else { return self };
        self.suggest(&source[span], [&name.as_ref()])
            .fix(format!("write `{name}`"), [source.replace(span, name.as_ref())])
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A failure of the machine rather than of the user's text, with its chain of causes.
impl From<anyhow::Error> for Diagnostic {
    fn from(error: anyhow::Error) -> Self {
        Self::error(format!("{error:#}"))
    }
}

/// The candidate within a few keystrokes of `wrong`. Ties go by spelling, so their order does not matter.
pub fn nearest<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST: usize = 80;
    if wrong.len() > LONGEST {
        return None;
    }
    let reach = (wrong.len() / 3).clamp(usize::from(wrong.len() > 2), 3);
    let distance = |name: &str| if name.eq_ignore_ascii_case(wrong) { 0 } else { strsim::osa_distance(wrong, name) };
    candidates
        .into_iter()
        .filter(|name| name.as_ref() != wrong && name.as_ref().len().abs_diff(wrong.len()) <= reach)
        .map(|name| (distance(name.as_ref()), name))
        .filter(|(distance, _)| *distance <= reach)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, name)| name)
}
