//! What a Unit tells a debugger. It is present only with `-g`.

use compact_str::CompactString;
use oxc_index::{IndexVec, define_index_type};
use serde::{Deserialize, Serialize};

use super::sites::{FileId, SiteId};
use super::{Layout, SlotId, SymbolId};

/// Paths are relative to wherever the debugger starts, so that two folders give the same objects.
pub const DIRECTORY: &str = ".";
pub const PRODUCER: &str = concat!("pyxc ", env!("CARGO_PKG_VERSION"));

define_index_type! { pub struct DebugTypeId = u32; }
define_index_type! { pub struct ScopeId = u32; }

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnitDebug {
    /// Paths relative to the manifest, so that the folder does not matter. The first is the module's own;
    /// the others hold generic or inlinable bodies that it borrows.
    pub files: IndexVec<FileId, String>,
    /// Types refer to each other in any order, and records do so in cycles through pointers.
    pub types: IndexVec<DebugTypeId, DebugType>,
    pub globals: Vec<Global>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DebugType {
    Base {
        name: CompactString,
        size: u32,
        encoding: Encoding,
    },
    /// To `None`, for an untyped pointer.
    Pointer(Option<DebugTypeId>),
    Array {
        element: DebugTypeId,
        length: u64,
        layout: Layout,
    },
    Record {
        name: CompactString,
        is_union: bool,
        layout: Layout,
        members: Vec<Member>,
    },
    /// A record whose members are not known.
    Opaque {
        name: CompactString,
    },
    /// Stored as an `int32`.
    Enum {
        name: CompactString,
        members: Vec<(CompactString, i32)>,
    },
    /// What a function pointer points at.
    Function(FunctionType),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Encoding {
    Signed,
    Unsigned,
    Float,
    Boolean,
    /// `int8`, so that a debugger shows a `ptr[int8]` as text.
    SignedCharacter,
}

impl Encoding {
    pub fn code(self) -> gimli::DwAte {
        match self {
            Self::Signed => gimli::DW_ATE_signed,
            Self::Unsigned => gimli::DW_ATE_unsigned,
            Self::Float => gimli::DW_ATE_float,
            Self::Boolean => gimli::DW_ATE_boolean,
            Self::SignedCharacter => gimli::DW_ATE_signed_char,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: CompactString,
    pub ty: DebugTypeId,
    pub bit_offset: u64,
    pub bit_size: u64,
    pub is_bit_field: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FunctionType {
    pub parameters: Vec<DebugTypeId>,
    pub result: Option<DebugTypeId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub symbol: SymbolId,
    pub name: CompactString,
    pub ty: DebugTypeId,
    pub site: SiteId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionDebug {
    /// As in the source: `main`, or `Tally.bump`.
    pub name: CompactString,
    pub file: FileId,
    pub ty: FunctionType,
    /// Scope 0 is the function itself. A parent comes before its children.
    pub scopes: IndexVec<ScopeId, Scope>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub parent: Option<ScopeId>,
    pub site: SiteId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: CompactString,
    pub ty: DebugTypeId,
    pub slot: SlotId,
    pub scope: ScopeId,
    pub site: SiteId,
    /// For a parameter, its number, counted from 1. The code before the first `Position` stores these.
    pub parameter: Option<u32>,
}
