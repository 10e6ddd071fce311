//! Gets one commit of one repository.
//!
//! Each fetch starts from an empty repository and discards it. An interrupted one, or a rewritten history,
//! leaves no state that the next could trip over.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::command::git;
use super::repository::{Commit, GitReference, Repository};

/// Starts the name of each folder that a fetch works in.
pub const PARTIAL: &str = "partial-";

/// Outranks the repository's `.gitattributes`: no filter runs, and everybody gets the committed bytes.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

/// Under names that git does not search, so that no branch or tag can pass for the id that it is named after.
const EVERYTHING: [&str; 2] = ["+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*"];

/// A commit in a throwaway repository.
pub struct Download {
    scratch: Scratch,
    pub commit: Commit,
}

impl Download {
    /// Downloads `pinned`, or else whatever the repository's reference names now, into a new folder in `parent`.
    pub fn new(parent: &Path, repository: &Repository, pinned: Option<&Commit>) -> Result<Self> {
        let Repository { url, reference } = repository;
        let admitted = pinned.filter(|commit| reference.admits(commit));
        let id = admitted.map(Commit::as_str).or(reference.digits());
        let name = match reference {
            _ if let Some(id) = id => id.to_owned(),
            GitReference::DefaultBranch => "HEAD".to_owned(),
            GitReference::Branch(branch) => format!("refs/heads/{branch}"),
            GitReference::Tag(tag) => format!("refs/tags/{tag}"),
            GitReference::Rev(rev) => rev.clone(),
        };
        let whole_id = id.and_then(Commit::parse);
        let format = whole_id.as_ref().map_or("sha1", Commit::object_format);
        let mut scratch = Scratch::new(parent, format)?;

        // No server gives a commit by an abbreviation.
        let fetch_tip = |scratch: &Scratch| {
            (id.is_none() || whole_id.is_some()) && scratch.fetch(url, &["--depth=1"], &[&name]).is_ok()
        };
        let mut has_tip = fetch_tip(&scratch);
        if !has_tip && let Some(theirs) = scratch.object_format_of(url)?.filter(|theirs| *theirs != format) {
            scratch = Scratch::new(parent, theirs)?;
            has_tip = fetch_tip(&scratch);
        }
        // Not every server gives a commit by its id, and one that only hands out files cannot leave out the history.
        if !has_tip {
            scratch.fetch(url, &[], &if id.is_some() { EVERYTHING.to_vec() } else { vec![&*name] })?;
        }

        let commit = match id {
            None => scratch.find("FETCH_HEAD").with_context(|| format!("`{name}` is not a commit"))?,
            Some(id) => {
                // Digits that are no object's id may be a name, such as `2024`. A name can move, so a pin outranks it.
                let by_name = || {
                    let mut names = ["tags", "heads"].iter().filter(|_| whole_id.is_none());
                    names.find_map(|kind| scratch.find(&format!("refs/fetched/{kind}/{id}")))
                };
                match (scratch.find(id), pinned) {
                    (Some(commit), _) => commit,
                    (None, Some(pin)) if by_name().is_some() => {
                        return Self::new(parent, &Repository::at(url.clone()), Some(pin));
                    }
                    (None, _) => by_name().with_context(|| format!("the repository has no commit {id}"))?,
                }
            }
        };
        Ok(Self { scratch, commit })
    }

    pub fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.scratch.git(arguments)
    }

    /// Writes the commit's files into a new folder, which lasts as long as `self`. A submodule is an empty folder.
    pub fn files(&self) -> Result<PathBuf> {
        let files = self.scratch.0.path().join("files");
        fs_err::create_dir(&files)?;
        self.git(&["--work-tree=files", "read-tree", "--reset", "-u", self.commit.as_str()])?;
        Ok(fs_err::canonicalize(files)?)
    }
}

/// A folder with a bare repository in it.
struct Scratch(TempDir);

impl Scratch {
    fn new(parent: &Path, object_format: &str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(PARTIAL).tempdir_in(parent);
        let folder = folder.with_context(|| format!("cannot write in {}", parent.display()))?;
        let format = format!("--object-format={object_format}");
        git(folder.path(), &["init", "--quiet", "--bare", "--template=", &format, "objects.git"])?;
        fs_err::create_dir_all(folder.path().join("objects.git/info"))?;
        fs_err::write(folder.path().join("objects.git/info/attributes"), ATTRIBUTES)?;
        Ok(Self(folder))
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        git(self.0.path(), &[&["--git-dir=objects.git"], arguments].concat())
    }

    fn fetch(&self, url: &str, options: &[&str], refspecs: &[&str]) -> Result<()> {
        self.git(&[&["fetch", "--quiet", "--no-tags"], options, &["--", url], refspecs].concat()).map(drop)
    }

    /// Git fetches only between repositories of one hash. `None` for an empty repository.
    fn object_format_of(&self, url: &str) -> Result<Option<&'static str>> {
        Ok(first_id(&self.git(&["ls-remote", "--", url])?).map(|id| id.object_format()))
    }

    fn find(&self, revision: &str) -> Option<Commit> {
        first_id(&self.git(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")]).ok()?)
    }
}

fn first_id(output: &[u8]) -> Option<Commit> {
    String::from_utf8_lossy(output).split_whitespace().next().and_then(Commit::parse)
}
