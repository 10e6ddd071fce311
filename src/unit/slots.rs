//! Finds the slots of a function that are plain variables.

use oxc_index::{IndexVec, index_vec};

use super::{Access, Address, Base, Function, Instruction, Scalar, SlotId, Unit, ValueId};

/// The type of each slot that is only ever loaded and stored whole, as that type.
pub fn variables(unit: &Unit, function: &Function) -> IndexVec<SlotId, Option<Scalar>> {
    let mut variables = index_vec![None; function.slots.len()];
    let mut is_memory: IndexVec<SlotId, bool> = index_vec![false; function.slots.len()];
    let mut note = |address: Address, access: Option<Scalar>| {
        let Base::Slot(slot) = address.base else { return };
        let is_whole = access.is_some_and(|scalar| u64::from(scalar.size()) == function.slots[slot].layout.size);
        is_memory[slot] |= address.access != Access::Plain;
        is_memory[slot] |= address.offset != 0 || !is_whole || variables[slot].or(access) != access;
        variables[slot] = access.filter(|_| !is_memory[slot]);
    };
    let mut types = IndexVec::with_capacity(function.code.len());
    for instruction in &function.code {
        match *instruction {
            Instruction::Load(scalar, address) => note(address, Some(scalar)),
            Instruction::Store(address, value) => note(address, types[value]),
            Instruction::AddressOf(address)
            | Instruction::Zero { to: address, .. }
            | Instruction::FetchAdd(address, _)
            | Instruction::CompareExchange { address, .. } => note(address, None),
            Instruction::Copy { to, from, .. } => [to, from].into_iter().for_each(|address| note(address, None)),
            _ => {}
        }
        types.push(type_of(instruction, &types, unit, function));
    }
    variables
}

/// What an instruction yields, given the types of those above it.
pub(super) fn type_of(
    instruction: &Instruction,
    earlier: &IndexVec<ValueId, Option<Scalar>>,
    unit: &Unit,
    function: &Function,
) -> Option<Scalar> {
    let result = |call: &Instruction, index: usize| match call {
        Instruction::Call(call) => unit.signatures[call.signature].results.get(index).map(|&(scalar, _)| scalar),
        _ => None,
    };
    match *instruction {
        Instruction::Constant(scalar, _) | Instruction::Load(scalar, _) | Instruction::Convert(_, _, scalar) => {
            Some(scalar)
        }
        Instruction::SymbolAddress(_) | Instruction::AddressOf(_) | Instruction::Offset { .. } => Some(Scalar::Pointer),
        Instruction::Unary(_, operand) | Instruction::Binary(_, operand, _) => earlier[operand],
        Instruction::FetchAdd(_, operand) | Instruction::CompareExchange { new: operand, .. } => earlier[operand],
        Instruction::Compare(..) => Some(Scalar::I8),
        Instruction::Parameter(index) => {
            Some(unit.signatures[unit.symbols[function.symbol].signature?].parameters[index as usize].scalar())
        }
        Instruction::SecondResult(call) => result(&function.code[call], 1),
        _ => result(instruction, 0),
    }
}
