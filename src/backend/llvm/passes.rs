//! Chooses and runs the optimisation passes.

use anyhow::{Result, anyhow};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;

use crate::backend::{CodegenOptions, Passes};
use crate::unit::{Instruction, Unit};

// LLVM's own pipeline optimises each function in full before inlining it, and then again as part of each caller.
// The fitted one only tidies functions while it inlines, and then optimises what is left, once.

const PREPARE: &str = "inferattrs,function(sroa,simplifycfg,early-cse),ipsccp,globalopt,\
    require<globals-aa>,function(invalidate<aa>)";

const INLINE: &str = "cgscc(inline,function-attrs,function(sroa,early-cse,simplifycfg<switch-range-to-icmp>)),\
    deadargelim,elim-avail-extern,globaldce";

/// Without the parameter, `instcombine` ends the process if a second round would find more to do.
const COMBINE: &str = "instcombine<no-verify-fixpoint>";

const BRANCHES: &str =
    "jump-threading,correlated-propagation,tailcallelim,simplifycfg<switch-range-to-icmp>,reassociate";

const LOOPS: &str = "loop-mssa(licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),simplifycfg,\
    loop(loop-idiom,indvars,loop-deletion,loop-unroll-full)";

const MEMORY: &str = "sroa,gvn,memcpyopt,dse,adce,loop-mssa(licm),simplifycfg<switch-range-to-icmp>";

const VECTORISE_LOOPS: &str = "loop-vectorize,infer-alignment,simplifycfg<forward-switch-cond;switch-range-to-icmp;\
    switch-to-lookup;no-keep-loops;hoist-common-insts;sink-common-insts>";

const UNROLL: &str = "vector-combine,loop-unroll<O2>";

const FINISH: &str = "loop-mssa(licm),div-rem-pairs,simplifycfg";

pub fn run(module: &Module, unit: &Unit, options: &CodegenOptions, machine: &TargetMachine) -> Result<()> {
    let passes = match (options.passes, options.opt_level) {
        (_, 0) => return Ok(()),
        (Passes::Fitted, 2) => fitted(unit),
        (_, level) => format!("default<O{level}>"),
    };
    let tuning = PassBuilderOptions::create();
    tuning.set_loop_vectorization(options.opt_level > 1);
    tuning.set_loop_slp_vectorization(options.opt_level > 1);
    module.run_passes(&passes, machine, tuning).map_err(|message| anyhow!("{message}"))
}

fn fitted(unit: &Unit) -> String {
    let mut passes = vec![COMBINE, BRANCHES, LOOPS, MEMORY, COMBINE, VECTORISE_LOOPS];
    // Vectorising straight-line code is slow to try, and seldom pays on integers.
    if uses_floats(unit) {
        passes.push("slp-vectorizer");
    }
    passes.extend([UNROLL, COMBINE, FINISH]);
    format!("{PREPARE},{INLINE},function({})", passes.join(","))
}

fn uses_floats(unit: &Unit) -> bool {
    let mut code = unit.functions.iter().flat_map(|function| &function.code);
    code.any(|instruction| matches!(instruction, Instruction::Load(scalar, _) if scalar.is_float()))
}
