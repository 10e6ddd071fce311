//! The C compiler driver that the cc crate finds.
//!
//! Asking the driver about itself takes longer than a whole rebuild, so its answers are kept in the store together
//! with the inputs under which they stay true.

mod probe;

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::probe::find_program;
use crate::cache::{Inputs, Key, PYXC_BUILD, Store};

const TARGET: &str = "x86_64-unknown-linux-gnu";

/// Variables that change what the driver does with the same arguments.
const DRIVER_VARIABLES: [&str; 6] =
    ["CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH"];

/// Variables, besides the families of `CC`, `CFLAGS` and `CPPFLAGS`, that decide which driver is run and how.
const CHOICE_VARIABLES: [&str; 4] = ["PATH", "RUSTC_WRAPPER", "CC_KNOWN_WRAPPER_CUSTOM", "CC_SHELL_ESCAPED_FLAGS"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    driver: Driver,
    identity: Key,
    inputs: Inputs,
    include_folders: Vec<PathBuf>,
    executable: Option<LinkLine>,
    shared: Option<LinkLine>,
}

/// What the driver would tell the linker, around the objects and libraries. The output is left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkLine {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Driver {
    program: OsString,
    arguments: Vec<OsString>,
}

impl Toolchain {
    pub fn discover(store: &Store) -> Result<Self> {
        let mut inputs = Inputs::default();
        for name in settings().chain(CHOICE_VARIABLES.map(String::from)) {
            inputs.variable(&name);
        }
        let folder = may_depend_on_folder().then(|| env::current_dir().unwrap_or_default().into_os_string());
        let key = Key::of(&(PYXC_BUILD, "toolchain", &inputs, folder));
        if let Some(known) = store.get_value::<Self>(key).filter(|known| known.inputs.hold()) {
            return Ok(known);
        }
        let toolchain = probe::probe(inputs)?;
        store.put_value(key, &toolchain)?;
        Ok(toolchain)
    }

    /// The driver, with the arguments of `CC`, `CPPFLAGS` and `CFLAGS` and no others. It speaks English.
    pub fn command(&self) -> Command {
        self.driver.command()
    }

    /// Those arguments.
    pub fn flags(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.driver.arguments.iter().map(|argument| argument.to_string_lossy())
    }

    /// Covers the contents of the driver and the programs that it runs, its arguments, and the variables it obeys.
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
        family("CC").iter().any(|name| is_set(name))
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
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env("LC_ALL", "C");
        command
    }
}

/// The words of `LDFLAGS`, split as a shell would.
pub fn link_flags(inputs: &mut Inputs) -> Result<Vec<String>> {
    let text = inputs.variable("LDFLAGS").unwrap_or_default();
    shlex::split(text.to_str().context("LDFLAGS is not UTF-8")?).context("LDFLAGS has an unclosed quote")
}

/// The words of `CC` and `CFLAGS`, for a caller that cannot wait for [`Toolchain::discover`].
pub fn compiler_words(inputs: &mut Inputs) -> Vec<String> {
    let values = ["CC", "CFLAGS"].into_iter().flat_map(family).filter_map(|name| inputs.variable(&name));
    values.flat_map(|value| Vec::from_iter(value.to_string_lossy().split_whitespace().map(String::from))).collect()
}

/// The variables that hold the user's own compiler, flags and search paths.
fn settings() -> impl Iterator<Item = String> {
    ["CC", "CFLAGS", "CPPFLAGS"].into_iter().flat_map(family).chain(DRIVER_VARIABLES.map(String::from))
}

/// Any setting may hold a relative path.
fn may_depend_on_folder() -> bool {
    settings().any(|name| is_set(&name)) || program_folders().iter().any(|folder| folder.is_relative())
}

fn program_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())).collect()
}

/// The spellings under which the cc crate reads a variable.
fn family(name: &str) -> [String; 4] {
    [name.into(), format!("HOST_{name}"), format!("{name}_{TARGET}"), format!("{name}_{}", TARGET.replace('-', "_"))]
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
