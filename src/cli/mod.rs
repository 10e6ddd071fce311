//! The command line.

mod cache;
mod console;
mod context;
mod dispatch;
mod graph;
mod packages;
mod progress;
mod project;
mod single;
mod test;
mod watch;

pub use dispatch::main;
