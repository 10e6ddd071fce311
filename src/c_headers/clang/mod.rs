//! libclang, loaded at run time, behind a safe interface.

/// Calls one of the functions that `library` binds. The caller vouches for the arguments.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let function = super::library::functions().$name.expect("the function is in the list that is bound");
        function($($argument),*)
    }};
}

mod cursor;
mod library;
mod translation;

pub use cursor::{Cursor, Evaluated, Ty};
pub use library::Libclang;
pub use translation::Translation;
