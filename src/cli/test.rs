//! `pyxc test`.

mod process;
mod runner;
mod tap;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use clap::Args;

use self::runner::{Case, Runner, Verdict};
use super::project::{BuildOptions, build_once};
use super::{Context, Exit, console};
use crate::build::{ArtifactKind, Goal, Outcome};
use crate::diagnostic::{Diagnostic, counted};

const PASSED: Style = AnsiColor::Green.on_default();
const FAILED: Style = AnsiColor::Red.on_default().bold();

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
    pub(super) fn run(self, context: &Context) -> Exit {
        let outcome = build_once(self.options.session(Goal::Test, context)?, context);
        Ok(if self.tests.run(&outcome, context, &|| false)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

impl TestOptions {
    /// Runs the tests of a finished build, and says whether all passed. Once `is_cancelled` holds, it ends their
    /// processes and returns `false` without a summary.
    pub(super) fn run(
        &self,
        outcome: &Outcome,
        context: &Context,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> anyhow::Result<bool> {
        let format = if context.console.is_json {
            Format::Json
        } else if self.tap {
            Format::Tap
        } else {
            Format::Human
        };
        let mut results = Results { format, context, passed: 0, failures: Vec::new() };
        let Some(executable) = outcome.artifacts.iter().find(|artifact| artifact.kind == ArtifactKind::Tests) else {
            if format == Format::Tap {
                write("Bail out! the build failed\n");
            }
            return Ok(false);
        };
        let is_wanted = |case: &Case| self.filters.is_empty() || self.filters.iter().any(|it| case.name.contains(it));
        let cases: Vec<_> = Case::all(&outcome.tests).filter(is_wanted).collect();
        if cases.is_empty() && !self.filters.is_empty() {
            let warning = Diagnostic::warning(format!("no test's name contains `{}`", self.filters.join("` or `")));
            context.console.diagnostic(&warning.help("`pyxc test --list` shows the names"));
        }
        if self.list {
            cases.iter().for_each(|case| results.list(case));
            return Ok(true);
        }

        let (start, manifest) = (Instant::now(), std::path::absolute(context.manifest()?)?);
        let folder = manifest.parent().unwrap_or(&manifest);
        let jobs = context.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        results.begin(cases.len());
        let runner = Runner { executable: executable.path(), folder, timeout: self.timeout, is_cancelled };
        runner.run(&cases, jobs, |case, verdict| results.add(case, verdict))?;
        if results.count() == cases.len() {
            results.finish(outcome.tests.len() - cases.len(), start.elapsed());
        }
        Ok(results.passed == cases.len())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Human,
    Tap,
    Json,
}

/// Writes the results to stdout as they come.
struct Results<'a> {
    format: Format,
    context: &'a Context,
    passed: usize,
    /// Each one's name and output.
    failures: Vec<(String, String)>,
}

fn write(text: &str) {
    _ = console::print(text.as_bytes());
}

fn styled(style: Style, word: &str) -> String {
    let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    if is_plain { word.to_owned() } else { format!("{style}{word}{style:#}") }
}

impl Results<'_> {
    fn count(&self) -> usize {
        self.passed + self.failures.len()
    }

    fn list(&self, case: &Case) {
        match self.format {
            Format::Json => self.context.console.json("test", serde_json::json!({"name": case.name})),
            Format::Human | Format::Tap => write(&format!("{}\n", case.name)),
        }
    }

    fn begin(&self, count: usize) {
        self.context.console.status("Running", &counted(count, "test"));
        if self.format == Format::Tap {
            write(&if count == 0 { "1..0 # SKIP no tests\n".into() } else { format!("1..{count}\n") });
        }
    }

    fn add(&mut self, Case { name, .. }: &Case, Verdict { failure, output, elapsed }: Verdict) {
        let number = self.count() + 1;
        match (self.format, &failure) {
            (Format::Human, None) if self.context.console.is_quiet => {}
            (Format::Human, None) => write(&format!("test {name} ... {}\n", styled(PASSED, "ok"))),
            (Format::Human, Some(why)) => write(&format!("test {name} ... {} ({why})\n", styled(FAILED, "FAILED"))),
            (Format::Tap, None) => write(&format!("ok {number} - {name}\n")),
            (Format::Tap, Some(why)) => {
                let comments: String = why.lines().chain(output.lines()).map(|line| format!("# {line}\n")).collect();
                write(&format!("not ok {number} - {name}\n{comments}"));
            }
            (Format::Json, _) => self.context.console.json(
                "test",
                serde_json::json!({
                    "name": name, "ok": failure.is_none(), "seconds": elapsed.as_secs_f64(),
                    "reason": failure, "output": failure.as_ref().map(|_| &output),
                }),
            ),
        }
        match failure {
            None => self.passed += 1,
            Some(_) => self.failures.push((name.clone(), output)),
        }
    }

    fn finish(&self, filtered: usize, elapsed: Duration) {
        let (passed, failed) = (self.passed, self.failures.len());
        match self.format {
            Format::Tap => {}
            Format::Json => self.context.console.json(
                "tested",
                serde_json::json!({"ok": failed == 0, "passed": passed, "failed": failed, "filtered": filtered}),
            ),
            Format::Human => {
                for (name, output) in self.failures.iter().filter(|(_, output)| !output.is_empty()) {
                    write(&format!("\n---- {name} ----\n{}\n", output.trim_end_matches('\n')));
                }
                let result = if failed == 0 { styled(PASSED, "ok") } else { styled(FAILED, "FAILED") };
                let filtered = if filtered == 0 { String::new() } else { format!("; {filtered} filtered out") };
                let seconds = elapsed.as_secs_f64();
                write(&format!(
                    "\ntest result: {result}. {passed} passed; {failed} failed{filtered}; in {seconds:.2}s\n"
                ));
            }
        }
    }
}
