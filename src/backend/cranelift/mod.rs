//! The Cranelift back end: for code that is wanted at once, without optimisation.

mod code_map;
mod dwarf;
mod dwarf_types;
mod elf;
mod footprints;
mod function;
mod order;
mod recent;
mod sections;
mod switch;
mod unwind;
mod variables;
mod vocabulary;

use std::cell::RefCell;
use std::sync::LazyLock;

use anyhow::Result;
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::loop_analysis::LoopAnalysis;
use cranelift_codegen::settings::{self, Configurable};

use crate::target::Target;
use crate::unit::{Callee, Function, Instruction, Parameter, Unit};
use elf::Writer;
use function::Translator;
use order::Chain;
use variables::Variables;

/// Well below where Cranelift's 32-bit frame offsets give out.
const MAX_FRAME_SIZE: u64 = 64 << 20;

const SETTINGS: [(&str, &str); 10] = [
    ("opt_level", "none"),
    ("regalloc_algorithm", "single_pass"),
    ("enable_verifier", "false"),
    ("unwind_info", "true"),
    ("machine_code_cfg_info", "true"),
    ("preserve_frame_pointers", "true"),
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
    ("is_pic", "true"),
    ("use_colocated_libcalls", "true"),
];

fn isa_for(target: Target) -> &'static OwnedTargetIsa {
    static X86_64_LINUX_GNU: LazyLock<OwnedTargetIsa> = LazyLock::new(|| make_isa(Target::X86_64LinuxGnu));
    match target {
        Target::X86_64LinuxGnu => &X86_64_LINUX_GNU,
    }
}

fn make_isa(target: Target) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in SETTINGS {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let builder = isa::lookup_by_name(target.triple()).expect("Cranelift is built with this target");
    builder.finish(settings::Flags::new(flags)).expect("the settings agree")
}

pub fn can_compile(unit: &Unit, target: Target) -> bool {
    // Cranelift aligns stack arguments and frames no further than the convention does.
    let convention = target.calling_convention();
    let arguments_fit = unit.signatures.iter().all(|signature| {
        let mut copies = signature.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Memory(layout) => Some(layout),
            _ => None,
        });
        copies.clone().map(|layout| layout.size).fold(0, u64::saturating_add) <= MAX_FRAME_SIZE
            && copies.all(|layout| layout.align <= convention.stack_slot())
    });
    let frame_fits = |function: &Function| {
        function.slots.iter().map(|slot| slot.layout.size).fold(0, u64::saturating_add) <= MAX_FRAME_SIZE
            && function.slots.iter().all(|slot| slot.layout.align <= convention.stack_alignment())
    };
    arguments_fit && unit.functions.iter().all(frame_fits) && !has_indirect_variadic_call(unit)
}

/// A variadic call goes through a stub, which must know its callee.
fn has_indirect_variadic_call(unit: &Unit) -> bool {
    let is_one = |instruction: &Instruction| {
        let Instruction::Call(call) = instruction else { return false };
        matches!(call.callee, Callee::Indirect(_)) && unit.signatures[call.signature].fixed_parameters.is_some()
    };
    unit.signatures.iter().any(|signature| signature.fixed_parameters.is_some())
        && unit.functions.iter().flat_map(|function| &function.code).any(is_one)
}

pub fn compile(target: Target, unit: &Unit) -> Result<Vec<u8>> {
    thread_local! {
        /// Kept for their allocations.
        static CONTEXT: RefCell<(Context, Chain)> = RefCell::new((Context::new(), Chain::new()));
    }
    let isa = isa_for(target);
    let mut writer = Writer::new(target, unit);
    // After a `longjmp`, only memory has its latest value.
    let may_promote = !unit.symbols.iter().any(|symbol| symbol.returns_twice);
    CONTEXT.with_borrow_mut(|(context, chain)| -> Result<()> {
        for function in writer.functions_in_order() {
            context.clear();
            let slots = Translator::translate(
                isa.default_call_conv(),
                unit,
                function,
                Variables::new(unit, function, may_promote),
                &mut context.func,
            );
            // `Context::compile` would also look for unreachable blocks, needless parameters and aliases, in vain.
            let stencil = isa.compile_function(
                &context.func,
                chain.order_of(&context.func),
                &LoopAnalysis::new(),
                &mut Default::default(),
                false,
                &mut ControlPlane::default(),
            )?;
            writer.add_function(function, &slots, &context.func, &stencil.apply_params(&context.func.params))?;
        }
        Ok(())
    })?;
    writer.finish()
}
