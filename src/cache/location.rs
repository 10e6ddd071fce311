//! Where the store goes.

use std::env;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};

/// The user may name any folder as the cache, so all that pyxc keeps, and all that it deletes, is in this one below it.
const OWN_FOLDER: &str = "pyxc-store";

/// Tells backup tools to pass the folder by.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// Finds a folder, if possible one that can be written. The text explains a choice that the user would not expect.
pub fn choose() -> Result<(PathBuf, Option<String>)> {
    let cause = match preferred().and_then(|root| prepare(&root)) {
        Ok(folder) => return Ok((folder, None)),
        Err(cause) => cause,
    };
    match spare() {
        Ok(folder) => {
            let notice = format!("keeping the cache in {}: {cause:#}", folder.parent().unwrap_or(&folder).display());
            Ok((folder, Some(notice)))
        }
        // A store that takes no entry still lets a build finish.
        Err(error) => preferred()
            .map(|root| (root.join(OWN_FOLDER), None))
            .map_err(|_| error.context(format!("there is nowhere to keep the cache ({cause:#}); set PYXC_CACHE_DIR"))),
    }
}

/// The store's folder among the temporary files.
pub fn spare() -> Result<PathBuf> {
    prepare(&private_temporary_folder()?)
}

fn preferred() -> Result<PathBuf> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    if let Some(root) = setting("PYXC_CACHE_DIR") {
        return Ok(std::path::absolute(root)?);
    }
    let folders = setting("HOME").or_else(|| setting("XDG_CACHE_HOME")).and_then(|_| directories::BaseDirs::new());
    Ok(std::path::absolute(folders.context("HOME is not set")?.cache_dir().join("pyxc"))?)
}

fn prepare(root: &Path) -> Result<PathBuf> {
    let folder = root.join(OWN_FOLDER);
    let writable = || access(&folder, Access::WRITE_OK | Access::EXEC_OK);
    if writable().is_err() {
        fs_err::create_dir_all(&folder)?;
        writable().with_context(|| format!("cannot write to {}", folder.display()))?;
        _ = std::fs::write(folder.join("CACHEDIR.TAG"), CACHE_TAG);
    }
    Ok(folder)
}

/// Cached objects end up in programs, so a folder that another user could have prepared will not do.
fn private_temporary_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let root = std::path::absolute(env::temp_dir().join(format!("pyxc-cache-{user}")))?;
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&root);
    created.with_context(|| format!("cannot create {}", root.display()))?;
    let metadata = fs_err::symlink_metadata(&root)?;
    let private = metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0;
    ensure!(private, "{} is not private to this user", root.display());
    Ok(root)
}
