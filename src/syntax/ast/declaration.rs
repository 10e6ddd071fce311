//! Declarations.

use std::ops::Range;

use oxc_index::define_index_type;

use super::expression::ExprId;
use super::statement::{Binding, Block};
use crate::diagnostic::Span;
use crate::syntax::digest::Digest;

define_index_type! { pub struct DeclId = u32; }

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
    Enum(Vec<EnumMember>),
    Trait(Vec<(Span, FunctionHeader)>),
    /// Its `name` is the word `impl`.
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
    pub header: FunctionHeader,
    /// `None` for an `extern def`.
    pub body: Option<Body>,
    /// The class or `impl` of a method.
    pub owner: Option<DeclId>,
    pub is_private: bool,
    /// Present if other modules may compile the body.
    pub borrowable: Option<Borrowable>,
}

pub enum Body {
    Parsed(Code),
    Deferred(Span),
}

pub struct Code {
    pub block: Block,
    /// Every expression in the block.
    pub exprs: Range<ExprId>,
}

pub struct EnumMember {
    pub name: Span,
    pub value: Option<ExprId>,
}

pub struct Borrowable {
    /// A generic body is always borrowed. Any other is small, and borrowed only for inlining.
    pub is_generic: bool,
    pub mentions: Vec<Span>,
}

pub struct FunctionHeader {
    pub parameters: Vec<Field>,
    /// Of the last parameters.
    pub defaults: Vec<ParameterDefault>,
    pub result: Option<ExprId>,
    pub is_variadic: bool,
}

pub struct ParameterDefault {
    pub value: ExprId,
    /// `return value`
    pub block: Block,
    pub mentions: Vec<Span>,
}

impl FunctionHeader {
    /// How many parameters have no default.
    pub fn required(&self) -> usize {
        self.parameters.len() - self.defaults.len()
    }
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
    /// Whether it is a `ref class`.
    pub is_ref: bool,
    pub traits: Vec<ExprId>,
    pub fields: Vec<Field>,
    pub methods: Vec<DeclId>,
    /// Whether a member was lost to a mistake, so that one which seems to be missing may not be.
    pub is_damaged: bool,
}

impl Decl {
    pub fn function(&self) -> Option<&Function> {
        if let DeclKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn record(&self) -> Option<&Record> {
        if let DeclKind::Record(record) = &self.kind { Some(record) } else { None }
    }

    pub fn is_extern(&self) -> bool {
        self.function().is_some_and(|function| function.body.is_none())
    }

    pub fn is_method(&self) -> bool {
        self.function().is_some_and(|function| function.owner.is_some())
    }
}
