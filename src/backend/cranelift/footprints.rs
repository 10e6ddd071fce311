//! Sees that each statement has code of its own.
//!
//! Cranelift folds a copy, a constant, a load or a comparison into whatever uses it, even in a later statement. A
//! debugger would then skip the line, and a fault would name the wrong one. A store in between prevents both.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::entity::EntityRef;
use cranelift_codegen::ir::{Inst, InstBuilder, Opcode, StackSlot, StackSlotData, StackSlotKind, types};

use super::vocabulary::POINTER;
use crate::unit::Instruction;

#[derive(Default)]
pub struct Footprints {
    /// How many instructions there were when the statement began, if that was in this block.
    start: Option<usize>,
    /// Nothing reads it.
    slot: Option<StackSlot>,
}

impl Footprints {
    /// `code` starts with the instruction that is about to be translated.
    #[inline]
    pub fn before(&mut self, code: &[Instruction], cursor: &mut FuncCursor) {
        match code {
            // This falls within a statement.
            [Instruction::Position { .. }, Instruction::Call(_), ..] => {}
            [Instruction::Position { .. }, ..] => {
                self.end_statement(cursor);
                self.start = Some(cursor.func.dfg.num_insts());
            }
            [Instruction::Jump(_), ..] => self.end_statement(cursor),
            [Instruction::Label(_), ..] => self.start = None,
            _ => {}
        }
    }

    fn end_statement(&mut self, cursor: &mut FuncCursor) {
        use Opcode::{F32const, F64const, Fcmp, Icmp, Iconst, Load, StackAddr};
        let (graph, count) = (&cursor.func.dfg, cursor.func.dfg.num_insts());
        let may_vanish =
            |inst| [Iconst, F32const, F64const, StackAddr, Load, Icmp, Fcmp].contains(&graph.insts[inst].opcode());
        if self.start.is_some_and(|start| start == count || may_vanish(Inst::new(count - 1))) {
            let byte = StackSlotData::new(StackSlotKind::ExplicitSlot, 1, 0);
            let slot = *self.slot.get_or_insert_with(|| cursor.func.create_sized_stack_slot(byte));
            let zero = cursor.ins().iconst(types::I8, 0);
            cursor.ins().stack_store(POINTER, zero, slot, 0);
        }
    }
}
