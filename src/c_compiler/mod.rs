//! Runs the C compiler through the store: on a package's sources, and on whatever else needs its verdict.

pub mod compile;
mod files_read;
pub mod flags;
pub mod footprint;
pub mod messages;
mod pkg_config;
mod settings;
mod side_files;

pub use compile::{CompileOptions, CompiledObject, Compiler};
pub use settings::{Settings, sources};
