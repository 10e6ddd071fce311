//! The rules for blocks and the paths through them.

use anyhow::{Context, Result, ensure};
use oxc_index::{IndexVec, define_index_type, index_vec};

use crate::unit::{Address, Base, BlockId, Function, Instruction, SlotId, Unit, ValueId, slots};

define_index_type! {
    /// A block's position in the code, which its id says nothing about.
    struct Rank = u32;
}

/// A block's place in the tree of dominators.
#[derive(Clone, Copy)]
struct Lineage {
    parent: Rank,
    /// A further ancestor, chosen so that any climb takes logarithmically many steps.
    leap: Rank,
    depth: u32,
}

#[derive(Default)]
pub struct Blocks {
    holding: IndexVec<ValueId, Rank>,
    /// Only those above it. A jump back adds no path that dominance or a first store could depend on.
    predecessors: IndexVec<Rank, Vec<Rank>>,
    lineages: IndexVec<Rank, Lineage>,
}

impl Blocks {
    pub fn of(function: &Function) -> Result<Self> {
        let mut blocks = Self::default();
        let mut ranks: IndexVec<BlockId, Option<Rank>> = index_vec![None; function.block_count as usize];
        let mut waiting: IndexVec<BlockId, Vec<Rank>> = index_vec![Vec::new(); ranks.len()];
        // For each header of a loop, the last block that jumps back to it.
        let mut loop_ends: IndexVec<Rank, Option<Rank>> = IndexVec::new();
        let mut open = None;
        for (at, instruction) in function.code.iter().enumerate() {
            if let Instruction::Label(block) = *instruction {
                ensure!(open.is_none(), "the block above %{at} has no terminator");
                ensure!((at == 0) == (block == 0), "block 0 is not the entry");
                ensure!(ranks.get(block) == Some(&None), "the label %{at} is repeated or out of range");
                ensure!(at == 0 || !waiting[block].is_empty(), "nothing above reaches the block at %{at}");
                blocks.add(std::mem::take(&mut waiting[block]));
                open = Some(loop_ends.push(None));
                ranks[block] = open;
            }
            let here = open.with_context(|| format!("%{at} is in no block"))?;
            blocks.holding.push(here);
            for successor in instruction.successors() {
                ensure!(successor != 0 && successor < ranks.len(), "%{at} jumps to the entry or out of range");
                match ranks[successor] {
                    Some(header) => {
                        ensure!(
                            blocks.meet(header, here) == header,
                            "%{at} jumps back to what is not its loop's header"
                        );
                        loop_ends[header] = Some(here);
                    }
                    None => waiting[successor].push(here),
                }
            }
            open = open.filter(|_| !is_terminator(instruction));
        }
        ensure!(open.is_none() && !function.code.is_empty(), "the last block has no terminator");
        ensure!(waiting.iter().all(Vec::is_empty), "a jump leads to a block that has no label");
        check_nesting(&loop_ends)?;
        Ok(blocks)
    }

    fn add(&mut self, predecessors: Vec<Rank>) {
        let lineage = match predecessors.iter().copied().reduce(|one, other| self.meet(one, other)) {
            Some(parent) => {
                let near = self.lineages[parent];
                let far = self.lineages[near.leap];
                let is_even = near.depth - far.depth == far.depth - self.lineages[far.leap].depth;
                Lineage { parent, leap: if is_even { far.leap } else { parent }, depth: near.depth + 1 }
            }
            None => Lineage { parent: Rank::new(0), leap: Rank::new(0), depth: 0 },
        };
        self.lineages.push(lineage);
        self.predecessors.push(predecessors);
    }

    /// The nearest block that dominates both. A dominator lies above, so the lower of the two must climb.
    fn meet(&self, mut one: Rank, mut other: Rank) -> Rank {
        while one != other {
            let (upper, Lineage { parent, leap, .. }) = (one.min(other), self.lineages[one.max(other)]);
            (one, other) = (upper, if leap >= upper { leap } else { parent });
        }
        one
    }

    pub fn is_in_entry(&self, at: ValueId) -> bool {
        self.holding[at] == 0
    }

    pub fn is_available(&self, value: ValueId, at: ValueId) -> bool {
        value < at && self.meet(self.holding[value], self.holding[at]) == self.holding[value]
    }

    /// Each plain variable must be stored on every path to a load.
    pub fn check_variables(&self, unit: &Unit, function: &Function) -> Result<()> {
        let variables = slots::variables(unit, function);
        let variable = |address: Address| match address.base {
            Base::Slot(slot) => variables[slot].map(|_| slot),
            Base::Value(_) => None,
        };
        let bit = |slot: SlotId| (slot.index() / 128, 1_u128 << (slot.index() % 128));
        let mut stored: IndexVec<Rank, Vec<u128>> = IndexVec::new();
        for (at, instruction) in function.code.iter_enumerated() {
            let here = self.holding[at];
            match *instruction {
                Instruction::Label(_) => {
                    let arriving = self.predecessors[here].iter().map(|&rank| stored[rank].clone());
                    let common = arriving.reduce(|one, other| one.iter().zip(other).map(|(a, b)| a & b).collect());
                    stored.push(common.unwrap_or_else(|| vec![0; variables.len().div_ceil(128)]));
                }
                Instruction::Store(address, _) if let Some((word, bit)) = variable(address).map(bit) => {
                    stored[here][word] |= bit;
                }
                Instruction::Load(_, address) if let Some((word, bit)) = variable(address).map(bit) => {
                    ensure!(stored[here][word] & bit != 0, "%{} may load a variable before any store", at.index());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_terminator(instruction: &Instruction) -> bool {
    instruction.successors().next().is_some()
        || matches!(instruction, Instruction::Return(_) | Instruction::Unreachable)
}

fn check_nesting(loop_ends: &IndexVec<Rank, Option<Rank>>) -> Result<()> {
    let mut enclosing: Vec<Rank> = Vec::new();
    for (header, end) in loop_ends.iter_enumerated().filter_map(|(header, end)| Some((header, (*end)?))) {
        while enclosing.pop_if(|outer_end| *outer_end < header).is_some() {}
        ensure!(
            enclosing.last().is_none_or(|&outer_end| end <= outer_end),
            "a loop's block lies past its last jump back"
        );
        enclosing.push(end);
    }
    Ok(())
}
