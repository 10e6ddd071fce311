//! Pictures of a project and of a build. Each is a pure function from data to text.

pub mod graph;
pub mod timings;
