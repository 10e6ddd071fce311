//! What elaboration yields: typed trees in which every conversion is explicit and all sugar is gone.

use std::ops::Deref;
use std::rc::Rc;

use oxc_index::{IndexVec, define_index_type};
use smallvec::SmallVec;

use crate::analysis::Declared;
pub use crate::analysis::{Function, FunctionId, Global, GlobalId, Home, Local, LocalId};
use crate::c_headers::declaration::Access;
use crate::diagnostic::Span;
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::types::{Position, TypeId, Types};

define_index_type! { pub struct NodeId = u32; }

/// One module, and as much of the others as it uses.
pub struct Program {
    pub types: Types,
    pub declared: Declared,
    /// Of the module's own functions, and of those that it borrows.
    pub bodies: IndexVec<FunctionId, Option<Body>>,
    /// Its top-level statements, if they do anything.
    pub initialiser: Option<FunctionId>,
    /// Where its top-level code is written.
    pub home: Home,
    pub mentions: Mentions,
}

/// What the module defines or offers, or some body refers to.
pub struct Mentions {
    pub functions: IndexVec<FunctionId, bool>,
    pub globals: IndexVec<GlobalId, bool>,
}

impl Deref for Program {
    type Target = Declared;

    #[inline]
    fn deref(&self) -> &Declared {
        &self.declared
    }
}

pub struct Body {
    pub home: Home,
    /// The parameters come first.
    pub locals: IndexVec<LocalId, Local>,
    /// A node may stand in several places, and is then evaluated in each.
    pub nodes: IndexVec<NodeId, Node>,
    pub statements: Vec<Stmt>,
}

#[derive(Clone)]
pub struct Node {
    pub kind: NodeKind,
    pub ty: TypeId,
    /// For a place. `ty` is that of its value.
    pub access: Access,
    /// Of the expression or statement that it is made from, in the source of the body's home.
    pub span: Span,
}

/// Operands are evaluated in the order in which they stand here.
#[derive(Clone)]
pub enum NodeKind {
    /// An integer extended to 64 bits by its own signedness, or the bits of a float as a `float64`.
    Constant(u64),
    /// A C string, or a `str`.
    Text(Rc<[u8]>),
    Function(FunctionId),
    Local(LocalId),
    Global(GlobalId),
    Dereference(NodeId),
    /// Of a struct, or of the object of a handle.
    Field(NodeId, Position),
    /// What an optional holds, or a handle itself. If that is nothing, the program stops.
    Present(NodeId),
    /// Of an array or a pointer. The index is an `int`.
    Element {
        index: NodeId,
        base: NodeId,
        /// An index that is not below this stops the program, and so does a negative one.
        limit: Option<u64>,
    },
    /// A value that is not a place is put in a temporary.
    AddressOf(NodeId),
    Unary(UnaryOp, NodeId),
    /// Both operands have one type, but that a shift's count may be any integer.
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
    /// Yields nothing. No jump leaves it.
    Statements(Block),
    /// In one atomic step. Yields what was there.
    CompareExchange {
        pointer: NodeId,
        expected: NodeId,
        new: NodeId,
    },

    // Counting replaces the rest.
    /// A value whose handles are taken over from where they are, and so are not counted again.
    Adopt(NodeId),
    /// An assignment to a place that owns nothing yet.
    Initialise {
        target: NodeId,
        value: NodeId,
    },
    /// Lets go of the handles in a place, which then owns nothing.
    Release(NodeId),
}

/// Gives `$each` every operand of a kind, by reference.
macro_rules! operands {
    ($kind:expr, $each:expr) => {
        match $kind {
            NodeKind::Constant(_) | NodeKind::Text(_) | NodeKind::Function(_) | NodeKind::Local(_) => {}
            NodeKind::Global(_) | NodeKind::Current | NodeKind::Statements(_) => {}
            NodeKind::Dereference(only)
            | NodeKind::Field(only, _)
            | NodeKind::Present(only)
            | NodeKind::AddressOf(only)
            | NodeKind::Unary(_, only)
            | NodeKind::Convert(only)
            | NodeKind::Adopt(only)
            | NodeKind::Release(only) => ($each)(only),
            NodeKind::Element { index: first, base: second, .. }
            | NodeKind::Binary(_, first, second)
            | NodeKind::Advance(first, second)
            | NodeKind::Distance(first, second)
            | NodeKind::Assign { target: first, value: second }
            | NodeKind::Initialise { target: first, value: second }
            | NodeKind::Update { target: first, value: second, .. } => [first, second].into_iter().for_each($each),
            NodeKind::Conditional { condition: first, then: second, otherwise: third }
            | NodeKind::CompareExchange { pointer: first, expected: second, new: third } => {
                [first, second, third].into_iter().for_each($each)
            }
            NodeKind::Call(callee, arguments) => [callee].into_iter().chain(arguments).for_each($each),
            NodeKind::Construct(_, all) | NodeKind::Sequence(all) => all.into_iter().for_each($each),
            NodeKind::Aggregate { parts, .. } => parts.into_iter().for_each(|(_, part)| ($each)(part)),
        }
    };
}

impl NodeKind {
    pub fn is_place(&self) -> bool {
        use NodeKind::*;
        matches!(self, Local(_) | Global(_) | Dereference(_) | Field(..) | Element { .. } | Present(_))
    }

    pub fn operands(&self) -> SmallVec<NodeId, 4> {
        let mut all = SmallVec::new();
        let mut add = |operand: &NodeId| all.push(*operand);
        operands!(self, &mut add);
        all
    }
}

impl Node {
    pub fn with_operands(&self, operands: &[NodeId]) -> Self {
        let (mut node, mut rest) = (self.clone(), operands.iter());
        let mut replace = |operand: &mut NodeId| *operand = *rest.next().expect("there are as many as before");
        operands!(&mut node.kind, &mut replace);
        node
    }
}

#[derive(Clone)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub type Block = Vec<Stmt>;

#[derive(Clone)]
pub enum StmtKind {
    Evaluate(NodeId),
    /// The same, but its temporaries last to the end of the block.
    Prepare(NodeId),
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
        /// Whether it lists every member of an enum and has no `default`, so that any other value is a bug.
        is_full: bool,
    },
    Break,
    Continue,
    Return(Option<NodeId>),
    Defer(Block),
}

#[derive(Clone)]
pub struct Arm {
    pub condition: NodeId,
    pub span: Span,
    pub body: Block,
}

#[derive(Clone)]
pub struct Loop {
    pub test: NodeId,
    pub test_span: Span,
    pub tests_first: bool,
    pub body: Block,
    /// Where `continue` goes.
    pub step: Option<NodeId>,
}
