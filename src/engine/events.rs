//! What a build tells its caller.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::timeline::Interval;
use crate::diagnostic::Diagnostic;

/// Called from any worker.
pub type Report<'a> = &'a (dyn Fn(Event) + Sync);

pub enum Event<'a> {
    /// A verb, such as "Compiling", and its object.
    Status(&'a str, &'a str),
    /// What the build is waiting for.
    Blocking(&'a str),
    Diagnostic(&'a Diagnostic),
    /// First with `done` at 0, and then after each module. The count starts again if a build has several rounds.
    Progress {
        done: usize,
        total: usize,
        module: &'a str,
    },
    Explanation(&'a Explanation),
    /// For `--dump-ir`.
    Ir(&'a [u8]),
}

/// Why something was done again.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Explanation {
    /// A module, a C source or an output.
    pub module: String,
    pub reason: String,
    pub checked: bool,
    pub compiled: bool,
    /// The symbols of the instances that were compiled because this module uses them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<String>,
    pub linked: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Work {
    /// The size of the closure.
    pub modules: usize,
    /// The modules whose bodies were checked.
    pub checked: usize,
    /// The modules and C sources for which some object was generated rather than found in a cache.
    pub compiled: usize,
    pub linked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers_parsed: Option<usize>,
    /// Declarations of C headers. Absent for a program that imports none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub converted: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub errors: usize,
    pub work: Work,
    /// The default program comes first. Empty after a failure.
    pub artifacts: Vec<Artifact>,
    /// In the order in which the test executable numbers them.
    pub tests: Vec<TestCase>,
    pub elapsed: Duration,
    /// Empty unless timings were asked for.
    pub timeline: Vec<Interval>,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        self.errors == 0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub kind: ArtifactKind,
    pub name: String,
    pub(super) path: OsString,
}

impl Artifact {
    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArtifactKind {
    Executable,
    StaticLibrary,
    SharedLibrary,
    Header,
    /// It runs the test whose number is its first argument.
    Tests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestCase {
    pub module: String,
    /// `None` for the `main` of a file in `tests/`, which prints TAP.
    pub function: Option<String>,
}
