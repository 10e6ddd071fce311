//! Both sides of a call: passing and receiving arguments and results.

use compact_str::{CompactString, format_compact};
use smallvec::SmallVec;

use super::abi::{Convention, Eightbyte, Passing};
use super::state::{FunctionLowering, Lowering};
use crate::elaborate::program::{FunctionId, LocalId, NodeId, NodeKind};
use crate::types::{Signature, TypeId};
use crate::unit::builder::FunctionBuilder;
use crate::unit::{Access, Address, Callee, Instruction, Linkage, SymbolId, ValueId, run_time};

type Values = SmallVec<ValueId, 6>;

impl FunctionLowering<'_, '_> {
    /// Puts each parameter in its variable, and gives the names of the lowered parameters.
    pub fn receive_parameters(&mut self, convention: &Convention) -> Vec<CompactString> {
        let count = convention.signature.parameters.len() as u32;
        let values: Values = (0..count).map(|index| self.code.emit(Instruction::Parameter(index))).collect();
        let mut names = Vec::new();
        if matches!(convention.result, Passing::Memory) {
            self.result_address = Some(values[0].into());
            names.push("result".into());
        }
        for (id, passing) in (0..).map(LocalId::new).zip(&convention.parameters) {
            let (local, values) = (&self.body.locals[id], &values[names.len()..]);
            match passing {
                Passing::Scalar(_) => {
                    let address = self.local(id);
                    self.code.emit(Instruction::Store(address, values[0]));
                }
                Passing::Pieces(pieces) => {
                    let address = self.local(id);
                    // A record of padding may arrive as nothing and leave in a register.
                    if pieces.is_empty() {
                        self.zero(address, local.ty);
                    }
                    self.store_pieces(address, local.ty, pieces, values);
                    names.extend((0..pieces.len()).map(|index| format_compact!("{}.{index}", local.name)));
                }
                // The copy is already this function's own, but a debugger needs a slot.
                Passing::Memory
                    if self.scopes.is_none()
                        && self.unit.abi.layout(local.ty).align <= self.unit.abi.padded(local.ty).align =>
                {
                    self.locals[id] = Some(values[0].into())
                }
                Passing::Memory => {
                    let address = self.local(id);
                    self.copy(address, values[0].into(), local.ty);
                }
            }
            names.extend((!matches!(passing, Passing::Pieces(_))).then(|| local.name.clone()));
            self.describe_variable(id, Some(id.raw() + 1));
        }
        names
    }

    pub fn return_statement(&mut self, value: Option<NodeId>) {
        let mut results = Values::new();
        match (value, self.result.clone(), self.result_address) {
            (None, ..) => {}
            (Some(value), _, Some(address)) => self.initialise(address, value),
            (Some(value), Passing::Pieces(pieces), _) => self.load_pieces(value, &pieces, &mut results),
            (Some(value), ..) => results.push(self.value(value)),
        }
        self.return_values(&results);
    }

    /// A struct or array that it returns is put at `destination`.
    pub fn call(
        &mut self,
        node: NodeId,
        callee: NodeId,
        arguments: &[NodeId],
        destination: Option<Address>,
    ) -> ValueId {
        let signature = self.unit.program.types.signature(self.ty(callee)).expect("a callee is a function pointer");
        let callee = match *self.kind(callee) {
            NodeKind::Function(function) => Callee::Direct(self.unit.callee(function)),
            _ => Callee::Indirect(self.value(callee)),
        };
        self.invoke(node, callee, &signature, None, arguments, destination)
    }

    pub fn call_init(&mut self, node: NodeId, init: FunctionId, object: Address, arguments: &[NodeId]) {
        let (callee, receiver) = (Callee::Direct(self.unit.function_symbol(init)), self.code.pointer_to(object));
        self.invoke(node, callee, &self.unit.program.functions[init].signature, Some(receiver), arguments, None);
    }

