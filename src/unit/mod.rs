//! The Unit: one module, checked and lowered to scalars, memory, blocks and calls.

mod ir;

pub use ir::*;
pub mod debug;
