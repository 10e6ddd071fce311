//! The Unit: one module, checked and lowered to scalars, memory, blocks and calls.

mod builder;
pub mod debug;
mod display;
pub mod entry;
mod ir;
mod linkage;
mod lower;
mod return_signal;
pub mod starters;

pub use ir::*;
pub use linkage::{LinkageTable, Linking};
pub use lower::lower;
