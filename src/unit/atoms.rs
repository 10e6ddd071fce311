//! The ids, layouts and scalars that a Unit's code and its debug information both speak of.

use oxc_index::define_index_type;
use serde::{Deserialize, Serialize};

use crate::target::Target;

define_index_type! { pub struct SymbolId = u32; }
define_index_type! { pub struct SignatureId = u32; }
define_index_type! { pub struct SlotId = u32; }
define_index_type! { pub struct BlockId = u32; }
define_index_type! {
    /// An instruction of a function, and the value that it yields.
    pub struct ValueId = u32;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
}

/// What fits a register. A `bool` is an `I8` that is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Scalar {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Pointer,
}

impl Scalar {
    pub fn size(self) -> u32 {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::Pointer => Target::POINTER_SIZE.into(),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}
