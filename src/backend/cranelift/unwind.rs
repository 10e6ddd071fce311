//! The unwind table of an object, by which exceptions, debuggers and profilers pass through its frames.
//!
//! Every frame starts with `push rbp; mov rbp, rsp`, so frames differ only in what else they save and where they end.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use cranelift_codegen::CompiledCode;
use cranelift_codegen::isa::unwind::UnwindInst;
use gimli::write::{
    CallFrameInstruction as Rule, CieId, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable, Writer,
};
use gimli::{Encoding, Format, Register, X86_64};
use memchr::memmem::Finder;

use crate::backend::section::Section;
use crate::target::{Architecture, Target};

/// As with code, the link step can patch a table into the last executable while it keeps its size.
const PADDING: usize = 128;

/// `mov rsp, rbp; pop rbp; ret`. These bytes may also lie within another instruction, where nothing ever stands.
const EPILOGUE: [u8; 5] = [0x48, 0x89, 0xec, 0x5d, 0xc3];
static EPILOGUES: LazyLock<Finder> = LazyLock::new(|| Finder::new(&EPILOGUE));

/// The return address and the caller's `rbp`.
pub const LINKAGE_SIZE: i32 = 16;
/// Of the `mov rbp, rsp` that follows the push.
const FRAME_POINTER_MOVE_SIZE: u32 = 3;

pub struct UnwindTable {
    table: FrameTable,
    common: CieId,
}

impl UnwindTable {
    pub fn new(target: Target) -> Self {
        let Architecture::X86_64 = target.architecture();
        let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
        let mut common = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
        common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        common.add_instruction(Rule::Cfa(X86_64::RSP, 8));
        common.add_instruction(Rule::Offset(X86_64::RA, -8));
        let mut table = FrameTable::default();
        Self { common: table.add_cie(common), table }
    }

    pub fn add_function(&mut self, start: usize, compiled: &CompiledCode) {
        let code = compiled.code_buffer();
        let mut entry = entry_for(start..start + code.len());
        let mut saved_from = 0;
        for (offset, step) in compiled.buffer.unwind_info() {
            match *step {
                UnwindInst::PushFrameRegs { .. } => {
                    entry.add_instruction(*offset, Rule::CfaOffset(LINKAGE_SIZE));
                    entry.add_instruction(*offset, Rule::Offset(X86_64::RBP, -LINKAGE_SIZE));
                    // Cranelift says this only after the loop that probes a large frame, which moves `rsp`.
                    entry.add_instruction(*offset + FRAME_POINTER_MOVE_SIZE, Rule::CfaRegister(X86_64::RBP));
                }
                UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                    saved_from = -LINKAGE_SIZE - offset_downward_to_clobbers.cast_signed();
                }
                UnwindInst::SaveReg { clobber_offset, reg } => {
                    // The processor and DWARF number r12 to r15 alike, and `rbx` too.
                    let register = Register(reg.hw_enc().into());
                    entry.add_instruction(*offset, Rule::Offset(register, saved_from + clobber_offset.cast_signed()));
                }
                _ => {}
            }
        }
        for end in EPILOGUES.find_iter(code).map(|at| (at + EPILOGUE.len()) as u32) {
            let is_last = end as usize == code.len();
            if !is_last {
                entry.add_instruction(end - 1, Rule::RememberState);
            }
            entry.add_instruction(end - 1, Rule::Cfa(X86_64::RSP, 8));
            if !is_last {
                entry.add_instruction(end, Rule::RestoreState);
            }
        }
        self.table.add_fde(self.common, entry);
    }

    /// For code that leaves the stack as the call left it.
    pub fn add_frameless(&mut self, code: Range<usize>) {
        self.table.add_fde(self.common, entry_for(code));
    }

    /// `None` if there is no code.
    pub fn finish(self) -> Result<Option<Section>> {
        let mut frames = EhFrame(Section::default());
        self.table.write_eh_frame(&mut frames)?;
        let mut section = frames.0;
        // The last entry takes the padding, as instructions that do nothing. Its address follows two 32-bit fields.
        let Some(last) = section.relocations.last().map(|address| address.offset - 8) else { return Ok(None) };
        section.write(&[gimli::DW_CFA_nop.0; PADDING][..section.len().next_multiple_of(PADDING) - section.len()])?;
        section.write_u32_at(last, (section.len() - last - 4) as u32)?;
        Ok(Some(section))
    }
}

fn entry_for(code: Range<usize>) -> FrameDescriptionEntry {
    FrameDescriptionEntry::new(Section::code_address(code.start), code.len() as u32)
}
