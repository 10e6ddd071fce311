//! The surroundings of the text that is being analysed.

use std::rc::Rc;

use indexmap::IndexMap;
use oxc_index::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::declared::Constant;
use super::facts::{Facts, Local, LocalId};
use super::flow::{Flow, Narrowing};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, ModuleId};
use crate::syntax::Nodes;
use crate::syntax::ast::ExprId;
use crate::types::TypeId;

/// What the names in a declaration depend on.
#[derive(Clone)]
pub struct Env<'g> {
    pub module: ModuleId,
    pub nodes: &'g Nodes,
    pub generics: Vec<(&'g str, TypeId)>,
    /// The class whose private members are in reach.
    pub class: Option<Def>,
    /// In an instance of a generic, what asked for it.
    pub demand: Option<Rc<Demand<'g>>>,
}

impl<'g> Env<'g> {
    pub fn of_module(module: ModuleId, nodes: &'g Nodes) -> Self {
        Self { module, nodes, generics: Vec::new(), class: None, demand: None }
    }
}

/// The text that asks for an instance.
pub struct Demand<'g> {
    pub module: ModuleId,
    pub nodes: &'g Nodes,
    pub span: Span,
    pub instance: String,
    pub parent: Option<Rc<Demand<'g>>>,
    pub depth: u32,
}

/// What the surroundings of an expression ask of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    None,
    Type(TypeId),
    /// Only a literal that is too large for an `int` takes this type.
    Cast(TypeId),
    /// No type is wanted, but `[1, 2]` may make a `List`.
    Infer,
    /// It is looped over or searched, so `[1, 2]` is an array, which needs no freeing.
    Items,
    /// It is passed after `...`, where a string is a pointer.
    Variadic,
    /// It stands before `.` or `[`, or under `addr`, where a class's element is wanted in place.
    Place,
}

pub struct Frame<'g> {
    pub env: Env<'g>,
    pub facts: Facts,
    pub locals: IndexVec<LocalId, Local>,
    pub scopes: Scopes<'g>,
    pub role: Role,
    /// The loops, switches and `defer`s around the statement, innermost last.
    pub enclosing: Vec<Enclosing>,
    /// Literals that do not fit the type that they have so far. Another context may yet take an entry out.
    pub misfits: IndexMap<ExprId, Diagnostic, FxBuildHasher>,
    /// Whether some divisor, shift count, index or cast float is a constant that could stop the program.
    pub has_suspect_constant: bool,
    /// The code that constant conditions keep from running.
    pub unreached: Vec<Span>,
    pub flow: Flow,
    /// Each expression that was narrowed, and why.
    pub narrowed: Vec<(ExprId, Narrowing)>,
    /// Where the pointer of a parameter's text is returned.
    pub returned_parameters: Vec<(ExprId, LocalId)>,
    /// The variables that took their types from a literal of text, or of a collection.
    pub typed_by_literals: Vec<LocalId>,
    /// In text that a mistake in the syntax cut short, where nothing is reported.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Types and constants, which see every global.
    Declaration,
    /// Top-level code sees only the globals above it, and so does the value that gives a global its type.
    TopLevel,
    Initialiser(Def),
    /// The default of one of this function's parameters.
    Default(Def),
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
    pub at_breaks: Flow,
    pub at_continues: Flow,
}

impl<'g> Frame<'g> {
    pub fn new(env: Env<'g>) -> Self {
        let (facts, locals, scopes, enclosing, misfits, has_suspect_constant, unreached, narrowed) = Default::default();
        Self {
            env,
            facts,
            locals,
            scopes,
            role: Role::Declaration,
            enclosing,
            misfits,
            has_suspect_constant,
            unreached,
            flow: Flow::start(),
            narrowed,
            returned_parameters: Vec::new(),
            typed_by_literals: Vec::new(),
            is_partial: false,
        }
    }
}

/// What a name in a body stands for.
#[derive(Clone)]
pub enum Bound {
    Local(LocalId),
    /// `None` if it had a mistake.
    Constant(Option<Constant>),
}

pub struct ScopeEntry<'g> {
    name: &'g str,
    pub span: Span,
    pub bound: Bound,
    hides: Option<usize>,
}

/// A block that is open.
#[derive(Clone, Copy, Default)]
pub struct OpenScope {
    first_entry: usize,
    /// In the text.
    pub end: u32,
    pub depth: u32,
}

#[derive(Default)]
pub struct Scopes<'g> {
    entries: Vec<ScopeEntry<'g>>,
    visible: FxHashMap<&'g str, usize>,
    pub innermost: OpenScope,
}

impl<'g> Scopes<'g> {
    #[inline]
    pub fn get(&self, name: &str) -> Option<&ScopeEntry<'g>> {
        self.visible.get(name).map(|&at| &self.entries[at])
    }

    /// Where the innermost scope declares `name`, if it does.
    pub fn declared_here(&self, name: &str) -> Option<Span> {
        self.visible.get(name).filter(|&&at| at >= self.innermost.first_entry).map(|&at| self.entries[at].span)
    }

    pub fn names(&self) -> impl Iterator<Item = &'g str> {
        self.entries.iter().map(|entry| entry.name)
    }

    /// Gives the scope to go back to.
    pub fn open(&mut self, end: u32) -> OpenScope {
        let inner = OpenScope { first_entry: self.entries.len(), end, depth: self.innermost.depth + 1 };
        std::mem::replace(&mut self.innermost, inner)
    }

    pub fn close(&mut self, outer: OpenScope) {
        for entry in self.entries.drain(self.innermost.first_entry..).rev() {
            match entry.hides {
                Some(at) => self.visible.insert(entry.name, at),
                None => self.visible.remove(entry.name),
            };
        }
        self.innermost = outer;
    }

    /// Gives where the innermost scope has declared the name before, if it has.
    pub fn bind(&mut self, name: &'g str, span: Span, bound: Bound) -> Option<Span> {
        let hides = self.visible.insert(name, self.entries.len());
        self.entries.push(ScopeEntry { name, span, bound, hides });
        hides.filter(|&at| at >= self.innermost.first_entry).map(|at| self.entries[at].span)
    }
}