    fn invoke(
        &mut self,
        node: NodeId,
        callee: Callee,
        signature: &Signature,
        receiver: Option<ValueId>,
        arguments: &[NodeId],
        destination: Option<Address>,
    ) -> ValueId {
        let given = usize::from(receiver.is_some());
        let extra: Vec<_> =
            arguments[signature.parameters.len() - given..].iter().map(|&argument| self.ty(argument)).collect();
        let convention = self.unit.abi.convention(signature, &extra);
        let mut values = Values::new();
        if matches!(convention.result, Passing::Memory) {
            let address = destination.unwrap_or_else(|| self.code.temporary(self.unit.abi.layout(signature.result)));
            values.push(self.code.pointer_to(address));
        }
        values.extend(receiver);
        for (index, (&argument, passing)) in arguments.iter().zip(&convention.parameters[given..]).enumerate() {
            match passing {
                Passing::Scalar(_) => values.push(self.value(argument)),
                Passing::Pieces(pieces) => self.load_pieces(argument, pieces, &mut values),
                Passing::Memory => values.push(self.stack_argument(argument, &arguments[index + 1..])),
            }
        }
        self.position_call(self.start_of(node));
        let call = self.code.call((callee, self.unit.builder.signature(&convention.signature)), &values);
        if let (Passing::Pieces(pieces), Some(destination)) = (&convention.result, destination) {
            let second = if pieces.len() == 2 { self.code.emit(Instruction::SecondResult(call)) } else { call };
            self.store_pieces(destination, signature.result, pieces, &[call, second]);
        }
        call
    }

    /// The call itself copies the bytes, so they need a copy here only if a later argument could change them.
    fn stack_argument(&mut self, argument: NodeId, later: &[NodeId]) -> ValueId {
        let padded = self.unit.abi.padded(self.ty(argument));
        let is_inert = |node: &NodeId| {
            matches!(self.kind(*node), NodeKind::Constant(_) | NodeKind::Local(_) | NodeKind::Global(_))
        };
        // A packed struct may hold the value, and the call's copy relies on any alignment above a stack slot's.
        let is_usable = padded == self.unit.abi.layout(self.ty(argument))
            && padded.align == self.unit.abi.rules.stack_slot()
            && !self.is_volatile(argument);
        let address = if is_usable && later.iter().all(is_inert) {
            self.address(argument)
        } else {
            let copy = self.code.temporary(padded);
            self.initialise(copy, argument);
            copy
        };
        self.code.pointer_to(address)
    }

    fn is_volatile(&self, node: NodeId) -> bool {
        self.body.nodes[node].access != Access::Plain || self.unit.program.types.has_volatile(self.ty(node))
    }

    /// Whether the last piece is wider than what is left of the value, as for 3 bytes in an `I32`.
    fn overhangs(&self, ty: TypeId, pieces: &[Eightbyte]) -> bool {
        pieces
            .last()
            .is_some_and(|&(offset, scalar)| offset as u64 + u64::from(scalar.size()) > self.unit.abi.layout(ty).size)
    }

    fn load_pieces(&mut self, node: NodeId, pieces: &[Eightbyte], out: &mut Values) {
        let ty = self.ty(node);
        let address = if self.overhangs(ty, pieces) || self.is_volatile(node) {
            let copy = self.code.temporary(self.unit.abi.padded(ty));
            self.initialise(copy, node);
            copy
        } else {
            self.address(node)
        };
        let load = |&(offset, scalar): &Eightbyte| {
            self.code.emit(Instruction::Load(scalar, Address { offset: address.offset + offset, ..address }))
        };
        out.extend(pieces.iter().map(load));
    }

    fn store_pieces(&mut self, destination: Address, ty: TypeId, pieces: &[Eightbyte], values: &[ValueId]) {
        let address =
            if self.overhangs(ty, pieces) { self.code.temporary(self.unit.abi.padded(ty)) } else { destination };
        for (&(offset, _), &value) in pieces.iter().zip(values) {
            self.code.emit(Instruction::Store(Address { offset: address.offset + offset, ..address }, value));
        }
        if address != destination {
            self.copy(destination, address, ty);
        }
    }
}

impl Lowering<'_> {
    /// Only a call goes to a wrapper, so that the function's address stays C's.
    fn callee(&mut self, function: FunctionId) -> SymbolId {
        let symbol = self.function_symbol(function);
        if self.fills_memory { run_time::filling(&mut self.builder, symbol) } else { symbol }
    }

    /// Gives C a name for a function that another Unit defines, which an alias cannot do.
    pub(super) fn forward(&mut self, name: &str, target: SymbolId) {
        let Some(signature) = self.builder.unit.symbols[target].signature else { return };
        let symbol = self.builder.symbol(name.into(), Linkage::Public, Some(signature));
        let lowered = &self.builder.unit.signatures[signature];
        let mut code = FunctionBuilder::new(0);
        let arguments: Values =
            (0..lowered.parameters.len() as u32).map(|index| code.emit(Instruction::Parameter(index))).collect();
        let call = code.call((Callee::Direct(target), signature), &arguments);
        let second = (lowered.results.len() == 2).then(|| code.emit(Instruction::SecondResult(call)));
        code.end(Instruction::Return([lowered.results.first().map(|_| call), second]));
        self.builder.unit.functions.push(code.finish(symbol, vec!["".into(); arguments.len()], None));
    }
}
