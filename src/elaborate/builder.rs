//! The state of one body's elaboration, and the nodes that every rule is made of.

use oxc_index::IndexVec;

use super::program::{Block, Body, FunctionId, Home, Local, LocalId, Mentions, Node, NodeId, NodeKind, Stmt, StmtKind};
use crate::analysis::{Declared, Fact, Facts, Known};
use crate::c_headers::declaration::Access;
use crate::diagnostic::Span;
use crate::syntax::ast::{BinaryOp, ExprId, UnaryOp};
use crate::syntax::{Nodes, with_stack};
use crate::types::{Type, TypeId, Types, fold};

pub struct Wanted {
    pub mentions: Mentions,
    /// Mentioned, and not yet elaborated.
    pub waiting: Vec<FunctionId>,
}

impl Wanted {
    pub fn function(&mut self, function: FunctionId) {
        if !std::mem::replace(&mut self.mentions.functions[function], true) {
            self.waiting.push(function);
        }
    }
}

pub struct Elaborator<'a> {
    pub types: &'a mut Types,
    pub declared: &'a Declared,
    pub wanted: &'a mut Wanted,
    pub syntax: &'a Nodes,
    pub facts: &'a Facts,
    pub home: Home,
    pub result: TypeId,
    pub locals: IndexVec<LocalId, Local>,
    pub nodes: IndexVec<NodeId, Node>,
    /// Of what is being elaborated.
    pub span: Span,
    /// How many of the nodes so far are calls that could change anything.
    pub calls: u32,
}

impl<'a> Elaborator<'a> {
    pub fn new(
        types: &'a mut Types,
        declared: &'a Declared,
        wanted: &'a mut Wanted,
        syntax: &'a Nodes,
        facts: &'a Facts,
        home: Home,
    ) -> Self {
        let (locals, nodes, span) = (IndexVec::new(), IndexVec::with_capacity(facts.len() + 8), home.name);
        Self { types, declared, wanted, syntax, facts, home, result: TypeId::NONE, locals, nodes, span, calls: 0 }
    }

    pub fn finish(self, statements: Block) -> Body {
        Body { home: self.home, locals: self.locals, nodes: self.nodes, statements }
    }

    #[inline]
    pub fn fact(&self, expr: ExprId) -> Fact {
        self.facts.get(self.syntax.without_parentheses(expr)).expect("a clean analysis has a fact for each expression")
    }

    pub fn implied(&self, expr: ExprId, known: Known) -> Option<FunctionId> {
        self.facts.implicit.get(&(self.syntax.without_parentheses(expr), known)).copied()
    }

    pub fn implicit(&self, expr: ExprId, known: Known) -> FunctionId {
        self.implied(expr, known).expect("a clean analysis has found each function that the language calls")
    }

