//! What each worker did when, for `--timings`.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Reading the manifest, and finding and parsing the closure.
    Discover,
    /// Reading C headers and compiling C sources.
    C,
    Check,
    Lower,
    /// Generating an object, or finding it in the cache.
    Compile,
    Link,
}

#[derive(Clone, Debug)]
pub struct Interval {
    pub worker: usize,
    pub phase: Phase,
    /// A module or a file.
    pub subject: String,
    /// From the start of the build.
    pub start: Duration,
    pub end: Duration,
}

pub(super) struct Timeline {
    pub start: Instant,
    intervals: Option<Mutex<Vec<Interval>>>,
}

impl Timeline {
    pub fn new(start: Instant, is_wanted: bool) -> Self {
        Self { start, intervals: is_wanted.then(Mutex::default) }
    }

    pub fn time<T>(&self, phase: Phase, subject: &str, work: impl FnOnce() -> T) -> T {
        let Some(intervals) = &self.intervals else { return work() };
        let (start, result) = (self.start.elapsed(), work());
        let worker = rayon::current_thread_index().unwrap_or(0);
        intervals.lock().push(Interval { worker, phase, subject: subject.into(), start, end: self.start.elapsed() });
        result
    }

    pub fn take(&self) -> Vec<Interval> {
        self.intervals.as_ref().map(|intervals| std::mem::take(&mut *intervals.lock())).unwrap_or_default()
    }
}
