//! Finds the manifest, and writes the files that lie beside it.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::diagnostic::{Diagnostic, display_path};

pub const MANIFEST: &str = "pyxc.toml";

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

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Replaces a file in one step, keeping its mode and any link to it, so that no reader or crash sees half of it.
pub fn replace_file(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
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
pub fn failure(error: impl Into<anyhow::Error>) -> Vec<Diagnostic> {
    vec![error.into().into()]
}
