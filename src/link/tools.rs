//! What a link depends on that neither the toolchain nor the linker's list of files covers.

use std::path::{Path, PathBuf};

use super::{Argument, LinkJob, OutputKind};
use crate::cache::{Inputs, Key};
use crate::toolchain::{Toolchain, find_program};

pub struct Tools {
    /// Of where each one is, and its stamp.
    pub key: Key,
    /// With the places that were tried in vain.
    pub inputs: Inputs,
}

impl Tools {
    /// The programs that make a static library, the linker that `-fuse-ld` chooses, and files of further arguments.
    pub fn find(job: &LinkJob, toolchain: &Toolchain) -> Self {
        let mut inputs = Inputs::default();
        let flags: Vec<_> = toolchain.flags().collect();
        let words = || flags.iter().map(AsRef::as_ref).chain(job.arguments.iter().filter_map(Argument::word));
        let linker = |word: &str| match word.split_once('=')? {
            ("-fuse-ld", name) if !name.contains('/') => Some(format!("ld.{name}")),
            ("-fuse-ld" | "--ld-path", path) => Some(path.to_owned()),
            _ => None,
        };
        let archivers = ["objcopy", "ar"].into_iter().filter(|_| job.kind == OutputKind::Static).map(String::from);
        let programs = archivers.chain(words().filter_map(linker));
        let mut files: Vec<PathBuf> = programs.filter_map(|name| find_program(Path::new(&name), &mut inputs)).collect();
        let file =
            |word: &str| ["@", "-specs=", "--specs="].iter().find_map(|it| Some(job.base.join(word.strip_prefix(it)?)));
        files.extend(words().filter_map(file));
        let key = Key::of(&Vec::from_iter(files.iter().map(|file| (file.as_os_str(), inputs.path(file)))));
        Self { key, inputs }
    }
}