    /// The nodes that `work` makes are placed at `span`.
    #[inline]
    pub fn at<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.span, span);
        let result = with_stack(|| work(self));
        self.span = outer;
        result
    }

    #[inline]
    pub fn ty(&self, node: NodeId) -> TypeId {
        self.nodes[node].ty
    }

    #[inline]
    pub fn kind(&self, node: NodeId) -> &NodeKind {
        &self.nodes[node].kind
    }

    pub fn access(&self, node: NodeId) -> Access {
        self.nodes[node].access
    }

    /// `ty` is that of a value.
    #[inline]
    pub fn leaf(&mut self, kind: NodeKind, ty: TypeId, span: Span) -> NodeId {
        self.nodes.push(Node { kind, ty, access: Access::Plain, span })
    }

    /// For a place, `ty` is that of the object, with its qualifiers.
    #[inline]
    pub fn node(&mut self, kind: NodeKind, ty: TypeId) -> NodeId {
        let inherited = match kind {
            NodeKind::Field(base, _) | NodeKind::Element { base, .. } if self.types.is_aggregate(self.ty(base)) => {
                self.access(base)
            }
            _ => Access::Plain,
        };
        let access = inherited.max(self.types.qualifiers(ty).access);
        self.nodes.push(Node { kind, ty: self.types.of_value(ty), access, span: self.span })
    }

    pub fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt { kind, span: self.span }
    }

    pub fn integer(&mut self, value: i128, ty: TypeId) -> NodeId {
        let bits = self.types.representation(ty).map_or(0, |integer| integer.wrap(value));
        self.node(NodeKind::Constant(bits), ty)
    }

    pub fn string(&mut self, text: &str) -> NodeId {
        self.node(NodeKind::Text(text.as_bytes().into()), TypeId::TEXT)
    }

    pub fn is_constant(&self, node: NodeId) -> bool {
        matches!(self.kind(node), NodeKind::Constant(_) | NodeKind::Text(_))
    }

    /// A variable that no name reaches.
    pub fn temporary(&mut self, ty: TypeId) -> NodeId {
        let local = self.locals.push(Local { name: "".into(), span: Span::default(), ty, is_used: true });
        self.local(local)
    }

    pub fn local(&mut self, local: LocalId) -> NodeId {
        self.node(NodeKind::Local(local), self.locals[local].ty)
    }

    pub fn assign(&mut self, target: NodeId, value: NodeId) -> NodeId {
        self.node(NodeKind::Assign { target, value }, self.ty(target))
    }

    /// Adds to `steps` the evaluation of `value`, and gives a node that reads the result.
    pub fn remember(&mut self, value: NodeId, steps: &mut Vec<NodeId>) -> NodeId {
        if self.is_constant(value) {
            return value;
        }
        let target = self.temporary(self.ty(value));
        steps.push(self.assign(target, value));
        target
    }

    /// `last` is no place.
    pub fn after(&mut self, steps: Vec<NodeId>, last: NodeId) -> NodeId {
        if steps.is_empty() { last } else { self.sequence(steps, last) }
    }

    pub fn sequence(&mut self, mut steps: Vec<NodeId>, last: NodeId) -> NodeId {
        steps.push(last);
        self.node(NodeKind::Sequence(steps.into()), self.ty(last))
    }

    /// A pointer to the `pointee` at the start of `place`, which is accessed as the place is.
    fn pointer_into(&mut self, place: NodeId, pointee: TypeId) -> NodeId {
        let pointer = self.types.pointer_with(pointee, self.nodes[place].access);
        self.node(NodeKind::AddressOf(place), pointer)
    }

    pub fn address_of(&mut self, place: NodeId) -> NodeId {
        self.pointer_into(place, self.ty(place))
    }

    /// As the program takes it, which it may do one past the end of an array.
    pub fn explicit_address_of(&mut self, place: NodeId) -> NodeId {
        if let NodeKind::Element { limit: Some(limit), .. } = &mut self.nodes[place].kind {
            *limit += 1;
        }
        self.address_of(place)
    }

    pub fn dereference(&mut self, pointer: NodeId) -> NodeId {
        self.node(NodeKind::Dereference(pointer), self.element_type(pointer))
    }

    /// Of an array or a pointer.
    pub fn element_type(&self, base: NodeId) -> TypeId {
        let (Type::Array(element, _) | Type::Pointer(element)) = self.types[self.ty(base)] else {
            unreachable!("only an array or a pointer has elements")
        };
        element
    }

    /// An array as a pointer to its first element. Anything else stays as it is.
    pub fn decay(&mut self, node: NodeId) -> NodeId {
        if let Type::Array(element, _) = self.types[self.ty(node)] { self.pointer_into(node, element) } else { node }
    }

    /// A conversion that analysis has allowed.
    #[inline]
    pub fn convert(&mut self, node: NodeId, to: TypeId) -> NodeId {
        let to = self.types.of_value(to);
        if self.ty(node) == to { node } else { self.cast(node, to) }
    }

    /// A scalar result is never a place.
    pub fn cast(&mut self, original: NodeId, to: TypeId) -> NodeId {
        if let Some(converted) = self.convert_specially(original, to) {
            return converted;
        } else if self.types.is_aggregate(to) {
            return original;
        }
        let node = self.decay(original);
        let kind = match *self.kind(node) {
            _ if node != original && self.ty(node) == to => return node,
            NodeKind::Constant(bits) => fold::convert(self.types, self.ty(node), to, bits).map(NodeKind::Constant),
            NodeKind::Text(ref text) if self.types.pointee(to).is_some() => Some(NodeKind::Text(text.clone())),
            _ => None,
        };
        self.node(kind.unwrap_or(NodeKind::Convert(node)), to)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: NodeId) -> NodeId {
        let ty = self.ty(operand);
        let folded = if let NodeKind::Constant(bits) = *self.kind(operand) {
            fold::unary(self.types, op, ty, bits)
        } else {
            None
        };
        self.node(folded.map_or(NodeKind::Unary(op, operand), NodeKind::Constant), ty)
    }

    /// Both operands have one type, but for a shift's count.
    #[inline]
    pub fn binary(&mut self, op: BinaryOp, left: NodeId, right: NodeId) -> NodeId {
        let ty = if op.is_comparison() { TypeId::BOOL } else { self.ty(left) };
        self.leaf(NodeKind::Binary(op, left, right), ty, self.span)
    }

    pub fn choose(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let &NodeKind::Constant(is_true) = self.kind(condition) else {
            return self.node(NodeKind::Conditional { condition, then, otherwise }, self.ty(then));
        };
        self.sequence(Vec::new(), if is_true != 0 { then } else { otherwise })
    }
}
