//! The pyxc compiler and build tool. `docs/architecture.md` is the map.

// What every stage shares.
mod cache;
mod diagnostic;
mod target;
mod toolchain;

// The stages, in order. Each depends only on those before it.
mod project;
mod syntax;

mod c_compiler;
mod c_headers;
mod modules;

mod types;

mod analysis;

mod elaborate;

mod c_interface;
mod unit;

mod backend;
mod remote;
mod sites;

mod jit;
mod link;

// What runs them.
mod cli;
mod engine;
mod repl;
mod testing;
mod views;
mod watch;

pub use cli::main;

/// For `tests/verifier.rs`.
#[cfg(debug_assertions)]
#[doc(hidden)]
pub mod ir {
    pub use crate::target::Target;
    pub use crate::unit::builder::{FunctionBuilder, UnitBuilder};
    pub use crate::unit::ir::*;
    pub use crate::unit::verify;
}
