//! `pyxc watch`.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, ValueEnum};
use serde_json::json;

use super::project::BuildOptions;
use super::{Cli, Context, Exit, console};
use crate::build::{Event, Goal, Outcome, Request};
use crate::diagnostic::display_path;
use crate::watch::{self, Client};

/// Build, check, run or test again on every save
#[derive(Args)]
#[command(
    visible_alias = "w",
    after_help = "\
Examples:
  pyxc watch                      Keep build/dev/ up to date
  pyxc watch check                Only report mistakes
  pyxc watch run -- --port 8080   Restart the program after each build
  pyxc watch test parser          Run the tests that have `parser` in their names"
)]
pub struct Watch {
    /// What to do after each save
    #[arg(value_name = "COMMAND", default_value = "build")]
    mode: Mode,
    /// Look for changes five times a second, where the file system reports none
    #[arg(long)]
    poll: bool,
    /// For the program, with `run`
    #[arg(last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    options: BuildOptions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Build,
    Check,
    Run,
}

impl Watch {
    pub(super) fn run(self, context: &Context) -> Exit {
        if self.mode != Mode::Run && !self.arguments.is_empty() {
            Cli::command().error(ErrorKind::ArgumentConflict, "arguments after `--` need `pyxc watch run`").exit();
        }
        let goal = match self.mode {
            Mode::Build | Mode::Run => Goal::Build,
            Mode::Check => Goal::Check,
        };
        let mut session = self.options.clone().session(goal, context)?;
        session.request.default_only = self.mode == Mode::Run;
        watch::run(session, self.poll, &Watching { command: &self, context })?;
        Ok(ExitCode::SUCCESS)
    }
}

struct Watching<'a> {
    command: &'a Watch,
    context: &'a Context,
}

impl Client for Watching<'_> {
    fn event(&self, event: Event) {
        self.context.console.event(event);
    }

    fn finished(&self, request: &Request, outcome: &Outcome) -> ControlFlow<()> {
        self.context.console.finished(request, outcome);
        if console::has_lost_reader() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn follow(&self, outcome: &Outcome) -> Option<Command> {
        let program = outcome.artifacts.first().filter(|_| self.command.mode == Mode::Run)?;
        self.context.console.status("Running", &display_path(program.path()));
        let mut command = Command::new(program.path());
        command.args(&self.command.arguments);
        Some(command)
    }

    fn exited(&self, status: ExitStatus) {
        let (fields, text) = match status.code() {
            Some(code) => (json!({"status": code}), format!("with status {code}")),
            None => (json!({"signal": status.signal()}), format!("on {status}").replace(": ", " ")),
        };
        match &self.context.console {
            console if console.is_json => console.json("exited", fields),
            console => console.status("Exited", &text),
        }
    }
}
