//! The manifest, and the packages that it names.
//!
//! Invariant: whatever [`load`] looks at goes into its `inputs`, on failure too. Otherwise a build would be
//! skipped, or a watcher would sleep, after the edit that mends the project.

mod add;
mod allow_list;
pub(crate) mod document;
mod git;
mod layout;
mod lock;
mod manifest;
mod resolve;
mod scaffold;

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use index_vec::IndexVec;

pub use add::{NewDependency, add};
pub use git::Reference;
pub use layout::scan;
pub use resolve::{load, update};
pub use scaffold::Scaffold;

use crate::diagnostic::{Diagnostic, Excerpt, display_path};

pub const MANIFEST: &str = "pyxc.toml";

/// Shows a line of progress: a verb, such as "Fetching", and its object.
pub type Status<'a> = &'a dyn Fn(&str, &str);

index_vec::define_index_type! {
    /// Packages are numbered breadth first, and by name among one package's dependencies.
    pub struct PackageId = u32;
}

impl PackageId {
    /// The package whose manifest the user named.
    pub const ROOT: Self = Self::from_raw_unchecked(0);
}

/// Every path in a project is absolute, and canonical where it exists.
#[derive(Clone, Debug)]
pub struct Project {
    /// Packages may depend on each other in a cycle, as modules may.
    pub packages: IndexVec<PackageId, Package>,
    /// The default program comes first. A library package has none.
    pub binaries: Vec<Binary>,
    pub library: Option<Library>,
    pub dev: Profile,
    pub release: Profile,
    pub remote: RemoteSettings,
}

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// Where its manifest is.
    pub folder: PathBuf,
    /// The source roots, in the order of search.
    pub roots: Vec<PathBuf>,
    pub dependencies: BTreeMap<String, PackageId>,
    /// Whether it lies in a checkout, which nobody edits.
    pub is_git: bool,
    pub c: CSettings,
    pub link: LinkSettings,
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub name: String,
    pub entry: PathBuf,
}

/// A library for C callers.
#[derive(Clone, Debug)]
pub struct Library {
    pub name: String,
    pub entry: PathBuf,
    pub is_static: bool,
    pub is_shared: bool,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub opt_level: u8,
    pub debug: bool,
    pub cpu: Located<String>,
    pub backend: BackendChoice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BackendChoice {
    #[default]
    Auto,
    Llvm,
    Cranelift,
}

#[derive(Clone, Debug, Default)]
pub struct CSettings {
    /// Glob patterns, relative to the package's folder.
    pub sources: Vec<Located<String>>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<Located<String>>,
    pub flags: Vec<Located<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct LinkSettings {
    pub libraries: Vec<Located<String>>,
    pub search: Vec<PathBuf>,
    pub pkg_config: Vec<Located<String>>,
    pub flags: Vec<Located<String>>,
    /// Link through the C compiler rather than in process.
    pub force_driver: bool,
}

/// What the manifest asks for. How much of it takes effect is the user's choice.
#[derive(Clone, Debug, Default)]
pub struct RemoteSettings {
    pub cache: Option<Located<String>>,
    pub executor: Option<Located<String>>,
    pub instance: Option<String>,
    pub upload: Option<Located<bool>>,
}

/// A setting, with the place to blame if it turns out to be wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located<T> {
    pub value: T,
    pub at: Excerpt,
}

impl<T> Located<T> {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.at.clone())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions {
    /// Fail rather than change the lock file.
    pub locked: bool,
    /// Fail rather than fetch.
    pub offline: bool,
}

/// The manifest that the user named (by its path or its folder's), or else the nearest from the current folder up.
pub fn find_manifest(explicit: Option<&Path>) -> anyhow::Result<PathBuf> {
    let Some(path) = explicit else {
        let current = std::env::current_dir().context("cannot tell the current folder")?;
        return current.ancestors().map(|folder| folder.join(MANIFEST)).find(|path| path.is_file()).with_context(
            || {
                format!(
                    "there is no {MANIFEST} in {} or above it; `pyxc init` starts a project here",
                    current.display()
                )
            },
        );
    };
    let path = std::path::absolute(if path.is_dir() { path.join(MANIFEST) } else { path.to_owned() })?;
    ensure!(path.is_file(), "there is no manifest at {}", display_path(&path));
    // A manifest that is a symbolic link describes the folder of the link.
    Ok(fs_err::canonicalize(folder_of(&path))?.join(path.file_name().unwrap_or_default()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Whether `text` is spelled like a name of the language.
fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Replaces a file in one step, keeping its mode and any link to it, so that no reader or crash sees half of it.
fn replace_file(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    let write = || -> std::io::Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(&path))?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(contents)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", display_path(path)))
}

/// A failure of the machine, in the form that loading reports.
fn failure(error: impl Into<anyhow::Error>) -> Vec<Diagnostic> {
    vec![error.into().into()]
}
