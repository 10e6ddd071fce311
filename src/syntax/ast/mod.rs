//! The syntax tree of one module. A name is the span of its text.

mod declaration;
mod expression;
mod import;
mod statement;
mod tree;

pub use declaration::*;
pub use expression::*;
pub use import::*;
pub use statement::*;
pub use tree::*;
