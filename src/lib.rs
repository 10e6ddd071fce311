//! The pyxc compiler and build tool. `docs/architecture.md` is the map.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("pyxc supports only x86-64 Linux: elsewhere it would pass structs to C wrongly");

// What every stage shares.
pub mod cache;
pub mod diagnostic;
pub mod toolchain;

// The stages, in order. Each depends only on those before it.
pub mod project;
pub mod syntax;

pub mod c;
pub mod modules;

pub mod check;

pub mod unit;

pub mod backend;
pub mod remote;

pub mod jit;
pub mod link;

// What runs them.
pub mod build;
pub mod cli;
pub mod views;
pub mod watch;
