//! What a check yields: typed trees in which every conversion is explicit and all sugar is gone.

use std::rc::Rc;

use compact_str::CompactString;
use index_vec::{IndexVec, define_index_type};

use super::types::{Position, Signature, TypeId, Types};
use crate::c::declaration::{Access, Shim};
use crate::diagnostic::Span;
use crate::modules::{Def, HeaderId, ModuleId};
use crate::syntax::ast::{BinaryOp, UnaryOp};

define_index_type! { pub struct FunctionId = u32; }
define_index_type! { pub struct GlobalId = u32; }
define_index_type! { pub struct LocalId = u32; }
define_index_type! { pub struct NodeId = u32; }

/// One module, and as much of the others as it uses.
pub struct Program {
    pub module: ModuleId,
    pub types: Types,
    pub functions: IndexVec<FunctionId, Function>,
    pub globals: IndexVec<GlobalId, Global>,
    /// The module's own functions that are not generic, in source order.
    pub own_functions: Vec<FunctionId>,
    pub own_globals: Vec<GlobalId>,
    /// Its top-level statements, if they do anything.
    pub initialiser: Option<FunctionId>,
    pub main: Option<FunctionId>,
    /// What C may use under these bare names, with the types and constants for its header.
    pub offers: Vec<(CompactString, Offer)>,
    pub exported_types: Vec<(CompactString, TypeId)>,
    pub exported_constants: Vec<(CompactString, Constant)>,
    pub shims: Vec<(HeaderId, Shim)>,
    /// The C functions that a header says return twice, as `setjmp` does.
    pub returning_twice: Vec<FunctionId>,
    /// Whether some instance uses an `impl` that other modules may not see, so that their copies could differ.
    pub has_private_instances: bool,
}

impl Program {
    pub(super) fn new(module: ModuleId) -> Self {
        Self {
            module,
            types: Types::default(),
            functions: IndexVec::new(),
            globals: IndexVec::new(),
            own_functions: Vec::new(),
            own_globals: Vec::new(),
            initialiser: None,
            main: None,
            offers: Vec::new(),
            exported_types: Vec::new(),
            exported_constants: Vec::new(),
            shims: Vec::new(),
            returning_twice: Vec::new(),
            has_private_instances: false,
        }
    }
}

pub struct Function {
    /// As in the source: `area`, `Circle.area` or `max[int]`.
    pub name: CompactString,
    pub origin: Origin,
    /// A method's starts with `self`.
    pub signature: Rc<Signature>,
    pub body: Option<Body>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    /// A C function, under its `name`.
    Foreign,
    Initialiser,
    Declared {
        def: Def,
        /// Unique within the declaring module.
        full_name: CompactString,
        /// Whether each module that uses it compiles it: an instance, or a part of the standard library.
        is_copied: bool,
    },
}

impl Origin {
    pub fn def(&self) -> Option<Def> {
        if let Self::Declared { def, .. } = self { Some(*def) } else { None }
    }
}

#[derive(Clone, Copy)]
pub enum Offer {
    Function(FunctionId),
    Global(GlobalId),
}

pub struct Global {
    pub name: CompactString,
    pub ty: TypeId,
    /// `None` for a C variable.
    pub def: Option<Def>,
}

#[derive(Clone)]
pub struct Constant {
    pub value: Value,
    pub ty: TypeId,
    /// Whether it takes its context's type, as a literal does, so that `ty` is only its default.
    pub adapts: bool,
}

#[derive(Clone)]
pub enum Value {
    Bits(u64),
    Text(Rc<[u8]>),
    /// A float literal, rounded once to each width.
    Float(f32, f64),
}

#[derive(Default)]
pub struct Body {
    /// The parameters come first.
    pub locals: IndexVec<LocalId, Local>,
    pub nodes: IndexVec<NodeId, Node>,
    pub statements: Vec<Stmt>,
}

pub struct Local {
    /// Empty for a temporary.
    pub name: CompactString,
    pub span: Span,
    pub ty: TypeId,
    pub is_used: bool,
}

pub struct Node {
    pub kind: NodeKind,
    pub ty: TypeId,
    /// Whether it is made only of literals, so that it would have another type in another context.
    pub is_literal: bool,
    /// For a place. `ty` is that of its value.
    pub access: Access,
}

/// Operands are evaluated in the order in which they stand here.
pub enum NodeKind {
    Invalid,
    /// An integer extended to 64 bits by its own signedness, or the bits of a float as a `float64`.
    Constant(u64),
    Text(Rc<[u8]>),
    Function(FunctionId),
    Local(LocalId),
    Global(GlobalId),
    Dereference(NodeId),
    Field(NodeId, Position),
    /// Of an array or a pointer. The index is an `int`.
    Element {
        index: NodeId,
        base: NodeId,
    },
    /// A value that is not a place is put in a temporary.
    AddressOf(NodeId),
    Unary(UnaryOp, NodeId),
    /// Both operands have one type.
    Binary(BinaryOp, NodeId, NodeId),
    /// A pointer and an `int`, in either order.
    Advance(NodeId, NodeId),
    Distance(NodeId, NodeId),
    /// Between scalars.
    Convert(NodeId),
    Conditional {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    Assign {
        target: NodeId,
        value: NodeId,
    },
    /// Reads the target, stores `value`, which mentions `Current`, and yields the old value or the new.
    Update {
        target: NodeId,
        value: NodeId,
        yields_old: bool,
    },
    Current,
    /// The callee is a function pointer. Arguments for `...` are promoted.
    Call(NodeId, Box<[NodeId]>),
    /// A struct or an array, of which the rest is zero.
    Aggregate {
        parts: Box<[(Position, NodeId)]>,
        is_full: bool,
    },
    /// A zeroed object, after the call of its `__init__` with these further arguments.
    Construct(FunctionId, Box<[NodeId]>),
    /// Yields the last, which is never a place.
    Sequence(Box<[NodeId]>),
}

pub struct Stmt {
    pub kind: StmtKind,
    /// Where it starts in its file.
    pub offset: u32,
}

pub type Block = Vec<Stmt>;

pub enum StmtKind {
    Evaluate(NodeId),
    /// Without a value, the variable is zeroed.
    Declare(LocalId, Option<NodeId>),
    Zero(NodeId),
    Block(Block),
    If {
        arms: Vec<Arm>,
        otherwise: Block,
    },
    Loop(Box<Loop>),
    Switch {
        subject: NodeId,
        cases: Vec<(Vec<u64>, Block)>,
        default: Block,
    },
    Break,
    Continue,
    Return(Option<NodeId>),
    Defer(Block),
}

pub struct Arm {
    pub condition: NodeId,
    pub offset: u32,
    pub body: Block,
}

pub struct Loop {
    pub test: NodeId,
    pub test_offset: u32,
    pub tests_first: bool,
    pub body: Block,
    /// Where `continue` goes.
    pub step: Option<NodeId>,
}
