//! The C compiler driver that the cc crate finds.
//!
//! Asking the driver about itself takes longer than a whole rebuild, so its answers are kept in the store together
//! with the inputs under which they stay true.

mod driver;
mod probe;
mod variables;

pub use driver::{LinkLine, Toolchain};
pub use probe::find_program;
pub use variables::{compiler_words, link_flags};
