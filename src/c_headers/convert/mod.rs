//! Answers one question at a time about a parsed header. Nothing is converted before it is asked for.

mod claims;
mod interior;
mod macros;
mod parsed;
mod types;

pub use parsed::{HeaderNames, Parsed};
