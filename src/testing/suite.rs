//! One run of a project's tests.

use std::path::Path;
use std::time::{Duration, Instant};

use super::results::{Listener, ResultFormat, Results};
use super::runner::{Case, Runner};
use crate::diagnostic::Diagnostic;
use crate::engine::{ArtifactKind, Outcome, Parallelism};

pub struct Suite<'a> {
    /// A test runs if its name contains one of these, or if there is none.
    pub filters: &'a [String],
    pub only_lists: bool,
    pub timeout: Duration,
    pub format: ResultFormat,
    /// Where tests run.
    pub folder: &'a Path,
    pub parallelism: &'a Parallelism,
}

impl Suite<'_> {
    /// Runs the tests of a finished build, and says whether all passed. Once `is_cancelled` holds, it ends their
    /// processes and returns `false` without a summary.
    pub fn run(
        &self,
        outcome: &Outcome,
        listener: &dyn Listener,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> anyhow::Result<bool> {
        let mut results = Results::new(self.format, listener);
        let Some(executable) = outcome.artifacts.iter().find(|artifact| artifact.kind == ArtifactKind::Tests) else {
            results.build_failed();
            return Ok(false);
        };
        let is_wanted = |case: &Case| self.filters.is_empty() || self.filters.iter().any(|it| case.name.contains(it));
        let cases: Vec<_> = Case::all(&outcome.tests).filter(is_wanted).collect();
        if cases.is_empty() && !self.filters.is_empty() {
            let warning = Diagnostic::warning(format!("no test's name contains `{}`", self.filters.join("` or `")));
            listener.diagnostic(&warning.help("`pyxc test --list` shows the names"));
        }
        if self.only_lists {
            cases.iter().for_each(|case| results.list(case));
            return Ok(true);
        }

        let start = Instant::now();
        results.begin(cases.len());
        let runner = Runner { executable: executable.path(), folder: self.folder, timeout: self.timeout, is_cancelled };
        runner.run(&cases, self.parallelism, |case, verdict| results.add(case, verdict))?;
        if results.count() == cases.len() {
            results.finish(outcome.tests.len() - cases.len(), start.elapsed());
        }
        Ok(results.passed == cases.len())
    }
}
