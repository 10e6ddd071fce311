//! The C headers that modules import: preprocessed by the C compiler, and read by libclang one declaration at a time.

#![allow(non_upper_case_globals, reason = "patterns name libclang's constants")]

mod agreement;
mod clang;
mod convert;
pub mod declaration;
mod dialect;
mod header;
mod headers;
mod preprocess;

pub use header::Header;
pub use headers::Headers;
