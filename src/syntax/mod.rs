//! From text to a syntax tree. Parsing always yields a tree, with its mistakes beside it.

pub mod ast;
mod digest;
pub mod dump;
mod lexer;
mod literal;
mod parser;
mod skim;
mod token;

use std::path::PathBuf;

pub use ast::Tree;
pub use digest::Digest;
pub use lexer::{Lexed, lex};
pub use parser::{DeferredBodies, parse_deferred};
pub use token::{Token, TokenKind, is_name};

use crate::diagnostic::Source;

pub const MAX_FILE_SIZE: u64 = 256 << 20;
/// Of brackets, prefix operators and blocks together.
pub const MAX_NESTING: u32 = 2_000;

/// Where a text comes from, which decides the few forms that are not allowed everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Module,
    /// The standard library may declare C's variables, with `extern var`.
    Library,
    /// No `module` and no `export`.
    Repl,
}

/// Which functions' bodies to parse at once. [`parse_deferred`] gives the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Bodies {
    All,
    /// Generic ones, and those that are small enough to inline.
    Borrowable,
    Generic,
}

pub fn parse(path: PathBuf, bytes: Vec<u8>, dialect: Dialect, bodies: Bodies) -> Tree {
    // A comment may hold any bytes and a literal may not, so the lexer is told which characters are stand-ins.
    let (text, stand_ins) = match String::from_utf8(bytes) {
        Ok(text) => (text, Vec::new()),
        Err(error) => {
            let ends =
                error.as_bytes().utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).scan(0, |at, chunk| {
                    *at += chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8();
                    Some(*at)
                });
            (String::from_utf8_lossy(error.as_bytes()).into_owned(), ends.collect())
        }
    };
    let source = Source::new(path, text);
    let lexed = lexer::lex_part(&source, &stand_ins, 0..source.text.len(), bodies);
    parser::parse(Tree::new(source.into(), stand_ins), lexed, dialect)
}

/// Runs `work`, on a new stretch of stack if this one is nearly used up. Every recursion that follows the
/// user's text goes through here, since a long sum is a deep tree.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, work)
}
