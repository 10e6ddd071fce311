//! The LLVM back end: for optimised code, assembly and IR.

mod allocator;
mod budget;
mod code_map;
#[cfg(deferred_llvm_constructors)]
mod constructors;
mod debug;
mod debug_types;
mod function;
mod library;
mod operators;
mod passes;
mod sums;
mod symbols;
mod table;
mod types;

use std::cell::RefCell;

use anyhow::{Context as _, Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::llvm_sys::core::LLVMContextSetDiscardValueNames;
use inkwell::module::{FlagBehavior, Linkage, Module};
use inkwell::targets::{CodeModel, FileType, RelocMode, Target as LlvmTarget, TargetMachine, TargetTriple};
use inkwell::types::BasicType;

use super::{CodegenOptions, Cpu, Output};
use crate::target::{Architecture, Target};
use crate::unit::sites::Lines;
use crate::unit::{Scalar, Unit};
use debug::DebugInfo;
pub use library::{initialize, version};
use symbols::DeclaredSymbols;

/// LLVM recurses over chains of values and of types.
const STACK_SIZE: usize = 256 << 20;

pub fn compile(unit: &Unit, options: &CodegenOptions, output: Output, lines: Option<&Lines>) -> Result<Vec<u8>> {
    thread_local! {
        /// Making a machine costs as much as compiling a small module.
        static MACHINE: RefCell<Option<(MachineKind, TargetMachine)>> = const { RefCell::new(None) };
    }
    let kind = MachineKind {
        target: options.target,
        cpu: options.cpu.clone(),
        opt_level: options.opt_level,
        large_data: has_large_data(unit),
    };
    let machine = match MACHINE.take() {
        Some((kept, machine)) if kept == kind => machine,
        _ => kind.create()?,
    };
    let bytes = stacker::grow(STACK_SIZE, || generate(unit, options, output, lines, &machine));
    MACHINE.set(Some((kind, machine)));
    bytes
}

fn has_large_data(unit: &Unit) -> bool {
    unit.symbols.iter().any(|symbol| symbol.is_far)
}

#[derive(PartialEq)]
struct MachineKind {
    target: Target,
    cpu: Cpu,
    opt_level: u8,
    large_data: bool,
}

impl MachineKind {
    fn create(&self) -> Result<TargetMachine> {
        let Architecture::X86_64 = self.target.architecture();
        initialize();
        let level = match self.opt_level {
            0 => OptimizationLevel::None,
            1 => OptimizationLevel::Less,
            2 => OptimizationLevel::Default,
            _ => OptimizationLevel::Aggressive,
        };
        let model = if self.large_data { CodeModel::Medium } else { CodeModel::Small };
        let triple = TargetTriple::create(self.target.triple());
        let target = LlvmTarget::from_triple(&triple).map_err(|message| anyhow!("{message}"))?;
        target
            .create_target_machine(&triple, &self.cpu.name, &self.cpu.features, level, RelocMode::PIC, model)
            .context("LLVM cannot make a target machine")
    }
}

fn generate(
    unit: &Unit,
    options: &CodegenOptions,
    output: Output,
    lines: Option<&Lines>,
    machine: &TargetMachine,
) -> Result<Vec<u8>> {
    // A context remembers types and constants, so a shared one would grow and could carry history into the output.
    let context = Context::create();
    // SAFETY: the context is alive.
    unsafe { LLVMContextSetDiscardValueNames(context.raw(), (output == Output::Object).into()) };
    let module = context.create_module(&unit.name);
    module.set_triple(&machine.get_triple());
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    translate(&context, &module, unit, options, output == Output::Object, lines)?;
    module.verify().map_err(|message| anyhow!("LLVM rejects the IR: {}", message.to_string_lossy()))?;
    passes::run(&module, unit, options, machine)?;
    if options.opt_level > 0 && output != Output::LlvmIr && unit.functions.iter().any(budget::is_long) {
        module.get_functions().try_for_each(|function| sums::cut(&context, function))?;
    }
    // A caller must stay on the stack, for a trace. Said sooner, this would keep recursion from becoming a loop too.
    let keep_callers = context.create_string_attribute("disable-tail-calls", "true");
    for function in module.get_functions().filter(|it| output == Output::Object && it.count_basic_blocks() > 0) {
        function.add_attribute(AttributeLoc::Function, keep_callers);
    }
    if has_large_data(unit) {
        anchor_offset_table(&context, &module)?;
    }
    let file_type = match output {
        Output::LlvmIr => return Ok(module.print_to_string().to_bytes().to_vec()),
        Output::Assembly => FileType::Assembly,
        Output::Object => FileType::Object,
    };
    let buffer = machine.write_to_memory_buffer(&module, file_type).map_err(|message| anyhow!("{message}"))?;
    let bytes = buffer.as_slice().to_vec();
    if output == Output::Object { code_map::attach(bytes, unit, options.opt_level > 0) } else { Ok(bytes) }
}

/// Code reaches large data from the global offset table, and the JIT gives that no address while it is empty.
/// This adds a function that needs an entry.
fn anchor_offset_table<'ctx>(context: &'ctx Context, module: &Module<'ctx>) -> Result<()> {
    let ty = types::scalar(context, Scalar::Pointer).fn_type(&[], false);
    let absent = module.add_function("pyxc.absent", ty, Some(Linkage::ExternalWeak)).as_global_value();
    let anchor = module.add_function("pyxc.anchor", ty, Some(Linkage::Private));
    let builder = context.create_builder();
    builder.position_at_end(context.append_basic_block(anchor, "entry"));
    builder.build_return(Some(&absent))?;
    Ok(())
}

fn translate<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    unit: &Unit,
    options: &CodegenOptions,
    is_mapped: bool,
    lines: Option<&Lines>,
) -> Result<()> {
    let symbols = DeclaredSymbols::declare(context, module, unit, options);
    let mut debug = (is_mapped || unit.debug.is_some()).then(|| {
        for (flag, value) in
            // Version 5 brings an index of names, and gdb then overlooks C objects, which have none.
            [("Dwarf Version", 4), ("Debug Info Version", inkwell::debug_info::debug_metadata_version())]
        {
            module.add_basic_value_flag(flag, FlagBehavior::Warning, context.i32_type().const_int(value.into(), false));
        }
        DebugInfo::new(context, module, unit.debug.as_ref(), &symbols, lines)
    });
    for function in unit.functions.iter().filter(|function| symbols.wants_body(function.symbol)) {
        function::translate(context, &symbols, debug.as_mut(), function)?;
    }
    if let Some(debug) = debug {
        debug.finish();
    }
    Ok(())
}
