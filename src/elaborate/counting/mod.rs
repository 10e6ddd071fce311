//! Places the counting of handles in a body that is elaborated as if they were plain values.
//!
//! Invariants: a variable, a field or an item owns the handles in it, and so does a call's result. An argument is
//! borrowed, and the caller keeps it alive. What a statement owns for its own sake, it lets go of at its end.
//!
//! A body with no handle is left as it is, and so is any part of a body that has none.

mod fields;
mod state;
mod statements;
mod survey;
mod values;

pub use statements::count;
