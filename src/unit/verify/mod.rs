//! Checks what `ir.rs` says of a Unit, and so what the back ends take for granted.
//!
//! A debug build runs this before each compile. A release build does not contain it.

mod code;
mod flow;
mod symbols;

pub use symbols::verify;
