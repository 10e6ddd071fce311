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
    BuiltIn {
        Assert "assert" Defer "defer" Hex "hex" Len "len" Null "null" Pass "pass" Print "print" Range "range" Repr "repr"
    }
}

named! {
    /// A type or a function of the standard library, or a method of any class, that a form of the language stands for.
    Known {
        List "List" Dict "Dict" Set "Set" Str "str" Weak "Weak"

        PrintValue "print_value" PrintNothing "print_nothing" Echo "echo"
        PrintTo "print_to" StandardOutput "standard_output" EndPrint "end_print"
        ReportAssertion "report_assertion" ReportComparison "report_comparison" EndStop "pyxc_end_stop"
        RangeLength "range_length" ArrayContains "array_contains" AreEqual "are_equal"

        ToStr "to_str" ToRepr "to_repr" ToAscii "to_ascii" ToHex "to_hex" FromMemory "from_memory" FromList "from_list"
        BeginText "begin_text" EndText "end_text" WriteBytes "write_bytes" WrittenSize "written_size"
        WriteStr "write_str" WriteRepr "write_repr" TakeSpec "take_spec" FormatValue "format_value"
        FormatByMethod "format_by_method"

        Make "make" Retain "retain" Release "release"
        BytesOf "bytes_of" FromC "from_c" CompareWithC "compare_with_c" AppendText "append_text"
        Ord "ord" Chr "chr" Parse "parse" ParseInBase "parse_in_base"

        Init "__init__" Len "__len__" Contains "__contains__" GetItem "__getitem__" SetItem "__setitem__" Ref "__ref__"
        Slice "__slice__" Iter "__iter__" Walk "__walk__" Next "__next__" Del "__del__" Format "__format__" Visit "__visit__"
        Equal "__eq__" Less "__lt__" Plus "__add__" Minus "__sub__" Times "__mul__" Over "__truediv__" Modulo "__mod__"
        ReflectedPlus "__radd__" ReflectedMinus "__rsub__" ReflectedTimes "__rmul__" ReflectedOver "__rtruediv__"
        ReflectedModulo "__rmod__"
        Get "get" GetOr "__get_or__" Pop "pop" PopOr "__pop_or__" Keys "keys" Values "values" Items "items"
        Append "append" Add "add" Spread "__spread__" Changes "__changes__" Unchanged "__unchanged__"
    }
}

named! {
    /// What `stdlib/intrinsics.pyxc` declares, and says more about.
    Intrinsic {
        KindOf "kind_of" IsSame "is_same" HasMethod "has_method" AlignmentOf "alignment_of" TypeName "type_name"
        MemberName "member_name" Refuse "refuse" HoldsHandles "holds_handles" IsPlain "is_plain"
        ObjectSize "object_size" ObjectAlignment "object_alignment" HeaderOf "header_of" HandleTo "handle_to"
        Adopt "adopt" Take "take" Put "put" Drop "drop" DropFields "drop_fields" Load "load" FetchAdd "fetch_add"
        CompareExchange "compare_exchange" IsArray "is_array" IsEntry "is_entry" HasFields "has_fields"
        VisitFields "visit_fields"
    }
}

impl Known {
    pub const COLLECTIONS: [Self; 3] = [Self::List, Self::Dict, Self::Set];

    /// What needs no import, unless the program has its own.
    pub fn in_prelude(name: &str, namespace: Namespace) -> Option<Self> {
        [Self::List, Self::Dict, Self::Set, Self::Str, Self::Weak, Self::Ord, Self::Chr]
            .into_iter()
            .find(|known| known.name() == name && known.home().1 == namespace)
    }

    /// Where a type or a function is declared.
    pub fn home(self) -> (ModuleId, Namespace) {
        match self {
            Self::List | Self::Dict | Self::Set => (library::COLLECTIONS, Namespace::Type),
            Self::Str => (library::TEXT, Namespace::Type),
            Self::Weak => (library::OBJECTS, Namespace::Type),
            Self::Make | Self::Retain | Self::Release => (library::OBJECTS, Namespace::Function),
            Self::BytesOf | Self::FromC | Self::FromMemory => (library::STRINGS, Namespace::Function),
            Self::CompareWithC | Self::AppendText | Self::Ord | Self::Chr => (library::STRINGS, Namespace::Function),
            Self::FromList => (library::SPLITTING, Namespace::Function),
            Self::Parse | Self::ParseInBase => (library::PARSING, Namespace::Function),
            Self::BeginText | Self::EndText | Self::WriteBytes | Self::WrittenSize => {
                (library::WRITER, Namespace::Function)
            }
            Self::ToStr | Self::ToRepr | Self::ToAscii => (library::REPR, Namespace::Function),
            Self::WriteStr | Self::WriteRepr => (library::REPR, Namespace::Function),
            Self::PrintValue | Self::PrintNothing | Self::Echo => (library::PRINTING, Namespace::Function),
            Self::PrintTo | Self::StandardOutput | Self::EndPrint => (library::PRINTING, Namespace::Function),
            Self::TakeSpec => (library::SPECS, Namespace::Function),
            Self::FormatValue | Self::FormatByMethod | Self::ToHex => (library::FORMATS, Namespace::Function),
            _ => (library::BUILTINS, Namespace::Function),
        }
    }

    /// What a `Dict` has for a call of this method that gives a second argument, whose type decides the result's.
    pub fn with_fallback(self) -> Option<Self> {
        match self {
            Self::Get => Some(Self::GetOr),
            Self::Pop => Some(Self::PopOr),
            _ => None,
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
