//! Finds the slots of a function that are plain variables.

use index_vec::{IndexVec, index_vec};

use crate::unit::{Address, Base, Function, Instruction, Scalar, SlotId};

#[derive(Clone, Copy, Default)]
pub struct SlotUse {
    /// A type that the whole slot is loaded as.
    pub scalar: Option<Scalar>,
    /// Whether anything but a `Load` or a `Store` at its start can reach it.
    pub is_aliased: bool,
}

pub fn uses(function: &Function) -> IndexVec<SlotId, SlotUse> {
    let mut uses = index_vec![SlotUse::default(); function.slots.len()];
    for instruction in &function.code {
        let aliased = match *instruction {
            Instruction::Load(scalar, Address { base: Base::Slot(slot), offset: 0 }) => {
                if u64::from(scalar.size()) == function.slots[slot].layout.size {
                    uses[slot].scalar = Some(scalar);
                }
                continue;
            }
            Instruction::Store(Address { offset: 0, .. }, _) => continue,
            Instruction::Load(_, address)
            | Instruction::Store(address, _)
            | Instruction::AddressOf(address)
            | Instruction::Zero { to: address, .. } => [address, address],
            Instruction::Copy { to, from, .. } => [to, from],
            _ => continue,
        };
        for address in aliased {
            if let Base::Slot(slot) = address.base {
                uses[slot].is_aliased = true;
            }
        }
    }
    uses
}
