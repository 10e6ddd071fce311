//! The words and marks of the language.

use crate::diagnostic::Span;

/// The span of a `FormatString` is the whole literal. The tokens inside it follow, up to a `FormatEnd`.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

macro_rules! token_kinds {
    (other { $($other:ident $about:literal)* } words { $($word:ident $spelling:literal)* } marks { $($mark:ident $sign:literal)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind { $($other,)* $($word,)* $($mark,)* }

        impl TokenKind {
            /// As a message names it.
            pub fn describe(self) -> &'static str {
                match self {
                    $(Self::$other => $about,)*
                    $(Self::$word => concat!("`", $spelling, "`"),)*
                    $(Self::$mark => concat!("`", $sign, "`"),)*
                }
            }

            pub const RESERVED_WORDS: &[&str] = &[$($spelling),*];

            #[inline]
            pub fn of_word(word: &str) -> Self {
                match word {
                    $($spelling => Self::$word,)*
                    _ => Self::Name,
                }
            }

            pub fn is_reserved_word(self) -> bool {
                matches!(self, $(Self::$word)|*)
            }
        }
    };
}

token_kinds! {
    other {
        Name "a name" Integer "a number" Float "a number" Character "a character" String "a string"
        FormatString "an f-string" FormatText "text" FormatEnd "the end of the f-string"
        Newline "the end of the line" Indent "an indented block" Dedent "the end of the block"
        End "the end of the file" Invalid "text that is not valid" Body "a function's body"
    }
    words {
        Addr "addr" Bool "bool" Break "break" Case "case" Class "class" Continue "continue" Def "def"
        Default "default" Do "do" Elif "elif" Else "else" Export "export" Extern "extern" False "False"
        FloatWord "float" Float32 "float32" Float64 "float64" For "for" If "if" Impl "impl" Import "import"
        Int "int" Int8 "int8" Int16 "int16" Int32 "int32" Int64 "int64" Module "module" None "None" Not "not"
        Private "private" Ptr "ptr" Public "public" Return "return" Sizeof "sizeof" Struct "struct"
        Switch "switch" Trait "trait" True "True" Type "type" Uint8 "uint8" Uint16 "uint16" Uint32 "uint32"
        Uint64 "uint64" Var "var" While "while"
    }
    marks {
        Plus "+" Minus "-" Star "*" Slash "/" Percent "%" PlusPlus "++" MinusMinus "--" Assign "="
        PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%=" AmpAssign "&="
        PipeAssign "|=" CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>=" Equal "==" NotEqual "!="
        Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" ShiftLeft "<<" ShiftRight ">>" Amp "&" Pipe "|"
        Caret "^" Tilde "~" AmpAmp "&&" PipePipe "||" Bang "!" Arrow "->" OpenParen "(" CloseParen ")"
        OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}" Comma "," Colon ":" Dot "." Ellipsis "..."
    }
}

#[inline]
pub(super) fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Whether `text` could be a variable's name, or one part of a module's.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(continues_word)
        && TokenKind::of_word(text) == TokenKind::Name
}
