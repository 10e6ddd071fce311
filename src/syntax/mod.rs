//! From text to a syntax tree. Parsing always yields a tree, with its mistakes beside it.

pub mod ast;
mod borrowable;
mod digest;
pub mod dump;
mod fields;
mod lexer;
mod literal;
mod parser;
mod skim;
mod stack;
mod token;

pub use ast::{Nodes, Tree};
pub use digest::Digest;
pub use lexer::{Bodies, lex};
pub use parser::{DeferredBodies, Dialect, parse, parse_deferred};
pub use skim::ends_inside_string;
pub use stack::with_stack;
pub use token::{TokenKind, is_name};

pub const MAX_FILE_SIZE: u64 = 256 << 20;
