//! `pyxc watch`: one [`Session`] that builds again whenever its inputs change.
//!
//! Invariant: an event is only a cue to look at the disk, and the build decides what changed. So when in doubt
//! the watcher builds, and keeps quiet if that changes nothing. A save is never lost, and is reported once.

mod message;
mod pending;
mod program;
mod terminal;
mod watcher;
mod watches;

pub use program::sentinel;
pub use watcher::{Client, run};
