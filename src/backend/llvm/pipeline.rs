//! Chooses and runs the optimisation passes.

use anyhow::{Result, anyhow};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;

use crate::backend::Options;
use crate::unit::Function;

/// Several passes take more than linear time in the size of a function, so one this large is left as it is.
pub fn is_too_large(function: &Function) -> bool {
    function.code.len() > 30_000
}

pub fn run(module: &Module, options: &Options, machine: &TargetMachine) -> Result<()> {
    if options.opt_level == 0 {
        return Ok(());
    }
    let passes = format!("default<O{}>", options.opt_level);
    let tuning = PassBuilderOptions::create();
    tuning.set_loop_vectorization(options.opt_level > 1);
    tuning.set_loop_slp_vectorization(options.opt_level > 1);
    module.run_passes(&passes, machine, tuning).map_err(|message| anyhow!("{message}"))
}
