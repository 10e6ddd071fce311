//! A header's declarations, in the terms that the checker needs.
//!
//! A record is named here and never described, so converting a function converts none of the structs it mentions.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::cache::Key;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Declaration {
    Function {
        location: Location,
        signature: Signature,
    },
    Variable {
        location: Location,
        ty: Type,
    },
    Constant(Constant),
    Type(Type),
    /// Something that pyxc cannot express, with the reason. It is an error only where it is used.
    Unsupported(String),
}

/// How a program reaches a function or a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Location {
    /// The linker's name for it, which an `asm` label may make differ from its own.
    Symbol(CompactString),
    /// It has no symbol, as a `static inline` function and `errno` have none.
    Shim(Shim),
}

/// A generated C function `void *SYMBOL(void)` that returns the address of `name`, a C expression.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Shim {
    pub symbol: CompactString,
    pub name: CompactString,
    /// The same for one definition through whichever header it is reached.
    pub definition: Key,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Constant {
    /// It adapts like a literal. Where nothing else decides, it has the `fallback` type of its suffix or cast.
    Integer {
        value: i128,
        fallback: Option<Type>,
    },
    Float {
        value: f64,
        fallback: Option<Type>,
    },
    /// Without the final NUL.
    Text(Vec<u8>),
    Null,
    Pointer {
        address: u64,
        ty: Type,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Void,
    Bool,
    Integer {
        size: u8,
        signed: bool,
    },
    Float32,
    Float64,
    Pointer(Box<Type>),
    /// A flexible array member has length 0.
    Array(Box<Type>, u64),
    Record(RecordName),
    /// Only behind a pointer, or as what a typedef names.
    Function(Box<Signature>),
    /// With its C spelling, such as `long double`.
    Unsupported(CompactString),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub variadic: bool,
}

/// The same for one C type through whichever header it is reached, and in whichever folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RecordName {
    pub identity: CompactString,
    /// Its tag or typedef name, for messages.
    pub display: CompactString,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub is_union: bool,
    pub size: u64,
    pub align: u32,
    /// The fields of anonymous members stand here directly. Last come members that a macro names, as `st_mtime` does.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: CompactString,
    pub ty: Type,
    pub bit_offset: u64,
    /// For a bit-field.
    pub bit_width: Option<u32>,
}

impl RecordName {
    /// How C code names a record that came from a header.
    pub fn c_spelling(&self) -> &str {
        self.identity.split('#').next().unwrap_or_default()
    }
}
