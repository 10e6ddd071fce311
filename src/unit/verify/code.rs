//! The rules for each instruction and its operands.

use anyhow::{Context, Result, ensure};
use oxc_index::IndexVec;

use super::flow::Blocks;
use crate::unit::{
    Access, Address, Base, BinaryOp, Call, Callee, Comparison, Conversion, Function, Instruction, Scalar, Signature,
    UnaryOp, Unit, ValueId, slots,
};

struct CodeCheck<'a> {
    unit: &'a Unit,
    function: &'a Function,
    signature: &'a Signature,
    blocks: &'a Blocks,
    /// Of the instructions above the one that is being checked.
    types: IndexVec<ValueId, Option<Scalar>>,
}

pub fn check(unit: &Unit, function: &Function, signature: &Signature, blocks: &Blocks) -> Result<()> {
    let mut checked = CodeCheck { unit, function, signature, blocks, types: IndexVec::new() };
    for (at, instruction) in function.code.iter().enumerate() {
        checked.check(instruction).with_context(|| format!("at %{at}, {instruction:?}"))?;
        checked.types.push(slots::type_of(instruction, &checked.types, unit, function));
    }
    Ok(())
}

fn is_integer(scalar: Scalar) -> bool {
    !scalar.is_float() && scalar != Scalar::Pointer
}

fn fits(bits: u64, scalar: Scalar) -> bool {
    u128::from(bits) >> (8 * scalar.size()) == 0
}

fn converts(conversion: Conversion, from: Scalar, to: Scalar) -> bool {
    let are_integers = is_integer(from) && is_integer(to);
    match conversion {
        Conversion::Truncate => are_integers && to.size() < from.size(),
        Conversion::SignExtend | Conversion::ZeroExtend => are_integers && to.size() > from.size(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => is_integer(from) && to.is_float(),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from.is_float() && is_integer(to),
        Conversion::FloatToFloat => from.is_float() && to.is_float() && from != to,
        Conversion::IntegerToPointer => (from, to) == (Scalar::I64, Scalar::Pointer),
        Conversion::PointerToInteger => (from, to) == (Scalar::Pointer, Scalar::I64),
    }
}

impl CodeCheck<'_> {
    fn check(&self, instruction: &Instruction) -> Result<()> {
        let here = self.types.next_idx();
        let is_sound = match *instruction {
            Instruction::Label(_) | Instruction::Jump(_) | Instruction::Unreachable => true,
            Instruction::Position { scope, .. } => {
                scope < self.function.debug.as_ref().map_or(1, |debug| debug.scopes.len())
            }
            Instruction::Parameter(index) => {
                self.blocks.is_in_entry(here) && (index as usize) < self.signature.parameters.len()
            }
            Instruction::Constant(scalar, bits) => fits(bits, scalar),
            Instruction::SymbolAddress(symbol) => symbol < self.unit.symbols.len(),
            Instruction::AddressOf(address) => self.is_address(address)?,
            Instruction::Offset { base, index, .. } => {
                (self.type_of(base)?, self.type_of(index)?) == (Scalar::Pointer, Scalar::I64)
            }
            Instruction::Load(scalar, address) => self.holds(address, scalar)?,
            Instruction::Store(address, value) => self.holds(address, self.type_of(value)?)?,
            Instruction::FetchAdd(address, value) => self.is_address(address)? && is_integer(self.type_of(value)?),
            Instruction::CompareExchange { address, expected, new } => {
                self.is_address(address)? && !self.common_type(expected, new)?.is_float()
            }
            Instruction::Copy { to, from, .. } => self.is_range(to)? && self.is_range(from)?,
            Instruction::Zero { to, .. } => self.is_range(to)?,
            Instruction::Unary(operator, operand) => {
                let scalar = self.type_of(operand)?;
                is_integer(scalar) || (scalar.is_float() && operator == UnaryOp::Negate)
            }
            Instruction::Binary(operator, left, right) => {
                use BinaryOp::{Add, Divide, Multiply, Subtract};
                let scalar = self.common_type(left, right)?;
                is_integer(scalar) || (scalar.is_float() && matches!(operator, Add | Subtract | Multiply | Divide))
            }
            Instruction::Compare(comparison, left, right) => {
                use Comparison::{Above, AboveOrEqual, Below, BelowOrEqual};
                let is_unsigned = matches!(comparison, Below | BelowOrEqual | Above | AboveOrEqual);
                !(self.common_type(left, right)?.is_float() && is_unsigned)
            }
            Instruction::Convert(conversion, value, to) => converts(conversion, self.type_of(value)?, to),
            Instruction::Call(ref call) => self.is_call(call)?,
            Instruction::SecondResult(call) => {
                let has_two = |call: &Call| self.unit.signatures[call.signature].results.len() == 2;
                call + 1 == here && matches!(&self.function.code[call], Instruction::Call(call) if has_two(call))
            }
            Instruction::Branch { condition, .. } => self.type_of(condition)? == Scalar::I8,
            Instruction::Switch(ref switch) => {
                let scalar = self.type_of(switch.subject)?;
                let ascends = switch.cases.is_sorted_by(|one, next| one.0 < next.0);
                is_integer(scalar) && ascends && switch.cases.iter().all(|&(bits, _)| fits(bits, scalar))
            }
            Instruction::Return(values) => {
                let results = self.signature.results.iter().map(|&(scalar, _)| scalar);
                values.is_sorted_by_key(Option::is_none) && self.have_types(values.into_iter().flatten(), results)?
            }
        };
        ensure!(is_sound, "the operands do not suit the instruction");
        Ok(())
    }

    fn type_of(&self, value: ValueId) -> Result<Scalar> {
        let is_available = self.blocks.is_available(value, self.types.next_idx());
        ensure!(is_available, "%{} is not defined above on every path", value.index());
        self.types[value].with_context(|| format!("%{} yields no value", value.index()))
    }

    fn common_type(&self, left: ValueId, right: ValueId) -> Result<Scalar> {
        let (left, right) = (self.type_of(left)?, self.type_of(right)?);
        ensure!(left == right, "the operands are {left:?} and {right:?}");
        Ok(left)
    }

    fn have_types(&self, values: impl Iterator<Item = ValueId>, wanted: impl Iterator<Item = Scalar>) -> Result<bool> {
        Ok(values.map(|value| self.type_of(value)).collect::<Result<Vec<_>>>()?.into_iter().eq(wanted))
    }

    fn is_address(&self, address: Address) -> Result<bool> {
        Ok(match address.base {
            Base::Slot(slot) => slot < self.function.slots.len(),
            Base::Value(pointer) => self.type_of(pointer)? == Scalar::Pointer,
        })
    }

    fn holds(&self, address: Address, scalar: Scalar) -> Result<bool> {
        Ok(self.is_address(address)? && !(address.access == Access::Atomic && scalar.is_float()))
    }

    fn is_range(&self, address: Address) -> Result<bool> {
        Ok(self.is_address(address)? && address.access != Access::Atomic)
    }

    fn is_call(&self, call: &Call) -> Result<bool> {
        let is_callable = match call.callee {
            Callee::Direct(symbol) => self.unit.symbols.get(symbol).is_some_and(|symbol| symbol.signature.is_some()),
            Callee::Indirect(pointer) => self.type_of(pointer)? == Scalar::Pointer,
        };
        let signature = self.unit.signatures.get(call.signature).context("the signature does not exist")?;
        let parameters = signature.parameters.iter().map(|parameter| parameter.scalar());
        Ok(is_callable && self.have_types(call.arguments.iter().copied(), parameters)?)
    }
}
