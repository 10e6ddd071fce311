//! Which bodies an optimiser is shown beside a Unit's own.
//!
//! An instance is compiled once, so it may take in nearly all that it calls. Modules are many, and the optimiser's time
//! goes with the code that it is shown. So a module gets `xs[i]` only if it is likely to index often, and `d[key]`,
//! which has to search in any case, only for its inner loops.

mod heat;
mod loans;
mod regions;

pub use loans::{Audience, Lender};
