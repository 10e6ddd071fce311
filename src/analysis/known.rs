//! Every name that the compiler itself gives a meaning to.

use crate::modules::{ModuleId, Namespace, library};

macro_rules! named {
    ($(#[$about:meta])* $name:ident { $($variant:ident $spelling:literal)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $spelling),* }
            }

            pub fn named(name: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|it| it.name() == name)
            }
        }
    };
}

named! {
    /// A name that means something by itself, unless the program declares it.
    BuiltIn { Assert "assert" Defer "defer" Len "len" Null "null" Pass "pass" Print "print" Range "range" }
}

named! {
    /// A type or a function of the standard library, or a method of any class, that a form of the language stands for.
    Known {
        List "List" Dict "Dict" Set "Set"

        PrintValue "print_value" PrintNothing "print_nothing" Echo "echo"
        ReportAssertion "report_assertion" ReportComparison "report_comparison" EndStop "pyxc_end_stop"
        RangeLength "range_length" ArrayContains "array_contains"

        Init "__init__" Len "__len__" Contains "__contains__" GetItem "__getitem__" SetItem "__setitem__" Ref "__ref__"
        Iter "__iter__" Next "__next__"
        Append "append" Add "add" Spread "__spread__" Changes "__changes__" Unchanged "__unchanged__"
    }
}

named! {
    /// What `stdlib/intrinsics.pyxc` declares, and says more about.
    Intrinsic {
        KindOf "kind_of" IsSame "is_same" HasMethod "has_method" AlignmentOf "alignment_of" TypeName "type_name"
        MemberName "member_name" Refuse "refuse"
    }
}

impl Known {
    pub const COLLECTIONS: [Self; 3] = [Self::List, Self::Dict, Self::Set];

    /// Where a type or a function is declared.
    pub fn home(self) -> (ModuleId, Namespace) {
        match Self::COLLECTIONS.contains(&self) {
            true => (library::COLLECTIONS, Namespace::Type),
            false => (library::BUILTINS, Namespace::Function),
        }
    }

    /// The method that adds an entry of a collection's literal.
    pub fn adder(self) -> Self {
        match self {
            Self::List => Self::Append,
            Self::Set => Self::Add,
            _ => Self::SetItem,
        }
    }
}
