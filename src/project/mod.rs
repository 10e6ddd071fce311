//! The manifest, and the packages that it names.
//!
//! Invariant: whatever [`load`] looks at goes into its `inputs`, on failure too. Otherwise a build would be
//! skipped, or a watcher would sleep, after the edit that mends the project.

mod add;
mod allow_list;
pub(crate) mod document;
mod files;
mod git;
mod layout;
mod lock;
mod manifest;
mod model;
mod resolve;
mod scaffold;

pub use add::{NewDependency, add};
pub use files::{MANIFEST, find_manifest};
pub use git::GitReference;
pub use layout::scan;
pub use model::*;
pub use resolve::{LoadOptions, load, update};
pub use scaffold::Scaffold;
