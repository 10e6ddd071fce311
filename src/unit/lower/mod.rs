//! From a checked module to its Unit.

mod abi;
mod call;
mod debug;
mod expression;
mod function;
mod place;
mod symbols;

use std::collections::VecDeque;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use self::abi::Abi;
use self::debug::DebugTables;
use super::builder::UnitBuilder;
use super::entry::{self, EntryPoint, Facts, Start};
use super::{Linkage, SymbolId, Unit};
use crate::check::program::{FunctionId, GlobalId, Origin, Program};
use crate::diagnostic::Diagnostic;
use crate::modules::{Def, Detail, Graph, Namespace, library};

/// What the object is going to be joined with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Linking {
    /// The other modules of its closure.
    Program,
    /// Anything: it knows other modules by their bare names, starts itself, and brings C's `main`.
    Alone,
    /// The REPL's earlier items, which end at this offset, and any later ones.
    Repl(u32),
}

pub struct Lowered {
    pub unit: Unit,
    pub facts: Facts,
}

pub fn lower(program: &Program, graph: &Graph, linking: Linking, detail: Detail) -> Result<Lowered, Diagnostic> {
    let mut lowering = Lowering {
        program,
        graph,
        linking,
        builder: UnitBuilder::new(&graph[program.module].identity.name),
        abi: Abi::new(&program.types),
        functions: index_vec![None; program.functions.len()],
        globals: index_vec![None; program.globals.len()],
        texts: FxHashMap::default(),
        waiting: VecDeque::new(),
        shared_names: symbols::shared_names(graph, program.module, detail),
        bare_names: FxHashMap::default(),
        clash: None,
        debug: detail.debug.then(|| DebugTables::new(graph, program.module)),
    };
    lowering.program.own_globals.iter().for_each(|&global| _ = lowering.global_symbol(global));
    program
        .own_functions
        .iter()
        .chain(&program.initialiser)
        .for_each(|&function| _ = lowering.function_symbol(function));
    lowering.add_aliases();
    while let Some((function, symbol)) = lowering.waiting.pop_front() {
        lowering.function(function, symbol);
    }
    let facts = lowering.facts();
    if linking == Linking::Alone {
        let initialiser = program.initialiser.map(|function| lowering.function_symbol(function));
        lowering.builder.unit.constructors.extend(initialiser);
        if facts.main.is_some() {
            entry::add_main(&mut lowering.builder, &Start { initialisers: Vec::new(), function: facts.main.as_ref() });
        }
    }
    let unit = Unit { debug: lowering.debug.map(|tables| tables.unit), ..lowering.builder.unit };
    lowering.clash.map_or(Ok(Lowered { unit, facts }), Err)
}

struct Lowering<'a> {
    program: &'a Program,
    graph: &'a Graph,
    linking: Linking,
    builder: UnitBuilder,
    abi: Abi<'a>,
    functions: IndexVec<FunctionId, Option<SymbolId>>,
    globals: IndexVec<GlobalId, Option<SymbolId>>,
    texts: FxHashMap<Rc<[u8]>, SymbolId>,
    /// Functions that have a symbol and still need their code.
    waiting: VecDeque<(FunctionId, SymbolId)>,
    /// The module's own names that other Units may refer to.
    shared_names: FxHashSet<&'a str>,
    /// For [`Linking::Alone`]: the declaration that each bare name stands for, or `None` for C's.
    bare_names: FxHashMap<&'a str, Option<Def>>,
    clash: Option<Diagnostic>,
    debug: Option<DebugTables>,
}

impl Lowering<'_> {
    fn facts(&mut self) -> Facts {
        let program = self.program;
        let mut entry_point = |function: FunctionId| {
            let symbol = self.function_symbol(function);
            let signature = self.abi.convention(&program.functions[function].signature, &[]).signature;
            EntryPoint {
                name: program.functions[function].name.clone(),
                symbol: self.builder.unit.symbols[symbol].name.clone(),
                signature,
            }
        };
        let is_test = |function: &&FunctionId| {
            let function = &program.functions[**function];
            let is_plain = matches!(function.origin, Origin::Declared { .. })
                && !program.types.is_aggregate(function.signature.result);
            is_plain && function.name.starts_with("test_") && function.signature.parameters.is_empty()
        };
        let (main, initialiser) = (program.main.map(&mut entry_point), program.initialiser.map(&mut entry_point));
        let tests = program.own_functions.iter().filter(is_test).map(|&function| entry_point(function)).collect();
        let foreign = self
            .builder
            .unit
            .symbols
            .iter()
            .filter(|symbol| symbol.linkage == Linkage::Foreign)
            .map(|symbol| &symbol.name);
        let is_runtime =
            |name: &str| !self.graph[library::RUNTIME].summary().find(Namespace::Function, name).is_empty();
        let runtime_calls = foreign.filter(|name| is_runtime(name)).cloned().collect();
        Facts { initialiser: initialiser.map(|it| it.symbol), main, tests, runtime_calls }
    }
}
