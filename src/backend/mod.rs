//! Turns one [`Unit`] into one position-independent ELF object.
//!
//! Invariant: the bytes depend only on the Unit and the options, whatever the thread and whatever it compiled
//! before. Both are in the cache key; a fact read from anywhere else would outlive the next edit.

pub mod code_map;
mod cpu;
mod cranelift;
pub mod editor;
mod llvm;
mod options;
mod pieces;
mod printers;
mod section;

use anyhow::{Context, Result};

use crate::target::Target;
use crate::unit::Unit;
use crate::unit::sites::Lines;

pub use cpu::Cpu;
pub use llvm::{initialize as initialize_llvm, version as llvm_version};
pub use options::{Backend, CodegenOptions, Output, Passes};
pub use printers::add_printers;
pub use section::{ENCODING, FAR_SECTION, Section, line_program};

impl Backend {
    pub fn can_compile(self, unit: &Unit, target: Target) -> bool {
        self == Self::Llvm || cranelift::can_compile(unit, target)
    }
}

/// An object with the map of its code. LLVM takes over where the chosen back end cannot compile the Unit.
pub fn compile(unit: &Unit, options: &CodegenOptions) -> Result<Vec<u8>> {
    #[cfg(debug_assertions)]
    verify(unit, options)?;
    let object = match options.backend {
        Backend::Cranelift if options.backend.can_compile(unit, options.target) => {
            cranelift::compile(options.target, unit)
        }
        _ => llvm::compile(unit, options, Output::Object, None),
    };
    object.with_context(|| format!("cannot generate code for `{}`", unit.name))
}

/// Assembly or IR. Nothing can write lines into these later, so with `-g` they need them now.
pub fn print(unit: &Unit, options: &CodegenOptions, output: Output, lines: Option<&Lines>) -> Result<Vec<u8>> {
    #[cfg(debug_assertions)]
    verify(unit, options)?;
    llvm::compile(unit, options, output, lines).with_context(|| format!("cannot generate code for `{}`", unit.name))
}

#[cfg(debug_assertions)]
fn verify(unit: &Unit, options: &CodegenOptions) -> Result<()> {
    crate::unit::verify(unit, options.target).with_context(|| format!("pyxc made a faulty Unit for `{}`", unit.name))
}
