//! A whole file. Every token of it lies in one item, and every comment is in the table.

use std::ops::{Deref, Range};
use std::sync::Arc;

use oxc_index::IndexVec;

use super::declaration::{Decl, DeclId};
use super::expression::Nodes;
use super::import::Import;
use super::statement::Stmt;
use crate::diagnostic::{Diagnostic, Source, Span};

pub struct Tree {
    pub nodes: Nodes,
    pub(in crate::syntax) stand_ins: Vec<usize>,
    pub errors: Vec<Diagnostic>,
    /// In source order.
    pub items: Vec<Item>,
    /// Of the items and of their methods, in source order.
    pub decls: IndexVec<DeclId, Decl>,
    /// From each `#` to the end of its line, but for those in a body that was left unparsed.
    pub comments: Vec<Span>,
}

/// What stands at top level.
pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

pub enum ItemKind {
    /// A line with a mistake, of which nothing could be kept.
    Invalid,
    /// `module a.b`
    Module,
    /// A string that opens the file, or follows its `module` line.
    Docstring,
    Import(Import),
    Declaration(DeclId),
    /// One `var`. Its initialisers run in their turn, among the statements.
    Globals(Range<DeclId>),
    Statement(Stmt),
}

impl Item {
    /// Whether it is a part of the module's top-level code.
    pub fn is_code(&self) -> bool {
        matches!(self.kind, ItemKind::Statement(_) | ItemKind::Globals(_))
    }
}

impl Tree {
    pub(in crate::syntax) fn new(source: Arc<Source>, stand_ins: Vec<usize>) -> Self {
        let (errors, items, decls, comments) = Default::default();
        Self { nodes: Nodes::new(source), stand_ins, errors, items, decls, comments }
    }

    pub fn name(&self, decl: DeclId) -> &str {
        self.text(self.decls[decl].name)
    }

    pub fn imports(&self) -> impl Iterator<Item = &Import> {
        self.items.iter().filter_map(|item| if let ItemKind::Import(import) = &item.kind { Some(import) } else { None })
    }

    pub fn has_module_line(&self) -> bool {
        self.items.iter().take(2).any(|item| matches!(item.kind, ItemKind::Module))
    }

    /// The items that start at `offset` or later.
    pub fn items_from(&self, offset: u32) -> &[Item] {
        &self.items[self.items.partition_point(|item| item.span.start < offset)..]
    }
}

impl Deref for Tree {
    type Target = Nodes;

    #[inline]
    fn deref(&self) -> &Nodes {
        &self.nodes
    }
}
