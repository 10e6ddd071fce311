//! Describes files, globals, functions and variables in DWARF.
//!
//! This and `debug_types` call LLVM's C interface, because inkwell has no untyped pointers, bit-fields or forward
//! declarations, and mistakes a variable's debug record for an instruction. Every `unsafe` block in the two rests on
//! the same facts: the builder and all metadata belong to a context that outlives them, and LLVM copies strings and lists.

use std::ptr::null_mut;

use index_vec::{IndexSlice, IndexVec};
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::debug_info::{DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder};
use inkwell::llvm_sys::core::{LLVMGetCurrentDebugLocation2, LLVMGlobalSetMetadata, LLVMSetCurrentDebugLocation2};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef};
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue, PointerValue};

use super::debug_types::Types;
use super::symbols::Symbols;
use crate::unit::SlotId;
use crate::unit::debug::{FileId, FunctionDebug, Global, ScopeId, UnitDebug, Variable};

/// Paths are relative to wherever the debugger starts, so that two folders share their objects.
const DIRECTORY: &str = ".";

pub struct DebugInfo<'a, 'ctx> {
    context: &'ctx Context,
    builder: DebugInfoBuilder<'ctx>,
    compile_unit: LLVMMetadataRef,
    files: IndexVec<FileId, LLVMMetadataRef>,
    types: Types<'a>,
    is_optimized: bool,
}

impl<'a, 'ctx> DebugInfo<'a, 'ctx> {
    pub fn new(
        context: &'ctx Context,
        module: &Module<'ctx>,
        debug: &'a UnitDebug,
        symbols: &Symbols,
        is_optimized: bool,
    ) -> Self {
        let (builder, compile_unit) = module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            debug.files.first().map_or("", String::as_str),
            DIRECTORY,
            concat!("pyxc ", env!("CARGO_PKG_VERSION")),
            is_optimized,
            "",
            0,
            "",
            DWARFEmissionKind::Full,
            0,
            false,
            false,
            "",
            "",
        );
        let files = debug.files.iter().map(|path| builder.create_file(path, DIRECTORY).as_mut_ptr()).collect();
        let types = Types::new(builder.as_mut_ptr(), &debug.types);
        let mut info = Self { context, builder, compile_unit: compile_unit.as_mut_ptr(), files, types, is_optimized };
        for global in &debug.globals {
            info.describe_global(global, symbols.globals[global.symbol]);
        }
        info
    }

    pub fn finish(self) {
        self.builder.finalize();
    }

    /// Neither globals nor functions get a linkage name: in C, gdb would show it in place of the name in the source.
    fn describe_global(&mut self, global: &Global, value: GlobalValue) {
        let ty = self.types.get(global.ty);
        // SAFETY: see the header.
        unsafe {
            let description = LLVMDIBuilderCreateGlobalVariableExpression(
                self.builder.as_mut_ptr(),
                self.compile_unit,
                global.name.as_ptr().cast(),
                global.name.len(),
                c"".as_ptr(),
                0,
                self.files[0],
                global.line,
                ty,
                (value.get_linkage() == Linkage::Internal).into(),
                self.builder.create_expression(Vec::new()).as_mut_ptr(),
                null_mut(),
                0,
            );
            LLVMGlobalSetMetadata(value.as_value_ref(), self.context.get_kind_id("dbg"), description);
        }
    }

    pub fn describe_function(
        &mut self,
        target: FunctionValue,
        entry: BasicBlock,
        function: &FunctionDebug,
        slots: &IndexSlice<SlotId, [PointerValue]>,
    ) -> Scopes {
        let (builder, file) = (self.builder.as_mut_ptr(), self.files[function.file]);
        let ty = self.types.function(&function.ty);
        // SAFETY: see the header.
        let subprogram = unsafe {
            let subprogram = LLVMDIBuilderCreateFunction(
                builder,
                file,
                function.name.as_ptr().cast(),
                function.name.len(),
                c"".as_ptr(),
                0,
                file,
                function.line,
                ty,
                (target.get_linkage() == Linkage::Internal).into(),
                true.into(),
                function.line,
                LLVMDIFlagPrototyped,
                self.is_optimized.into(),
            );
            LLVMSetSubprogram(target.as_value_ref(), subprogram);
            subprogram
        };
        let mut scopes = Scopes { context: self.context.raw(), line: function.line, scopes: IndexVec::new() };
        for scope in &function.scopes {
            // SAFETY: see the header.
            let block = |parent: ScopeId| unsafe {
                LLVMDIBuilderCreateLexicalBlock(builder, scopes.scopes[parent], file, scope.line, 0)
            };
            let described = scope.parent.map_or(subprogram, block);
            scopes.scopes.push(described);
        }
        for variable in &function.variables {
            self.describe_variable(variable, file, &scopes, slots[variable.slot], entry);
        }
        scopes
    }

    fn describe_variable(
        &mut self,
        variable: &Variable,
        file: LLVMMetadataRef,
        scopes: &Scopes,
        slot: PointerValue,
        entry: BasicBlock,
    ) {
        let Variable { ref name, line, .. } = *variable;
        let (builder, scope, ty) =
            (self.builder.as_mut_ptr(), scopes.scopes[variable.scope], self.types.get(variable.ty));
        let (name, length) = (name.as_ptr().cast(), name.len());
        // So that a debugger says "optimised out" and not "no such variable".
        let keep = true.into();
        // SAFETY: see the header.
        unsafe {
            let description = match variable.parameter {
                Some(number) => {
                    LLVMDIBuilderCreateParameterVariable(builder, scope, name, length, number, file, line, ty, keep, 0)
                }
                None => LLVMDIBuilderCreateAutoVariable(builder, scope, name, length, file, line, ty, keep, 0, 0),
            };
            LLVMDIBuilderInsertDeclareRecordAtEnd(
                builder,
                slot.as_value_ref(),
                description,
                self.builder.create_expression(Vec::new()).as_mut_ptr(),
                scopes.location(line, variable.scope),
                entry.as_mut_ptr(),
            );
        }
    }
}

/// The scopes of one function.
pub struct Scopes {
    context: LLVMContextRef,
    line: u32,
    scopes: IndexVec<ScopeId, LLVMMetadataRef>,
}

impl Scopes {
    pub fn move_to(&self, builder: &Builder, line: u32, scope: ScopeId) {
        // SAFETY: see the header.
        unsafe { LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), self.location(line, scope)) }
    }

    /// The prologue has no line, so that a breakpoint falls after it. But LLVM demands one of every call.
    pub fn leave_prologue(&self, builder: &Builder) {
        // SAFETY: see the header.
        if unsafe { LLVMGetCurrentDebugLocation2(builder.as_mut_ptr()) }.is_null() {
            self.move_to(builder, self.line, ScopeId::new(0));
        }
    }

    fn location(&self, line: u32, scope: ScopeId) -> LLVMMetadataRef {
        // SAFETY: see the header.
        unsafe { LLVMDIBuilderCreateDebugLocation(self.context, line, 0, self.scopes[scope], null_mut()) }
    }
}
