//! How a manifest names a repository, and what such a name may hold.
//!
//! URLs and references may come from a stranger's manifest, and they reach git's command line.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::project::document::{TomlTable, TomlValue};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub url: String,
    pub reference: GitReference,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum GitReference {
    #[default]
    DefaultBranch,
    Branch(String),
    Tag(String),
    /// A commit, perhaps abbreviated, or a name such as `refs/pull/7/head`.
    Rev(String),
}

/// A full commit id, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit(String);

impl Repository {
    pub(super) fn at(url: String) -> Self {
        Self { url, reference: GitReference::DefaultBranch }
    }

    /// Reads `url` and the `branch`, `tag` or `rev` beside it.
    pub fn read(url: &TomlValue, table: &mut TomlTable) -> Option<Self> {
        let kinds: [(_, fn(_) -> _); 3] =
            [("branch", GitReference::Branch), ("tag", GitReference::Tag), ("rev", GitReference::Rev)];
        let mut reference = GitReference::DefaultBranch;
        for (key, kind) in kinds {
            let Some(name) = table.get(key).checked(check_reference) else { continue };
            if !url.exists() {
                table.report(name.error(format!("`{key}` goes only with `git`")));
            } else if reference != GitReference::DefaultBranch {
                table.report(name.error("a dependency takes only one of `branch`, `tag` and `rev`"));
            }
            reference = kind(name.value);
        }
        Some(Self { url: url.checked(check_url)?.value, reference })
    }

    pub fn check(&self) -> Result<(), Diagnostic> {
        check_url(&self.url)?;
        self.reference.field().map_or(Ok(()), |(_, name)| check_reference(name))
    }

    /// Whether a fetched repository may name this one, as a dependency or a submodule. Git obeys the configuration of a
    /// repository on this disk, and a checkout could have brought one.
    pub fn check_reach(&self, is_named_locally: bool) -> Result<(), Diagnostic> {
        let is_relative = self.is_path() && Path::new(&self.url).is_relative();
        if is_relative || (self.is_local() && !is_named_locally) {
            return Err(Diagnostic::error("a git dependency cannot name a repository on this machine"));
        }
        Ok(())
    }

    /// Its keys and values in a manifest or lock file.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("git", self.url.as_str())].into_iter().chain(self.reference.field())
    }

    /// Git's rule: `host:path` needs its colon before any slash.
    pub fn is_path(&self) -> bool {
        self.url.split_once(':').is_none_or(|(before, _)| before.contains('/'))
    }

    pub fn is_local(&self) -> bool {
        self.is_path() || self.url.starts_with("file:")
    }

    /// The same repository, by a name that holds outside `folder`.
    pub fn seen_from(&self, folder: &Path) -> Self {
        if !self.is_path() {
            return self.clone();
        }
        let path = folder.join(&self.url);
        Self { url: path.canonicalize().unwrap_or(path).display().to_string(), reference: self.reference.clone() }
    }

    /// The URL without the endings that servers ignore.
    pub(super) fn identity(&self) -> &str {
        let url = self.url.trim_end_matches('/');
        if self.is_local() { url.trim_start_matches("file://") } else { url.trim_end_matches(".git") }
    }

    pub fn is_same(&self, other: &Self) -> bool {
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

impl GitReference {
    pub(super) fn field(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::DefaultBranch => None,
            Self::Branch(name) => Some(("branch", name)),
            Self::Tag(name) => Some(("tag", name)),
            Self::Rev(name) => Some(("rev", name)),
        }
    }

    /// The digits of a `rev` that looks like the start of an id.
    pub(super) fn digits(&self) -> Option<&str> {
        match self {
            Self::Rev(rev) if rev.bytes().all(|byte| byte.is_ascii_hexdigit()) => Some(rev),
            _ => None,
        }
    }

    /// A lock file cannot move a dependency off the very commit that the manifest spells out. Digits that are not the
    /// commit's may yet be a tag's id or name, which only the repository can tell.
    pub(super) fn admits(&self, commit: &Commit) -> bool {
        self.digits().is_none_or(|digits| commit.0.starts_with(&digits.to_ascii_lowercase()))
    }
}

impl Commit {
    pub fn parse(text: &str) -> Option<Self> {
        let is_id = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Git's name for the hash that gives such an id.
    pub(super) fn object_format(&self) -> &'static str {
        if self.0.len() == 64 { "sha256" } else { "sha1" }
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
    } else if url.contains(char::is_control) {
        Err(error.note("it holds a control character"))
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
