//! A module's Units: what each starts from, and what the module tells the Units that are generated around it.

use compact_str::CompactString;
use rustc_hash::FxHashSet;

use super::abi::Abi;
use super::state::{DebugTables, Lowering};
use crate::analysis::{Origin, Sharing};
use crate::elaborate::program::{FunctionId, Home, Program};
use crate::modules::{Detail, library};
use crate::unit::builder::UnitBuilder;
use crate::unit::entry::{self, EntryPoint, ModuleHooks, Start};
use crate::unit::linkage::{LinkName, LinkageTable, Residence};
use crate::unit::sites::{SiteFile, SiteTable};
use crate::unit::{Linkage, SymbolId, Unit, run_time};

#[derive(Default)]
pub struct Lowered {
    /// One, unless the module is so large that it is cut up.
    pub units: Vec<Unit>,
    /// One for each Unit.
    pub sites: Vec<SiteTable>,
    pub hooks: ModuleHooks,
    /// The symbols of the general instances that the Units mention.
    pub needs: Vec<CompactString>,
    /// All that they lead to, but for the general ones that the build has.
    pub instances: Vec<LoweredInstance>,
}

pub struct LoweredInstance {
    pub symbol: CompactString,
    pub is_general: bool,
    pub unit: Unit,
    pub sites: SiteTable,
    pub needs: Vec<CompactString>,
}

/// `is_compiled` tells whether the build has the general instance with a symbol.
pub fn lower(
    program: &Program,
    table: &LinkageTable,
    detail: Detail,
    has_checks: bool,
    is_compiled: &dyn Fn(&str) -> bool,
) -> Lowered {
    let begin = |residence, home: &Home| Lowering {
        program,
        table,
        residence,
        builder: UnitBuilder::new(&home.module.name),
        abi: Abi::new(&program.types),
        functions: Default::default(),
        globals: Default::default(),
        needs: Vec::new(),
        texts: Default::default(),
        strs: Default::default(),
        waiting: Default::default(),
        has_checks,
        fills_memory: has_checks && !detail.inlines && !table.starts_itself,
        sites: Default::default(),
        debug: detail.debug.then(|| DebugTables::new(home)),
    };
    let symbol_of = |id: FunctionId| &table.functions[id].as_ref().expect("a Unit has mentioned it").symbol;
    let is_general =
        |id: FunctionId| matches!(program.functions[id].origin, Origin::Declared { sharing: Sharing::General, .. });
    let general = |needs: &[FunctionId]| {
        Vec::from_iter(needs.iter().filter(|&&id| is_general(id)).map(|&id| symbol_of(id).clone()))
    };

    let (mut lowered, mut waiting) = (Lowered::default(), Vec::new());
    for index in 0..table.unit_count {
        let mut lowering = begin(Residence::Module(index), &program.home);
        lowering.own_declarations(&mut lowered.hooks);
        let (unit, sites) = lowering.finish(&mut lowered.hooks, &mut waiting);
        lowered.units.push(unit);
        lowered.sites.push(sites);
    }
    lowered.needs = general(&waiting);
    let mut seen = FxHashSet::default();
    while let Some(id) = waiting.pop() {
        let (symbol, is_general, first_need) = (symbol_of(id), is_general(id), waiting.len());
        if !seen.insert(symbol) || is_general && is_compiled(symbol) {
            continue;
        }
        let body = program.bodies[id].as_ref().expect("only the bodies of compiled instances are skipped");
        let mut lowering = begin(Residence::Apart, &body.home);
        lowering.function_symbol(id);
        lowering.waiting_functions();
        let (unit, sites) = lowering.finish(&mut lowered.hooks, &mut waiting);
        let needs = general(&waiting[first_need..]);
        lowered.instances.push(LoweredInstance { symbol: symbol.clone(), is_general, unit, sites, needs });
    }
    lowered
}

impl Lowering<'_> {
    fn own_declarations(&mut self, hooks: &mut ModuleHooks) {
        self.sites.file(SiteFile::Own);
        let (program, table, residence) = (self.program, self.table, self.residence);
        let is_here = |link: &Option<LinkName>| link.as_ref().is_some_and(|link| link.residence == residence);
        for &global in program.own_globals.iter().filter(|&&id| is_here(&table.globals[id])) {
            self.global_symbol(global);
        }
        for &id in program.own_functions.iter().chain(&program.initialiser).filter(|&&id| is_here(&table.functions[id]))
        {
            let symbol = self.function_symbol(id);
            self.note_entry_point(id, symbol, hooks);
        }
        self.add_aliases();
        self.waiting_functions();
        if table.starts_itself {
            let initialiser = program.initialiser.map(|function| self.function_symbol(function));
            self.builder.unit.constructors.extend(initialiser);
            if hooks.main.is_some() {
                entry::add_main(&mut self.builder, &Start { initialisers: Vec::new(), function: hooks.main.as_ref() });
            }
        }
    }

    fn waiting_functions(&mut self) {
        while let Some((function, symbol)) = self.waiting.pop_front() {
            self.function(function, symbol);
        }
    }

    /// Adds the instances that the Unit mentions to `needs`.
    fn finish(self, hooks: &mut ModuleHooks, needs: &mut Vec<FunctionId>) -> (Unit, SiteTable) {
        needs.extend(self.needs);
        let foreign = self.builder.unit.symbols.iter().filter(|symbol| symbol.linkage == Linkage::Foreign);
        hooks
            .runtime_calls
            .extend(foreign.map(|it| &it.name).filter(|name| library::is_runtime_function(name)).cloned());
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
