//! C as it is: headers that modules import, sources that a project builds, and headers for pyxc's own libraries.

#![allow(non_upper_case_globals, reason = "patterns name libclang's constants")]

mod agreement;
mod clang;
mod compile;
mod convert;
pub mod declaration;
mod dialect;
mod flags;
mod footprint;
mod generate;
mod header;
mod headers;
mod messages;
mod pkg_config;
mod preprocess;
mod settings;

pub use compile::{CompileOptions, CompiledObject, Compiler};
pub use generate::{Export, generate_header};
pub use header::Header;
pub use headers::Headers;
pub use settings::{Settings, sources};
