//! What a checkout lacks of its repository. It is kept with the checkout, so every build that uses that can tell.

use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::repository::Commit;
use crate::diagnostic::{Diagnostic, counted};

/// How many paths one warning lists.
const LISTED: usize = 5;

/// Paths are relative to the checkout.
#[derive(Default, Serialize, Deserialize)]
pub struct Gaps {
    pub submodules: Vec<MissingSubmodule>,
    dropped_links: Vec<String>,
    lfs_pointers: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct MissingSubmodule {
    pub path: String,
    pub reason: String,
    /// The URL and commit to try again. `None` if it was refused, which no further try would change.
    pub source: Option<(String, Commit)>,
}

impl Gaps {
    /// Also removes each link that does not end within `files`. Such a link would let a dependency have the user's own
    /// files read as its source, and quoted or uploaded.
    pub fn survey(files: &Path, submodules: Vec<MissingSubmodule>) -> anyhow::Result<Self> {
        let mut gaps = Self { submodules, ..Self::default() };
        for entry in WalkDir::new(files).sort_by_file_name() {
            let entry = entry?;
            let shown = entry.path().strip_prefix(files)?.display().to_string();
            if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|target| target.starts_with(files)) {
                fs_err::remove_file(entry.path())?;
                gaps.dropped_links.push(shown);
            } else if is_lfs_pointer(&entry)? {
                gaps.lfs_pointers.push(shown);
            }
        }
        Ok(gaps)
    }

    pub fn warnings(&self, package: &str) -> impl Iterator<Item = Diagnostic> {
        let warning = move |text: String| Diagnostic::warning(format!("the git dependency `{package}` {text}"));
        let submodules = self.submodules.iter().map(move |MissingSubmodule { path, reason, .. }| {
            warning(format!("lacks its submodule {}", quoted(path))).note(printable(reason))
        });
        let links = list(&self.dropped_links, "symbolic link").map(|links| {
            warning(format!("lacks {links}")).note("a link is dropped unless it leads to something in the repository")
        });
        let pointers = list(&self.lfs_pointers, "Git LFS pointer").map(|pointers| {
            warning(format!("has {pointers}")).note("what a pointer stands for is not fetched, since no filter runs")
        });
        submodules.chain(links).chain(pointers)
    }
}

fn is_lfs_pointer(entry: &DirEntry) -> anyhow::Result<bool> {
    /// Git LFS takes no file of this size or more for a pointer.
    const TOO_LARGE: u64 = 1024;
    if !entry.file_type().is_file() || entry.metadata()?.len() >= TOO_LARGE {
        return Ok(false);
    }
    let bytes = fs_err::read(entry.path())?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.starts_with("version https://") && text.contains("\noid sha256:") && text.contains("\nsize "))
}

fn list(paths: &[String], noun: &str) -> Option<String> {
    let shown: Vec<_> = paths.iter().take(LISTED).map(|path| quoted(path)).collect();
    let rest = if paths.len() > LISTED { ", ..." } else { "" };
    (!paths.is_empty()).then(|| format!("{}: {}{rest}", counted(paths.len(), noun), shown.join(", ")))
}

fn quoted(path: &str) -> String {
    format!("`{}`", printable(path))
}

/// A stranger's names may hold escapes for the terminal.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}
