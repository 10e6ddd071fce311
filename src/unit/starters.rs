//! Functions that run the top-level code of a module, after that of all that it imports.
//!
//! Each test starts from its own module. A list of initialisers for each would grow as the square of the project, so
//! the program follows the imports when it runs, in the order in which a build does.

use compact_str::{CompactString, format_compact};

use super::builder::{FunctionBuilder, UnitBuilder};
use super::{Contents, Data, Instruction, Layout, Linkage, Scalar, Signature};

pub struct StartingModule<'a> {
    pub initialiser: Option<&'a str>,
    /// Indices of other modules.
    pub imports: Vec<usize>,
}

pub struct Starters<'a> {
    modules: Vec<StartingModule<'a>>,
    /// `None` for a module that leads to no top-level code.
    names: Vec<Option<CompactString>>,
}

impl<'a> Starters<'a> {
    pub fn new(modules: Vec<StartingModule<'a>>) -> Self {
        let mut importers = vec![Vec::new(); modules.len()];
        for (index, module) in modules.iter().enumerate() {
            module.imports.iter().for_each(|&import| importers[import].push(index));
        }
        let mut names = vec![None; modules.len()];
        let mut waiting = Vec::from_iter((0..modules.len()).filter(|&index| modules[index].initialiser.is_some()));
        while let Some(index) = waiting.pop() {
            names[index].get_or_insert_with(|| format_compact!("pyxc.start.{index}"));
            waiting.append(&mut importers[index]);
        }
        Self { modules, names }
    }

    pub fn of(&self, module: usize) -> Option<&str> {
        self.names[module].as_deref()
    }

    pub(super) fn define(&self, unit: &mut UnitBuilder) {
        let (plain, count) = (Signature::default(), self.modules.len() as u64);
        let has_begun = unit.symbol("pyxc.begun".into(), Linkage::Internal, None);
        unit.unit.data.push(Data { symbol: has_begun, contents: Contents::Zeroed(Layout { size: count, align: 1 }) });
        for (index, module) in self.modules.iter().enumerate() {
            let Some(name) = self.of(index) else { continue };
            let mut code = FunctionBuilder::new(0);
            let flags = code.emit(Instruction::SymbolAddress(has_begun));
            let (flag, done, begin) = (code.displace(flags.into(), index as i64), code.block(), code.block());
            let condition = code.emit(Instruction::Load(Scalar::I8, flag));
            code.end(Instruction::Branch { condition, then: done, otherwise: begin });
            code.start(begin);
            let yes = code.constant(Scalar::I8, 1);
            code.emit(Instruction::Store(flag, yes));
            let imports = module.imports.iter().filter_map(|&import| Some((self.of(import)?, Linkage::Internal)));
            for (callee, linkage) in imports.chain(module.initialiser.map(|own| (own, Linkage::Imported))) {
                code.call(unit.function(callee, linkage, &plain), &[]);
            }
            code.start(done);
            code.end(Instruction::Return([None; 2]));
            let signature = unit.signature(&plain);
            let symbol = unit.symbol(name.into(), Linkage::Internal, Some(signature));
            unit.unit.functions.push(code.finish(symbol, Vec::new(), None));
        }
    }
}
