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
    Symbol { name: CompactString, returns_twice: bool },
    /// It has no symbol, as a `static inline` function and `errno` have none, or a weak one.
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
    Qualified(Box<Type>, Qualifiers),
}

/// What C says of an object, besides which values it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Qualifiers {
    pub access: Access,
    /// In place of the type's own alignment, which may be greater or less.
    pub align: Option<u32>,
}

/// How memory is read and written. Each promises all that those before it do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Access {
    #[default]
    Plain,
    /// No access is left out, repeated, or moved past another such.
    Volatile,
    /// Each access is indivisible and sequentially consistent.
    Atomic,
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
    pub interior: Interior,
    /// Why this layout must not be used: the C compiler's is another.
    pub refusal: Option<String>,
}

/// What copying or passing a whole record depends on, at any depth and whether or not it has a name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interior {
    pub has_volatile: bool,
    /// It holds only padding, so it takes no room on the stack.
    pub is_empty: bool,
    /// Left out for a record that is too large for registers.
    pub parts: Vec<Part>,
}

/// Bytes of a record, as the calling convention sees them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub offset: u64,
    pub size: u64,
    pub class: Class,
    /// The whole argument goes in memory unless this part lies at a multiple of this in it.
    pub align: u32,
}

/// Where two parts share an eightbyte, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Class {
    Padding,
    Float,
    /// An integer, but the optimiser does better for knowing what it is.
    Pointer,
    Integer,
    Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: CompactString,
    pub ty: Type,
    pub bit_offset: u64,
    /// For a bit-field.
    pub bit_width: Option<u32>,
}

impl Part {
    pub fn overlaps_eightbyte(&self, start: u64) -> bool {
        self.size > 0 && self.offset < start + 8 && start < self.offset + self.size
    }
}

impl Qualifiers {
    /// These, written on a type that already has `inner`.
    pub fn over(self, inner: Self) -> Self {
        Self { access: self.access.max(inner.access), align: self.align.or(inner.align) }
    }
}

impl From<Access> for Qualifiers {
    fn from(access: Access) -> Self {
        Self { access, align: None }
    }
}

impl Type {
    pub fn qualified(self, qualifiers: Qualifiers) -> Self {
        match self {
            _ if qualifiers == Qualifiers::default() => self,
            Self::Void | Self::Function(_) | Self::Unsupported(_) => self,
            Self::Qualified(ty, inner) => Self::Qualified(ty, qualifiers.over(inner)),
            _ => Self::Qualified(self.into(), qualifiers),
        }
    }

    /// The alignment that a typedef gives it or its elements.
    pub fn stated_align(&self) -> Option<u32> {
        match self {
            Self::Qualified(_, Qualifiers { align: Some(align), .. }) => Some(*align),
            Self::Qualified(inner, _) | Self::Array(inner, _) => inner.stated_align(),
            _ => None,
        }
    }

    pub fn unqualified(self) -> Self {
        if let Self::Qualified(ty, _) = self { *ty } else { self }
    }
}

impl RecordName {
    /// How C code names a record that came from a header.
    pub fn c_spelling(&self) -> &str {
        self.identity.split('#').next().unwrap_or_default()
    }
}
