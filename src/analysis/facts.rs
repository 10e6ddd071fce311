//! What analysis finds out about a body, in tables beside its syntax.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use oxc_index::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declared::{FunctionId, GlobalId, TextId};
use super::format_spec::{FormatSpec, Formatted};
use super::known::{Intrinsic, Known};
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Source, Span};
use crate::modules::{Anchor, Identity};
use crate::syntax::Nodes;
use crate::syntax::ast::{Binding, ExprId, ExprList, Stmt};
use crate::types::TypeId;

define_index_type! { pub struct LocalId = u32; }
define_index_type! { pub struct CallId = u32; }

/// A function's, or one instance's of a generic.
pub struct Body<'g> {
    pub nodes: &'g Nodes,
    pub block: &'g [Stmt],
    pub home: Home,
    /// The parameters come first.
    pub locals: IndexVec<LocalId, Local>,
    pub facts: Facts,
}

/// A part of a module's top-level code.
pub enum TopLevel<'g> {
    Statement(&'g Stmt),
    Global(GlobalId, Binding),
}

/// Where a body is written.
#[derive(Clone)]
pub struct Home {
    pub source: Arc<Source>,
    pub module: Rc<Identity>,
    /// The whole declaration, and its name.
    pub span: Span,
    pub name: Span,
    /// If it is borrowed from another module's file, in which it may move without a new analysis.
    pub anchor: Option<Anchor>,
}

pub struct Local {
    /// Empty for a temporary.
    pub name: CompactString,
    pub span: Span,
    pub ty: TypeId,
    pub is_used: bool,
}

/// About one expression, before any conversion.
#[derive(Clone, Copy)]
pub struct Fact {
    pub ty: TypeId,
    pub meaning: Meaning,
    /// Whether it is made only of literals, so that it would have another type in another context.
    pub is_literal: bool,
    /// If it is a place, how that is read and written.
    pub place: Option<Access>,
    /// Whether the place lies in an item of a `List` or `Dict`, which moves when the collection grows.
    pub is_stored: bool,
    /// Whether it is an optional that is known to hold a value here. `ty` is then that value's.
    pub is_narrowed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// The syntax and the operands' types say it all.
    Plain,
    /// An integer extended to 64 bits by its own signedness, or the bits of a float as a `float64`.
    Constant(u64),
    Text(TextId),
    Local(LocalId),
    Global(GlobalId),
    Function(FunctionId),
    /// A C function or variable whose address this function gives.
    Shimmed(FunctionId),
    /// By its position in the record's shape.
    Field(u32),
    /// An operator, with the type in which its operands meet.
    Operands(TypeId),
    /// An operator that calls a function with its operands, and then perhaps negates the result.
    Overloaded {
        function: FunctionId,
        is_swapped: bool,
        is_negated: bool,
    },
    /// A comparison of what this function gives for the operands with zero.
    ThreeWay {
        function: FunctionId,
        is_swapped: bool,
    },
    /// `==` or `!=` that means `is` or `is not`.
    Identity,
    /// `object[key]`, through `__getitem__`, `__ref__` or `__setitem__`.
    GetItem(FunctionId),
    Ref(FunctionId),
    SetItem(FunctionId),
    /// `in`
    Search(FunctionId),
    Call(CallId),
    Pass,
}

pub struct Call {
    pub callee: Callee,
    /// As they are written, which is the order in which they are evaluated.
    pub arguments: Arguments,
    /// Of the parameters that were left out, in their order. They are evaluated last.
    pub defaults: Vec<(u32, DefaultValue)>,
}

/// It may have yet to be converted to the parameter's type.
#[derive(Clone, Copy)]
pub enum DefaultValue {
    Constant(Fact),
    /// What this function gives.
    Computed(FunctionId),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Function(FunctionId),
    Pointer(ExprId),
    Method {
        function: FunctionId,
        object: ExprId,
    },
    /// Makes an object of a class.
    Object(Construction),
    /// Makes a struct or a union from its fields.
    Fields,
    Cast,
    Print,
    /// An f-string, with its parts.
    Format(ExprList),
    Len,
    Assert,
    /// Its type is that of its items.
    Range,
    /// One that is no constant.
    Intrinsic(Intrinsic),
}

