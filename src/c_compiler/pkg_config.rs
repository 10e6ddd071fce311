//! Asks pkg-config, and remembers its answer for as long as its `.pc` files and variables stay as they are.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::flags::Flag;
use crate::cache::{Inputs, Key, PYXC_BUILD, Store};
use crate::diagnostic::Diagnostic;
use crate::project::Located;
use crate::toolchain::find_program;

/// The last three name folders that pkg-config leaves out of its answers.
const VARIABLES: [&str; 19] = [
    "PATH",
    "PKG_CONFIG",
    "PKG_CONFIG_PATH",
    "PKG_CONFIG_LIBDIR",
    "PKG_CONFIG_SYSROOT_DIR",
    "PKG_CONFIG_FDO_SYSROOT_RULES",
    "PKG_CONFIG_TOP_BUILD_DIR",
    "PKG_CONFIG_DISABLE_UNINSTALLED",
    "PKG_CONFIG_DONT_DEFINE_PREFIX",
    "PKG_CONFIG_DONT_RELOCATE_PATHS",
    "PKG_CONFIG_PURE_DEPGRAPH",
    "DESTDIR",
    "PKG_CONFIG_ALLOW_SYSTEM_CFLAGS",
    "PKG_CONFIG_ALLOW_SYSTEM_LIBS",
    "PKG_CONFIG_SYSTEM_INCLUDE_PATH",
    "PKG_CONFIG_SYSTEM_LIBRARY_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "LIBRARY_PATH",
];

#[derive(Serialize, Deserialize)]
pub struct PackageFlags {
    cflags: Vec<String>,
    pub libs: Vec<String>,
}

impl PackageFlags {
    pub fn compile_flags(&self) -> Vec<Flag> {
        let current = env::current_dir().unwrap_or_default();
        Flag::parse(&self.cflags).iter().map(|flag| flag.anchored(&current)).collect()
    }
}

/// `entry` is a name, which a condition on the version may follow.
pub fn query(
    entry: &Located<String>,
    is_static: bool,
    store: &Store,
    inputs: &mut Inputs,
) -> Result<PackageFlags, Diagnostic> {
    let mut consulted = Inputs::default();
    for name in VARIABLES {
        consulted.variable(name);
    }
    // The variables may hold relative paths.
    let key = Key::of(&(
        PYXC_BUILD,
        "pkg-config",
        &entry.value,
        is_static,
        &consulted,
        env::current_dir().ok().map(PathBuf::into_os_string),
    ));
    if let Some((answer, consulted)) =
        store.get_value::<(PackageFlags, Inputs)>(key).filter(|(_, inputs)| inputs.hold())
    {
        inputs.extend(&consulted);
        return Ok(answer);
    }
    let answer = ask_afresh(&entry.value, is_static, &mut consulted);
    inputs.extend(&consulted);
    let answer = answer.map_err(|why| {
        entry
            .error(format!("pkg-config cannot provide `{}`", entry.value))
            .note(format!("{why:#}"))
            .help("install the library's development package, or add the folder of its `.pc` file to PKG_CONFIG_PATH")
    })?;
    store.put_value(key, &(&answer, consulted))?;
    Ok(answer)
}

fn ask_afresh(entry: &str, is_static: bool, inputs: &mut Inputs) -> Result<PackageFlags> {
    let name = env::var_os("PKG_CONFIG").filter(|name| !name.is_empty()).unwrap_or_else(|| "pkg-config".into());
    let program = find_program(Path::new(&name), inputs).with_context(|| {
        format!("`{}` is not installed (on Debian and Ubuntu: `apt install pkgconf`)", name.display())
    })?;
    let ask = |options: &[&str], package: &str| {
        let output = Command::new(&program).args(options).args(["--", package]).stdin(Stdio::null()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };

    let usual = ask(&["--variable=pc_path"], "pkg-config").unwrap_or_default();
    let lists =
        [env::var_os("PKG_CONFIG_PATH"), env::var_os("PKG_CONFIG_LIBDIR"), Some(OsStr::new(usual.trim()).into())];
    let folders: Vec<_> = lists.iter().flatten().flat_map(env::split_paths).flat_map(std::path::absolute).collect();
    let mut packages: IndexSet<String> = names_in(entry).collect();
    let mut next = 0;
    while let Some(package) = packages.get_index(next) {
        let files = [format!("{package}-uninstalled.pc"), format!("{package}.pc")];
        let places = folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file)));
        let by_path = package.ends_with(".pc").then(|| std::path::absolute(package)).transpose()?;
        for path in places.chain(by_path) {
            inputs.path(&path);
        }
        let required = ask(&["--print-requires", "--print-requires-private"], package).unwrap_or_default();
        packages.extend(names_in(&required));
        next += 1;
    }

    let words = |option| {
        let options = if is_static { &[option, "--static"][..] } else { &[option] };
        shlex::split(&ask(options, entry)?).context("its answer has an unclosed quote")
    };
    Ok(PackageFlags { cflags: words("--cflags")?, libs: words("--libs")? })
}

/// The packages in a list such as `a >= 1, b`.
fn names_in(list: &str) -> impl Iterator<Item = String> {
    let mut is_version = false;
    list.split_inclusive([' ', '\t', '\n', ',', '<', '>', '=', '!']).filter_map(move |piece| {
        let word = piece.trim_end_matches([' ', '\t', '\n', ',', '<', '>', '=', '!']);
        let is_name = !word.is_empty() && !std::mem::take(&mut is_version);
        is_version |= piece.ends_with(['<', '>', '=']);
        is_name.then(|| word.to_owned())
    })
}
