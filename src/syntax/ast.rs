//! The syntax tree of one module.
//!
//! A name is the span of its text. A type is an expression too, since `a[b](c)` cannot be told from
//! `List[int]()` until `a` is known.

use std::ops::Index;
use std::sync::Arc;

use compact_str::CompactString;
use index_vec::{IndexVec, define_index_type};
use serde::{Deserialize, Serialize};

use super::{Digest, TokenKind};
use crate::diagnostic::{Diagnostic, Source, Span};

define_index_type! { pub struct ExprId = u32; }
define_index_type! { pub struct DeclId = u32; }

pub struct Tree {
    pub source: Arc<Source>,
    pub(super) stand_ins: Vec<usize>,
    pub errors: Vec<Diagnostic>,
    pub has_module_line: bool,
    pub imports: Vec<Import>,
    /// In source order. Methods and globals are here too.
    pub decls: IndexVec<DeclId, Decl>,
    pub top_level: Vec<Stmt>,
    pub(super) exprs: IndexVec<ExprId, Expr>,
    pub(super) lists: Vec<ExprId>,
    pub(super) strings: Vec<String>,
}

impl Tree {
    pub(super) fn new(source: Arc<Source>, stand_ins: Vec<usize>) -> Self {
        let (errors, has_module_line, imports, decls, top_level, exprs, lists, strings) = Default::default();
        Self { source, stand_ins, errors, has_module_line, imports, decls, top_level, exprs, lists, strings }
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        &self.source[span]
    }

    pub fn name(&self, decl: DeclId) -> &str {
        self.text(self.decls[decl].name)
    }

    pub fn string(&self, id: StringId) -> &str {
        &self.strings[id.0 as usize]
    }

    pub fn without_parentheses(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Parenthesized(inner) = self[expr].kind {
            expr = inner;
        }
        expr
    }

    /// The text of `expr`, if it is a bare name.
    pub fn as_name(&self, expr: ExprId) -> Option<&str> {
        matches!(self[expr].kind, ExprKind::Name).then(|| self.text(self[expr].span))
    }
}

impl Index<ExprId> for Tree {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<ExprList> for Tree {
    type Output = [ExprId];

    #[inline]
    fn index(&self, list: ExprList) -> &[ExprId] {
        &self.lists[list.start as usize..list.end as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ExprList {
    pub(super) start: u32,
    pub(super) end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct StringId(pub(super) u32);

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Stands for text that had a mistake, which is already reported.
    Invalid,
    Integer(u64),
    Float(f32, f64),
    Character(char),
    String(StringId),
    Bool(bool),
    Name,
    Parenthesized(ExprId),
    Unary(UnaryOp, ExprId),
    Step {
        target: ExprId,
        op: BinaryOp,
        is_prefix: bool,
    },
    Binary(BinaryOp, ExprId, ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    In {
        item: ExprId,
        items: ExprId,
        negated: bool,
    },
    Conditional {
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    },
    Assign {
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
    },
    /// Also a cast or a construction.
    Call(ExprId, ExprList),
    /// Also type arguments, or the size of an array type.
    Index(ExprId, ExprList),
    Member(ExprId, Span),
    Addr(ExprId),
    Sizeof(ExprId),
    Brackets(ExprList),
    Braces(ExprList),
    /// `key: value`, in braces.
    Pair(ExprId, ExprId),
    /// `*items`, in brackets or braces.
    Spread(ExprId),
    /// `**mapping`, in braces.
    Merge(ExprId),
    /// `int`, `bool`, `None` and the other types that are reserved words.
    TypeWord(TokenKind),
    PointerType(ExprId),
    /// The parameters, then the result.
    FunctionType {
        types: ExprList,
        is_variadic: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        self as u8 >= Self::Equal as u8
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn sign(self) -> &'static str {
        ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

pub type Block = Vec<Stmt>;

pub struct Stmt {
    pub kind: StmtKind,
    /// Its first token.
    pub span: Span,
}

pub enum StmtKind {
    /// A line that had a mistake, with the block that it opened.
    Invalid(Block),
    Expr(ExprId),
    Var(Vec<Binding>),
    /// A `var` directly at top level.
    Global(DeclId),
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
        name: Span,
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
    pub name: Span,
    pub ty: Option<ExprId>,
    pub value: Option<ExprId>,
}

pub struct For {
    pub variable: Binding,
    pub declares: bool,
    pub test: ExprId,
    pub step: ExprId,
    pub body: Block,
}

pub struct Switch {
    pub subject: ExprId,
    pub cases: Vec<(Vec<ExprId>, Block)>,
    pub default: Option<Block>,
}

pub struct Decl {
    pub name: Span,
    pub span: Span,
    pub is_exported: bool,
    pub generics: Vec<Generic>,
    pub kind: DeclKind,
    /// Of all that another module may rely on, but for the body of a function.
    pub digest: Digest,
}

#[derive(Clone, Copy)]
pub struct Generic {
    pub name: Span,
    pub bound: Option<ExprId>,
}

pub enum DeclKind {
    /// One whose header had a mistake. Its name is still defined.
    Invalid,
    Function(Function),
    Alias(ExprId),
    Record(Record),
    Enum(Vec<Binding>),
    Trait(Vec<(Span, Header)>),
    /// Its `name` is the word `impl`, under which all of a module's are found.
    Impl {
        of: ExprId,
        target: ExprId,
        methods: Vec<DeclId>,
    },
    Const(Binding),
    Global(Binding),
    ExternGlobal(ExprId),
}

pub struct Function {
    pub header: Header,
    /// `None` for an `extern def`.
    pub body: Option<Body>,
    /// The class or `impl` of a method.
    pub owner: Option<DeclId>,
    pub is_private: bool,
    /// Present if other modules may compile the body.
    pub borrowable: Option<Borrowable>,
}

pub enum Body {
    Parsed(Block),
    Deferred(Span),
}

pub struct Borrowable {
    pub digest: Digest,
    /// A generic body is always borrowed. Any other is small, and borrowed only for inlining.
    pub is_generic: bool,
    /// Whether its code holds a line number even without `-g`.
    pub has_assert: bool,
    pub mentions: Vec<Span>,
}

pub struct Header {
    pub parameters: Vec<Field>,
    pub result: Option<ExprId>,
    pub is_variadic: bool,
}

/// Also a parameter.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: Span,
    pub ty: ExprId,
    pub is_private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Struct,
    Union,
    Class,
}

pub struct Record {
    pub kind: RecordKind,
    pub traits: Vec<ExprId>,
    pub fields: Vec<Field>,
    pub methods: Vec<DeclId>,
    /// Whether a member was lost to a mistake, so that one which seems to be missing may not be.
    pub is_damaged: bool,
}

pub struct Import {
    pub request: ImportRequest,
    pub path_span: Span,
    /// For each of a `from`'s names, or for the name after `as`.
    pub name_spans: Vec<Span>,
}

/// An import without its positions, which is all that finding a module needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportRequest {
    pub path: ImportPath,
    pub form: ImportForm,
    pub is_exported: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImportPath {
    /// `dotted` is empty in `from . import x`.
    Module {
        leading_dots: u32,
        dotted: CompactString,
    },
    Header(CompactString),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportForm {
    Plain,
    As(CompactString),
    Star,
    Names(Vec<ImportedName>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportedName {
    pub theirs: CompactString,
    pub ours: CompactString,
}

impl std::fmt::Display for ImportPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Module { leading_dots, dotted } => write!(f, "{}{dotted}", ".".repeat(*leading_dots as usize)),
            Self::Header(file) => write!(f, "\"{file}\""),
        }
    }
}
