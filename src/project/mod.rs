//! The manifest, and the packages that it names.
