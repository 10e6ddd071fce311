//! Statements.

use super::expression::ExprId;
use crate::diagnostic::Span;

pub type Block = Vec<Stmt>;

pub struct Stmt {
    pub kind: StmtKind,
    /// To the end of its last block.
    pub span: Span,
}

pub enum StmtKind {
    /// A line that had a mistake: what was read of it, and the block that it opened.
    Invalid {
        partial: Option<Box<Stmt>>,
        block: Block,
    },
    Expr(ExprId),
    Var(Vec<Binding>),
    Const(Binding),
    Return(Option<ExprId>),
    Break,
    Continue,
    If {
        arms: Vec<(ExprId, Block)>,
        otherwise: Option<Block>,
    },
    While(ExprId, Block),
    DoWhile(Block, ExprId),
    For(Box<For>),
    ForIn {
        pattern: ExprId,
        items: ExprId,
        body: Block,
    },
    Switch(Box<Switch>),
    Assert {
        condition: ExprId,
        message: Option<ExprId>,
    },
    Defer(Box<Stmt>),
    /// A line such as `assert -x < y`, which is `expr` if its first word is a name in scope.
    Either {
        expr: ExprId,
        otherwise: Box<Stmt>,
    },
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub pattern: ExprId,
    pub ty: Option<ExprId>,
    pub value: Option<ExprId>,
}

pub struct For {
    /// Without `var`, its pattern is the name of a variable that exists.
    pub variable: Binding,
    pub test: ExprId,
    pub step: ExprId,
    pub body: Block,
}

pub struct Switch {
    pub subject: ExprId,
    /// Each with its patterns, which are constants.
    pub cases: Vec<(Vec<ExprId>, Block)>,
    pub default: Option<Block>,
}

impl StmtKind {
    pub(in crate::syntax) fn invalid(block: Block) -> Self {
        Self::Invalid { partial: None, block }
    }
}
