//! The import closure: which files make up a program, and what each name in them refers to.
//!
//! Nothing here looks inside a body or at a type. A name is found from [`Summary`]s alone, so a later build
//! can ask the same question again without parsing anything.

mod discover;
mod file;
mod folders;
mod graph;
pub mod library;
mod lookup;
mod names;
mod reach;
mod search;
mod summary;

pub use discover::discover;
pub use file::File;
pub use graph::{Def, Graph, HeaderId, HeaderRequest, Identity, Module, ModuleId, Resolved, Tag, Target};
pub use lookup::Lookup;
pub use names::{Answer, Found, Names, Scope};
pub use search::SearchPath;
pub use summary::{Detail, Entry, Namespace, Summary};
