//! Assembles a Unit and its functions, numbering things by first use.

use compact_str::CompactString;
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::debug::FunctionDebug;
use super::{
    Access, Address, Base, BlockId, Call, Callee, Contents, Data, Extension, Function, Instruction, Layout, Linkage,
    Parameter, Scalar, Signature, SignatureId, Slot, SlotId, Symbol, SymbolId, Unit, ValueId,
};

#[derive(Default)]
pub struct UnitBuilder {
    pub unit: Unit,
    /// An alias stands here for its target.
    pub symbols: FxHashMap<CompactString, SymbolId>,
    signatures: FxHashMap<Signature, SignatureId>,
}

impl UnitBuilder {
    pub fn new(name: &str) -> Self {
        Self { unit: Unit { name: name.into(), ..Unit::default() }, ..Self::default() }
    }

    /// To add to a finished Unit.
    pub fn resume(unit: Unit) -> Self {
        let symbols = unit.symbols.iter_enumerated().map(|(id, symbol)| (symbol.name.clone(), id));
        let symbols = symbols.chain(unit.aliases.iter().map(|alias| (alias.name.clone(), alias.target))).collect();
        Self { unit, symbols, ..Self::default() }
    }

    /// A new constant, with a NUL after it.
    pub fn text(&mut self, text: &[u8]) -> SymbolId {
        let symbol = self.unit.symbols.push(Symbol::new("".into(), Linkage::Internal, None));
        self.unit.data.push(Data { symbol, contents: Contents::Text([text, &[0]].concat()) });
        symbol
    }

    pub fn signature(&mut self, signature: &Signature) -> SignatureId {
        self.signatures.get(signature).copied().unwrap_or_else(|| {
            let id = self.unit.signatures.push(signature.clone());
            self.signatures.insert(signature.clone(), id);
            id
        })
    }

    /// The first mention of a name decides its linkage and signature.
    pub fn symbol(&mut self, name: CompactString, linkage: Linkage, signature: Option<SignatureId>) -> SymbolId {
        *self
            .symbols
            .entry(name.clone())
            .or_insert_with(|| self.unit.symbols.push(Symbol::new(name, linkage, signature)))
    }

    pub fn function(&mut self, name: &str, linkage: Linkage, signature: &Signature) -> (Callee, SignatureId) {
        let signature = self.signature(signature);
        (Callee::Direct(self.symbol(name.into(), linkage, Some(signature))), signature)
    }
}

/// Leaves out the blocks that nothing jumps to.
pub struct FunctionBuilder {
    slots: IndexVec<SlotId, Slot>,
    pub code: IndexVec<ValueId, Instruction>,
    is_reached: IndexVec<BlockId, bool>,
    /// Whether control can be at the end of `code`.
    pub is_open: bool,
}

impl FunctionBuilder {
    pub fn new(capacity: usize) -> Self {
        let mut code = IndexVec::with_capacity(capacity);
        code.push(Instruction::Label(BlockId::new(0)));
        Self { slots: IndexVec::new(), code, is_reached: IndexVec::from_vec(vec![true]), is_open: true }
    }

    pub fn finish(
        self,
        symbol: SymbolId,
        parameter_names: Vec<CompactString>,
        debug: Option<FunctionDebug>,
    ) -> Function {
        Function {
            symbol,
            site: None,
            parameter_names,
            slots: self.slots,
            block_count: self.is_reached.len() as u32,
            code: self.code,
            debug,
        }
    }

    #[inline]
    pub fn emit(&mut self, instruction: Instruction) -> ValueId {
        self.code.push(instruction)
    }

    /// Keeps as many of the low bits as `scalar` has.
    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> ValueId {
        self.emit(Instruction::Constant(scalar, bits & (u64::MAX >> (64 - 8 * scalar.size()))))
    }

    pub fn call(&mut self, (callee, signature): (Callee, SignatureId), arguments: &[ValueId]) -> ValueId {
        self.emit(Instruction::Call(Box::new(Call { callee, signature, arguments: arguments.into() })))
    }

    /// Calls a C function. `rest` is its signature, but for the parameters. An `I8` is a `bool`.
    pub fn call_c(
        &mut self,
        unit: &mut UnitBuilder,
        name: &str,
        arguments: &[(Scalar, ValueId)],
        rest: Signature,
    ) -> ValueId {
        let extension = |scalar| if scalar == Scalar::I8 { Extension::Zero } else { Extension::None };
        let (parameters, values): (_, Vec<_>) =
            arguments.iter().map(|&(scalar, value)| (Parameter::Scalar(scalar, extension(scalar)), value)).unzip();
        self.call(unit.function(name, Linkage::Foreign, &Signature { parameters, ..rest }), &values)
    }

    pub fn slot(&mut self, name: &str, layout: Layout) -> SlotId {
        self.slots.push(Slot { name: name.into(), layout })
    }

    pub fn temporary(&mut self, layout: Layout) -> Address {
        self.slot("", layout).into()
    }

    pub fn pointer_to(&mut self, address: Address) -> ValueId {
        match address {
            Address { base: Base::Value(pointer), offset: 0, .. } => pointer,
            _ => self.emit(Instruction::AddressOf(address)),
        }
    }

    pub fn displace(&mut self, address: Address, bytes: i64) -> Address {
        // With room to spare, since a back end adds a slot's own offset or the parts of a copy.
        const NEAR: i64 = 1 << 29;
        match i64::from(address.offset).checked_add(bytes).filter(|offset| (-NEAR..NEAR).contains(offset)) {
            Some(offset) => Address { offset: offset as i32, ..address },
            None => {
                let (base, index) = (self.pointer_to(address), self.constant(Scalar::I64, bytes as u64));
                Address { access: address.access, ..self.emit(Instruction::Offset { base, index, stride: 1 }).into() }
            }
        }
    }

    pub fn block(&mut self) -> BlockId {
        self.is_reached.push(false)
    }

    /// Goes on in `block`, by falling into it if control is here. Tells whether anything reaches it.
    pub fn start(&mut self, block: BlockId) -> bool {
        self.end(Instruction::Jump(block));
        self.is_open = self.is_reached[block];
        if self.is_open {
            self.emit(Instruction::Label(block));
        }
        self.is_open
    }

    /// Ends the block, if control is here.
    pub fn end(&mut self, terminator: Instruction) {
        if !std::mem::take(&mut self.is_open) {
            return;
        }
        terminator.successors().for_each(|block| self.is_reached[block] = true);
        self.emit(terminator);
    }
}

impl From<SlotId> for Address {
    fn from(slot: SlotId) -> Self {
        Self { base: Base::Slot(slot), offset: 0, access: Access::Plain }
    }
}

impl From<ValueId> for Address {
    fn from(pointer: ValueId) -> Self {
        Self { base: Base::Value(pointer), offset: 0, access: Access::Plain }
    }
}
