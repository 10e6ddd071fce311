//! The verifier must refuse each kind of faulty Unit. No program gives one, so these are made directly.
//! That it accepts sound ones is shown by every other test.
#![cfg(debug_assertions)]

use pyxc::ir::Instruction::*;
use pyxc::ir::Scalar::{F64, I8, I32, I64, Pointer};
use pyxc::ir::{self, BinaryOp, Contents, Conversion, Extension, Layout, Linkage, Target, Unit, ValueId, verify};

const WORD: Layout = Layout { size: 8, align: 8 };
const END: ir::Instruction = Return([None; 2]);

fn value(at: usize) -> ValueId {
    at.into()
}

fn label(block: usize) -> ir::Instruction {
    Label(block.into())
}

fn jump(block: usize) -> ir::Instruction {
    Jump(block.into())
}

/// On the `I8` at %1.
fn branch(then: usize, otherwise: usize) -> ir::Instruction {
    Branch { condition: value(1), then: then.into(), otherwise: otherwise.into() }
}

fn variable() -> ir::Address {
    ir::SlotId::new(0).into()
}

fn call_self(arguments: &[ValueId]) -> ir::Instruction {
    Call(ir::Call { callee: ir::Callee::Direct(0.into()), signature: 0.into(), arguments: arguments.into() }.into())
}

/// One function with one slot, whose code starts with its label, an `I8` and an `I64`. So `rest` starts at %3.
fn unit(rest: &[ir::Instruction]) -> Unit {
    let (mut unit, mut code) = (ir::UnitBuilder::new("test"), ir::FunctionBuilder::new(0));
    let signature = unit.signature(&ir::Signature::default());
    let symbol = unit.symbol("f".into(), Linkage::Hidden, Some(signature));
    code.slot("v", WORD);
    code.code.extend([Constant(I8, 1), Constant(I64, 7)].iter().chain(rest).cloned());
    unit.unit.functions.push(ir::Function { block_count: 8, ..code.finish(symbol, Vec::new(), None) });
    unit.unit
}

#[track_caller]
fn refuses(unit: Unit, words: &str) {
    let error = format!("{:#}", verify(&unit, Target::HOST).unwrap_err());
    assert!(error.contains(words), "{error}");
}

#[test]
fn blocks_are_closed_reached_and_nested() {
    refuses(unit(&[]), "no terminator");
    refuses(unit(&[label(1), END]), "no terminator");
    refuses(unit(&[END, Constant(I8, 0)]), "in no block");
    refuses(unit(&[END, label(1), END]), "nothing above reaches");
    refuses(unit(&[jump(0)]), "to the entry");
    refuses(unit(&[jump(8)]), "out of range");
    refuses(unit(&[jump(1)]), "has no label");
    refuses(unit(&[jump(1), label(1), jump(1), label(1), END]), "repeated");
    refuses(unit(&[branch(1, 2), label(1), jump(2), label(2), jump(1)]), "not its loop's header");
    refuses(unit(&[jump(1), label(1), jump(2), label(2), branch(1, 3), label(3), jump(2)]), "past its last jump back");
}

#[test]
fn a_value_or_a_store_must_lie_on_every_path() {
    // A long chain of blocks, with `step` in one of them and a jump from one of them to the end.
    let chain = |step: ir::Instruction, at: usize, escape: usize, last: &dyn Fn(ValueId) -> ir::Instruction| {
        let mut code = vec![jump(1)];
        for block in 1..40 {
            let middle = if block == at { step.clone() } else { Constant(I8, 0) };
            code.extend([label(block), middle, branch(block + 1, if block == escape { 40 } else { block + 1 })]);
        }
        code.extend([label(40), last(value(3 * at + 2)), END]);
        let mut unit = unit(&code);
        unit.functions[0].block_count = 41;
        verify(&unit, Target::HOST).is_ok()
    };
    for (at, escape) in (1..40).flat_map(|at| (1..40).map(move |escape| (at, escape))) {
        assert_eq!(chain(Constant(I64, 0), at, escape, &|it| Binary(BinaryOp::Add, it, it)), at <= escape);
        assert_eq!(chain(Store(variable(), value(2)), at, escape, &|_| Load(I64, variable())), at <= escape);
    }
    refuses(unit(&[Binary(BinaryOp::Add, value(4), value(4)), Constant(I8, 0), END]), "not defined above");
}

