//! The commands that start a project and manage its dependencies.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};

use crate::cache::Store;
use crate::diagnostic::{Diagnostic, display_path};
use crate::project::{self, GitReference, LoadOptions, NewDependency, Scaffold, Status};

/// Start a project in a new folder
#[derive(Args, Debug)]
#[command(after_help = "Examples:
  pyxc new hello            A program; `cd hello` and `pyxc run`
  pyxc new --lib geometry   A library for other projects to import")]
pub struct New {
    /// The folder to make
    folder: PathBuf,
    #[command(flatten)]
    template: Template,
}

/// Start a project in an existing folder, keeping its files
#[derive(Args, Debug)]
#[command(after_help = "Examples:
  pyxc init
  pyxc init --lib --name geometry")]
pub struct Init {
    /// The folder to use
    #[arg(default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    template: Template,
}

#[derive(Args, Debug)]
struct Template {
    /// Make a library rather than a program
    #[arg(long)]
    lib: bool,
    /// The project's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// The version control to set up
    #[arg(long, value_enum, default_value_t = Vcs::Git)]
    vcs: Vcs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Vcs {
    Git,
    None,
}

/// Add a dependency to the manifest, or change one
#[derive(Args, Debug)]
#[command(group = ArgGroup::new("source").required(true), after_help = "Examples:
  pyxc add --path ../geometry
  pyxc add json --git https://example.com/json.git --tag v1.2")]
pub struct Add {
    /// The package's name [default: the one in its manifest]
    name: Option<String>,
    /// The package's folder
    #[arg(long, value_name = "FOLDER", group = "source", conflicts_with = "reference")]
    path: Option<PathBuf>,
    /// The package's git repository
    #[arg(long, value_name = "URL", group = "source")]
    git: Option<String>,
    /// The branch to follow [default: the repository's own]
    #[arg(long, group = "reference")]
    branch: Option<String>,
    /// The tag to use
    #[arg(long, group = "reference")]
    tag: Option<String>,
    /// The commit to use
    #[arg(long, group = "reference")]
    rev: Option<String>,
    /// Use only what has been fetched before
    #[arg(long)]
    offline: bool,
}

/// Move git dependencies to their newest commits, and record those in pyxc.lock
#[derive(Args, Debug)]
#[command(after_help = "Examples:
  pyxc update        Every dependency
  pyxc update json   Only this one")]
pub struct Update {
    /// The dependencies to move [default: all]
    names: Vec<String>,
}

impl New {
    pub fn run(self, _manifest_path: Option<&Path>, status: Status) -> Result<(), Vec<Diagnostic>> {
        if self.folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            let error = Diagnostic::error(format!("the folder {} exists already", display_path(&self.folder)));
            return Err(vec![error.help("`pyxc init` starts a project in an existing folder")]);
        }
        self.template.create(&self.folder, status)
    }
}

impl Init {
    pub fn run(self, _manifest_path: Option<&Path>, status: Status) -> Result<(), Vec<Diagnostic>> {
        self.template.create(&self.folder, status)
    }
}

impl Template {
    fn create(&self, folder: &Path, status: Status) -> Result<(), Vec<Diagnostic>> {
        let scaffold =
            Scaffold { folder, name: self.name.as_deref(), is_library: self.lib, use_git: self.vcs == Vcs::Git };
        scaffold.create(status).map_err(|error| vec![error])
    }
}

impl Add {
    /// Gives the warnings.
    pub fn run(self, manifest_path: Option<&Path>, status: Status) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (manifest, store) = open(manifest_path).map_err(|error| vec![error.into()])?;
        let (branch, tag) = (self.branch.map(GitReference::Branch), self.tag.map(GitReference::Tag));
        let reference = branch.or(tag).or(self.rev.map(GitReference::Rev)).unwrap_or_default();
        let git = self.git.map(|url| NewDependency::Git { url, reference });
        let dependency = git.or(self.path.map(NewDependency::Path)).expect("clap requires a source");
        let options = LoadOptions { locked: false, offline: self.offline };
        project::add(&manifest, self.name.as_deref(), dependency, options, store.folder(), status)
    }
}

impl Update {
    /// Gives the warnings.
    pub fn run(self, manifest_path: Option<&Path>, status: Status) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (manifest, store) = open(manifest_path).map_err(|error| vec![error.into()])?;
        project::update(&manifest, &self.names, store.folder(), status)
    }
}

fn open(manifest_path: Option<&Path>) -> anyhow::Result<(PathBuf, Store)> {
    Ok((project::find_manifest(manifest_path)?, Store::open()?))
}
