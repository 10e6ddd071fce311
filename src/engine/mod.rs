//! Runs the stages on rayon, and asks the cache before each.
//!
//! Invariant: any history of edits gives the bytes and diagnostics of a clean build. Three shortcuts skip work
//! but never decide a result: file stamps (`session`), each module's record (`records`), and the link's own key.

mod compile;
mod events;
mod folder;
mod generate;
mod instances;
mod native;
mod objects;
mod parallelism;
mod pipeline;
mod placing;
mod plan;
mod products;
mod records;
mod repl;
mod session;
mod single;
mod stage;
mod state;
pub mod timeline;
mod translate;
mod workers;

pub use events::{Artifact, ArtifactKind, Event, Explanation, Outcome, Report, TestCase, Work};
pub use folder::BuildFolder;
pub use objects::compile_request;
pub use parallelism::{Parallelism, die_of};
pub use plan::{Goal, Request};
pub use repl::Repl;
pub use session::Session;
pub use single::{Emit, Single};
pub use workers::Workers;
