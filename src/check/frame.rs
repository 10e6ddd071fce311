//! The surroundings of the text that is being checked.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Checker;
use super::program::{Body, Constant, Local, LocalId, Node, NodeId, NodeKind};
use super::types::TypeId;
use crate::c::declaration::Access;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, ModuleId};
use crate::syntax::ast::ExprId;
use crate::syntax::{Tree, with_stack};

/// What the names in a declaration depend on.
#[derive(Clone)]
pub struct Env<'g> {
    pub module: ModuleId,
    pub tree: &'g Tree,
    pub generics: Vec<(&'g str, TypeId)>,
    /// The class whose private members are in reach.
    pub class: Option<Def>,
    /// In an instance of a generic, what asked for it.
    pub request: Option<Rc<Request<'g>>>,
}

impl<'g> Env<'g> {
    pub fn of_module(module: ModuleId, tree: &'g Tree) -> Self {
        Self { module, tree, generics: Vec::new(), class: None, request: None }
    }
}

pub struct Request<'g> {
    pub module: ModuleId,
    pub tree: &'g Tree,
    pub span: Span,
    pub instance: String,
    pub parent: Option<Rc<Request<'g>>>,
    pub depth: u32,
}

pub struct Frame<'g> {
    pub env: Env<'g>,
    pub body: Body,
    pub scopes: Scopes<'g>,
    pub code: Code,
    /// Whether the code so far calls anything.
    pub has_called: bool,
    /// The loops, switches and `defer`s around the statement, innermost last.
    pub enclosing: Vec<Enclosing>,
    /// Literals that do not fit the type that they have so far. Checking one again may yet take its entry out.
    pub misfits: IndexMap<ExprId, (Span, Diagnostic), FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Code {
    /// Types and constants, which see every global.
    Declaration,
    /// It sees only the globals above it.
    TopLevel,
    Function {
        def: Def,
        result: TypeId,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Construct {
    Loop,
    Switch,
    Defer,
}

pub struct Enclosing {
    pub construct: Construct,
    pub has_break: bool,
    pub has_continue: bool,
}

impl<'g> Frame<'g> {
    pub fn new(env: Env<'g>) -> Self {
        Self {
            env,
            body: Body::default(),
            scopes: Scopes::default(),
            code: Code::Declaration,
            has_called: false,
            enclosing: Vec::new(),
            misfits: IndexMap::default(),
        }
    }
}

#[derive(Clone)]
pub enum Meaning {
    Local(LocalId),
    /// `None` if it had a mistake.
    Constant(Option<Constant>),
}

struct ScopeEntry<'g> {
    name: &'g str,
    span: Span,
    meaning: Meaning,
    hides: Option<usize>,
}

#[derive(Default)]
pub struct Scopes<'g> {
    entries: Vec<ScopeEntry<'g>>,
    visible: FxHashMap<&'g str, usize>,
    /// Where the innermost scope starts in `entries`.
    start: usize,
    pub depth: u32,
}

impl<'g> Scopes<'g> {
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Meaning> {
        self.visible.get(name).map(|&at| &self.entries[at].meaning)
    }

    /// Where the innermost scope declares `name`, if it does.
    pub fn innermost(&self, name: &str) -> Option<Span> {
        self.visible.get(name).filter(|&&at| at >= self.start).map(|&at| self.entries[at].span)
    }

    pub fn names(&self) -> impl Iterator<Item = &'g str> {
        self.entries.iter().map(|entry| entry.name)
    }
}

impl<'g> Checker<'g> {
    /// Checks a part of another declaration, and then comes back to this one.
    pub(super) fn within<T>(&mut self, env: Env<'g>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.is_spoilt |= !env.tree.errors.is_empty();
        let outer = std::mem::replace(&mut self.frame, Frame::new(env));
        let result = with_stack(|| work(self));
        self.report_misfits();
        self.frame = outer;
        result
    }