#[derive(Clone, Copy, Debug)]
pub struct Construction {
    /// For a `ref class`, what allocates the object.
    pub make: Option<FunctionId>,
    pub init: Option<FunctionId>,
}

pub type Arguments = SmallVec<BoundArgument, 4>;

#[derive(Clone, Copy)]
pub struct BoundArgument {
    pub value: ExprId,
    /// Not counting `self`. `None` in the `...` part, or after a mistake.
    pub parameter: Option<u32>,
}

/// The named arguments of `print`, as the parameters that they are bound to.
#[derive(Clone, Copy)]
pub enum PrintOption {
    Sep,
    End,
    File,
    Flush,
}

/// How a field of an f-string is written.
#[derive(Clone, Copy)]
pub struct Formatting {
    /// What makes a `str` of the value first.
    pub convert: Option<FunctionId>,
    pub write: FunctionId,
    pub spec: Specification,
}

#[derive(Clone, Copy)]
pub enum Specification {
    None,
    Parsed(FormatSpec),
    /// It has fields of its own, so it is read at run time.
    Late(Formatted),
    /// For a class's `__format__`.
    Text,
}

#[derive(Default)]
pub struct Facts {
    /// The id of the first of `table`. A body's expressions lie together in their arena.
    first: usize,
    table: Vec<Option<Fact>>,
    pub calls: IndexVec<CallId, Call>,
    /// The functions that the language calls on behalf of an expression, other than those in its `Meaning`.
    pub implicit: FxHashMap<(ExprId, Known), FunctionId>,
    pub formattings: FxHashMap<ExprId, Formatting>,
    /// For the first argument of each `visit_fields`, the method that takes each field.
    pub visits: FxHashMap<ExprId, Vec<FunctionId>>,
}

impl Fact {
    /// Stands for an expression with a mistake, which is already reported.
    pub const UNKNOWN: Self = Self::value(TypeId::UNKNOWN, Meaning::Plain);

    #[inline]
    pub const fn value(ty: TypeId, meaning: Meaning) -> Self {
        Self { ty, meaning, is_literal: false, place: None, is_stored: false, is_narrowed: false }
    }

    #[inline]
    pub fn constant(self) -> Option<u64> {
        if let Meaning::Constant(bits) = self.meaning { Some(bits) } else { None }
    }
}

impl Facts {
    pub fn for_exprs(exprs: &Range<ExprId>) -> Self {
        Self {
            first: exprs.start.index(),
            table: vec![None; exprs.end.index() - exprs.start.index()],
            ..Self::default()
        }
    }

    #[inline]
    pub fn get(&self, expr: ExprId) -> Option<Fact> {
        self.table.get(expr.index().wrapping_sub(self.first)).copied().flatten()
    }

    #[inline]
    pub fn set(&mut self, expr: ExprId, fact: Fact) {
        match self.table.get_mut(expr.index().wrapping_sub(self.first)) {
            Some(entry) => *entry = Some(fact),
            None => self.grow_and_set(expr.index(), fact),
        }
    }

    fn grow_and_set(&mut self, at: usize, fact: Fact) {
        if self.table.is_empty() {
            self.first = at;
        } else if at < self.first {
            // With room to spare, so that going backwards is not quadratic.
            let first = at.saturating_sub(self.table.len());
            self.table.splice(..0, std::iter::repeat_n(None, self.first - first));
            self.first = first;
        }
        self.table.resize(self.table.len().max(at - self.first + 1), None);
        self.table[at - self.first] = Some(fact);
    }

    /// How many expressions the table has room for.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ExprId, Fact)> {
        (self.first..).zip(&self.table).filter_map(|(at, fact)| Some((ExprId::new(at), (*fact)?)))
    }
}
