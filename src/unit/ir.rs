//! What a Unit is made of.
//!
//! Invariant: a Unit is everything a back end may know. The target's layouts and calling convention are already
//! applied, ids are numbered by first use, and nothing in it depends on the folder that the project is in. It is hashed
//! to give the object's key, so a fact that a back end took from anywhere else would outlive the next edit.

use compact_str::CompactString;
use oxc_index::IndexVec;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use super::atoms::{BlockId, Layout, Scalar, SignatureId, SlotId, SymbolId, ValueId};
use super::debug::{FunctionDebug, ScopeId, UnitDebug};
use super::sites::SiteId;
pub use crate::c_headers::declaration::Access;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub signatures: IndexVec<SignatureId, Signature>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// Further names, visible to C, for what this Unit defines.
    pub aliases: Vec<Alias>,
    /// Functions without parameters or results that run, in order, when the object is loaded.
    pub constructors: Vec<SymbolId>,
    pub debug: Option<UnitDebug>,
}

/// Names are unique within a Unit, but for constants of `Internal` linkage, which may have none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub name: CompactString,
    pub linkage: Linkage,
    /// `None` for data. A call may use another signature, since two modules may declare one C function differently.
    pub signature: Option<SignatureId>,
    /// As `setjmp` does. A caller's variables then have their latest values at the second return too.
    pub returns_twice: bool,
    /// A function of the standard library that ends the program.
    pub is_stop: bool,
    /// A global so large that it lies apart, perhaps beyond the reach of a 32-bit offset.
    pub is_far: bool,
}

impl Symbol {
    /// It takes two thousand globals of this size to use up a 32-bit offset.
    pub const MAX_NEAR_SIZE: u64 = 1 << 20;

    pub fn new(name: CompactString, linkage: Linkage, signature: Option<SignatureId>) -> Self {
        // C compilers too know these functions by name.
        let returns_twice = linkage == Linkage::Foreign
            && matches!(name.trim_start_matches('_'), "setjmp" | "sigsetjmp" | "savectx" | "vfork" | "getcontext");
        Self { name, linkage, signature, returns_twice, is_stop: false, is_far: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    /// Undefined here, and perhaps in a shared library.
    Foreign,
    /// Undefined here, and known to be linked into the same executable or library.
    Imported,
    /// As `Imported`, but with a copy of the body for inlining (`available_externally`).
    Inlinable,
    /// Defined here for this Unit alone.
    Internal,
    /// Defined here for other Units, and hidden outside the executable or library. So too a section's `__start_` and
    /// `__stop_`, though the linker defines those.
    Hidden,
    /// As `Hidden`, but each Unit that uses it holds an equivalent copy (`linkonce_odr`).
    Shared,
    /// Defined here and visible to C.
    Public,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub name: CompactString,
    pub target: SymbolId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Data {
    pub symbol: SymbolId,
    pub contents: Contents,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Contents {
    /// Writable. The size may be 0, or several gigabytes.
    Zeroed(Layout),
    /// Read-only bytes with an alignment of 1, the final NUL included.
    Text(Vec<u8>),
    Table(Table),
}

/// Read-only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub align: u32,
    /// Ascending multiples of a pointer's size, at each of which the address of a symbol stands in for zeros.
    pub addresses: Vec<(u64, SymbolId)>,
}

/// Scalars take the next free register of their class, and then the stack, as in C.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// At most two: one for each register in which the convention returns a small struct.
    pub results: SmallVec<(Scalar, Extension), 2>,
    /// For a call of a variadic function, how many of `parameters` stand before the `...`.
    pub fixed_parameters: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Parameter {
    Scalar(Scalar, Extension),
    /// Bytes copied onto the stack (`byval`). Caller and callee each see a pointer to their own copy.
    /// It fills one or more of the convention's stack slots, and is aligned as they are, or more.
    Memory(Layout),
    /// Where to put a large result (`sret`). It comes first, and `results` is empty.
    ResultAddress(Layout),
}

impl Parameter {
    /// The type of the value that a caller gives and the callee sees.
    pub fn scalar(self) -> Scalar {
        if let Self::Scalar(scalar, _) = self { scalar } else { Scalar::Pointer }
    }
}

/// How an `I8` or `I16` fills its register up to 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Extension {
    None,
    Sign,
    Zero,
}

/// The code is a run of blocks, each from a `Label` to a terminator, and each reachable from the first.
/// A value is defined above its uses and dominates them. Whatever changes lives in a slot, so there are no phis.
/// A slot that `slots::variables` finds is stored on every path to a load, and a loop's blocks lie between its
/// header and its last jump back. Cranelift's variables rely on both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub symbol: SymbolId,
    /// Its header. A function that pyxc made up has none.
    pub site: Option<SiteId>,
    /// One for each parameter of the symbol's signature, to make IR readable.
    pub parameter_names: Vec<CompactString>,
    pub slots: IndexVec<SlotId, Slot>,
    /// Ids are below this. Some may go unused. Block 0 is the entry, and nothing jumps to it.
    pub block_count: u32,
    pub code: IndexVec<ValueId, Instruction>,
    pub debug: Option<FunctionDebug>,
}

/// Memory in the function's frame, which starts with no particular contents. Its size may be 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub name: CompactString,
    pub layout: Layout,
}

