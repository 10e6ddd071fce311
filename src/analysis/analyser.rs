//! The state of one module's analysis. The rules are in the other files, as its methods.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::{Declared, FunctionId, GlobalId};
use super::facts::{Body, Fact, Facts, Home, Local, LocalId, Meaning, TopLevel};
use super::frame::{Bound, Env, Frame};
use super::index::{Definition, Index};
use super::memos::{Memo, MemoTable, Memos};
use super::options::AnalysisOptions;
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Inquiry, ModuleId};
use crate::syntax::ast::{Decl, ExprId};
use crate::syntax::{DeferredBodies, Nodes, with_stack};
use crate::types::{TypeId, Types};

/// The result. It is there whatever mistakes the module has, but only a clean one can be elaborated.
pub struct Analysis<'g> {
    pub types: Types,
    pub declared: Declared,
    /// The module's own, and those of others that it has to compile.
    pub bodies: FxHashMap<FunctionId, Body<'g>>,
    /// It has these parts in place of a block.
    pub top_level: (Body<'g>, Vec<TopLevel<'g>>),
    /// Of the values that give this module's globals their types.
    pub initial_values: FxHashMap<GlobalId, Facts>,
    /// A mistake in a declaration is reported by each module that meets it, in the same words.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether neither this module nor a declaration that it uses has a mistake.
    pub is_clean: bool,
    pub is_endless: bool,
    pub index: Option<Index>,
}

pub struct Analyser<'g> {
    pub inquiry: Inquiry<'g>,
    pub deferred: &'g DeferredBodies,
    pub options: AnalysisOptions<'g>,
    pub types: Types,
    pub declared: Declared,
    pub bodies: FxHashMap<FunctionId, Body<'g>>,
    pub initial_values: FxHashMap<GlobalId, Facts>,
    pub index: Option<Index>,
    /// Where the text that is being analysed stands, and what is known of it so far.
    pub frame: Frame<'g>,
    pub memos: Memos<'g>,
    /// This module's declarations that something mentions.
    pub used: FxHashSet<Def>,
    /// Where this module first spells each array type. Their sizes are checked last, when all are known.
    pub array_types: FxHashMap<TypeId, Span>,
    pub diagnostics: Vec<Diagnostic>,
    pub has_failed: bool,
    /// Once all that is to be compiled is done, and generics are analysed on their own.
    pub is_in_templates: bool,
}

impl<'g> Analyser<'g> {
    pub fn new(inquiry: Inquiry<'g>, deferred: &'g DeferredBodies, options: AnalysisOptions<'g>) -> Self {
        let diagnostics = [&inquiry.own_tree().errors[..], &deferred.errors].concat();
        Self {
            frame: Frame::new(Env::of_module(inquiry.module(), inquiry.own_tree())),
            inquiry,
            deferred,
            options,
            types: Types::new(options.target),
            declared: Declared::default(),
            bodies: FxHashMap::default(),
            initial_values: FxHashMap::default(),
            index: options.wants_index.then(Index::default),
            memos: Memos::default(),
            used: FxHashSet::default(),
            array_types: FxHashMap::default(),
            has_failed: !diagnostics.is_empty(),
            diagnostics,
            is_in_templates: false,
        }
    }

    /// Analyses a part of another declaration, and then comes back to this one.
    pub fn within<T>(&mut self, env: Env<'g>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_frame(env, work).0
    }

    /// The same, for where what was found is wanted too.
    pub fn in_frame<T>(&mut self, env: Env<'g>, work: impl FnOnce(&mut Self) -> T) -> (T, Frame<'g>) {
        let outer = std::mem::replace(&mut self.frame, Frame::new(env));
        let result = with_stack(|| work(self));
        self.refuse_certain_stops();
        for (expr, error) in std::mem::take(&mut self.frame.misfits) {
            self.report(self.span(expr), error);
        }
        if let (true, Some(index)) = (self.is_own_text(), &mut self.index) {
            index.add(self.frame.env.nodes, &self.frame.facts);
        }
        (result, std::mem::replace(&mut self.frame, outer))
    }

