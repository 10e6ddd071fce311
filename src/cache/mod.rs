//! What lets a build skip work: keys that name results, a store that holds them, and stamps of files.

mod key;
mod location;
mod stamp;
mod store;
mod upkeep;

pub use key::Key;
pub use stamp::{Inputs, Stamp};
pub use store::Store;
pub use upkeep::Tally;

/// A hash of pyxc's own sources, lock file and features. It belongs in every key.
pub const PYXC_BUILD: &str = env!("PYXC_BUILD");
