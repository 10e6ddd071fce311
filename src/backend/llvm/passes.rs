//! Chooses and runs the optimisation passes.

use anyhow::{Result, anyhow};
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::TargetMachine;

use crate::backend::{CodegenOptions, Passes};
use crate::unit::{Instruction, Linkage, Symbol, Unit};

// LLVM's own pipeline optimises each function in full before inlining it, and then again as part of each caller.
// The fitted one only tidies functions while it inlines, and then optimises what is left, once.

const PREPARE: &str = "inferattrs,function(sroa,simplifycfg,early-cse),ipsccp,globalopt";

const ALIASES: &str = "require<globals-aa>,function(invalidate<aa>)";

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
    let run = |passes: &str| {
        let tuning = PassBuilderOptions::create();
        tuning.set_loop_vectorization(options.opt_level > 1);
        tuning.set_loop_slp_vectorization(options.opt_level > 1);
        module.run_passes(passes, machine, tuning).map_err(|message| anyhow!("{message}"))
    };
    match (options.passes, options.opt_level) {
        (_, 0) => Ok(()),
        (Passes::Fitted, 2) => {
            run(&format!("{PREPARE},{ALIASES},{INLINE}"))?;
            forbid_copies_of_calls(module, unit);
            run(&format!("{ALIASES},function({})", fitted(unit)))
        }
        (_, level) => run(&format!("default<O{level}>")),
    }
}

/// A loop that calls into another Unit only grows by being unrolled or unswitched. Said before inlining, this would
/// keep the callers from being inlined.
fn forbid_copies_of_calls(module: &Module, unit: &Unit) {
    let is_elsewhere =
        |symbol: &&Symbol| matches!(symbol.linkage, Linkage::Imported | Linkage::Inlinable) && !symbol.is_stop;
    let context = module.get_context();
    let no_copies = context.create_enum_attribute(Attribute::get_named_enum_kind_id("noduplicate"), 0);
    for function in unit.symbols.iter().filter(is_elsewhere).filter_map(|symbol| module.get_function(&symbol.name)) {
        function.add_attribute(AttributeLoc::Function, no_copies);
    }
}

fn fitted(unit: &Unit) -> String {
    let mut passes = vec![COMBINE, BRANCHES, LOOPS, MEMORY, COMBINE, VECTORISE_LOOPS];
    // Vectorising straight-line code is slow to try, and seldom pays on integers.
    if uses_floats(unit) {
        passes.push("slp-vectorizer");
    }
    passes.extend([UNROLL, COMBINE, FINISH]);
    passes.join(",")
}

fn uses_floats(unit: &Unit) -> bool {
    let mut code = unit.functions.iter().flat_map(|function| &function.code);
    code.any(|instruction| matches!(instruction, Instruction::Load(scalar, _) if scalar.is_float()))
}
