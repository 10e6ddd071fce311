//! Puts a finished output in place, and starts it.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::fs::{CWD, RenameFlags, renameat_with};

use crate::diagnostic::display_path;

/// Moves `draft` to `output` in one step. A process that is running the old output keeps it.
pub fn publish(draft: &Path, output: &Path) -> Result<()> {
    replace(draft, output).with_context(|| format!("cannot write {}", display_path(output)))
}

fn replace(draft: &Path, output: &Path) -> io::Result<()> {
    let folder = output.parent().unwrap_or(output);
    match output.metadata() {
        // A device such as /dev/null must stay what it is.
        Ok(old) if !old.is_file() => return io::copy(&mut File::open(draft)?, &mut File::create(output)?).map(drop),
        // Renaming over a file would make ext4 write the new one to the disk first.
        Ok(_) if renameat_with(CWD, draft, CWD, output, RenameFlags::EXCHANGE).is_ok() => {
            return discard(draft);
        }
        Ok(_) => {}
        Err(_) => fs::create_dir_all(folder)?,
    }
    match fs::rename(draft, output) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
            fs::copy(draft, &copy)?;
            Ok(copy.persist(output)?)
        }
        result => result,
    }
}

/// A file's pages are freed when it is last closed, which takes a millisecond that nobody need wait for.
fn discard(path: &Path) -> io::Result<()> {
    let file = File::open(path);
    fs::remove_file(path)?;
    rayon::spawn(move || drop(file));
    Ok(())
}

/// Starts a program that has just been written.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    retry_while_busy(|| command.spawn())
}

/// Replaces this process with a program that has just been written. It returns only on failure.
pub fn exec(command: &mut Command) -> io::Error {
    let Err(error) = retry_while_busy(|| Err::<Infallible, _>(command.exec()));
    error
}

/// A child that another thread forked while the program was being written holds it open until that child's own
/// `exec`, and until then Linux refuses to run it.
fn retry_while_busy<T>(mut start: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match start() {
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(1));
            }
            result => return result,
        }
    }
}
