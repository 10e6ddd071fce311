//! Declarations, of this module or any other, each worked out when first asked for.

mod constant;
mod foreign;
mod function;
mod generic;
mod hint;
mod lint;
mod lookup;
mod method;
mod module;
mod offer;
mod record;
mod resolve;
mod traits;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use compact_str::CompactString;
use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::generic::Inference;
pub(super) use self::lookup::{Item, Path};
pub(super) use self::resolve::Head;
use super::Checker;
use super::frame::Env;
use super::program::{Constant, FunctionId, GlobalId};
use super::types::{RecordId, RecordOrigin, Signature, TypeId};
use crate::c::declaration::RecordName;
use crate::diagnostic::Span;
use crate::modules::{Def, HeaderId};
use crate::syntax::Tree;
use crate::syntax::ast::Decl;

#[derive(Default)]
pub(super) struct Memos<'g> {
    /// Of aliases and enums.
    types: Table<TypeId>,
    constants: Table<Constant>,
    globals: Table<GlobalId>,
    /// By declaration and type arguments, a class's before a method's own.
    functions: FxHashMap<(Def, Vec<TypeId>), Memo<FunctionId>>,
    foreign_functions: FxHashMap<(CompactString, Rc<Signature>), FunctionId>,
    foreign_globals: FxHashMap<(CompactString, TypeId), GlobalId>,
    /// The headers through which each C struct was reached.
    foreign_records: IndexMap<RecordName, BTreeSet<HeaderId>>,
    records: FxHashMap<(RecordOrigin, Vec<TypeId>), TypeId>,
    record_states: IndexVec<RecordId, RecordState<'g>>,
    /// Types whose size has drawn an error, which is then not repeated.
    sizeless: FxHashSet<TypeId>,
    bounds_in_progress: Vec<(Def, Vec<TypeId>)>,
    /// Bodies to check once they are called.
    uncalled: FxHashMap<FunctionId, (Def, Env<'g>)>,
    /// Bodies that wait, with how many inlinable calls lie between each and this module.
    waiting: VecDeque<(FunctionId, Def, Env<'g>, u32)>,
    inline_depth: u32,
    instantiation_is_endless: bool,
}

type Table<T> = FxHashMap<Def, Memo<T>>;

#[derive(Clone)]
enum Memo<T> {
    InProgress,
    /// `None` after a mistake.
    Done(Option<T>),
}

enum RecordState<'g> {
    Declared(Env<'g>),
    /// With the header through which it was first reached.
    Foreign(HeaderId),
    InProgress,
    Settled,
}

impl<'g> Checker<'g> {
    pub(super) fn tree_of(&self, def: Def) -> &'g Tree {
        self.names.graph[def.module].file.tree().expect("a declaration is found only in a file that is parsed")
    }

    pub(super) fn decl(&self, def: Def) -> &'g Decl {
        &self.tree_of(def).decls[def.decl]
    }

    pub(super) fn name_of(&self, def: Def) -> &'g str {
        self.tree_of(def).name(def.decl)
    }

    fn env_of(&self, def: Def) -> Env<'g> {
        Env::of_module(def.module, self.tree_of(def))
    }

    /// Runs `compute` once, in the declaration's own module. `used_at` is blamed if it turns out to need itself.
    fn memoised<T: Clone>(
        &mut self,
        table: for<'m> fn(&'m mut Memos<'g>) -> &'m mut Table<T>,
        def: Def,
        used_at: Span,
        compute: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        match table(&mut self.memos).get(&def).cloned() {
            Some(Memo::Done(value)) => value,
            Some(Memo::InProgress) => {
                self.error(used_at, format!("`{}` is defined in terms of itself", self.name_of(def)));
                None
            }
            None => {
                table(&mut self.memos).insert(def, Memo::InProgress);
                let value = self.within(self.env_of(def), compute);
                table(&mut self.memos).insert(def, Memo::Done(value.clone()));
                value
            }
        }
    }
}
