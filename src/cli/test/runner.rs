//! Runs the cases of a test executable, each in a process of its own, and judges them.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::process::{self, End, Limits};
use super::tap;
use crate::build::TestCase;

/// Tells `stdlib.test` that no one reads its TAP, so that a failed check must end the process.
const IN_FUNCTION: &str = "PYXC_TEST_FUNCTION";

#[derive(Clone)]
pub struct Case {
    /// The executable's argument.
    number: usize,
    pub name: String,
    prints_tap: bool,
}

impl Case {
    pub fn all(tests: &[TestCase]) -> impl Iterator<Item = Self> {
        tests.iter().enumerate().map(|(number, TestCase { module, function })| Self {
            number,
            name: function.as_ref().map_or_else(|| module.clone(), |function| format!("{module}.{function}")),
            prints_tap: function.is_none(),
        })
    }
}

pub struct Verdict {
    /// Why it failed.
    pub failure: Option<String>,
    /// Both streams.
    pub output: String,
    pub elapsed: Duration,
}

pub struct Runner<'a> {
    pub executable: &'a Path,
    /// Where tests run.
    pub folder: &'a Path,
    pub timeout: Duration,
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Runner<'_> {
    /// Runs `jobs` cases at a time, and reports them in order. Stops early if it is cancelled.
    pub fn run(&self, cases: &[Case], jobs: usize, mut report: impl FnMut(&Case, Verdict)) -> Result<()> {
        let (senders, receivers): (Vec<_>, Vec<_>) = cases.iter().map(|_| std::sync::mpsc::sync_channel(1)).unzip();
        let queue = Mutex::new(cases.iter().zip(senders));
        let take = || queue.lock().next();
        std::thread::scope(|scope| {
            for _ in 0..jobs.min(cases.len()) {
                scope.spawn(|| std::iter::from_fn(take).try_for_each(|(case, done)| done.send(self.judge(case))).ok());
            }
            for (case, done) in cases.iter().zip(receivers) {
                let Some(verdict) = done.recv()?? else { break };
                report(case, verdict);
            }
            Ok(())
        })
    }

    /// `None` if the run is cancelled.
    fn judge(&self, case: &Case) -> Result<Option<Verdict>> {
        let mut command = Command::new(self.executable);
        command.arg(case.number.to_string()).current_dir(self.folder).env_remove(IN_FUNCTION);
        command.envs((!case.prints_tap).then_some((IN_FUNCTION, "1")));
        let (start, mut tap) = (Instant::now(), case.prints_tap.then(tap::Reader::default));
        let limits = Limits { timeout: self.timeout, is_cancelled: self.is_cancelled };
        let (end, output) = process::run(command, limits, tap.as_mut())?;
        let failure = match end {
            End::Cancelled => return Ok(None),
            End::TimedOut => Some(format!("timed out after {:?}", self.timeout)),
            End::Exited(status) => match (status.signal(), status.code()) {
                (Some(signal), _) => Some(match signal_hook::low_level::signal_name(signal) {
                    Some(name) => format!("killed by {name}"),
                    None => format!("killed by signal {signal}"),
                }),
                (None, code) => tap
                    .and_then(tap::Reader::failure)
                    .or(code.filter(|&code| code != 0).map(|code| format!("exit status {code}"))),
            },
        };
        Ok(Some(Verdict { failure, output, elapsed: start.elapsed() }))
    }
}
