//! Turns one [`Unit`] into one position-independent ELF object.
//!
//! Invariant: the bytes depend only on the Unit and the options, whatever the thread and whatever it compiled
//! before. Both are in the cache key; a fact read from anywhere else would outlive the next edit.

pub mod code_map;
mod cpu;
mod cranelift;
pub mod editor;
mod llvm;
mod pieces;
mod printers;
mod section;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::target::Target;
use crate::unit::Unit;
use crate::unit::sites::Lines;

pub use cpu::Cpu;
pub use llvm::{initialize as initialize_llvm, version as llvm_version};
pub use printers::add_printers;
pub use section::{ENCODING, Section, line_program};

/// Where far globals go. Linkers put it after all other data.
pub const FAR_SECTION: &str = ".lbss";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub target: Target,
    pub backend: Backend,
    /// From 0 to 3. Cranelift neither optimises nor looks at `cpu`.
    pub opt_level: u8,
    pub cpu: Cpu,
    pub pipeline: Pipeline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    Llvm,
    Cranelift,
}

/// Which passes LLVM runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pipeline {
    /// LLVM's own for the level.
    Standard,
    /// At level 2, a shorter one that is fitted to what pyxc emits. At other levels, the standard one.
    Fitted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    Object,
    Assembly,
    LlvmIr,
}

impl Backend {
    pub fn can_compile(self, unit: &Unit, target: Target) -> bool {
        self == Self::Llvm || cranelift::can_compile(unit, target)
    }
}

/// An object with the map of its code. LLVM takes over where the chosen back end cannot compile the Unit.
pub fn compile(unit: &Unit, options: &Options) -> Result<Vec<u8>> {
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
pub fn print(unit: &Unit, options: &Options, output: Output, lines: Option<&Lines>) -> Result<Vec<u8>> {
    #[cfg(debug_assertions)]
    verify(unit, options)?;
    llvm::compile(unit, options, output, lines).with_context(|| format!("cannot generate code for `{}`", unit.name))
}

#[cfg(debug_assertions)]
fn verify(unit: &Unit, options: &Options) -> Result<()> {
    crate::unit::verify(unit, options.target).with_context(|| format!("pyxc made a faulty Unit for `{}`", unit.name))
}
