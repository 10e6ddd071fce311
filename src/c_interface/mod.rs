//! The header that a pyxc library offers to C and C++ callers.

mod exports;
mod text;

pub use exports::generate;
