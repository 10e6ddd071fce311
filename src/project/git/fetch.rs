//! Gets one commit's files with the `git` command, so that the user's credentials, URL rewrites and ssh settings apply.
//!
//! Each fetch starts from an empty repository and discards it. An interrupted one, or a rewritten history,
//! leaves no state that the next could trip over.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};

use super::{Commit, Reference, Repository};

/// Git sets these for its hooks, from which pyxc may run. They would point our commands at the user's repository.
const REPOSITORY_VARIABLES: [&str; 10] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const SETTINGS: [&str; 8] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.sparseCheckout=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.ext.allow=never",
    "protocol.fd.allow=never",
    "submodule.recurse=false",
];

/// Outranks the repository's `.gitattributes`: no filter runs, and everybody gets the committed bytes.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

/// Runs git in `folder` and returns what it printed. Its own message explains a failure.
pub fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    let mut command = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
    let output = match command.current_dir(folder).stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("the `git` command is not installed"),
        output => output.context("cannot run `git`")?,
    };
    if !output.status.success() {
        bail!("git failed ({}):\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

/// A throwaway repository in an empty folder.
pub struct Fetch<'a>(&'a Path);

impl<'a> Fetch<'a> {
    pub fn new(folder: &'a Path) -> anyhow::Result<Self> {
        git(folder, &["init", "--quiet", "--bare", "--template=", "objects.git"])?;
        fs_err::create_dir_all(folder.join("objects.git/info"))?;
        fs_err::write(folder.join("objects.git/info/attributes"), ATTRIBUTES)?;
        Ok(Self(folder))
    }

    fn git(&self, arguments: &[&str]) -> anyhow::Result<String> {
        git(self.0, &[&["--git-dir=objects.git"], arguments].concat())
    }

    /// Downloads `pinned`, or else whatever the repository's reference names now.
    pub fn commit(&self, repository: &Repository, pinned: Option<&Commit>) -> anyhow::Result<Commit> {
        let fetch = |options: &[&str], refspecs: &[&str]| {
            self.git(&[&["fetch", "--quiet", "--no-tags"], options, &["--", &repository.url], refspecs].concat())
        };
        let name = match &repository.reference {
            Reference::DefaultBranch => "HEAD".to_owned(),
            Reference::Branch(branch) => format!("refs/heads/{branch}"),
            Reference::Tag(tag) => format!("refs/tags/{tag}"),
            Reference::Rev(rev) => rev.clone(),
        };
        let Some(id) = pinned.map(Commit::as_str).or(repository.reference.digits()) else {
            // A server that only hands out files cannot leave out the history.
            match fetch(&["--depth=1"], &[&name]) {
                Err(error) if error.to_string().contains("shallow") => fetch(&[], &[&name]),
                result => result,
            }?;
            return self.find("FETCH_HEAD").with_context(|| format!("`{name}` is not a commit"));
        };
        // Not every server gives a commit by its id, and none by an abbreviation.
        if Commit::parse(id).is_none() || fetch(&["--depth=1"], &[id]).is_err() {
            fetch(&[], &["+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*"])?;
        }
        self.find(id).with_context(|| format!("the repository has no commit {id}"))
    }

    fn find(&self, revision: &str) -> Option<Commit> {
        Commit::parse(&self.git(&["rev-parse", "--verify", &format!("{revision}^{{commit}}")]).ok()?)
    }

    /// Writes the commit's files into a new folder.
    pub fn files(&self, commit: &Commit) -> anyhow::Result<PathBuf> {
        let files = self.0.join("files");
        fs_err::create_dir(&files)?;
        self.git(&["--work-tree=files", "read-tree", "--reset", "-u", commit.as_str()])?;
        Ok(files)
    }
}
