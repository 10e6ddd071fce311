//! The functions, globals and constants that a module declares or uses.

use std::rc::Rc;

use compact_str::CompactString;
use oxc_index::{IndexVec, define_index_type};

use rustc_hash::FxHashMap;

use super::known::Known;
use crate::c_headers::declaration::Shim;
use crate::diagnostic::Span;
use crate::modules::{Def, HeaderId};
use crate::types::{Signature, TypeId};

define_index_type! { pub struct FunctionId = u32; }
define_index_type! { pub struct GlobalId = u32; }
define_index_type! { pub struct TextId = u32; }

#[derive(Default)]
pub struct Declared {
    pub functions: IndexVec<FunctionId, Function>,
    pub globals: IndexVec<GlobalId, Global>,
    pub texts: IndexVec<TextId, Rc<[u8]>>,
    /// The module's own functions that are not generic, in source order.
    pub own_functions: Vec<FunctionId>,
    pub own_globals: Vec<GlobalId>,
    pub main: Option<FunctionId>,
    /// What C may use under these bare names, with the types and constants for its header.
    pub offers: Vec<(CompactString, Offer)>,
    pub exported_types: Vec<(CompactString, TypeId)>,
    pub exported_constants: Vec<(CompactString, Constant)>,
    pub shims: Vec<(HeaderId, Shim)>,
    /// The C functions that a header says return twice, as `setjmp` does.
    pub returning_twice: Vec<FunctionId>,
    /// Whether some instance uses an `impl` that other modules may not see, so that their copies could differ.
    pub has_private_instances: bool,
    /// The library's functions that conversions and counting call, wherever the types say so.
    pub helpers: FxHashMap<Known, FunctionId>,
}

pub struct Function {
    /// As in the source: `area`, `Circle.area` or `max[int]`.
    pub name: CompactString,
    pub origin: Origin,
    /// Which method of a collection it is, if the compiler knows it.
    pub known: Option<Known>,
    /// A method's starts with `self`.
    pub signature: Rc<Signature>,
    /// Of a pointer to it.
    pub ty: TypeId,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    /// A C function, under its `name`.
    Foreign,
    /// A module's top-level code.
    Initialiser,
    Declared {
        def: Def,
        /// Unique within the declaring module.
        full_name: CompactString,
        sharing: Sharing,
    },
}

/// Who makes a function's code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// The module that declares it.
    Ordinary,
    /// Each module that uses it: it is an instance, or a part of the standard library.
    Instance,
    /// Any one module that uses it, since its name says all that its code depends on.
    General,
}

impl Origin {
    pub fn def(&self) -> Option<Def> {
        if let Self::Declared { def, .. } = self { Some(*def) } else { None }
    }
}

#[derive(Clone, Copy)]
pub enum Offer {
    Function(FunctionId),
    Global(GlobalId),
}

pub struct Global {
    pub name: CompactString,
    pub ty: TypeId,
    /// `None` for a C variable.
    pub def: Option<Def>,
    /// Its name, if this module declares it.
    pub declared_at: Option<Span>,
}

#[derive(Clone)]
pub struct Constant {
    pub value: Value,
    pub ty: TypeId,
    /// Whether it takes its context's type, as a literal does, so that `ty` is only its default.
    pub adapts: bool,
}

#[derive(Clone)]
pub enum Value {
    Bits(u64),
    Text(Rc<[u8]>),
    /// A float literal, rounded once to each width.
    Float(f32, f64),
}
