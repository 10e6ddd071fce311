//! The code by which a test executable tells its runner that the test returned, rather than ended the process.

use super::builder::{FunctionBuilder, UnitBuilder};
use super::ir::{Address, Comparison, Conversion, Extension, Instruction, Layout, Scalar, Signature, ValueId};

const WORD: Layout = Layout { size: 8, align: 8 };

pub struct ReturnSignal {
    /// Holds the address of the byte to set.
    mark: Address,
    process: ValueId,
}

impl ReturnSignal {
    /// Maps the file that the executable's second argument names. Under a debugger there is none.
    pub fn prepare(unit: &mut UnitBuilder, code: &mut FunctionBuilder, [argc, argv]: [ValueId; 2]) -> Self {
        use Scalar::{I32, I64, Pointer};
        let (mark, unread) = (code.temporary(WORD), code.temporary(WORD));
        let unread = code.pointer_to(unread);
        code.emit(Instruction::Store(mark, unread));
        let process = call(unit, code, "getpid", &[], I32);
        let (then, otherwise, two) = (code.block(), code.block(), code.constant(I32, 2));
        let condition = code.emit(Instruction::Compare(Comparison::Greater, argc, two));
        code.end(Instruction::Branch { condition, then, otherwise });

        code.start(then);
        let path = code.emit(Instruction::Load(Pointer, Address { offset: 16, ..argv.into() }));
        let mut constant = |scalar, value: i32| (scalar, code.constant(scalar, value as u64));
        let (access, anywhere, size, start) =
            (constant(I32, libc::O_RDWR), constant(Pointer, 0), constant(I64, 2), constant(I64, 0));
        let (protection, sharing) = (constant(I32, libc::PROT_WRITE), constant(I32, libc::MAP_SHARED));
        let file = (I32, call(unit, code, "open", &[(Pointer, path), access], I32));
        let page = call(unit, code, "mmap", &[anywhere, size, protection, sharing, file, start], Pointer);
        call(unit, code, "close", &[file], I32);
        code.emit(Instruction::Store(mark, page));
        code.end(Instruction::Jump(otherwise));
        code.start(otherwise);
        Self { mark, process }
    }

    /// A child that the test forked may return too. It sets the next byte, which nobody reads.
    pub fn send(self, unit: &mut UnitBuilder, code: &mut FunctionBuilder) {
        let process = call(unit, code, "getpid", &[], Scalar::I32);
        let is_child = code.emit(Instruction::Compare(Comparison::NotEqual, process, self.process));
        let index = code.emit(Instruction::Convert(Conversion::ZeroExtend, is_child, Scalar::I64));
        let base = code.emit(Instruction::Load(Scalar::Pointer, self.mark));
        let (byte, one) = (code.emit(Instruction::Offset { base, index, stride: 1 }), code.constant(Scalar::I8, 1));
        code.emit(Instruction::Store(byte.into(), one));
    }
}

/// Calls a function of the C library.
fn call(
    unit: &mut UnitBuilder,
    code: &mut FunctionBuilder,
    name: &str,
    arguments: &[(Scalar, ValueId)],
    result: Scalar,
) -> ValueId {
    code.call_c(
        unit,
        name,
        arguments,
        Signature { results: [(result, Extension::None)].into(), ..Signature::default() },
    )
}
