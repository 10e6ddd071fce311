//! Which objects make up each program and library.

mod aliases;
mod assembly;
mod callbacks;
mod linking;
mod parts;
mod start;

pub use assembly::{Assembly, ProductPart};
