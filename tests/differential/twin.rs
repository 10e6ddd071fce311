//! Text and types that exist in both languages. `{x}` writes the pyxc form, and `{x:#}` the C or Python form.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Twin {
    pub pyxc: String,
    pub other: String,
}

macro_rules! twin {
    ($both:literal) => {
        twin!($both, $both)
    };
    ($pyxc:literal, $other:literal) => {
        $crate::twin::Twin { pyxc: format!($pyxc), other: format!($other) }
    };
}
pub(crate) use twin;

impl Twin {
    pub fn same(text: String) -> Self {
        Self { pyxc: text.clone(), other: text }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let (pyxc, other): (Vec<_>, Vec<_>) = items.into_iter().map(|item| (item.pyxc, item.other)).unzip();
        Self { pyxc: pyxc.join(", "), other: other.join(", ") }
    }
}

impl Display for Twin {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(if out.alternate() { &self.other } else { &self.pyxc })
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float {
        bits: u32,
    },
    Bool,
    Struct {
        name: String,
        fields: Rc<[Type]>,
    },
    /// C gets a struct of this name, whose one field is `e`, so that it too can copy the array.
    Array {
        name: String,
        element: Rc<Type>,
        length: usize,
    },
    Pointer(Rc<Type>),
}

pub const INT: Type = Type::Integer { bits: 64, is_signed: true };

impl Type {
    /// Whether a value of this type is, holds or points at one of the other.
    pub fn leads_to(&self, other: &Self) -> bool {
        self == other
            || match self {
                Self::Struct { fields, .. } => fields.iter().any(|field| field.leads_to(other)),
                Self::Array { element: inner, .. } | Self::Pointer(inner) => inner.leads_to(other),
                _ => false,
            }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let suffix = if out.alternate() { "_t" } else { "" };
        match self {
            Self::Integer { bits, is_signed: true } => write!(out, "int{bits}{suffix}"),
            Self::Integer { bits, is_signed: false } => write!(out, "uint{bits}{suffix}"),
            Self::Float { bits } => write!(out, "float{bits}{suffix}"),
            Self::Bool => write!(out, "bool{suffix}"),
            Self::Struct { name, .. } | Self::Array { name, .. } => write!(out, "{name}"),
            Self::Pointer(target) if out.alternate() => write!(out, "{target:#} *"),
            Self::Pointer(target) => write!(out, "ptr[{target}]"),
        }
    }
}
