//! Joins objects into executables and libraries.
//!
//! Invariant: the output's bytes depend only on the job, the toolchain and the libraries that were read, never on
//! what an earlier link left in the work folder. It appears by rename, so a failure leaves the last good one in place.

mod archive;
mod arguments;
mod build_id;
mod bundle;
mod driver;
mod elf;
mod error;
mod invocation;
mod job;
mod libraries;
mod output;
mod patch;
mod probe;
mod relink;
mod run_paths;
mod symbols;
mod tools;
mod wild;
mod worker;

pub use archive::merge;
pub use arguments::Argument;
pub use error::LinkError;
pub use job::{Fetch, InputObject, LinkJob, OutputKind};
pub use output::{exec, publish, spawn};
pub use probe::undefined;
pub use relink::{LinkRecord, link};
pub use symbols::{Symbols, hiding, symbols};
pub use worker::serve_if_worker;
