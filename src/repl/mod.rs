//! The REPL: reads lines, gathers them into items, and runs each behind a checkpoint.

mod checkpoint;
mod input;
mod item;
mod prompt;

pub use prompt::run;
