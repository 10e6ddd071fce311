//! The C compiler driver that the cc crate finds.
