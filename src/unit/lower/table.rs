//! Large literals of arrays and structs, whose constants are data and not code.

use super::state::FunctionLowering;
use crate::elaborate::program::{NodeId, NodeKind};
use crate::types::Position;
use crate::unit::{Address, Instruction, Scalar, SymbolId, Table};

/// Fewer constants are stored one by one, which an optimiser sees through more easily.
const MIN_CONSTANTS: usize = 16;

/// A table that is nearly all gaps would be far larger than its stores.
const MAX_BYTES_PER_CONSTANT: u64 = 512;

/// A literal with those inside it opened up.
pub struct Literal {
    node: NodeId,
    constants: Vec<(Position, NodeId)>,
    /// In the order of evaluation.
    pub computed: Vec<(Position, NodeId)>,
}

impl FunctionLowering<'_, '_> {
    /// `None` unless `node` is a literal that deserves a table.
    pub fn tabular(&self, node: NodeId) -> Option<Literal> {
        let NodeKind::Aggregate { .. } = self.kind(node) else { return None };
        let size = Some(self.unit.abi.layout(self.ty(node)).size).filter(|&size| size >= MIN_CONSTANTS as u64)?;
        let mut literal = Literal { node, constants: Vec::new(), computed: Vec::new() };
        let mut waiting = vec![(Position { offset: 0, bits: None }, node)];
        while let Some((position, part)) = waiting.pop() {
            let part = self.without_pointer_casts(part);
            match *self.kind(part) {
                NodeKind::Aggregate { ref parts, .. } => {
                    let within =
                        |&(at, part): &(Position, _)| (Position { offset: position.offset + at.offset, ..at }, part);
                    waiting.extend(parts.iter().rev().map(within));
                }
                NodeKind::Constant(_) => literal.constants.push((position, part)),
                // Loaders fill in only aligned addresses.
                _ if self.is_symbol(part) && position.offset % 8 == 0 => literal.constants.push((position, part)),
                _ => literal.computed.push((position, part)),
            }
        }
        let count = literal.constants.len();
        (count >= MIN_CONSTANTS && size / count as u64 <= MAX_BYTES_PER_CONSTANT).then_some(literal)
    }

    /// Of read-only data that holds the literal's constants, and is otherwise zero.
    pub fn table(&mut self, literal: &Literal) -> Address {
        let layout = self.unit.abi.layout(self.ty(literal.node));
        let mut table = Table { bytes: vec![0; layout.size as usize], align: layout.align, addresses: Vec::new() };
        for &(position, part) in &literal.constants {
            let NodeKind::Constant(bits) = *self.kind(part) else {
                table.align = table.align.max(8);
                table.addresses.push((position.offset, self.symbol(part)));
                continue;
            };
            let scalar = self.scalar(part);
            let (shift, width) =
                position.bits.map_or((0, 8 * scalar.size()), |bits| (bits.shift.into(), bits.width.into()));
            let field = (u128::from(machine_bits(scalar, bits)) & ((1 << width) - 1)) << shift;
            let bytes = &mut table.bytes[position.offset as usize..][..u32::div_ceil(shift + width, 8) as usize];
            bytes.iter_mut().zip(field.to_le_bytes()).for_each(|(byte, part)| *byte |= part);
        }
        table.addresses.sort_unstable();
        self.data(table)
    }

    pub fn data(&mut self, table: Table) -> Address {
        let symbol = self.unit.table_symbol(table);
        self.code.emit(Instruction::SymbolAddress(symbol)).into()
    }

    /// The table itself, if `node` is a wholly constant one. It can then be read without a copy.
    pub fn constant_table(&mut self, node: NodeId) -> Option<Address> {
        self.tabular(node).filter(|literal| literal.computed.is_empty()).map(|literal| self.table(&literal))
    }

    fn without_pointer_casts(&self, mut node: NodeId) -> NodeId {
        while let NodeKind::Convert(operand) = *self.kind(node)
            && [node, operand].iter().all(|&side| self.scalar(side) == Scalar::Pointer)
        {
            node = operand;
        }
        node
    }

    fn is_symbol(&self, node: NodeId) -> bool {
        match *self.kind(node) {
            NodeKind::Text(_) | NodeKind::Function(_) => true,
            NodeKind::AddressOf(place) => matches!(self.kind(place), NodeKind::Global(_)),
            _ => false,
        }
    }

    fn symbol(&mut self, node: NodeId) -> SymbolId {
        match *self.kind(node) {
            NodeKind::Text(ref text) => self.unit.literal_symbol(text, self.ty(node)),
            NodeKind::Function(function) => self.unit.function_symbol(function),
            NodeKind::Global(global) => self.unit.global_symbol(global),
            NodeKind::AddressOf(place) => self.symbol(place),
            _ => unreachable!("the node is the address of a symbol"),
        }
    }
}

/// A node keeps any float as a `float64`.
pub fn machine_bits(scalar: Scalar, bits: u64) -> u64 {
    if scalar == Scalar::F32 { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
}