/// Nothing is promised about alignment, since a packed C struct may put a field anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub base: Base,
    pub offset: i32,
    /// `Atomic` is only for an integer or a pointer, and never for `Copy` or `Zero`.
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    Slot(SlotId),
    Value(ValueId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Instruction {
    Label(BlockId),
    /// What follows belongs to this site. It stands inside a block. Without `-g` the scope is 0.
    Position {
        site: SiteId,
        scope: ScopeId,
    },
    /// A parameter of the function's signature. These stand in the entry block.
    Parameter(u32),
    /// The bits of an integer, float or pointer, zero-extended.
    Constant(Scalar, u64),
    SymbolAddress(SymbolId),
    AddressOf(Address),
    /// `base + index * stride`, for a pointer and an `I64`.
    Offset {
        base: ValueId,
        index: ValueId,
        stride: i64,
    },
    Load(Scalar, Address),
    Store(Address, ValueId),
    /// Adds an integer in one atomic step, and yields what was there.
    FetchAdd(Address, ValueId),
    /// In one atomic step, stores `new` if `expected` is there. Yields what was there.
    CompareExchange {
        address: Address,
        expected: ValueId,
        new: ValueId,
    },
    /// The two ranges may overlap.
    Copy {
        to: Address,
        from: Address,
        size: u64,
    },
    Zero {
        to: Address,
        size: u64,
    },
    Unary(UnaryOp, ValueId),
    /// Both operands have one type, a shift's count included. Integers wrap.
    Binary(BinaryOp, ValueId, ValueId),
    /// Yields an `I8`. The operands are two integers, two floats or two pointers.
    Compare(Comparison, ValueId, ValueId),
    Convert(Conversion, ValueId, Scalar),
    /// Yields the first result, if there is one.
    Call(Box<Call>),
    /// The second result of a call. It stands directly after that call.
    SecondResult(ValueId),

    Jump(BlockId),
    /// On an `I8` that is 0 or 1.
    Branch {
        condition: ValueId,
        then: BlockId,
        otherwise: BlockId,
    },
    Switch(Box<Switch>),
    Return([Option<ValueId>; 2]),
    Unreachable,
}

impl Instruction {
    /// The blocks that it may lead to, with one mention for each way there.
    #[inline]
    pub fn successors(&self) -> impl Iterator<Item = BlockId> {
        let (cases, others): (&[_], _) = match self {
            Self::Jump(block) => (&[], [Some(*block), None]),
            Self::Branch { then, otherwise, .. } => (&[], [Some(*then), Some(*otherwise)]),
            Self::Switch(switch) => (&switch.cases, [Some(switch.default), None]),
            _ => (&[], [None; 2]),
        };
        cases.iter().map(|&(_, block)| block).chain(others.into_iter().flatten())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    pub signature: SignatureId,
    pub arguments: SmallVec<ValueId, 6>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Callee {
    Direct(SymbolId),
    Indirect(ValueId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub subject: ValueId,
    /// Distinct values, as zero-extended bits, in ascending order.
    pub cases: Vec<(u64, BlockId)>,
    pub default: BlockId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    /// Of an integer or a float.
    Negate,
    Complement,
}

/// `Add`, `Subtract`, `Multiply` and `Divide` also take floats. The remainder of floats is a call of `fmod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

/// Floats use the signed forms. With a NaN, only `NotEqual` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Below,
    BelowOrEqual,
    Above,
    AboveOrEqual,
}

/// Each of these changes the type. A float that does not fit its integer gives any value, and does not trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conversion {
    Truncate,
    SignExtend,
    ZeroExtend,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    FloatToFloat,
    /// From an `I64`.
    IntegerToPointer,
    /// To an `I64`.
    PointerToInteger,
}
