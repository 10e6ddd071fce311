//! What lowering keeps while it works on a Unit and on a function. The other files give these their methods.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use oxc_index::IndexVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::abi::{Abi, Passing};
use super::ranges::Ranges;
use crate::diagnostic::Source;
use crate::elaborate::program::{Body, FunctionId, GlobalId, LocalId, NodeId, Program, Stmt};
use crate::types::TypeId;
use crate::unit::builder::{FunctionBuilder, UnitBuilder};
use crate::unit::debug::{DebugTypeId, FunctionDebug, ScopeId, UnitDebug};
use crate::unit::linkage::{LinkageTable, Residence};
use crate::unit::sites::{FileId, SiteId, SiteTableBuilder};
use crate::unit::{Address, BlockId, Scalar, SymbolId, ValueId};

pub struct Lowering<'a> {
    pub program: &'a Program,
    pub table: &'a LinkageTable,
    /// Which Unit this is. The first symbol of an instance's Unit is the instance.
    pub residence: Residence,
    pub builder: UnitBuilder,
    pub abi: Abi<'a>,
    pub functions: FxHashMap<FunctionId, SymbolId>,
    pub globals: FxHashMap<GlobalId, SymbolId>,
    /// The instances that it mentions and that have Units of their own.
    pub needs: Vec<FunctionId>,
    pub texts: FxHashMap<Rc<[u8]>, SymbolId>,
    pub strs: FxHashMap<Rc<[u8]>, SymbolId>,
    /// Functions that have a symbol and still need their code.
    pub waiting: VecDeque<(FunctionId, SymbolId)>,
    pub has_checks: bool,
    pub fills_memory: bool,
    pub sites: SiteTableBuilder,
    pub debug: Option<DebugTables>,
}

pub struct DebugTables {
    pub unit: UnitDebug,
    pub types: FxHashMap<TypeId, DebugTypeId>,
}

pub struct FunctionLowering<'l, 'a> {
    pub unit: &'l mut Lowering<'a>,
    pub body: &'a Body,
    pub code: FunctionBuilder,
    pub locals: IndexVec<LocalId, Option<Address>>,
    pub result: Passing,
    pub result_scalars: Vec<Scalar>,
    pub result_address: Option<Address>,
    /// The old value, inside an `Update`.
    pub current: Option<ValueId>,
    /// The operand of an atomic `Update`, which is evaluated once however often the update is tried.
    pub operand: Option<(NodeId, ValueId)>,
    /// The deferred statements that are due if control leaves from here, oldest first.
    pub deferred: Vec<Deferred<'a>>,
    pub shared_return: Option<SharedReturn>,
    pub breaks: Vec<Exit>,
    pub continues: Vec<Exit>,
    pub sites: FunctionSites<'a>,
    pub scopes: Option<FunctionScopes>,
    pub ranges: Ranges<'a>,
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub target: BlockId,
    /// How many deferred statements stay pending there.
    pub deferred: usize,
}

pub struct Deferred<'a> {
    pub statements: &'a [Stmt],
    /// Each exit that is taken past it, and where its copy for that exit starts.
    pub copies: SmallVec<(Exit, BlockId), 2>,
}

/// Where the returns that have deferred statements to run come together.
pub struct SharedReturn {
    pub target: BlockId,
    pub results: SmallVec<(Scalar, Address), 2>,
}

pub struct FunctionSites<'a> {
    pub header: SiteId,
    pub file: FileId,
    pub source: &'a Source,
    /// Without `-g`, nothing shows the standard library's lines.
    pub is_silent: bool,
    /// The line of the latest `Position`, and its bytes.
    pub line: (u32, Range<u32>),
    /// An offset on that line and its column, so that a long line is not counted again for each call.
    pub column: (u32, u32),
    /// The offset and scope of the latest `Position`, if that is a statement's. One statement may become several.
    pub statement: Option<(u32, ScopeId)>,
}

pub struct FunctionScopes {
    pub debug: FunctionDebug,
    pub current: ScopeId,
}
