//! A recursive-descent parser.

mod cursor;
mod declaration;
mod expression;
mod import;
mod statement;
mod text;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub use self::cursor::Dialect;
use self::cursor::Parser;
use super::ast::{Body, Code, DeclId, DeclKind, Function, Nodes, Tree};
use super::lexer::{Bodies, lex_part};
use super::token::TokenKind;
use crate::diagnostic::{Diagnostic, Source};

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
    let lexed = lex_part(&source, &stand_ins, 0..source.text.len(), bodies);
    let tree = Tree { errors: lexed.errors, comments: lexed.comments, ..Tree::new(source.into(), stand_ins) };
    let mut parser = Parser::new(tree, &lexed.tokens, dialect);
    while !parser.at(TokenKind::End) {
        parser.item();
    }
    // It is kept for as long as the program's graph is.
    parser.tree.nodes.exprs.shrink_to_fit();
    parser.tree
}

/// The bodies that were left out of a tree, with an arena of their own.
pub struct DeferredBodies {
    pub nodes: Nodes,
    pub errors: Vec<Diagnostic>,
    pub code: FxHashMap<DeclId, Code>,
}

/// Those that start at the offset `from` or later.
pub fn parse_deferred(outline: &Tree, from: u32) -> DeferredBodies {
    let (mut tree, mut code) = (Tree::new(outline.source.clone(), Vec::new()), FxHashMap::default());
    tree.nodes.exprs.reserve((outline.source.text.len() - from as usize) / 4);
    for (id, decl) in outline.decls.iter_enumerated().filter(|(_, decl)| decl.span.start >= from) {
        if let DeclKind::Function(Function { body: Some(Body::Deferred(span)), .. }) = decl.kind {
            let lexed = lex_part(&outline.source, &outline.stand_ins, span.range(), Bodies::All);
            tree.errors.extend(lexed.errors);
            let mut parser = Parser::new(tree, &lexed.tokens, Dialect::Module);
            code.insert(id, parser.code(Parser::block));
            tree = parser.tree;
        }
    }
    DeferredBodies { nodes: tree.nodes, errors: tree.errors, code }
}
