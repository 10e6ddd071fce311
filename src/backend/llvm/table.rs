//! A table as LLVM spells it: a packed struct of runs of bytes, and the addresses between them.

use inkwell::context::Context;
use inkwell::types::StructType;
use inkwell::values::{BasicValueEnum, PointerValue, StructValue};

use super::types;
use crate::target::Target;
use crate::unit::{Scalar, SymbolId, Table};

/// For declaring it, before the symbols that it holds are declared.
pub fn ty<'ctx>(context: &'ctx Context, table: &Table) -> StructType<'ctx> {
    value(context, table, |_| types::scalar(context, Scalar::Pointer).into_pointer_type().const_null()).get_type()
}

pub fn value<'ctx>(
    context: &'ctx Context,
    table: &Table,
    address_of: impl Fn(SymbolId) -> PointerValue<'ctx>,
) -> StructValue<'ctx> {
    let run = |bytes: &[u8]| (!bytes.is_empty()).then(|| BasicValueEnum::from(context.const_string(bytes, false)));
    let (mut fields, mut done) = (Vec::new(), 0);
    for &(offset, symbol) in &table.addresses {
        fields.extend(run(&table.bytes[done..offset as usize]));
        fields.push(address_of(symbol).into());
        done = offset as usize + usize::from(Target::POINTER_SIZE);
    }
    fields.extend(run(&table.bytes[done..]));
    context.const_struct(&fields, true)
}
