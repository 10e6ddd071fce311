//! What code may ask of the run-time, `stdlib/stops.pyxc`, which is linked into every product as one object.

use compact_str::format_compact;

use super::builder::{FunctionBuilder, UnitBuilder};
use super::{Linkage, Scalar, Signature, Symbol, SymbolId, Unit, ValueId};

pub const TRACES_SECTION: &str = "pyxc_traces";

/// Takes a format for `printf`, and one integer for it.
pub const STOP: &str = "pyxc_stop";
/// Takes what to say after a float, that float, and whether it is a `float32`.
pub const STOP_CAST: &str = "pyxc_stop_cast";
/// Between these two, the standard library writes the cause itself.
pub const BEGIN_STOP: &str = "pyxc_begin_stop";
pub const END_STOP: &str = "pyxc_end_stop";
pub const WATCH: &str = "pyxc_watch";
pub const SET_TRACES: &str = "pyxc_set_traces";

const PREFIX: &str = "pyxc_";
/// Each has a wrapper, under its name with the prefix.
const THREAD_STARTERS: [&str; 2] = ["pthread_create", "thrd_create"];
const ALLOCATORS: [&str; 4] = ["malloc", "aligned_alloc", "realloc", "free"];

pub const EXPORTS: [&str; 12] = [
    STOP,
    STOP_CAST,
    BEGIN_STOP,
    END_STOP,
    WATCH,
    SET_TRACES,
    "pyxc_pthread_create",
    "pyxc_thrd_create",
    "pyxc_malloc",
    "pyxc_aligned_alloc",
    "pyxc_realloc",
    "pyxc_free",
];

/// Whose `main` it is.
#[derive(Clone, Copy)]
pub enum Starter {
    C,
    Pyxc,
    Repl,
}

/// Whether this C function never returns.
pub fn is_stop(name: &str) -> bool {
    [STOP, STOP_CAST, END_STOP].contains(&name)
}

pub fn never_returns(symbol: &Symbol) -> bool {
    symbol.is_stop || symbol.linkage == Linkage::Foreign && is_stop(&symbol.name)
}

pub fn is_used_by(unit: &Unit) -> bool {
    unit.symbols.iter().any(|symbol| symbol.linkage == Linkage::Foreign && EXPORTS.contains(&symbol.name.as_str()))
}

/// Calls a C function that returns nothing worth having.
pub(super) fn call(unit: &mut UnitBuilder, code: &mut FunctionBuilder, name: &str, arguments: &[(Scalar, ValueId)]) {
    code.call_c(unit, name, arguments, Signature::default());
}

/// Has faults reported from here on.
pub(super) fn watch(unit: &mut UnitBuilder, code: &mut FunctionBuilder, starter: Starter) {
    let starter = code.constant(Scalar::I32, starter as u64);
    call(unit, code, WATCH, &[(Scalar::I32, starter)]);
}

/// A thread that the Unit starts then has a spare stack, on which to report that its own has overflowed.
pub(super) fn wrap_threads(unit: &mut Unit) {
    let starts = |symbol: &&mut Symbol| symbol.linkage == Linkage::Foreign && THREAD_STARTERS.contains(&&*symbol.name);
    unit.symbols.iter_mut().filter(starts).for_each(|symbol| symbol.name = format_compact!("{PREFIX}{}", symbol.name));
}

/// What to call in place of `callee`, so that the memory which it gives or takes is filled with a pattern.
pub(super) fn filling(unit: &mut UnitBuilder, callee: SymbolId) -> SymbolId {
    match &unit.unit.symbols[callee] {
        Symbol { name, linkage: Linkage::Foreign, signature, .. } if ALLOCATORS.contains(&name.as_str()) => {
            unit.symbol(format_compact!("{PREFIX}{name}"), Linkage::Foreign, *signature)
        }
        _ => callee,
    }
}

pub(super) fn unwrap_threads(unit: &mut Unit) {
    for symbol in unit.symbols.iter_mut().filter(|symbol| symbol.linkage == Linkage::Foreign) {
        if let Some(name) = symbol.name.strip_prefix(PREFIX).filter(|name| THREAD_STARTERS.contains(name)) {
            symbol.name = name.into();
        }
    }
}

/// Finishes the run-time's own Unit. Its names stay inside a library, and objects that each hold a copy can be linked.
pub fn seal(unit: &mut Unit, is_for_jit: bool) {
    unwrap_threads(unit);
    for symbol in &mut unit.symbols {
        symbol.linkage = match symbol.linkage {
            Linkage::Public => Linkage::Shared,
            Linkage::Shared => Linkage::Internal,
            // The linker defines the two ends of the section, and would let a library export them.
            Linkage::Foreign if symbol.name.ends_with(TRACES_SECTION) && !is_for_jit => Linkage::Hidden,
            other => other,
        };
    }
}
