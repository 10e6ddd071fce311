//! Expressions, and the arena that holds them.
//!
//! A type is an expression too, since `a[b](c)` cannot be told from `List[int]()` until `a` is known. So is a pattern,
//! which gives a declared name an id under which analysis can note its type.

use std::ops::Index;
use std::sync::Arc;

use oxc_index::{IndexVec, define_index_type};

use crate::diagnostic::{Source, Span};
use crate::syntax::token::{TokenKind, continues_word};

define_index_type! { pub struct ExprId = u32; }

/// A file's text and expressions. It says nothing of what the file declares, so only a declaration leads into it.
pub struct Nodes {
    pub source: Arc<Source>,
    pub(in crate::syntax) exprs: IndexVec<ExprId, Expr>,
    pub(in crate::syntax) lists: Vec<ExprId>,
    pub(in crate::syntax) strings: Vec<String>,
}

impl Nodes {
    pub(in crate::syntax) fn new(source: Arc<Source>) -> Self {
        Self { source, exprs: IndexVec::new(), lists: Vec::new(), strings: Vec::new() }
    }

    #[inline]
    pub fn text(&self, span: Span) -> &str {
        &self.source[span]
    }

    pub fn string(&self, id: StringId) -> &str {
        &self.strings[id.0 as usize]
    }

    /// Of a statement: its keyword, or whatever else it starts with.
    pub fn first_word(&self, span: Span) -> Span {
        let text = self.text(span);
        let length = text.bytes().take_while(|&byte| continues_word(byte)).count();
        Span { end: span.start + text.ceil_char_boundary(length.max(1)) as u32, ..span }
    }

    #[inline]
    pub fn without_parentheses(&self, mut expr: ExprId) -> ExprId {
        while let ExprKind::Parenthesized(inner) = self[expr].kind {
            expr = inner;
        }
        expr
    }

    pub fn is_none(&self, expr: ExprId) -> bool {
        matches!(self[self.without_parentheses(expr)].kind, ExprKind::TypeWord(TokenKind::None))
    }

    /// The `T` of the type `T | None`.
    pub fn optional_of(&self, ty: ExprId) -> Option<ExprId> {
        let ExprKind::Binary(BinaryOp::BitOr, left, right) = self[ty].kind else { return None };
        if self.is_none(right) { Some(left) } else { self.is_none(left).then_some(right) }
    }

    /// The name of an argument, if it has one.
    pub fn label(&self, argument: ExprId) -> Option<Span> {
        if let ExprKind::Named { name, .. } = self[argument].kind { Some(self[name].span) } else { None }
    }

    pub fn without_label(&self, argument: ExprId) -> ExprId {
        if let ExprKind::Named { value, .. } = self[argument].kind { value } else { argument }
    }

    /// The text of `expr`, if it is a bare name.
    #[inline]
    pub fn as_name(&self, expr: ExprId) -> Option<&str> {
        matches!(self[expr].kind, ExprKind::Name).then(|| self.text(self[expr].span))
    }
}

impl Index<ExprId> for Nodes {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id]
    }
}

impl Index<ExprList> for Nodes {
    type Output = [ExprId];

    #[inline]
    fn index(&self, list: ExprList) -> &[ExprId] {
        &self.lists[list.start as usize..list.end as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ExprList {
    pub(in crate::syntax) start: u32,
    pub(in crate::syntax) end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct StringId(pub(in crate::syntax) u32);

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Stands for text that had a mistake, which is already reported.
    Invalid,
    /// As much of an expression as was read before a mistake. In `p.` it is a member whose name is empty.
    Partial(ExprId),
    Integer(u64),
    Float(f32, f64),
    Character(char),
    String(StringId),
    /// An f-string, with any literals beside it. Each part is a `String` or a `Field`, and some part is a `Field`.
    Format(ExprList),
    /// `{value!r:spec}`. The specification has parts as an f-string does.
    Field {
        value: ExprId,
        conversion: Option<TextConversion>,
        spec: ExprList,
    },
    Bool(bool),
    Name,
    /// A pattern that declares its name.
    Capture,
    Parenthesized(ExprId),
    Unary(UnaryOp, ExprId),
    Step {
        target: ExprId,
        op: BinaryOp,
        is_prefix: bool,
    },
    /// Also the type `T | None`.
    Binary(BinaryOp, ExprId, ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    In {
        item: ExprId,
        items: ExprId,
        negated: bool,
    },
    Is {
        left: ExprId,
        right: ExprId,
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
    /// `name=value`, as an argument.
    Named {
        name: ExprId,
        value: ExprId,
    },
    /// Also type arguments, or the size of an array type.
    Index(ExprId, ExprList),
    /// `object[start:stop:step]`. A part that is left out is a `None` without text.
    Slice(ExprId, ExprList),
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

/// `!s`, `!r` or `!a`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextConversion {
    Str,
    Repr,
    Ascii,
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
