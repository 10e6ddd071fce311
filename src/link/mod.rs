//! Joins objects into executables and libraries.
