//! Memory: where things are, and how structs and arrays get there.

use super::abi::integer_of_size;
use super::state::FunctionLowering;
use crate::elaborate::program::{LocalId, NodeId, NodeKind};
use crate::syntax::with_stack;
use crate::types::{Bits, Position, TypeId};
use crate::unit::{Access, Address, BinaryOp, Instruction, Scalar, ValueId};

/// Where a scalar is.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Address,
    bits: Option<Bits>,
    pub scalar: Scalar,
    is_signed: bool,
}

impl Place {
    pub fn is_atomic(self) -> bool {
        self.address.access == Access::Atomic && self.bits.is_none()
    }

    /// What an atomic instruction takes it as.
    pub fn bits_scalar(self) -> Scalar {
        if self.scalar.is_float() { integer_of_size(self.scalar.size().into()) } else { self.scalar }
    }
}

impl FunctionLowering<'_, '_> {
    #[inline]
    pub fn local(&mut self, id: LocalId) -> Address {
        let local = &self.body.locals[id];
        *self.locals[id].get_or_insert_with(|| self.code.slot(&local.name, self.unit.abi.layout(local.ty)).into())
    }

    /// Of a place, or else of a temporary that holds the value.
    pub fn address(&mut self, node: NodeId) -> Address {
        Address { access: self.body.nodes[node].access, ..self.locate(node) }
    }

    fn locate(&mut self, node: NodeId) -> Address {
        match *self.kind(node) {
            NodeKind::Local(local) => self.local(local),
            NodeKind::Global(global) => {
                self.code.emit(Instruction::SymbolAddress(self.unit.global_symbol(global))).into()
            }
            NodeKind::Dereference(pointer) => self.pointee(pointer),
            NodeKind::Present(whole) => {
                let address = with_stack(|| self.address(whole));
                self.check_presence(node, address);
                address
            }
            NodeKind::Field(base, position) => {
                let is_object = self.unit.program.types.is_handle(self.ty(base));
                let base = with_stack(|| if is_object { self.value(base).into() } else { self.address(base) });
                self.code.displace(base, position.offset as i64)
            }
            NodeKind::Element { index, base, .. } if self.unit.program.types.is_aggregate(self.ty(base)) => {
                self.element(node, index, |this| with_stack(|| this.address(base)))
            }
            NodeKind::Element { index, base, .. } => self.element(node, index, |this| this.pointee(base)),
            _ => {
                let temporary = self.code.temporary(self.unit.abi.layout(self.ty(node)));
                self.initialise(temporary, node);
                temporary
            }
        }
    }

    /// As `address`, for what is only read. A constant table is then not copied.
    pub fn source(&mut self, node: NodeId) -> Address {
        match *self.kind(node) {
            NodeKind::Element { index, base, .. } if matches!(self.kind(base), NodeKind::Aggregate { .. }) => {
                self.element(node, index, |this| this.source(base))
            }
            _ => self.constant_table(node).unwrap_or_else(|| self.address(node)),
        }
    }

    fn element(&mut self, node: NodeId, index: NodeId, first: impl Fn(&mut Self) -> Address) -> Address {
        let stride = self.unit.abi.layout(self.ty(node)).size as i64;
        let limit = self.limit_to_check(node);
        if let (&NodeKind::Constant(index), None) = (self.kind(index), limit) {
            let first = first(self);
            return self.code.displace(first, (index as i64).wrapping_mul(stride));
        }
        let (value, first) = (self.value(index), first(self));
        if let Some(limit) = limit {
            self.check_index(node, (index, value), limit);
        }
        let base = self.code.pointer_to(first);
        self.code.emit(Instruction::Offset { base, index: value, stride }).into()
    }

    fn pointee(&mut self, pointer: NodeId) -> Address {
        match *self.kind(pointer) {
            NodeKind::AddressOf(place) => with_stack(|| self.address(place)),
            _ => self.value(pointer).into(),
        }
    }

