//! The Unit: one module, checked and lowered to scalars, memory, blocks and calls.

mod atoms;
pub mod builder;
pub mod debug;
mod display;
pub mod entry;
pub mod ir;
mod lending;
mod linkage;
mod lower;
mod return_signal;
pub mod run_time;
mod self_contained;
pub mod sites;
pub mod slots;
pub mod starters;
#[cfg(debug_assertions)]
mod verify;

pub use ir::*;
pub use linkage::{LinkageTable, Linking};
pub use lower::{LoweredInstance, lower};
pub use self_contained::self_contained;
#[cfg(debug_assertions)]
pub use verify::verify;
