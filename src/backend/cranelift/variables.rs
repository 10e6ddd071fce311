//! Keeps a function's plain variables in SSA values, so that Cranelift is given no loads or stores for them.
//!
//! One pass is enough, because lowering lays code out as the source has it: a loop lies between its header and
//! its last jump back, and a variable is stored on every path before it is loaded. Both are checked as they are used.

use cranelift_codegen::entity::packed_option::PackedOption;
use cranelift_codegen::ir::{self, Block, Inst, StackSlot, Value};
use oxc_index::{IndexVec, index_vec};
use smallvec::SmallVec;

use crate::unit::slots;
use crate::unit::{Address, Base, BlockId, Function, Instruction, SlotId, Unit};

/// Each branch keeps a value for each variable. Any further ones stay in memory.
const MAX_VARIABLES: usize = Set::BITS as usize;

/// Where the others are. `None` for a variable.
pub type Slots = IndexVec<SlotId, Option<StackSlot>>;

/// A bit for each variable.
type Set = u64;

#[derive(Clone, Copy)]
pub struct SsaVariable(u8);

#[derive(Clone, Default)]
struct BlockState {
    predecessors: u32,
    /// For the header of a loop, what the loop stores.
    stored_in_loop: Set,
    /// The branches to it that are waiting for it to start, each with the values there.
    waiting: SmallVec<(Inst, Snapshot), 2>,
    /// Once it has started: the variables that are its parameters, and the values at its top.
    start: Option<(Set, Snapshot)>,
}

/// Where a value for each variable begins in `snapshots`.
#[derive(Clone, Copy)]
struct Snapshot(usize);

pub struct Variables {
    of_slot: IndexVec<SlotId, Option<SsaVariable>>,
    /// `None` until it is stored.
    current: Vec<PackedOption<Value>>,
    snapshots: Vec<PackedOption<Value>>,
    blocks: IndexVec<BlockId, BlockState>,
}

impl Variables {
    pub fn new(unit: &Unit, function: &Function, may_promote: bool) -> Self {
        let mut numbers = (0..if may_promote { MAX_VARIABLES as u8 } else { 0 }).map(SsaVariable);
        let mut scalars = slots::variables(unit, function);
        // A debugger reads and writes these in memory.
        function.debug.iter().flat_map(|debug| &debug.variables).for_each(|variable| scalars[variable.slot] = None);
        let of_slot: IndexVec<_, _> = scalars.iter().map(|scalar| scalar.and_then(|_| numbers.next())).collect();
        let mut variables = Self {
            current: vec![None.into(); of_slot.iter().flatten().count()],
            of_slot,
            snapshots: Vec::new(),
            blocks: index_vec![BlockState::default(); function.block_count as usize],
        };
        variables.survey(function);
        variables
    }

    fn survey(&mut self, function: &Function) {
        let mut labels: IndexVec<BlockId, _> = index_vec![None; self.blocks.len()];
        let mut last_stores = [0; MAX_VARIABLES];
        for (position, instruction) in function.code.iter().enumerate() {
            let reach = |target: BlockId| {
                self.blocks[target].predecessors += 1;
                if let Some(header) = labels[target] {
                    let stored = (0..self.current.len()).filter(|&index| last_stores[index] > header);
                    self.blocks[target].stored_in_loop = stored.fold(0, |set, index| set | 1 << index);
                }
            };
            match instruction {
                Instruction::Label(block) => labels[*block] = Some(position),
                Instruction::Store(address, _) => {
                    self.at(*address).into_iter().for_each(|variable| last_stores[usize::from(variable.0)] = position);
                }
                Instruction::Jump(_) | Instruction::Branch { .. } | Instruction::Switch(_) => {
                    instruction.successors().for_each(reach)
                }
                _ => {}
            }
        }
    }

    pub fn at(&self, address: Address) -> Option<SsaVariable> {
        match address.base {
            Base::Slot(slot) => self.of_slot[slot],
            Base::Value(_) => None,
        }
    }

    pub fn get(&self, variable: SsaVariable) -> Value {
        self.current[usize::from(variable.0)].expect("a variable is stored before it is loaded")
    }

    pub fn set(&mut self, variable: SsaVariable, value: Value) {
        self.current[usize::from(variable.0)] = value.into();
    }

    pub fn has_one_predecessor(&self, block: BlockId) -> bool {
        self.blocks[block].predecessors == 1
    }

    /// Notes a branch that was just made. The blocks of a Unit keep their numbers in Cranelift, and any others
    /// have one predecessor and no stores.
    pub fn branch(&mut self, function: &mut ir::Function, branch: Inst) {
        let here = self.snapshot();
        let graph = &function.dfg;
        let destinations = graph.insts[branch].branch_destination(&graph.jump_tables, &graph.exception_tables);
        let mut targets: SmallVec<Block, 2> = destinations.iter().map(|call| call.block(&graph.value_lists)).collect();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let Some(state) = self.blocks.get_mut(BlockId::from_raw(target.as_u32())) else { continue };
            let Some((parameters, top)) = state.start else {
                state.waiting.push((branch, here));
                continue;
            };
            let is_unchanged =
                |index| self.value(top, index).is_none_or(|value| Some(value) == self.value(here, index));
            assert!((0..self.current.len()).all(|index| parameters >> index & 1 == 1 || is_unchanged(index)));
            self.pass(function, branch, target, parameters, here);
        }
    }

    /// Starts a block, with a parameter for each variable that does not always arrive with one value.
    pub fn enter(&mut self, function: &mut ir::Function, id: BlockId) {
        let (block, waiting) = (Block::from_u32(id.raw()), std::mem::take(&mut self.blocks[id].waiting));
        let mut parameters = 0;
        for index in 0..self.current.len() {
            let arriving = waiting.iter().map(|&(_, snapshot)| self.value(snapshot, index));
            let first = arriving.clone().next().flatten().filter(|_| arriving.clone().all(|value| value.is_some()));
            let varies =
                self.blocks[id].stored_in_loop >> index & 1 == 1 || arriving.clone().any(|value| value != first);
            self.current[index] = match first {
                Some(value) if varies => {
                    parameters |= 1 << index;
                    let ty = function.dfg.value_type(value);
                    function.dfg.append_block_param(block, ty).into()
                }
                _ => first.into(),
            };
        }
        for (branch, snapshot) in waiting {
            self.pass(function, branch, block, parameters, snapshot);
        }
        self.blocks[id].start = Some((parameters, self.snapshot()));
    }

    fn pass(&self, function: &mut ir::Function, branch: Inst, target: Block, parameters: Set, snapshot: Snapshot) {
        if parameters == 0 {
            return;
        }
        let graph = &mut function.dfg;
        for call in graph.insts[branch].branch_destination_mut(&mut graph.jump_tables, &mut graph.exception_tables) {
            if call.block(&graph.value_lists) == target {
                for index in (0..self.current.len()).filter(|index| parameters >> index & 1 == 1) {
                    let value = self.value(snapshot, index).expect("a variable keeps a value all through a loop");
                    call.append_argument(value, &mut graph.value_lists);
                }
            }
        }
    }

    fn snapshot(&mut self) -> Snapshot {
        self.snapshots.extend_from_slice(&self.current);
        Snapshot(self.snapshots.len() - self.current.len())
    }

    fn value(&self, snapshot: Snapshot, index: usize) -> Option<Value> {
        self.snapshots[snapshot.0 + index].expand()
    }
}
