//! The small generated Units that start a program.
//!
//! They call the modules' initialisers in order, so link order means nothing and no module's own Unit depends
//! on whether it is the entry.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::builder::{FunctionBuilder, UnitBuilder};
use super::return_signal::ReturnSignal;
use super::run_time::{self, Starter};
use super::starters::Starters;
use super::{
    Address, Conversion, Extension, Instruction, Layout, Linkage, Parameter, Scalar, Signature, Switch, Unit, ValueId,
};

/// A function that a generated Unit may call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPoint {
    pub name: CompactString,
    pub symbol: CompactString,
    pub signature: Signature,
}

/// What a module offers to, and needs from, the Units that are generated around it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModuleHooks {
    pub initialiser: Option<CompactString>,
    pub main: Option<EntryPoint>,
    pub tests: Vec<EntryPoint>,
    /// Which of `printd` and `putchard` it calls.
    pub runtime_calls: Vec<CompactString>,
}

/// One thing to run: top-level code, and then perhaps a function.
#[derive(Clone, Default)]
pub struct Start<'a> {
    pub initialisers: Vec<&'a str>,
    pub function: Option<&'a EntryPoint>,
}

const INT: Parameter = Parameter::Scalar(Scalar::I32, Extension::None);
const POINTER: Parameter = Parameter::Scalar(Scalar::Pointer, Extension::None);

fn returning_int(parameters: Vec<Parameter>) -> Signature {
    Signature { parameters, results: [(Scalar::I32, Extension::None)].into(), fixed_parameters: None }
}

pub fn executable(start: &Start) -> Unit {
    let mut unit = UnitBuilder::new("entry");
    add_main(&mut unit, start);
    unit.unit
}

/// For where C's `main` is someone else's. A library leaves faults to the program that it is part of.
pub fn constructor(initialisers: &[&str], is_library: bool) -> Unit {
    let mut unit = UnitBuilder::new("entry");
    let mut code = FunctionBuilder::new(initialisers.len());
    let signature = unit.signature(&Signature::default());
    let symbol = unit.symbol("pyxc.initialise".into(), Linkage::Internal, Some(signature));
    if !is_library {
        run_time::watch(&mut unit, &mut code, Starter::C);
    }
    initialise(&mut unit, &mut code, initialisers);
    code.end(Instruction::Return([None; 2]));
    unit.unit.functions.push(code.finish(symbol, Vec::new(), None));
    unit.unit.constructors.push(symbol);
    unit.unit
}

/// An executable that runs the case whose number is its first argument. See [`ReturnSignal`] for the second.
pub fn tests(cases: &[Start], starters: &Starters) -> Unit {
    let mut unit = UnitBuilder::new("entry");
    starters.define(&mut unit);
    define_main(&mut unit, |unit, code, [argc, argv]| {
        let signal = ReturnSignal::prepare(unit, code, [argc, argv]);
        let (returned, status) = (code.block(), code.temporary(Layout { size: 4, align: 4 }));
        // Unbuffered, so that what a test printed is not lost when it crashes or is stopped.
        let stdout = code.emit(Instruction::SymbolAddress(unit.symbol("stdout".into(), Linkage::Foreign, None)));
        let arguments =
            [code.emit(Instruction::Load(Scalar::Pointer, stdout.into())), code.constant(Scalar::Pointer, 0)];
        let takes_two = Signature { parameters: vec![POINTER; 2], ..Signature::default() };
        code.call(unit.function("setbuf", Linkage::Foreign, &takes_two), &arguments);
        let number = code.emit(Instruction::Load(Scalar::Pointer, Address { offset: 8, ..argv.into() }));
        let subject = code.call(unit.function("atoi", Linkage::Foreign, &returning_int(vec![POINTER])), &[number]);
        code.emit(Instruction::Store(Address { offset: 8, ..argv.into() }, arguments[1]));
        let (argc, default) = (code.constant(Scalar::I32, 1), code.block());
        let blocks: Vec<_> = (0..cases.len() as u64).map(|number| (number, code.block())).collect();
        code.end(Instruction::Switch(Box::new(Switch { subject, cases: blocks.clone(), default })));
        for ((_, block), case) in blocks.into_iter().zip(cases) {
            code.start(block);
            let result = run(unit, code, case, [argc, argv]);
            code.emit(Instruction::Store(status, result));
            code.end(Instruction::Jump(returned));
        }
        code.start(default);
        code.emit(Instruction::Store(status, argc));
        code.start(returned);
        signal.send(unit, code);
        let status = code.emit(Instruction::Load(Scalar::I32, status));
        code.end(Instruction::Return([Some(status), None]));
    });
    unit.unit
}

pub(super) fn add_main(unit: &mut UnitBuilder, start: &Start) {
    define_main(unit, |unit, code, arguments| {
        let status = run(unit, code, start, arguments);
        code.end(Instruction::Return([Some(status), None]));
    });
}

fn define_main(unit: &mut UnitBuilder, body: impl FnOnce(&mut UnitBuilder, &mut FunctionBuilder, [ValueId; 2])) {
    let signature = unit.signature(&returning_int(vec![INT, POINTER]));
    let symbol = unit.symbol("main".into(), Linkage::Public, Some(signature));
    // A module may have declared it with `extern def`.
    unit.unit.symbols[symbol] = super::Symbol::new("main".into(), Linkage::Public, Some(signature));
    let mut code = FunctionBuilder::new(0);
    let arguments = [0, 1].map(|index| code.emit(Instruction::Parameter(index)));
    run_time::watch(unit, &mut code, Starter::Pyxc);
    body(unit, &mut code, arguments);
    unit.unit.functions.push(code.finish(symbol, vec!["argc".into(), "argv".into()], None));
}

fn initialise(unit: &mut UnitBuilder, code: &mut FunctionBuilder, initialisers: &[&str]) {
    for initialiser in initialisers {
        code.call(unit.function(initialiser, Linkage::Imported, &Signature::default()), &[]);
    }
}

/// Gives the exit status.
fn run(unit: &mut UnitBuilder, code: &mut FunctionBuilder, start: &Start, arguments: [ValueId; 2]) -> ValueId {
    initialise(unit, code, &start.initialisers);
    let result = start.function.and_then(|EntryPoint { symbol, signature, name }| {
        let result =
            code.call(unit.function(symbol, Linkage::Imported, signature), &arguments[..signature.parameters.len()]);
        Some((result, signature.results.first().filter(|_| name == "main")?.0))
    });
    match result {
        None => code.constant(Scalar::I32, 0),
        Some((result, Scalar::I32)) => result,
        Some((result, Scalar::I64)) => code.emit(Instruction::Convert(Conversion::Truncate, result, Scalar::I32)),
        Some((result, _)) => code.emit(Instruction::Convert(Conversion::ZeroExtend, result, Scalar::I32)),
    }
}
