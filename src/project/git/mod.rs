//! Git dependencies.

mod checkouts;
mod command;
mod fetch;
mod gaps;
mod repository;
mod submodules;

pub use checkouts::{Checkouts, Fetched};
pub use command::git;
pub use repository::{Commit, GitReference, Repository};
