//! Cuts very long sums, since selecting instructions takes more than quadratic time in the terms of one.

use anyhow::Result;
use inkwell::context::Context;
use inkwell::values::{BasicValueEnum, FunctionValue, InstructionOpcode, Operand};
use rustc_hash::FxHashMap;

const MAX_TERMS: usize = 64;

/// Once it is optimised. A cut is a piece of assembly that is empty, but that nothing sees through.
pub fn cut<'ctx>(context: &'ctx Context, function: FunctionValue<'ctx>) -> Result<()> {
    let builder = context.create_builder();
    for block in function.get_basic_block_iter() {
        let mut terms = FxHashMap::default();
        for sum in block.get_instructions().filter(|it| it.get_opcode() == InstructionOpcode::Add) {
            let mut total = 0;
            for (index, operand) in (0..).zip(sum.get_operands()) {
                let Some(Operand::Value(BasicValueEnum::IntValue(part))) = operand else { continue };
                let mut count = part.as_instruction().and_then(|it| terms.get(&it).copied()).unwrap_or(1);
                if count >= MAX_TERMS && matches!(part.get_type().get_bit_width(), 8 | 16 | 32 | 64) {
                    let ty = part.get_type().fn_type(&[part.get_type().into()], false);
                    let nothing =
                        context.create_inline_asm(ty, String::new(), "=r,0".into(), false, false, None, false);
                    builder.position_before(&sum);
                    let same = builder.build_indirect_call(ty, nothing, &[part.into()], "")?;
                    sum.set_operand(index, same.try_as_basic_value().unwrap_basic());
                    count = 1;
                }
                total = usize::saturating_add(total, count);
            }
            terms.insert(sum, total);
        }
    }
    Ok(())
}
