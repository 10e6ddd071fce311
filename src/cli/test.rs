//! `pyxc test`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;

use super::console::{self, Console};
use super::context::{CommandContext, CommandResult};
use super::project::{BuildOptions, build_once};
use crate::diagnostic::Diagnostic;
use crate::engine::{Goal, Outcome};
use crate::testing::{Listener, ResultFormat, Suite};

/// Run each `def test_*()`, and each program in tests/
#[derive(Args)]
#[command(
    visible_alias = "t",
    after_help = "\
Examples:
  pyxc test                     Every `def test_*()`, and every program in tests/
  pyxc test parser --release    Those with `parser` in their name, optimised
  pyxc test --tap > results     For `prove` and other readers of TAP"
)]
pub struct Test {
    #[command(flatten)]
    tests: TestOptions,
    #[command(flatten)]
    options: BuildOptions,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Test options")]
pub struct TestOptions {
    /// Only the tests whose name contains one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Print the tests' names and run nothing
    #[arg(long)]
    list: bool,
    /// Fail a test that runs for longer
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Write the results in the Test Anything Protocol
    #[arg(long)]
    tap: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above zero")
}

impl Test {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult {
        let outcome = build_once(self.options.session(Goal::Test, context)?, context);
        Ok(if self.tests.run(&outcome, context, &|| false)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl TestOptions {
    /// See [`Suite::run`].
    pub(super) fn run(
        &self,
        outcome: &Outcome,
        context: &CommandContext,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> anyhow::Result<bool> {
        let format = if context.console.is_json {
            ResultFormat::Json
        } else if self.tap {
            ResultFormat::Tap
        } else {
            ResultFormat::Human
        };
        let manifest = context.manifest()?;
        let suite = Suite {
            filters: &self.filters,
            only_lists: self.list,
            timeout: self.timeout,
            format,
            folder: manifest.parent().unwrap_or(&manifest),
            parallelism: &context.parallelism,
        };
        suite.run(outcome, &context.console, is_cancelled)
    }
}

impl Listener for Console {
    fn print(&self, text: &str) {
        _ = console::print(text.as_bytes());
    }

    fn json(&self, event: &str, fields: serde_json::Value) {
        self.json(event, fields);
    }

    fn status(&self, verb: &str, text: &str) {
        self.status(verb, text);
    }

    fn diagnostic(&self, diagnostic: &Diagnostic) {
        self.diagnostic(diagnostic);
    }

    fn is_quiet(&self) -> bool {
        self.is_quiet
    }
}
