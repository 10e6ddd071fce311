//! Loads objects into this process and runs them: the same objects that the linker takes.
//!
//! An object is linked when something first needs it, and only once every name that it leads to is known to exist.
//! ORC never forgets a failure, so a missing name must not reach it: in the REPL, the next item may supply that name.

mod far;
mod library;
mod loader;
mod orc;
mod traces;
mod unwinder;

pub use loader::{Jit, ObjectHandle, TRACES_PREFIX, Undefined};
