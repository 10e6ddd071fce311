//! What libwild and the driver are both told.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::job::{LinkJob, OutputKind};
use super::libraries;
use super::libraries::Libraries;
use crate::toolchain::Toolchain;

/// The link of an executable or a shared library, with its inputs found.
pub struct Invocation<'a> {
    pub job: &'a LinkJob,
    pub toolchain: &'a Toolchain,
    pub bundles: Vec<PathBuf>,
    pub libraries: Libraries,
    pub run_paths: Vec<OsString>,
}

impl Invocation<'_> {
    /// The linker's options before the objects, whichever way it is run. The user's own can override them.
    pub fn leading_options(&self) -> Vec<OsString> {
        let mut options = Vec::new();
        if self.job.link_line(self.toolchain).is_some() {
            options.extend(["--dependency-file".into(), self.job.files_read().into()]);
        }
        if self.job.kind == OutputKind::Shared {
            let name = self.job.output.file_name().unwrap_or_default();
            options.extend(["--no-undefined".into(), "-soname".into(), name.into()]);
            options.extend(self.libraries.archive_names().flat_map(|name| ["--exclude-libs".into(), name.into()]));
        }
        options
    }

    /// And those after the libraries, so that the user's own run paths are searched first.
    pub fn trailing_options(&self) -> Vec<OsString> {
        let mut options = Vec::from_iter(self.run_paths.iter().flat_map(|path| ["-rpath".into(), path.clone()]));
        for name in self.libraries.neighbours().filter_map(Path::file_name) {
            options.extend(libraries::always_loaded(OsString::from_iter(["-l:".as_ref(), name])));
        }
        options
    }
}
