//! What is known of the driver, and how to run it.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::variables::{family, is_set};
use crate::cache::{Inputs, Key};
use crate::target::Target;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    pub(super) target: Target,
    pub(super) driver: Driver,
    pub(super) identity: Key,
    pub(super) inputs: Inputs,
    pub(super) include_folders: Vec<PathBuf>,
    pub(super) executable: Option<LinkLine>,
    pub(super) shared: Option<LinkLine>,
}

/// What the driver would tell the linker, around the objects and libraries. The output is left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkLine {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Driver {
    pub(super) program: OsString,
    pub(super) arguments: Vec<OsString>,
}

impl Toolchain {
    pub fn target(&self) -> Target {
        self.target
    }

    /// The driver, with the arguments of `CC`, `CPPFLAGS` and `CFLAGS` and no others. It speaks English.
    pub fn command(&self) -> Command {
        self.driver.command()
    }

    /// Those arguments.
    pub fn flags(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.driver.arguments.iter().map(|argument| argument.to_string_lossy())
    }

    /// Covers the target, the contents of the driver and what it runs, its arguments, and the variables it obeys.
    pub fn identity(&self) -> Key {
        self.identity
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Where the driver looks for `<headers>`, in order.
    pub fn include_folders(&self) -> &[PathBuf] {
        &self.include_folders
    }

    /// Whether the user named the compiler with `CC`.
    pub fn is_users_choice(&self) -> bool {
        family("CC", self.target).iter().any(|name| is_set(name))
    }

    /// How a position-independent executable is linked. A driver that is neither gcc nor clang may not tell.
    pub fn executable_link_line(&self) -> Option<&LinkLine> {
        self.executable.as_ref()
    }

    pub fn shared_link_line(&self) -> Option<&LinkLine> {
        self.shared.as_ref()
    }
}

impl LinkLine {
    /// The folders in which the linker looks for libraries, in order.
    pub fn library_folders(&self) -> impl Iterator<Item = &Path> {
        self.before.iter().chain(&self.after).filter_map(|argument| argument.strip_prefix("-L")).map(Path::new)
    }
}

impl Driver {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env("LC_ALL", "C");
        command
    }
}
