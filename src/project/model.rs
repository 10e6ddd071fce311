//! A loaded project, as the later stages see it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use oxc_index::IndexVec;

use crate::diagnostic::{Diagnostic, Excerpt};

/// Shows a line of progress: a verb, such as "Fetching", and its object.
pub type Status<'a> = &'a dyn Fn(&str, &str);

oxc_index::define_index_type! {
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
    /// What the git dependencies lack.
    pub warnings: Vec<Diagnostic>,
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
    pub checks: bool,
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
