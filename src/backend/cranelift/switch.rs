//! Turns a `switch` into a binary search, with a jump table wherever its cases lie close together.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value, types};

/// Fewer cases than this are tested one by one.
const MIN_TABLE_CASES: usize = 4;
const MAX_ENTRIES_PER_CASE: u64 = 4;

/// `subject` is an `I64`, and `cases` ascend.
pub fn dispatch(cursor: &mut FuncCursor, subject: Value, cases: &[(u64, Block)], default: Block) {
    match *cases {
        _ if cases.len() < MIN_TABLE_CASES => {
            for &(value, block) in cases {
                leave_if(cursor, IntCC::Equal, subject, value, block);
            }
            cursor.ins().jump(default, []);
        }
        [(low, _), .., (high, _)] if high - low < cases.len() as u64 * MAX_ENTRIES_PER_CASE => {
            let index = cursor.ins().iadd_imm_s(subject, low.wrapping_neg().cast_signed());
            leave_if(cursor, IntCC::UnsignedGreaterThan, index, high - low, default);
            let index = cursor.ins().ireduce(types::I32, index);
            let mut targets = vec![default; (high - low) as usize + 1];
            for &(value, block) in cases {
                targets[(value - low) as usize] = block;
            }
            let entries: Vec<_> = targets.into_iter().map(|block| cursor.func.dfg.block_call(block, [])).collect();
            let default = cursor.func.dfg.block_call(default, []);
            let table = cursor.func.create_jump_table(JumpTableData::new(default, &entries));
            cursor.ins().br_table(index, table);
        }
        _ => {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let upper_block = cursor.func.dfg.make_block();
            leave_if(cursor, IntCC::UnsignedGreaterThanOrEqual, subject, upper[0].0, upper_block);
            dispatch(cursor, subject, lower, default);
            cursor.insert_block(upper_block);
            dispatch(cursor, subject, upper, default);
        }
    }
}

/// Goes to `target` if the comparison holds, and carries on in a new block otherwise.
fn leave_if(cursor: &mut FuncCursor, comparison: IntCC, subject: Value, value: u64, target: Block) {
    let holds = cursor.ins().icmp_imm_s(comparison, subject, value.cast_signed());
    let next = cursor.func.dfg.make_block();
    cursor.ins().brif(holds, target, [], next, []);
    cursor.insert_block(next);
}