#[test]
fn operands_suit_their_instructions() {
    let switch = |cases: [u64; 2]| {
        let cases = cases.map(|bits| (bits, 1.into())).into();
        Switch(ir::Switch { subject: value(1), cases, default: 1.into() }.into())
    };
    let atomic = ir::Address { access: ir::Access::Atomic, ..variable() };
    for wrong in [
        Constant(I8, 256),
        Parameter(0),
        SymbolAddress(1.into()),
        Load(I8, value(2).into()),
        Load(F64, atomic),
        Zero { to: atomic, size: 8 },
        Offset { base: value(2), index: value(2), stride: 1 },
        Convert(Conversion::Truncate, value(2), I64),
        Convert(Conversion::IntegerToPointer, value(1), Pointer),
        SecondResult(value(2)),
        call_self(&[value(2)]),
    ] {
        refuses(unit(&[wrong, END]), "do not suit");
    }
    for wrong in [switch([2, 1]), switch([1, 256]), Branch { condition: value(2), then: 1.into(), otherwise: 1.into() }]
    {
        refuses(unit(&[wrong, label(1), END]), "do not suit");
    }
    refuses(unit(&[Return([Some(value(2)), None])]), "do not suit");
    refuses(unit(&[Constant(F64, 0), Binary(BinaryOp::Xor, value(3), value(3)), END]), "do not suit");
    refuses(unit(&[Binary(BinaryOp::ShiftLeft, value(2), value(1)), END]), "I64 and I8");
    refuses(unit(&[call_self(&[]), Store(variable(), value(3)), END]), "yields no value");
}

#[test]
fn symbols_signatures_and_data_are_sound() {
    let changed = |change: &dyn Fn(&mut Unit)| {
        let mut unit = unit(&[END]);
        verify(&unit, Target::HOST).unwrap();
        change(&mut unit);
        unit
    };
    refuses(changed(&|it| _ = it.symbols.push(it.symbols.raw[0].clone())), "two symbols are named `f`");
    refuses(changed(&|it| it.aliases.push(ir::Alias { name: "g".into(), target: 1.into() })), "alias `g`");
    refuses(changed(&|it| it.functions.push(it.functions[0].clone())), "defined twice");
    refuses(changed(&|it| it.functions.clear()), "Hidden linkage");
    refuses(changed(&|it| it.symbols.raw[0].linkage = Linkage::Imported), "Imported linkage");
    refuses(changed(&|it| it.constructors.push(1.into())), "constructor");

    let taking = |last| changed(&|it| it.signatures.raw[0].parameters = vec![ir::Parameter::Memory(WORD), last]);
    refuses(taking(ir::Parameter::ResultAddress(WORD)), "not first");
    refuses(taking(ir::Parameter::Memory(Layout { size: 12, align: 8 })), "whole stack slots");
    refuses(taking(ir::Parameter::Scalar(I32, Extension::Sign)), "wide scalar");
    refuses(taking(ir::Parameter::Memory(WORD)), "their names differ");

    let holding = |contents: Contents| {
        changed(&|it| {
            let symbol = it.symbols.push(ir::Symbol::new("".into(), Linkage::Internal, None));
            it.data.push(ir::Data { symbol, contents: contents.clone() });
        })
    };
    let table =
        |offset| Contents::Table(ir::Table { bytes: vec![0; 16], align: 8, addresses: vec![(offset, 0.into())] });
    refuses(holding(Contents::Zeroed(WORD)), "has no name");
    refuses(holding(Contents::Text(b"text".into())), "final NUL");
    refuses(holding(table(4)), "no aligned zeros");
    refuses(holding(table(16)), "no aligned zeros");
}