    /// Builds the value of `node` at `destination`, which nothing else can yet see.
    pub fn initialise(&mut self, destination: Address, node: NodeId) {
        let ty = self.ty(node);
        let source = match *self.kind(node) {
            NodeKind::Conditional { condition, then, otherwise } => {
                return self.select(condition, then, otherwise, |this, arm| this.initialise(destination, arm));
            }
            _ if self.unit.abi.scalar(ty).is_some() => {
                let value = self.value(node);
                self.code.emit(Instruction::Store(destination, value));
                return;
            }
            NodeKind::Sequence(ref steps) => {
                let last = self.all_but_last(steps);
                return with_stack(|| self.initialise(destination, last));
            }
            NodeKind::Aggregate { .. } if let Some(literal) = self.tabular(node) => {
                let table = self.table(&literal);
                self.copy(destination, table, ty);
                return self.initialise_parts(destination, &literal.computed);
            }
            NodeKind::Aggregate { ref parts, is_full } => {
                if !is_full && !self.covers(parts, ty) {
                    self.zero(destination, ty);
                }
                return self.initialise_parts(destination, parts);
            }
            NodeKind::Call(callee, ref arguments) => {
                return with_stack(|| _ = self.call(node, callee, arguments, Some(destination)));
            }
            NodeKind::Construct(init, ref arguments) => {
                self.zero(destination, ty);
                return with_stack(|| self.call_init(node, init, destination, arguments));
            }
            NodeKind::Assign { target, value } => with_stack(|| self.assign_aggregate(target, value)),
            _ => self.source(node),
        };
        self.position_access(node);
        self.copy(destination, source, ty);
    }

    /// Whether the parts leave no byte of a `ty` out.
    fn covers(&self, parts: &[(Position, NodeId)], ty: TypeId) -> bool {
        let size = |&(position, part): &(Position, NodeId)| {
            position.bits.is_none().then(|| self.unit.abi.layout(self.ty(part)).size)
        };
        let mut offsets = Vec::from_iter(parts.iter().map(|part| (part.0.offset, size(part))));
        offsets.sort_unstable();
        let end = offsets.into_iter().try_fold(0, |end, (offset, size)| (offset == end).then_some(end + size?));
        end == Some(self.unit.abi.layout(ty).size)
    }

    fn initialise_parts(&mut self, whole: Address, parts: &[(Position, NodeId)]) {
        parts.iter().for_each(|&(position, part)| with_stack(|| self.initialise_part(whole, position, part)));
    }

    fn initialise_part(&mut self, whole: Address, position: Position, part: NodeId) {
        let address = self.code.displace(whole, position.offset as i64);
        if position.bits.is_none() {
            return self.initialise(address, part);
        }
        let value = self.value(part);
        self.store(self.place_at(address, position.bits, part), value);
    }

    /// The value is finished before any of it is stored, since it may be made from the target. No temporary's is.
    pub fn assign_aggregate(&mut self, target: NodeId, value: NodeId) -> Address {
        if let NodeKind::Local(local) = *self.kind(target)
            && self.body.locals[local].name.is_empty()
        {
            let address = self.local(local);
            self.initialise(address, value);
            return address;
        }
        let (to, from) = (self.address(target), self.source(value));
        self.copy(to, from, self.ty(target));
        // Another thread or a device may change the target at once.
        if to.access == Access::Plain { to } else { from }
    }

    pub fn copy(&mut self, to: Address, from: Address, ty: TypeId) {
        let size = self.unit.abi.layout(ty).size;
        if [to, from].iter().any(|side| side.access == Access::Atomic) && matches!(size, 1 | 2 | 4 | 8) {
            let bits = self.code.emit(Instruction::Load(integer_of_size(size), from));
            self.code.emit(Instruction::Store(to, bits));
        } else if size > 0 {
            self.code.emit(Instruction::Copy { to: self.in_bulk(to, ty), from: self.in_bulk(from, ty), size });
        }
    }

    /// For reading or writing all of a `ty`, in any number of steps.
    fn in_bulk(&self, address: Address, ty: TypeId) -> Address {
        let is_volatile = address.access != Access::Plain || self.unit.program.types.has_volatile(ty);
        Address { access: if is_volatile { Access::Volatile } else { Access::Plain }, ..address }
    }

    pub fn zero(&mut self, to: Address, ty: TypeId) {
        let to = self.in_bulk(to, ty);
        let instruction = match (self.unit.abi.scalar(ty), self.unit.abi.layout(ty).size) {
            (Some(scalar), _) => Instruction::Store(to, self.code.constant(scalar, 0)),
            (None, 0) => return,
            (None, size) => Instruction::Zero { to, size },
        };
        self.code.emit(instruction);
    }

