//! Git dependencies: how a manifest names one, and what such a name may hold.
//!
//! URLs and references may come from a stranger's manifest, and they reach git's command line.

mod checkouts;
mod fetch;

use std::fmt;
use std::path::Path;

pub use checkouts::Checkouts;
pub use fetch::git;

use super::document::{Table, Value};
use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub url: String,
    pub reference: Reference,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reference {
    #[default]
    DefaultBranch,
    Branch(String),
    Tag(String),
    /// A commit, perhaps abbreviated, or a name such as `refs/pull/7/head`.
    Rev(String),
}

/// A full commit id, in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit(String);

impl Repository {
    /// Reads `url` and the `branch`, `tag` or `rev` beside it.
    pub(super) fn read(url: &Value, table: &mut Table) -> Option<Self> {
        type Kind = fn(String) -> Reference;
        let kinds: [(_, Kind); 3] = [("branch", Reference::Branch), ("tag", Reference::Tag), ("rev", Reference::Rev)];
        let mut reference = Reference::DefaultBranch;
        for (key, kind) in kinds {
            let Some(name) = table.get(key).checked(check_reference) else { continue };
            if !url.exists() {
                table.report(name.error(format!("`{key}` goes only with `git`")));
            } else if reference != Reference::DefaultBranch {
                table.report(name.error("a dependency takes only one of `branch`, `tag` and `rev`"));
            }
            reference = kind(name.value);
        }
        Some(Self { url: url.checked(check_url)?.value, reference })
    }

    pub(super) fn check(&self) -> Result<(), Diagnostic> {
        check_url(&self.url)?;
        self.reference.field().map_or(Ok(()), |(_, name)| check_reference(name))
    }

    /// Its keys and values in a manifest or lock file.
    pub(super) fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("git", self.url.as_str())].into_iter().chain(self.reference.field())
    }

    /// Git's rule: `host:path` needs its colon before any slash.
    pub(super) fn is_path(&self) -> bool {
        self.url.split_once(':').is_none_or(|(before, _)| before.contains('/'))
    }

    pub(super) fn is_local(&self) -> bool {
        self.is_path() || self.url.starts_with("file:")
    }

    /// The same repository, by a name that holds outside `folder`.
    pub(super) fn seen_from(&self, folder: &Path) -> Self {
        if !self.is_path() {
            return self.clone();
        }
        let path = folder.join(&self.url);
        Self { url: path.canonicalize().unwrap_or(path).display().to_string(), reference: self.reference.clone() }
    }

    /// The URL without the endings that servers ignore.
    fn identity(&self) -> &str {
        let url = self.url.trim_end_matches('/');
        if self.is_local() { url.trim_start_matches("file://") } else { url.trim_end_matches(".git") }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.identity() == other.identity() && self.reference == other.reference
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reference.field() {
            Some((kind, name)) => write!(f, "{} ({kind} {name})", self.url),
            None => f.write_str(&self.url),
        }
    }
}

impl Reference {
    fn field(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::DefaultBranch => None,
            Self::Branch(name) => Some(("branch", name)),
            Self::Tag(name) => Some(("tag", name)),
            Self::Rev(name) => Some(("rev", name)),
        }
    }

    /// The digits of a `rev` that is the start of a commit id.
    fn digits(&self) -> Option<&str> {
        match self {
            Self::Rev(rev) if rev.bytes().all(|byte| byte.is_ascii_hexdigit()) => Some(rev),
            _ => None,
        }
    }

    /// A lock file cannot move a dependency off the very commit that the manifest spells out.
    pub(super) fn may_name(&self, commit: &Commit) -> bool {
        self.digits().is_none_or(|digits| commit.0.starts_with(&digits.to_ascii_lowercase()))
    }
}

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        (text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

fn check_url(url: &str) -> Result<(), Diagnostic> {
    let error = Diagnostic::error(format!("`{url}` cannot be the URL of a repository"));
    let is_helper = |(transport, _): (&str, &str)| !transport.contains(['/', '[']);
    if url.starts_with('-') || url.contains("://-") || url.contains("@-") {
        Err(error.note("git or ssh would take it for an option"))
    } else if url.split_once("::").is_some_and(is_helper) {
        Err(error.note("`TRANSPORT::ADDRESS` makes git run a command"))
    } else {
        Ok(())
    }
}

/// Refuses what would change the meaning of a refspec or a revision. Git judges the rest.
fn check_reference(name: &str) -> Result<(), Diagnostic> {
    let has_syntax =
        name.contains([' ', '~', '^', ':', '?', '*', '[', '\\']) || name.contains("..") || name.contains("@{");
    if has_syntax || name.starts_with(['-', '+']) {
        return Err(Diagnostic::error(format!("`{name}` is not the name of a branch, tag or commit")));
    }
    Ok(())
}
