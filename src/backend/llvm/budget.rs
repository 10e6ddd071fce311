//! Keeps the functions that the optimiser works on to a moderate size, since several of its passes take more than
//! linear time. LLVM itself lets a caller grow without bound. Sizes are counts of a Unit's instructions.

use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use crate::unit::{Callee, Function, Instruction, Linkage, SymbolId, Unit, ValueId};

/// A larger function is not optimised at all.
const MAX_OPTIMISED: usize = 30_000;
/// A function takes in callees until they add up to this.
const MAX_GROWTH: usize = 8_000;
/// A callee of this size is no larger than its call, once optimised, so it always fits.
const TRIVIAL: usize = 32;
/// Roughly the largest callee that LLVM inlines at many calls.
const MAX_REPEATED: usize = 400;
/// LLVM inlines a private function of nearly any size at its only call, so a chain of them is copied over and over.
const MAX_MOVED: usize = 2_000;

/// Long enough to be worth searching for what later steps are slow over.
pub fn is_long(function: &Function) -> bool {
    function.code.len() > MAX_REPEATED
}

pub fn is_too_large(function: &Function) -> bool {
    function.code.len() > MAX_OPTIMISED
}

pub fn calls_to_keep(unit: &Unit) -> FxHashSet<(SymbolId, ValueId)> {
    let mut survey =
        Survey { unit, symbols: index_vec![Usage::default(); unit.symbols.len()], kept: FxHashSet::default() };
    for function in &unit.functions {
        survey.symbols[function.symbol].body = Some(function);
        direct_calls(function).for_each(|(_, callee)| survey.symbols[callee].calls += 1);
    }
    for function in &unit.functions {
        survey.size(function.symbol);
    }
    survey.kept
}

#[derive(Clone, Default)]
struct Usage<'a> {
    /// Until it is measured.
    body: Option<&'a Function>,
    calls: usize,
    /// With whatever is likely to be inlined into it.
    size: usize,
}

struct Survey<'a> {
    unit: &'a Unit,
    symbols: IndexVec<SymbolId, Usage<'a>>,
    kept: FxHashSet<(SymbolId, ValueId)>,
}

impl Survey<'_> {
    /// A function that is in a cycle or in another Unit counts as empty.
    fn size(&mut self, symbol: SymbolId) -> usize {
        let Some(function) = self.symbols[symbol].body.take() else { return self.symbols[symbol].size };
        let mut growth = 0;
        for (call, callee) in direct_calls(function) {
            let size = self.size(callee);
            let is_only_call =
                self.symbols[callee].calls == 1 && self.unit.symbols[callee].linkage == Linkage::Internal;
            if size > MAX_MOVED || size > TRIVIAL && growth > MAX_GROWTH {
                self.kept.insert((symbol, call));
            } else if is_only_call || size > TRIVIAL && size <= MAX_REPEATED {
                growth += size;
            }
        }
        self.symbols[symbol].size = function.code.len() + growth;
        self.symbols[symbol].size
    }
}

fn direct_calls(function: &Function) -> impl Iterator<Item = (ValueId, SymbolId)> {
    function.code.iter_enumerated().filter_map(|(id, instruction)| match instruction {
        Instruction::Call(call) if let Callee::Direct(callee) = call.callee => Some((id, callee)),
        _ => None,
    })
}
