//! What wakes the watcher.

use std::time::Instant;

pub enum Message {
    /// With the time of its arrival.
    Files(notify::Result<notify::Event>, Instant),
    ProgramEnded,
    Signal(i32),
}
