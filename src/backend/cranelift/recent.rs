//! Remembers the latest pure instructions of a block, so that `a[i] = a[i] + 1` computes its address once.

use std::hash::BuildHasher;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, InstBuilderBase, InstructionData, Type, Value};
use rustc_hash::FxBuildHasher;

const SIZE: usize = 64;

/// A value from another block may not dominate, and would be spilled if it did.
type Computation = (Option<Block>, InstructionData, Type);

/// A newer instruction evicts whichever has the same hash.
pub struct Recent([Option<(Computation, Value)>; SIZE]);

impl Recent {
    pub fn new() -> Self {
        Self([None; SIZE])
    }

    pub fn reuse_or_emit(&mut self, cursor: &mut FuncCursor, data: InstructionData, ty: Type) -> Value {
        let key = (cursor.current_block(), data, ty);
        let entry = &mut self.0[FxBuildHasher.hash_one(data) as usize % SIZE];
        if let Some((_, value)) = entry.filter(|(known, _)| *known == key) {
            return value;
        }
        let (instruction, graph) = cursor.ins().build(data, ty);
        entry.insert((key, graph.first_result(instruction))).1
    }
}
