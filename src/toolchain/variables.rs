//! The environment variables that choose the C compiler and its flags.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cache::Inputs;
use crate::target::Target;

/// Variables that change what the driver does with the same arguments.
pub const DRIVER_VARIABLES: [&str; 6] =
    ["CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH"];

/// Variables, besides the families of `CC`, `CFLAGS` and `CPPFLAGS`, that decide which driver is run and how.
pub const CHOICE_VARIABLES: [&str; 4] = ["PATH", "RUSTC_WRAPPER", "CC_KNOWN_WRAPPER_CUSTOM", "CC_SHELL_ESCAPED_FLAGS"];

/// The words of `LDFLAGS`, split as a shell would.
pub fn link_flags(inputs: &mut Inputs) -> Result<Vec<String>> {
    let text = inputs.variable("LDFLAGS").unwrap_or_default();
    shlex::split(text.to_str().context("LDFLAGS is not UTF-8")?).context("LDFLAGS has an unclosed quote")
}

/// The words of `CC` and `CFLAGS`, for a caller that cannot wait for [`Toolchain::discover`].
pub fn compiler_words(target: Target, inputs: &mut Inputs) -> Vec<String> {
    let values = ["CC", "CFLAGS"]
        .into_iter()
        .flat_map(move |name| family(name, target))
        .filter_map(|name| inputs.variable(&name));
    values.flat_map(|value| Vec::from_iter(value.to_string_lossy().split_whitespace().map(String::from))).collect()
}

/// The variables that hold the user's own compiler, flags and search paths.
pub fn settings(target: Target) -> impl Iterator<Item = String> {
    ["CC", "CFLAGS", "CPPFLAGS"]
        .into_iter()
        .flat_map(move |name| family(name, target))
        .chain(DRIVER_VARIABLES.map(String::from))
}

/// Any setting may hold a relative path.
pub fn may_depend_on_folder(target: Target) -> bool {
    settings(target).any(|name| is_set(&name)) || program_folders().iter().any(|folder| folder.is_relative())
}

pub fn program_folders() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())).collect()
}

/// The spellings under which the cc crate reads a variable.
pub fn family(name: &str, target: Target) -> [String; 4] {
    let triple = target.triple();
    [name.into(), format!("HOST_{name}"), format!("{name}_{triple}"), format!("{name}_{}", triple.replace('-', "_"))]
}

pub fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
