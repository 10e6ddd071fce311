//! Frees a Unit of the run-time, for assembly and IR, which other tools finish.
//!
//! No table can be written for code that is not yet laid out. So a stop gives its own place, as text, and no calls.

use compact_str::format_compact;

use super::builder::{FunctionBuilder, UnitBuilder};
use super::run_time::{self, BEGIN_STOP, END_STOP, STOP, STOP_CAST, WATCH};
use super::sites::{Lines, SiteId};
use super::{Callee, Instruction, Linkage, Scalar, Signature, SignatureId, SymbolId, Unit, ValueId};

pub fn self_contained(mut unit: Unit, lines: &Lines) -> Unit {
    run_time::unwrap_threads(&mut unit);
    let mut functions = std::mem::take(&mut unit.functions);
    let mut builder = UnitBuilder::resume(unit);
    for function in &mut functions {
        let mut current = function.site;
        for instruction in &mut function.code {
            match instruction {
                Instruction::Position { site, .. } => current = Some(*site),
                Instruction::Call(call) => {
                    let Callee::Direct(callee) = &mut call.callee else { continue };
                    let place = || current.map_or_else(String::new, |site| describe(lines, site));
                    *callee = stand_in(&mut builder, *callee, call.signature, place).unwrap_or(*callee);
                }
                _ => {}
            }
        }
    }
    builder.unit.functions.splice(..0, functions);
    builder.unit
}

fn describe(lines: &Lines, id: SiteId) -> String {
    let (site, routine) = (lines.sites[id], lines.routine_of(id));
    match routine.is_library {
        true => String::new(),
        false => format!("  in {} at {}:{}:{}\n", routine.name, lines.paths[routine.file], site.line, site.column),
    }
}

/// A new function that does what it can of the callee's work, if that is the run-time's.
fn stand_in(
    unit: &mut UnitBuilder,
    callee: SymbolId,
    signature: SignatureId,
    place: impl Fn() -> String,
) -> Option<SymbolId> {
    let callee = &unit.unit.symbols[callee];
    let is_it = |name: &&str| callee.linkage == Linkage::Foreign && callee.name == name;
    let name = [STOP, STOP_CAST, BEGIN_STOP, END_STOP, WATCH].into_iter().find(is_it)?;
    let symbol = unit.symbol(format_compact!("{name}.{}", unit.unit.symbols.len()), Linkage::Internal, Some(signature));
    let (mut function, count) = (FunctionBuilder::new(0), unit.unit.signatures[signature].parameters.len());
    let code = &mut function;
    let given: Vec<_> = (0..count as u32).map(|index| code.emit(Instruction::Parameter(index))).collect();
    if [STOP, STOP_CAST, BEGIN_STOP].contains(&name) {
        let all = code.constant(Scalar::Pointer, 0);
        run_time::call(unit, code, "fflush", &[(Scalar::Pointer, all)]);
        print_text(unit, code, "error: ", &[]);
    }
    match name {
        STOP => print(unit, code, given[0], &[(Scalar::I64, given[1])]),
        STOP_CAST => print_text(unit, code, "%.17g%s", &[(Scalar::F64, given[1]), (Scalar::Pointer, given[0])]),
        _ => {}
    }
    if [STOP, STOP_CAST, END_STOP].contains(&name) {
        let place = code.emit(Instruction::SymbolAddress(unit.text(place().as_bytes())));
        print_text(unit, code, "\n%s", &[(Scalar::Pointer, place)]);
        run_time::call(unit, code, "abort", &[]);
    }
    code.end(Instruction::Return([None; 2]));
    unit.unit.functions.push(function.finish(symbol, vec!["".into(); count], None));
    Some(symbol)
}

fn print_text(unit: &mut UnitBuilder, code: &mut FunctionBuilder, format: &str, values: &[(Scalar, ValueId)]) {
    let format = code.emit(Instruction::SymbolAddress(unit.text(format.as_bytes())));
    print(unit, code, format, values);
}

/// To the standard error.
fn print(unit: &mut UnitBuilder, code: &mut FunctionBuilder, format: ValueId, values: &[(Scalar, ValueId)]) {
    let fixed = [(Scalar::I32, code.constant(Scalar::I32, 2)), (Scalar::Pointer, format)];
    let variadic = Signature { fixed_parameters: Some(2), ..Signature::default() };
    code.call_c(unit, "dprintf", &[&fixed, values].concat(), variadic);
}