    pub fn place(&mut self, node: NodeId) -> Place {
        let address = self.address(node);
        self.place_of(address, node)
    }

    pub fn read(&mut self, node: NodeId) -> ValueId {
        let address = self.source(node);
        self.position_access(node);
        self.load(self.place_of(address, node))
    }

    fn place_of(&self, address: Address, node: NodeId) -> Place {
        self.place_at(
            address,
            if let NodeKind::Field(_, position) = self.kind(node) { position.bits } else { None },
            node,
        )
    }

    fn place_at(&self, address: Address, bits: Option<Bits>, like: NodeId) -> Place {
        Place { address, bits, scalar: self.scalar(like), is_signed: self.is_signed(self.ty(like)) }
    }

    pub fn load(&mut self, place: Place) -> ValueId {
        if place.is_atomic() {
            let bits = self.code.emit(Instruction::Load(place.bits_scalar(), place.address));
            return self.reinterpret(bits, place.scalar, place);
        }
        let Some(bits) = place.bits else { return self.code.emit(Instruction::Load(place.scalar, place.address)) };
        let mut whole = self.code.constant(Scalar::I64, 0);
        for (address, distance) in bytes_of(place.address, bits) {
            let byte = self.code.emit(Instruction::Load(Scalar::I8, address));
            let byte = self.resize(byte, Scalar::I8, Scalar::I64, false);
            let part = self.shift(byte, distance);
            whole = self.code.emit(Instruction::Binary(BinaryOp::Or, whole, part));
        }
        self.narrow(whole, place, bits)
    }

    /// Gives what the place then holds, which for a bit-field may be less than `value`.
    pub fn store(&mut self, place: Place, value: ValueId) -> ValueId {
        let Some(bits) = place.bits else {
            let stored = if place.is_atomic() { self.reinterpret(value, place.bits_scalar(), place) } else { value };
            self.code.emit(Instruction::Store(place.address, stored));
            return value;
        };
        let whole = self.resize(value, place.scalar, Scalar::I64, false);
        let field_mask = (u128::MAX >> (128 - u32::from(bits.width))) << bits.shift;
        for ((address, distance), mask) in bytes_of(place.address, bits).zip(field_mask.to_le_bytes()) {
            let part = self.shift(whole, -distance);
            let (new, old) = (
                self.resize(part, Scalar::I64, Scalar::I8, false),
                self.code.emit(Instruction::Load(Scalar::I8, address)),
            );
            let [new, old] = [(new, mask), (old, !mask)]
                .map(|(byte, mask)| self.with_constant(BinaryOp::And, byte, Scalar::I8, mask.into()));
            let merged = self.code.emit(Instruction::Binary(BinaryOp::Or, new, old));
            self.code.emit(Instruction::Store(address, merged));
        }
        self.narrow(whole, place, bits)
    }

    fn with_constant(&mut self, op: BinaryOp, value: ValueId, scalar: Scalar, constant: u64) -> ValueId {
        let constant = self.code.constant(scalar, constant);
        self.code.emit(Instruction::Binary(op, value, constant))
    }

    /// Leftwards, or rightwards if `distance` is negative.
    fn shift(&mut self, value: ValueId, distance: i32) -> ValueId {
        let op = if distance < 0 { BinaryOp::ShiftRightUnsigned } else { BinaryOp::ShiftLeft };
        self.with_constant(op, value, Scalar::I64, distance.unsigned_abs().into())
    }

    /// The low bits of `whole` that a bit-field holds, extended to its type.
    fn narrow(&mut self, whole: ValueId, place: Place, bits: Bits) -> ValueId {
        let unused = 64 - bits.width;
        let raised = self.shift(whole, unused.into());
        let op = if place.is_signed { BinaryOp::ShiftRight } else { BinaryOp::ShiftRightUnsigned };
        let extended = self.with_constant(op, raised, Scalar::I64, unused.into());
        self.resize(extended, Scalar::I64, place.scalar, false)
    }
}

/// The bytes that a bit-field touches, and which of its bits each starts at. Going by bytes never reaches past
/// the end of a packed struct.
fn bytes_of(first: Address, bits: Bits) -> impl Iterator<Item = (Address, i32)> {
    let count = i32::from((bits.shift + bits.width).div_ceil(8));
    (0..count).map(move |index| (Address { offset: first.offset + index, ..first }, 8 * index - i32::from(bits.shift)))
}
