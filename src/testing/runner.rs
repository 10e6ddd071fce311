//! Runs the cases of a test executable, each in a process of its own, and judges them.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::process::{self, End, Limits};
use super::return_mark::ReturnMark;
use super::tap::TapReader;
use crate::engine::{Parallelism, TestCase};

/// Tells `stdlib.test` that no one reads its TAP, so that a failed check must end the process.
const IN_FUNCTION: &str = "PYXC_TEST_FUNCTION";
/// How often a lane without a token looks for one.
const TOKEN_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Case {
    /// The executable's first argument.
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
    /// Runs as many cases at a time as `parallelism` allows, and reports them in order. Stops early if it is cancelled.
    pub fn run(&self, cases: &[Case], parallelism: &Parallelism, mut report: impl FnMut(&Case, Verdict)) -> Result<()> {
        let (senders, receivers): (Vec<_>, Vec<_>) = cases.iter().map(|_| std::sync::mpsc::sync_channel(1)).unzip();
        let queue = Mutex::new(cases.iter().zip(senders));
        // The first lane has the process's own token. The others take one for each test, as make frees them.
        let lane = |is_first: bool| {
            while queue.lock().len() > 0 {
                let tokens = parallelism.take(usize::from(!is_first));
                if !is_first && tokens.count() == 0 {
                    std::thread::sleep(TOKEN_INTERVAL);
                    continue;
                }
                let Some((case, done)) = queue.lock().next() else { return };
                if done.send(self.judge(case)).is_err() {
                    // The run is over.
                    return queue.lock().by_ref().for_each(drop);
                }
            }
        };
        std::thread::scope(|scope| {
            for index in 0..parallelism.most().min(cases.len()) {
                scope.spawn(move || lane(index == 0));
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
        let mark = ReturnMark::new().context("cannot prepare a test")?;
        command.arg(case.number.to_string()).arg(mark.path()?).current_dir(self.folder).env_remove(IN_FUNCTION);
        command.envs((!case.prints_tap).then_some((IN_FUNCTION, "1")));
        let (start, mut tap) = (Instant::now(), case.prints_tap.then(TapReader::default));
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
                (None, Some(0)) if !case.prints_tap && !mark.is_set()? => Some("exited before it returned".to_owned()),
                (None, code) => tap
                    .and_then(TapReader::failure)
                    .or(code.filter(|&code| code != 0).map(|code| format!("exit status {code}"))),
            },
        };
        Ok(Some(Verdict { failure, output, elapsed: start.elapsed() }))
    }
}
