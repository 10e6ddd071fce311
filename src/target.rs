//! The machine and system that a program is built for.
//!
//! Invariant: no stage knows a fact about the machine but from a [`Target`], which is in its options and its keys.
//! Code that suits one processor or convention only says so with a pattern, as in `let Architecture::X86_64 = ...`,
//! so that it stops compiling when there is a second.

use object::{BinaryFormat, Endianness, RelocationFlags, SectionKind, elf, write};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    X86_64LinuxGnu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Architecture {
    X86_64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CallingConvention {
    SystemV,
}

/// The ways in which a field of an object refers to a symbol.
#[derive(Clone, Copy)]
pub enum RelocationKind {
    Address,
    /// Its offset in a section that is not loaded, in 32 bits.
    Offset,
    /// A 32-bit distance to it.
    Distance,
    /// The same, or to a stub that leads into a shared library.
    Call,
    /// A 32-bit distance to its entry in the global offset table.
    TableEntry,
}

impl Target {
    /// What pyxc itself runs on, and so what the JIT, the REPL and libclang are for.
    pub const HOST: Self = cfg_select! {
        all(target_arch = "x86_64", target_os = "linux") => Self::X86_64LinuxGnu,
        _ => compile_error!("pyxc supports only x86-64 Linux: elsewhere it would pass structs to C wrongly"),
    };

    /// The same on every target, since the language has an `int` hold any address.
    pub const POINTER_SIZE: u8 = 8;

    /// As LLVM, Cranelift and the cc crate name it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::X86_64LinuxGnu => "x86_64-unknown-linux-gnu",
        }
    }

    /// Of the folder below `lib` that holds its libraries on Debian.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64LinuxGnu => "x86_64-linux-gnu",
        }
    }

    pub fn architecture(self) -> Architecture {
        match self {
            Self::X86_64LinuxGnu => Architecture::X86_64,
        }
    }

    pub fn calling_convention(self) -> CallingConvention {
        match self {
            Self::X86_64LinuxGnu => CallingConvention::SystemV,
        }
    }

    /// Of an integer, float or pointer of `size` bytes.
    pub fn scalar_alignment(self, size: u8) -> u32 {
        match self.architecture() {
            Architecture::X86_64 => size.into(),
        }
    }

    pub fn relocation(self, kind: RelocationKind) -> RelocationFlags {
        RelocationFlags::Elf { r_type: self.architecture().relocation(kind) }
    }

    /// It says only that the stack need not be executable.
    pub fn empty_object(self) -> write::Object<'static> {
        let (machine, order) = match self.architecture() {
            Architecture::X86_64 => (object::Architecture::X86_64, Endianness::Little),
        };
        let mut object = write::Object::new(BinaryFormat::Elf, machine, order);
        object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
        object
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::HOST
    }
}

impl Architecture {
    /// That of an ELF file, if it is any target's.
    pub fn of_machine(machine: elf::Machine) -> Option<Self> {
        (machine == elf::EM_X86_64).then_some(Self::X86_64)
    }

    pub fn relocation(self, kind: RelocationKind) -> elf::RelocationType {
        match self {
            Self::X86_64 => match kind {
                RelocationKind::Address => elf::R_X86_64_64,
                RelocationKind::Offset => elf::R_X86_64_32,
                RelocationKind::Distance => elf::R_X86_64_PC32,
                RelocationKind::Call => elf::R_X86_64_PLT32,
                RelocationKind::TableEntry => elf::R_X86_64_GOTPCREL,
            },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86-64",
        }
    }
}

impl CallingConvention {
    /// How many carry arguments that are integers or pointers, and how many carry floats.
    pub fn argument_registers(self) -> (usize, usize) {
        match self {
            Self::SystemV => (6, 8),
        }
    }

    /// The size of the largest struct that may travel in registers.
    pub const fn largest_in_registers(self) -> u64 {
        match self {
            Self::SystemV => 16,
        }
    }

    /// An argument on the stack takes a multiple of this many bytes, and is at least so aligned.
    pub fn stack_slot(self) -> u32 {
        match self {
            Self::SystemV => 8,
        }
    }

    /// Of the stack pointer at a call.
    pub fn stack_alignment(self) -> u32 {
        match self {
            Self::SystemV => 16,
        }
    }
}
