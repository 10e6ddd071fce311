//! C as it is: headers that modules import, and sources that a project builds.

pub mod declaration;
