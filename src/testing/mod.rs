//! Runs the tests of a finished build, each in a process of its own, and reports on them.

mod process;
mod results;
mod return_mark;
mod runner;
mod suite;
mod tap;

pub use results::{Listener, ResultFormat};
pub use suite::Suite;
