//! A team's cache and build farm, over the Remote Execution API.
//!
//! Invariants: a server may speed a build up but never fail it, and what a server gave is stored under that
//! server's name, so it reaches no build that does not use that server.

mod address;
mod backoff;
mod blobs;
mod board;
mod cache;
mod execution;
mod failure;
mod farm;
mod objects;
mod obtain;
mod server;
mod settings;

pub use objects::{Obtained, WantedObject};
pub use settings::Remote;
