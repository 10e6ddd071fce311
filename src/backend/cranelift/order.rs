//! Makes Cranelift lay a function's blocks out in the order in which they are given.
//!
//! Left alone it puts the bodies of all loops last. Their variables are then live throughout the function, and its
//! register allocator visits each live value at each block.

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::ir::{Function, InstBuilder};

/// A function with the same blocks, each of which only leads to the next.
pub struct Chain(Context);

impl Chain {
    pub fn new() -> Self {
        Self(Context::new())
    }

    /// Compiling takes nothing from a dominator tree but its order of blocks. That need only define each value above
    /// its uses, as a Unit does.
    pub fn order_of(&mut self, function: &Function) -> &DominatorTree {
        self.0.clear();
        let mut cursor = FuncCursor::new(&mut self.0.func);
        for _ in 0..function.dfg.num_blocks() {
            cursor.func.dfg.make_block();
        }
        for block in &function.layout {
            if cursor.current_block().is_some() {
                cursor.ins().jump(block, []);
            }
            cursor.insert_block(block);
        }
        cursor.ins().return_(&[]);
        self.0.flowgraph();
        &self.0.domtree
    }
}
