//! Tells a test function that returned from one that ended the process with status 0.
//!
//! The test executable maps a byte of pyxc's before any of the test's code runs, and sets it when the function returns.
//! A mapping holds though the test closes its descriptors, changes its folder or gives up its privileges.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::Result;
use rustix::fs::{MemfdFlags, memfd_create};

pub struct ReturnMark(File);

impl ReturnMark {
    pub fn new() -> Result<Self> {
        let file = File::from(memfd_create("returned", MemfdFlags::CLOEXEC)?);
        file.set_len(1)?;
        Ok(Self(file))
    }

    /// Its name in another process.
    pub fn path(&self) -> Result<PathBuf> {
        Ok(fs_err::canonicalize("/proc/self")?.join(format!("fd/{}", self.0.as_raw_fd())))
    }

    pub fn is_set(&self) -> Result<bool> {
        let mut byte = [0];
        self.0.read_exact_at(&mut byte, 0)?;
        Ok(byte != [0])
    }
}
