//! A module's Units: what each starts from, and what the module tells the Units that are generated around it.

use std::collections::VecDeque;

use index_vec::index_vec;
use rustc_hash::FxHashMap;

use super::abi::Abi;
use super::state::{DebugTables, Lowering};
use crate::elaborate::program::{FunctionId, Program};
use crate::modules::{Detail, library};
use crate::unit::builder::UnitBuilder;
use crate::unit::entry::{self, EntryPoint, ModuleHooks, Start};
use crate::unit::linkage::{LinkName, LinkageTable};
use crate::unit::sites::{SiteFile, SiteTable, SiteTableBuilder};
use crate::unit::{Linkage, SymbolId, Unit, run_time};

pub struct Lowered {
    /// One, unless the module is so large that it is cut up.
    pub units: Vec<Unit>,
    /// One for each Unit.
    pub sites: Vec<SiteTable>,
    pub hooks: ModuleHooks,
}

pub fn lower(program: &Program, table: &LinkageTable, detail: Detail, has_checks: bool) -> Lowered {
    let mut lowered = Lowered { units: Vec::new(), sites: Vec::new(), hooks: ModuleHooks::default() };
    for index in 0..table.unit_count {
        let lowering = Lowering {
            program,
            table,
            index,
            builder: UnitBuilder::new(&program.home.module.name),
            abi: Abi::new(&program.types),
            functions: index_vec![None; program.functions.len()],
            globals: index_vec![None; program.globals.len()],
            texts: FxHashMap::default(),
            waiting: VecDeque::new(),
            has_checks,
            fills_memory: has_checks && !detail.inlines && !table.starts_itself,
            sites: SiteTableBuilder::default(),
            debug: detail.debug.then(|| DebugTables::new(&program.home)),
        };
        let (unit, sites) = lowering.run(&mut lowered.hooks);
        lowered.units.push(unit);
        lowered.sites.push(sites);
    }
    lowered
}

impl Lowering<'_> {
    fn run(mut self, hooks: &mut ModuleHooks) -> (Unit, SiteTable) {
        self.sites.file(SiteFile::Own);
        let (program, table, index) = (self.program, self.table, self.index);
        let is_here = |link: &Option<LinkName>| link.as_ref().is_some_and(|link| link.unit == Some(index));
        for &global in program.own_globals.iter().filter(|&&id| is_here(&table.globals[id])) {
            self.global_symbol(global);
        }
        for &id in program.own_functions.iter().chain(&program.initialiser).filter(|&&id| is_here(&table.functions[id]))
        {
            let symbol = self.function_symbol(id);
            self.note_entry_point(id, symbol, hooks);
        }
        self.add_aliases();
        while let Some((function, symbol)) = self.waiting.pop_front() {
            self.function(function, symbol);
        }
        let foreign = self.builder.unit.symbols.iter().filter(|symbol| symbol.linkage == Linkage::Foreign);
        hooks
            .runtime_calls
            .extend(foreign.map(|it| &it.name).filter(|name| library::is_runtime_function(name)).cloned());
        if table.starts_itself {
            let initialiser = program.initialiser.map(|function| self.function_symbol(function));
            self.builder.unit.constructors.extend(initialiser);
            if hooks.main.is_some() {
                entry::add_main(&mut self.builder, &Start { initialisers: Vec::new(), function: hooks.main.as_ref() });
            }
        }
        let mut unit = Unit { debug: self.debug.map(|tables| tables.unit), ..self.builder.unit };
        run_time::wrap_threads(&mut unit);
        (unit, self.sites.finish())
    }

    fn note_entry_point(&self, id: FunctionId, symbol: SymbolId, hooks: &mut ModuleHooks) {
        let (program, function, unit) = (self.program, &self.program.functions[id], &self.builder.unit);
        let symbol = &unit.symbols[symbol];
        let entry_point = || EntryPoint {
            name: function.name.clone(),
            symbol: symbol.name.clone(),
            signature: symbol.signature.map(|id| unit.signatures[id].clone()).unwrap_or_default(),
        };
        if program.initialiser == Some(id) {
            hooks.initialiser = Some(symbol.name.clone());
        } else if program.main == Some(id) {
            hooks.main = Some(entry_point());
        } else if self.table.tests.contains(&id) {
            hooks.tests.push(entry_point());
        }
    }
}