    pub(super) fn report_misfits(&mut self) {
        for (span, error) in std::mem::take(&mut self.frame.misfits).into_values() {
            self.report(span, error);
        }
    }

    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let scopes = &mut self.frame.scopes;
        let outer = std::mem::replace(&mut scopes.start, scopes.entries.len());
        scopes.depth += 1;
        let result = with_stack(|| work(self));
        let scopes = &mut self.frame.scopes;
        for entry in scopes.entries.drain(scopes.start..).rev() {
            match entry.hides {
                Some(at) => scopes.visible.insert(entry.name, at),
                None => scopes.visible.remove(entry.name),
            };
        }
        scopes.start = outer;
        scopes.depth -= 1;
        result
    }

    pub(super) fn bind(&mut self, name: &'g str, span: Span, meaning: Meaning) {
        if let Some(first) = self.frame.scopes.innermost(name) {
            self.defined_twice(name, span, first);
        }
        let scopes = &mut self.frame.scopes;
        let hides = scopes.visible.insert(name, scopes.entries.len());
        scopes.entries.push(ScopeEntry { name, span, meaning, hides });
    }

    pub(super) fn declare(&mut self, name: &'g str, span: Span, ty: TypeId) -> LocalId {
        let local = self.frame.body.locals.push(Local { name: name.into(), span, ty, is_used: false });
        self.bind(name, span, Meaning::Local(local));
        local
    }

    /// A variable that no name reaches.
    pub(super) fn temporary(&mut self, ty: TypeId) -> NodeId {
        let local = self.frame.body.locals.push(Local { name: "".into(), span: Span::default(), ty, is_used: true });
        self.node(NodeKind::Local(local), ty)
    }

    /// Adds to `steps` the evaluation of `value`, and gives a node that reads the result.
    pub(super) fn remember(&mut self, value: NodeId, steps: &mut Vec<NodeId>) -> NodeId {
        if matches!(self.kind(value), NodeKind::Constant(_) | NodeKind::Text(_) | NodeKind::Invalid) {
            return value;
        }
        let target = self.temporary(self.ty(value));
        steps.push(self.node(NodeKind::Assign { target, value }, self.ty(value)));
        target
    }

    pub(super) fn sequence(&mut self, mut steps: Vec<NodeId>, last: NodeId) -> NodeId {
        steps.push(last);
        self.node(NodeKind::Sequence(steps.into()), self.ty(last))
    }

    #[inline]
    pub(super) fn tree(&self) -> &'g Tree {
        self.frame.env.tree
    }

    #[inline]
    pub(super) fn text(&self, span: Span) -> &'g str {
        self.tree().text(span)
    }

    #[inline]
    pub(super) fn span(&self, expr: ExprId) -> Span {
        self.tree()[expr].span
    }

    #[inline]
    pub(super) fn node(&mut self, kind: NodeKind, ty: TypeId) -> NodeId {
        let (types, nodes) = (&self.program.types, &mut self.frame.body.nodes);
        let inherited = match kind {
            NodeKind::Field(base, _) | NodeKind::Element { base, .. } if types.is_aggregate(nodes[base].ty) => {
                nodes[base].access
            }
            _ => Access::Plain,
        };
        let access = inherited.max(types.qualifiers(ty).access);
        nodes.push(Node { kind, ty: types.of_value(ty), is_literal: false, access })
    }

    /// A node that is no place, and may be made only of literals.
    #[inline]
    pub(super) fn literal_node(&mut self, kind: NodeKind, ty: TypeId, is_literal: bool) -> NodeId {
        let ty = self.program.types.of_value(ty);
        self.frame.body.nodes.push(Node { kind, ty, is_literal, access: Access::Plain })
    }

    /// A pointer to the `pointee` at the start of `place`, which is accessed as the place is.
    pub(super) fn pointer_into(&mut self, place: NodeId, pointee: TypeId) -> NodeId {
        let pointee = self.program.types.qualify(pointee, self.frame.body.nodes[place].access.into());
        let pointer = self.program.types.pointer_to(pointee);
        self.node(NodeKind::AddressOf(place), pointer)
    }

    pub(super) fn invalid(&mut self) -> NodeId {
        self.node(NodeKind::Invalid, TypeId::UNKNOWN)
    }

    #[inline]
    pub(super) fn ty(&self, node: NodeId) -> TypeId {
        self.frame.body.nodes[node].ty
    }

    #[inline]
    pub(super) fn kind(&self, node: NodeId) -> &NodeKind {
        &self.frame.body.nodes[node].kind
    }
}
