//! `pyxc watch`.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, ValueEnum};
use serde_json::json;

use super::console;
use super::context::{CommandContext, CommandResult};
use super::project::{BuildOptions, conclude};
use super::test::TestOptions;
use crate::diagnostic::display_path;
use crate::engine::{Event, Goal, Outcome, Request};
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
    #[command(flatten)]
    options: BuildOptions,
    #[command(flatten)]
    tests: TestOptions,
    /// For the program, with `run`
    #[arg(last = true, help_heading = None)]
    arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Build,
    Check,
    Run,
    Test,
}

impl Watch {
    pub(super) fn run(self, given: &ArgMatches, context: &CommandContext) -> CommandResult {
        if self.mode != Mode::Run && !self.arguments.is_empty() {
            context.misuse("arguments after `--` need `pyxc watch run`");
        }
        let test_options = TestOptions::augment_args(clap::Command::default());
        let is_given =
            |option: &clap::Arg| given.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
        if self.mode != Mode::Test && test_options.get_arguments().any(is_given) {
            context.misuse("filters and test options need `pyxc watch test`; a program's own arguments go after `--`");
        }
        let goal = match self.mode {
            Mode::Build | Mode::Run => Goal::Build,
            Mode::Check => Goal::Check,
            Mode::Test => Goal::Test,
        };
        let mut session = self.options.clone().session(goal, context)?;
        session.request.default_only = self.mode == Mode::Run;
        context.console.status("Watching", "for changes; Ctrl-C stops");
        watch::run(session, self.poll, &Watching { command: &self, context })?;
        Ok(ExitCode::SUCCESS)
    }
}

struct Watching<'a> {
    command: &'a Watch,
    context: &'a CommandContext,
}

impl Client for Watching<'_> {
    fn event(&self, event: Event) {
        self.context.console.event(event);
    }

    fn finished(&self, request: &Request, outcome: &Outcome) -> ControlFlow<()> {
        conclude(request, outcome, self.context);
        if console::has_lost_reader() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn follow(&self, outcome: &Outcome, is_outdated: &(dyn Fn() -> bool + Sync)) -> Option<Command> {
        if self.command.mode == Mode::Test
            && let Err(error) = self.command.tests.run(outcome, self.context, is_outdated)
        {
            self.context.console.diagnostic(&error.into());
        }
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
