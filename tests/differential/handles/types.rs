//! The types of the random programs. The classes are those of `prelude.pyxc`.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

use fastrand::Rng;

#[derive(Clone, PartialEq)]
pub enum Type {
    Int,
    Bool,
    Str,
    Leaf,
    Pair,
    Box,
    Node,
    Weak,
    Optional(Rc<Type>),
    /// Never empty, so 0 and -1 are always indices.
    List(Rc<Type>),
    /// With `str` keys, of which `"home"` is never removed.
    Dict(Rc<Type>),
    Set(Rc<Type>),
    /// Of two elements.
    Array(Rc<Type>),
}

/// From a value to a part of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    OfObject(&'static str),
    OfValue(&'static str),
    Item(&'static str),
    Element(&'static str),
}

impl Type {
    pub fn random(random: &mut Rng, depth: u32) -> Self {
        use Type::*;
        if depth == 0 {
            return random.choice([Int, Str, Str, Leaf, Leaf, Leaf, Pair, Box, Node, Node, Weak]).unwrap();
        }
        let inner_depth = random.u32(..depth);
        let inner = Self::random(random, inner_depth);
        match random.u32(..9) {
            0..3 => List(inner.into()),
            3..5 => Dict(inner.into()),
            5 => Array(inner.into()),
            6 => Set(random.choice([Int, Str, Leaf]).unwrap().into()),
            _ => inner.optional(),
        }
    }

    pub fn optional(&self) -> Self {
        // As an optional, a zeroed `Weak` is `None`, which has no twin.
        if let Self::Optional(_) | Self::Weak = self { self.clone() } else { Self::Optional(self.clone().into()) }
    }

    pub fn parts(&self) -> Vec<(Step, Self)> {
        use Step::*;
        use Type::*;
        let of = |kind: fn(&'static str) -> Step, names: &[&'static str], ty: &Self| {
            names.iter().map(|name| (kind(name), ty.clone())).collect()
        };
        match self {
            Leaf => vec![(OfObject("name"), Str), (OfObject("count"), Int)],
            Pair => vec![
                (OfValue("name"), Str),
                (OfValue("number"), Int),
                (OfValue("leaf"), Leaf),
                (OfValue("maybe"), Leaf.optional()),
            ],
            Box => vec![(OfValue("text"), Str), (OfValue("pair"), Pair), (OfValue("words"), List(Str.into()))],
            Node => vec![
                (OfObject("leaf"), Leaf),
                (OfObject("box"), Box),
                (OfObject("leaves"), List(Leaf.into())),
                (OfObject("row"), Array(Leaf.into())),
                (OfObject("label"), Str.optional()),
                (OfObject("amount"), Int.optional()),
                (OfObject("parent"), Weak),
                (OfObject("next"), Node.optional()),
            ],
            List(item) => of(Item, &["0", "-1"], item),
            Dict(value) => of(Item, &["\"home\""], value),
            Array(element) => of(Element, &["0", "1"], element),
            Int | Bool | Str | Weak | Optional(_) | Set(_) => Vec::new(),
        }
    }

    pub fn is_value(&self) -> bool {
        matches!(self, Self::Pair | Self::Box | Self::Array(_))
    }

    pub fn is_printable(&self) -> bool {
        match self {
            Self::Weak | Self::Array(_) => false,
            Self::Optional(inner) | Self::List(inner) | Self::Dict(inner) | Self::Set(inner) => inner.is_printable(),
            _ => true,
        }
    }

    pub fn has_equality(&self) -> bool {
        match self {
            Self::Optional(inner) | Self::List(inner) | Self::Dict(inner) | Self::Set(inner) => inner.has_equality(),
            _ => matches!(self, Self::Int | Self::Str | Self::Leaf | Self::Node),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Int => write!(out, "int"),
            Self::Bool => write!(out, "bool"),
            Self::Str => write!(out, "str"),
            Self::Leaf => write!(out, "Leaf"),
            Self::Pair => write!(out, "Pair"),
            Self::Box => write!(out, "Box"),
            Self::Node => write!(out, "Node"),
            Self::Weak => write!(out, "Weak[Node]"),
            Self::Optional(inner) => write!(out, "{inner} | None"),
            Self::List(item) => write!(out, "List[{item}]"),
            Self::Dict(value) => write!(out, "Dict[str, {value}]"),
            Self::Set(item) => write!(out, "Set[{item}]"),
            Self::Array(element) if let Self::Optional(_) = **element => write!(out, "({element})[2]"),
            Self::Array(element) => write!(out, "{element}[2]"),
        }
    }
}
