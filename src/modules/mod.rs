//! The import closure: which files make up a program, and what each name in them refers to.
//!
//! Nothing here looks inside a body or at a type. A name is found from [`Summary`]s alone, so a later build
//! can ask the same question again without parsing anything.

mod discover;
mod file;
mod folders;
mod graph;
mod hints;
mod index;
mod inquiry;
pub mod library;
mod lookup;
mod module;
mod names;
mod reach;
mod search;
mod sources;
mod summary;

pub use discover::discover;
pub use file::File;
pub use graph::Graph;
pub use hints::Mention;
pub use inquiry::Inquiry;
pub use lookup::Lookup;
pub use module::{Def, HeaderId, HeaderRequest, Identity, ImportTarget, Module, ModuleId, Tag};
pub use names::{Answer, Found, LookupScope, Names};
pub use search::SearchPath;
pub use sources::Sources;
pub use summary::{Anchor, Detail, Namespace};
