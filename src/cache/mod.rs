//! What lets a build skip work: keys that name results, a store that holds them, and stamps of files.

mod key;
mod stamp;

pub use key::Key;
pub use stamp::{Inputs, Stamp};
