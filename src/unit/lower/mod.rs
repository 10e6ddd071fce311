//! From a module's typed nodes to its Units.

mod abi;
mod call;
mod checks;
mod debug;
mod dispatch;
mod exits;
mod expression;
mod function;
mod literal_str;
mod module;
mod place;
mod ranges;
mod sites;
mod state;
mod symbols;
mod table;
mod update;

pub use module::{LoweredInstance, lower};
