//! The pyxc compiler and build tool. `docs/architecture.md` is the map.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("pyxc supports only x86-64 Linux: elsewhere it would pass structs to C wrongly");

// What every stage shares.
mod cache;
mod diagnostic;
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
mod build;
mod cli;
mod repl;
mod testing;
mod views;
mod watch;

pub use cli::main;
