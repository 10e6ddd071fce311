//! Types, their layouts, and arithmetic on constants of them.

pub mod fold;
mod handles;
mod model;
mod spell;
mod table;

pub use model::*;
pub use table::Types;
