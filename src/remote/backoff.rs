//! The pauses between the tries of a call.

use std::time::Duration;

use super::failure::FailedCall;

/// Each pause is twice the last, less a random part, so that calls which failed together do not return together.
pub struct Backoff {
    first: Duration,
    retries: u32,
    spent: u32,
}

impl Backoff {
    pub const fn new(first: Duration, retries: u32) -> Self {
        Self { first, retries, spent: 0 }
    }

    /// The pause before another try, which is at least what the server asked for. `None` once the tries are used up.
    pub fn after(&mut self, failure: &FailedCall) -> Option<Duration> {
        (self.spent < self.retries).then(|| self.pause().max(failure.retry_delay().unwrap_or_default()))
    }

    /// The next pause, or the longest once the tries are used up.
    pub fn pause(&mut self) -> Duration {
        self.spent = self.retries.min(self.spent + 1);
        (self.first * (1 << (self.spent - 1))).mul_f64(1.0 - fastrand::f64() / 4.0)
    }
}
