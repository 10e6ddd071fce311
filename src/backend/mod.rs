//! Turns a Unit into machine code.
