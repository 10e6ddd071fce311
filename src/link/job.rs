//! What a caller asks to have linked.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::arguments::Argument;
use crate::cache::{Key, PYXC_BUILD};
use crate::toolchain::{LinkLine, Toolchain};

#[derive(Clone, Debug, Serialize)]
pub struct InputObject {
    pub name: String,
    pub key: Key,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum OutputKind {
    #[default]
    Executable,
    Shared,
    Static,
}

#[derive(Clone, Debug, Default)]
pub struct LinkJob {
    pub kind: OutputKind,
    pub output: PathBuf,
    /// Belongs to this output alone, and to one link at a time. Anything in it may be deleted.
    pub work_folder: PathBuf,
    /// What paths in `arguments` are relative to. It is absolute.
    pub base: PathBuf,
    /// Sorted by name.
    pub objects: Vec<InputObject>,
    /// The servers that the objects may have come from. What is made from theirs must not pass for what is ours.
    pub scope: Option<Key>,
    /// What follows the objects. The maths library is always linked.
    pub arguments: Vec<Argument>,
    pub force_driver: bool,
}

/// Gives the bytes of an object.
pub type Fetch<'a> = dyn Fn(&InputObject) -> anyhow::Result<Vec<u8>> + Sync + 'a;

impl LinkJob {
    pub(super) fn with_absolute_paths(&self) -> std::io::Result<Self> {
        let (output, work_folder) = (std::path::absolute(&self.output)?, std::path::absolute(&self.work_folder)?);
        Ok(Self { output, work_folder, ..self.clone() })
    }

    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        self.base.join(path).components().collect()
    }

    pub(super) fn names_library(&self, name: &str) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Library(named) if named == name))
    }

    /// All that follows the objects.
    pub(super) fn libraries_and_flags(&self) -> impl Iterator<Item = Argument> {
        let applies = |argument: &&Argument| self.kind == OutputKind::Executable || !argument.is_for_executables();
        self.arguments.iter().filter(applies).cloned().chain([Argument::Library("m".into())])
    }

    pub(super) fn settings_key(&self, toolchain: &Toolchain) -> Key {
        let Self { kind, output, work_folder: _, base, objects: _, scope, arguments, force_driver } = self;
        let linker = (toolchain.identity(), toolchain.is_users_choice(), self.link_line(toolchain), force_driver);
        Key::of(&(PYXC_BUILD, kind, output.as_os_str(), base.as_os_str(), scope, arguments, linker))
    }

    pub(super) fn link_line<'a>(&self, toolchain: &'a Toolchain) -> Option<&'a LinkLine> {
        if self.kind == OutputKind::Shared { toolchain.shared_link_line() } else { toolchain.executable_link_line() }
    }

    /// Where the output is written before it is published.
    pub(super) fn draft(&self) -> PathBuf {
        self.work_folder.join("draft")
    }

    /// Where the linker lists what it read.
    pub(super) fn files_read(&self) -> PathBuf {
        self.work_folder.join("files-read")
    }
}