    /// Runs `compute` once, in the declaration's own module. `used_at` is blamed if it turns out to need itself.
    pub fn memoised<T: Clone>(
        &mut self,
        table: for<'m> fn(&'m mut Memos<'g>) -> &'m mut MemoTable<T>,
        def: Def,
        used_at: Span,
        compute: impl FnOnce(&mut Self, Env<'g>) -> Option<T>,
    ) -> Option<T> {
        match table(&mut self.memos).get(&def).cloned() {
            Some(Memo::Done(value)) => value,
            Some(Memo::InProgress) => {
                self.error(used_at, format!("`{}` is defined in terms of itself", self.name_of(def)));
                None
            }
            None => {
                table(&mut self.memos).insert(def, Memo::InProgress);
                let value = compute(self, self.env_of(def));
                table(&mut self.memos).insert(def, Memo::Done(value.clone()));
                value
            }
        }
    }

    /// Analyses text that a mistake in the syntax cut short.
    pub fn quietly(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.frame.is_partial, true);
        with_stack(|| work(self));
        self.frame.is_partial = outer;
    }

    /// `end` is where the scope ends in the text.
    #[inline]
    pub fn scoped<T>(&mut self, end: u32, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.scopes.open(end);
        let result = with_stack(|| work(self));
        self.frame.scopes.close(outer);
        result
    }

    /// The name can be used from the offset `from` on.
    pub fn bind(&mut self, name: &'g str, span: Span, bound: Bound, from: u32) {
        if let Some(first) = self.frame.scopes.bind(name, span, bound) {
            self.defined_twice(name, span, first);
        }
        if let (true, Some(index)) = (self.is_own_text(), &mut self.index) {
            index.scopes.insert(span, Span { start: from, end: self.frame.scopes.innermost.end });
        }
    }

    pub fn declare(&mut self, name: &'g str, span: Span, ty: TypeId, from: u32) -> LocalId {
        let local = self.frame.locals.push(Local { name: name.into(), span, ty, is_used: false });
        self.bind(name, span, Bound::Local(local), from);
        local
    }

    /// Tells the index, if there is one, what the name at `span` refers to.
    #[inline]
    pub fn note(&mut self, span: Span, definition: impl FnOnce(&Self) -> Option<Definition>) {
        if self.index.is_some()
            && self.is_own_text()
            && let (Some(definition), Some(index)) = (definition(self), &mut self.index)
        {
            index.definitions.insert(span, definition);
        }
    }

    /// Whether the text is this module's, as it is written and not as some instance of it.
    #[inline]
    pub fn is_own_text(&self) -> bool {
        self.frame.env.module == self.inquiry.module() && self.frame.env.demand.is_none()
    }

    pub fn home(&mut self, module: ModuleId, nodes: &Nodes, span: Span, name: Span) -> Home {
        let identity =
            self.memos.identities.entry(module).or_insert_with(|| Rc::new(self.inquiry.identity(module).clone()));
        Home { source: nodes.source.clone(), module: identity.clone(), span, name, anchor: None }
    }

    /// A value that is read from an object of type `ty`.
    #[inline]
    pub fn value_fact(&self, ty: TypeId, meaning: Meaning) -> Fact {
        Fact::value(self.types.of_value(ty), meaning)
    }

    /// The object itself, which is read and written at least as `access` says.
    #[inline]
    pub fn place_fact(&self, ty: TypeId, meaning: Meaning, access: Access) -> Fact {
        Fact { place: Some(access.max(self.types.qualifiers(ty).access)), ..self.value_fact(ty, meaning) }
    }

    #[inline]
    pub fn nodes(&self) -> &'g Nodes {
        self.frame.env.nodes
    }

    #[inline]
    pub fn text(&self, span: Span) -> &'g str {
        self.nodes().text(span)
    }

    #[inline]
    pub fn span(&self, expr: ExprId) -> Span {
        self.nodes()[expr].span
    }

    #[inline]
    pub fn decl(&self, def: Def) -> &'g Decl {
        self.inquiry.decl(def)
    }

    pub fn name_of(&self, def: Def) -> &'g str {
        self.inquiry.name(def)
    }

    pub fn env_of(&self, def: Def) -> Env<'g> {
        Env::of_module(def.module, self.inquiry.nodes(def))
    }
}
