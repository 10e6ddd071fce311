//! From a checked module to its Unit.

mod abi;
mod call;
mod debug;
mod dispatch;
mod exits;
mod expression;
mod function;
mod place;
mod symbols;
mod table;
mod update;

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::rc::Rc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::abi::Abi;
use self::debug::DebugTables;
use super::builder::UnitBuilder;
use super::entry::{self, EntryPoint, Facts, Start};
use super::{Linkage, SymbolId, Unit};
use crate::check::program::{FunctionId, GlobalId, Program};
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
    /// One, unless the module is so large that it is cut up.
    pub units: Vec<Unit>,
    pub facts: Facts,
}

/// One of the Units that a large module is cut into, so that they compile in parallel and an edit compiles one.
#[derive(Clone, Copy)]
struct Piece {
    index: usize,
    count: usize,
}

impl Piece {
    /// About 2,500 lines.
    const NODES: usize = 16_384;

    /// An optimiser and a debugger both want the whole module, and so does a name that cannot leave its Unit.
    fn count(program: &Program, linking: Linking, detail: Detail) -> usize {
        let is_whole = linking != Linking::Program
            || detail.inlines
            || detail.debug
            || program.has_private_instances
            || !program.offers.is_empty();
        let nodes: usize = program
            .own_functions
            .iter()
            .filter_map(|&id| program.functions[id].body.as_ref())
            .map(|body| body.nodes.len())
            .sum();
        if is_whole { 1 } else { (nodes / Self::NODES).min(program.own_functions.len()).next_power_of_two() }
    }

    /// A declaration is placed by its name, so that a new one moves no other.
    fn holds(self, name: &str) -> bool {
        self.count == 1 || FxBuildHasher.hash_one(name) as usize % self.count == self.index
    }
}

pub fn lower(program: &Program, graph: &Graph, linking: Linking, detail: Detail) -> Result<Lowered, Diagnostic> {
    let count = Piece::count(program, linking, detail);
    let shared_names = &symbols::shared_names(graph, program.module, detail);
    let mut lowered = Lowered { units: Vec::new(), facts: Facts::default() };
    for index in 0..count {
        let lowering = Lowering {
            program,
            graph,
            linking,
            piece: Piece { index, count },
            builder: UnitBuilder::new(&graph[program.module].identity.name),
            abi: Abi::new(&program.types),
            functions: index_vec![None; program.functions.len()],
            globals: index_vec![None; program.globals.len()],
            texts: FxHashMap::default(),
            waiting: VecDeque::new(),
            shared_names,
            bare_names: FxHashMap::default(),
            clash: None,
            debug: detail.debug.then(|| DebugTables::new(graph, program.module)),
        };
        lowered.units.push(lowering.run(&mut lowered.facts)?);
    }
    Ok(lowered)
}

struct Lowering<'a> {
    program: &'a Program,
    graph: &'a Graph,
    linking: Linking,
    piece: Piece,
    builder: UnitBuilder,
    abi: Abi<'a>,
    functions: IndexVec<FunctionId, Option<SymbolId>>,
    globals: IndexVec<GlobalId, Option<SymbolId>>,
    texts: FxHashMap<Rc<[u8]>, SymbolId>,
    /// Functions that have a symbol and still need their code.
    waiting: VecDeque<(FunctionId, SymbolId)>,
    /// The module's own names that other Units may refer to.
    shared_names: &'a FxHashSet<&'a str>,
    /// For [`Linking::Alone`]: the declaration that each bare name stands for, or `None` for C's.
    bare_names: FxHashMap<&'a str, Option<Def>>,
    clash: Option<Diagnostic>,
    debug: Option<DebugTables>,
}

impl Lowering<'_> {
    fn run(mut self, facts: &mut Facts) -> Result<Unit, Diagnostic> {
        let (program, piece) = (self.program, self.piece);
        for &global in program.own_globals.iter().filter(|&&id| piece.holds(&program.globals[id].name)) {
            self.global_symbol(global);
        }
        for &id in program
            .own_functions
            .iter()
            .chain(&program.initialiser)
            .filter(|&&id| piece.holds(&program.functions[id].name))
        {
            let symbol = self.function_symbol(id);
            self.note_entry_point(id, symbol, facts);
        }
        self.add_aliases();
        while let Some((function, symbol)) = self.waiting.pop_front() {
            self.function(function, symbol);
        }
        let foreign = self.builder.unit.symbols.iter().filter(|symbol| symbol.linkage == Linkage::Foreign);
        let is_runtime =
            |name: &str| !self.graph[library::RUNTIME].summary().find(Namespace::Function, name).is_empty();
        facts.runtime_calls.extend(foreign.map(|symbol| &symbol.name).filter(|name| is_runtime(name)).cloned());
        if self.linking == Linking::Alone {
            let initialiser = program.initialiser.map(|function| self.function_symbol(function));
            self.builder.unit.constructors.extend(initialiser);
            if facts.main.is_some() {
                entry::add_main(&mut self.builder, &Start { initialisers: Vec::new(), function: facts.main.as_ref() });
            }
        }
        self.clash.map_or(Ok(Unit { debug: self.debug.map(|tables| tables.unit), ..self.builder.unit }), Err)
    }

    fn note_entry_point(&self, id: FunctionId, symbol: SymbolId, facts: &mut Facts) {
        let (program, function, unit) = (self.program, &self.program.functions[id], &self.builder.unit);
        let symbol = &unit.symbols[symbol];
        let entry_point = || EntryPoint {
            name: function.name.clone(),
            symbol: symbol.name.clone(),
            signature: symbol.signature.map(|id| unit.signatures[id].clone()).unwrap_or_default(),
        };
        let is_plain =
            function.signature.parameters.is_empty() && !program.types.is_aggregate(function.signature.result);
        if program.initialiser == Some(id) {
            facts.initialiser = Some(symbol.name.clone());
        } else if program.main == Some(id) {
            facts.main = Some(entry_point());
        } else if is_plain && function.name.starts_with("test_") {
            facts.tests.push(entry_point());
        }
    }
}
