//! Finds a second C compiler.

use std::process::Command;

/// The newest clang that is installed. Debian's has its version in its name.
pub fn clang() -> String {
    let mut names = (14..=22).rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
    names.find(|name| Command::new(name).arg("--version").output().is_ok()).expect("clang is installed")
}
