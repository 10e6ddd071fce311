//! What types there are.

use std::rc::Rc;

use compact_str::CompactString;
use indexmap::IndexMap;
use oxc_index::define_index_type;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::c_headers::declaration::{Interior, RecordName};
use crate::modules::Def;
use crate::syntax::ast::RecordKind;

define_index_type! { pub struct TypeId = u32; }
define_index_type! { pub struct RecordId = u32; }
define_index_type! { pub struct EnumId = u32; }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// After a mistake. It agrees with everything.
    Unknown,
    /// While a generic is analysed on its own. It may turn out to be any type.
    Parameter(CompactString),
    None,
    /// Of `null`, until it becomes some pointer.
    Null,
    /// Of the value `None`, until it becomes some optional.
    Absent,
    Bool,
    Integer(Integer),
    Float32,
    Float64,
    Pointer(TypeId),
    Array(TypeId, u64),
    /// For a `ref class`, a handle.
    Record(RecordId),
    /// Of a handle, one that may be null. Of anything else, the value and then a `bool`. `None` is all zero.
    Optional(TypeId),
    Enum(EnumId),
    /// Only behind a pointer.
    Function(Rc<Signature>),
    /// A C type that pyxc cannot express, with its spelling.
    Unsupported(CompactString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub size: u8,
    pub is_signed: bool,
}

impl Integer {
    pub fn bits(self) -> u32 {
        u32::from(self.size) * 8
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed))) - 1
    }

    pub fn min(self) -> i128 {
        if self.is_signed { -self.max() - 1 } else { 0 }
    }

    /// Keeps the low bits and extends them to 64, which is how a constant is held.
    pub fn wrap(self, value: i128) -> u64 {
        let unused = 64 - self.bits();
        if self.is_signed { ((value as i64) << unused >> unused) as u64 } else { (value as u64) << unused >> unused }
    }

    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed { (bits as i64).into() } else { bits.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<TypeId>,
    pub result: TypeId,
    pub is_variadic: bool,
}

/// A struct, union or class.
pub struct Record {
    pub name: CompactString,
    /// What sets it apart from others of its name: its module, or C's identity for it.
    pub home: CompactString,
    pub kind: RecordKind,
    /// Whether its values are counted handles. Its shape is then the object's, which starts with a header.
    pub is_ref: bool,
    pub origin: RecordOrigin,
    pub arguments: Vec<TypeId>,
    /// Absent until its size or a field is needed.
    pub shape: Option<Rc<Shape>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RecordOrigin {
    Source(Def),
    C(RecordName),
}

pub struct Shape {
    pub extent: Extent,
    pub fields: IndexMap<CompactString, Field, FxBuildHasher>,
    /// Only a C record has `parts`: the fields tell all about any other.
    pub interior: Interior,
    pub holds_handles: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub ty: TypeId,
    pub position: Position,
    pub is_private: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub offset: u64,
    pub bits: Option<Bits>,
}

/// A bit-field, which starts `shift` bits into its first byte.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub shift: u8,
    pub width: u8,
}

pub struct Enum {
    pub name: CompactString,
    pub home: CompactString,
    pub def: Def,
    pub members: IndexMap<CompactString, i32, FxBuildHasher>,
}

impl Enum {
    /// The members whose values are not among these constants.
    pub fn missing_from(&self, listed: impl IntoIterator<Item = u64>) -> Vec<&str> {
        let listed = FxHashSet::from_iter(listed);
        let missing = self.members.iter().filter(|(_, value)| !listed.contains(&(i64::from(**value) as u64)));
        missing.map(|(name, _)| name.as_str()).collect()
    }
}

impl TypeId {
    pub const UNKNOWN: Self = Self::from_raw_unchecked(0);
    pub const NONE: Self = Self::from_raw_unchecked(1);
    pub const NULL: Self = Self::from_raw_unchecked(2);
    pub const BOOL: Self = Self::from_raw_unchecked(3);
    pub const FLOAT32: Self = Self::from_raw_unchecked(4);
    pub const FLOAT64: Self = Self::from_raw_unchecked(5);
    pub const INT8: Self = Self::integer(1, true);
    pub const INT32: Self = Self::integer(4, true);
    pub const INT: Self = Self::integer(8, true);
    pub const UINT64: Self = Self::integer(8, false);
    /// `ptr[int8]`
    pub const TEXT: Self = Self::from_raw_unchecked(14);
    /// `ptr[None]`
    pub const ADDRESS: Self = Self::from_raw_unchecked(15);

    /// A `uint64` that mixes with `int`, which then counts as unsigned. It is what `SIZE_MAX` and its kin become
    /// beside an `int`, since `size_t` is one.
    pub const SIZE: Self = Self::from_raw_unchecked(16);
    pub const ABSENT: Self = Self::from_raw_unchecked(17);

    pub const fn integer(size: u8, is_signed: bool) -> Self {
        Self::from_raw_unchecked(6 + 2 * size.ilog2() + is_signed as u32)
    }

    pub fn is_float(self) -> bool {
        self == Self::FLOAT32 || self == Self::FLOAT64
    }
}
