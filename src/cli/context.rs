//! What every command is given, and what it gives back.

use std::path::PathBuf;
use std::process::ExitCode;

use parking_lot::Mutex;

use super::console::Console;
use crate::diagnostic::Diagnostic;
use crate::engine::{Parallelism, Workers};

/// What a command needs besides its own options.
pub struct CommandContext {
    /// Describes the whole command line.
    pub grammar: fn() -> clap::Command,
    pub console: Console,
    pub manifest_path: Option<PathBuf>,
    pub parallelism: Parallelism,
    /// Of a jobserver that cannot be reached. Only a command that would use it tells, and only once.
    pub jobserver_warning: Mutex<Option<Diagnostic>>,
}

/// The errors that end a command, and are not yet reported.
pub struct Failure(pub Vec<Diagnostic>);

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(vec![error.into()])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Self(errors)
    }
}

pub type CommandResult = Result<ExitCode, Failure>;

impl CommandContext {
    pub fn workers(&self) -> Workers {
        self.jobserver_warning.lock().take().inspect(|warning| self.console.diagnostic(warning));
        Workers::new(self.parallelism.clone())
    }

    pub fn manifest(&self) -> anyhow::Result<PathBuf> {
        crate::project::find_manifest(self.manifest_path.as_deref())
    }

    /// Ends the process as clap does for a mistake that it can see itself.
    pub fn misuse(&self, message: &str) -> ! {
        (self.grammar)().error(clap::error::ErrorKind::ArgumentConflict, message).exit()
    }
}
