//! All that a back end is told besides the Unit.

use serde::{Deserialize, Serialize};

use super::cpu::Cpu;
use crate::target::Target;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodegenOptions {
    pub target: Target,
    pub backend: Backend,
    /// From 0 to 3. Cranelift neither optimises nor looks at `cpu`.
    pub opt_level: u8,
    pub cpu: Cpu,
    pub passes: Passes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    Llvm,
    Cranelift,
}

/// Which passes LLVM runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passes {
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
