//! Messages about the user's files.
//!
//! A diagnostic carries the lines that it quotes, so it can be stored and shown again without the file.

mod message;
mod render;
mod source;

pub use message::{Diagnostic, Fix, Label, Severity, nearest};
pub use render::{counted, display_path};
pub use source::{Edit, Excerpt, LineColumn, Source, Span};
