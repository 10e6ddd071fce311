//! What has been worked out so far. Each declaration is, when it is first asked for.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use compact_str::CompactString;
use indexmap::IndexMap;
use oxc_index::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::{Constant, FunctionId, GlobalId};
use super::facts::DefaultValue;
use super::frame::Env;
use crate::c_headers::declaration::RecordName;
use crate::modules::{Def, HeaderId, Identity, ModuleId, Namespace};
use crate::types::{RecordId, RecordOrigin, Signature, TypeId};

#[derive(Default)]
pub struct Memos<'g> {
    /// What a bare name means in a module, if that is one declaration or nothing.
    pub items: FxHashMap<(ModuleId, Namespace, &'g str), Option<Def>>,
    /// The method of each name in a class's own block.
    pub methods: FxHashMap<(Def, &'g str), Option<Def>>,
    /// The class of each `impl`, and the names of its type parameters there.
    pub impls: FxHashMap<Def, Option<(Def, Vec<&'g str>)>>,
    pub identities: FxHashMap<ModuleId, Rc<Identity>>,
    /// Of aliases and enums.
    pub types: MemoTable<TypeId>,
    pub constants: MemoTable<Constant>,
    pub globals: MemoTable<GlobalId>,
    /// By declaration and type arguments, a class's before a method's own.
    pub functions: FxHashMap<(Def, Vec<TypeId>), Memo<FunctionId>>,
    /// With the parameter's position. Two `extern def`s may be one function and differ in their defaults.
    pub defaults: FxHashMap<(Def, FunctionId, usize), Memo<DefaultValue>>,
    pub envs_of_defaults: FxHashMap<(Def, FunctionId), Env<'g>>,
    pub foreign_functions: FxHashMap<(CompactString, Rc<Signature>), FunctionId>,
    pub foreign_globals: FxHashMap<(CompactString, TypeId), GlobalId>,
    /// The headers through which each C struct was reached.
    pub foreign_records: IndexMap<RecordName, BTreeSet<HeaderId>>,
    pub records: FxHashMap<(RecordOrigin, Vec<TypeId>), TypeId>,
    pub record_states: IndexVec<RecordId, RecordState<'g>>,
    /// Types whose size has drawn an error, which is then not repeated.
    pub sizeless: FxHashSet<TypeId>,
    pub bounds_in_progress: Vec<(Def, Vec<TypeId>)>,
    /// Bodies to analyse once they are called.
    pub uncalled: FxHashMap<FunctionId, (Def, Env<'g>)>,
    /// Bodies that wait, with how many inlinable calls lie between each and this module.
    pub waiting: VecDeque<(FunctionId, Def, Env<'g>, u32)>,
    pub inline_depth: u32,
    pub instantiation_is_endless: bool,
    pub generality: Generality,
}

/// What is known so far of which instances are general.
#[derive(Default)]
pub struct Generality {
    /// The names that they get if they are.
    pub names: FxHashMap<FunctionId, CompactString>,
    /// The one whose body is being analysed.
    pub current: Option<FunctionId>,
    /// Those of them that mention each function.
    pub callers: FxHashMap<FunctionId, Vec<FunctionId>>,
}

pub type MemoTable<T> = FxHashMap<Def, Memo<T>>;

#[derive(Clone)]
pub enum Memo<T> {
    InProgress,
    /// `None` after a mistake.
    Done(Option<T>),
}

pub enum RecordState<'g> {
    Declared(Env<'g>),
    /// With the header through which it was first reached.
    Foreign(HeaderId),
    InProgress,
    Settled,
}
