//! Describes files, globals, functions and variables in DWARF. Without `-g` it tells only of sites, for the code's map.
//!
//! This and `debug_types` call LLVM's C interface, because inkwell has no untyped pointers, bit-fields or forward
//! declarations, and mistakes a variable's debug record for an instruction. Every `unsafe` block in the two rests on
//! the same facts: the builder and all metadata belong to a context that outlives them, and LLVM copies strings and lists.

use std::ptr::null_mut;

use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::debug_info::{DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder};
use inkwell::llvm_sys::core::{LLVMGetCurrentDebugLocation2, LLVMGlobalSetMetadata, LLVMSetCurrentDebugLocation2};
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMMetadataRef};
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue, GlobalValue, PointerValue};
use oxc_index::{IndexSlice, IndexVec};

use super::debug_types::DebugTypes;
use super::symbols::DeclaredSymbols;
use crate::unit::debug::{DIRECTORY, Global, PRODUCER, ScopeId, UnitDebug, Variable};
use crate::unit::sites::{FileId, Lines, SiteId};
use crate::unit::{Function, SlotId};

pub struct DebugInfo<'a, 'ctx> {
    context: &'ctx Context,
    builder: DebugInfoBuilder<'ctx>,
    compile_unit: LLVMMetadataRef,
    files: IndexVec<FileId, LLVMMetadataRef>,
    types: DebugTypes<'a>,
    is_optimized: bool,
    lines: Option<&'a Lines<'a>>,
}

/// Without `lines`, the site's number, which placing replaces.
fn line(lines: Option<&Lines>, site: SiteId) -> u32 {
    lines.map_or(site.as_line(), |lines| lines.sites[site].line)
}

impl<'a, 'ctx> DebugInfo<'a, 'ctx> {
    pub fn new(
        context: &'ctx Context,
        module: &Module<'ctx>,
        debug: Option<&'a UnitDebug>,
        symbols: &DeclaredSymbols,
        lines: Option<&'a Lines<'a>>,
    ) -> Self {
        let (is_optimized, name) = (symbols.is_optimized, [symbols.unit.name.clone()]);
        let paths = debug.map_or(&name[..], |debug| &debug.files.raw);
        let (builder, compile_unit) = module.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C,
            &paths[0],
            DIRECTORY,
            PRODUCER,
            is_optimized,
            "",
            0,
            "",
            if debug.is_some() { DWARFEmissionKind::Full } else { DWARFEmissionKind::LineTablesOnly },
            0,
            false,
            false,
            "",
            "",
        );
        let files = paths.iter().map(|path| builder.create_file(path, DIRECTORY).as_mut_ptr()).collect();
        let types = DebugTypes::new(builder.as_mut_ptr(), debug.map_or(IndexSlice::new(&[][..]), |debug| &debug.types));
        let mut info =
            Self { context, builder, compile_unit: compile_unit.as_mut_ptr(), files, types, is_optimized, lines };
        for global in debug.iter().flat_map(|debug| &debug.globals) {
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
                self.files.raw[0],
                line(self.lines, global.site),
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
        function: &Function,
        slots: &IndexSlice<SlotId, [PointerValue]>,
    ) -> Option<DebugScopes<'a>> {
        let (header, debug) = (function.site?, function.debug.as_ref());
        let (builder, file) = (self.builder.as_mut_ptr(), self.files[debug.map_or(FileId::new(0), |it| it.file)]);
        let (name, first_line) = (debug.map_or("", |debug| &debug.name), line(self.lines, header));
        let ty = self.types.function(debug.map_or(&Default::default(), |debug| &debug.ty));
        // SAFETY: see the header.
        let subprogram = unsafe {
            let subprogram = LLVMDIBuilderCreateFunction(
                builder,
                file,
                name.as_ptr().cast(),
                name.len(),
                c"".as_ptr(),
                0,
                file,
                first_line,
                ty,
                (target.get_linkage() == Linkage::Internal).into(),
                true.into(),
                first_line,
                LLVMDIFlagPrototyped,
                self.is_optimized.into(),
            );
            LLVMSetSubprogram(target.as_value_ref(), subprogram);
            subprogram
        };
        let mut scopes = DebugScopes {
            context: self.context.raw(),
            lines: self.lines,
            header,
            scopes: [subprogram].into_iter().collect(),
        };
        for scope in debug.iter().flat_map(|debug| &debug.scopes).skip(1) {
            // SAFETY: see the header.
            let block = |parent: ScopeId| unsafe {
                LLVMDIBuilderCreateLexicalBlock(builder, scopes.scopes[parent], file, line(self.lines, scope.site), 0)
            };
            let described = scope.parent.map_or(subprogram, block);
            scopes.scopes.push(described);
        }
        for variable in debug.iter().flat_map(|debug| &debug.variables) {
            self.describe_variable(variable, file, &scopes, slots[variable.slot], entry);
        }
        Some(scopes)
    }

    fn describe_variable(
        &mut self,
        variable: &Variable,
        file: LLVMMetadataRef,
        scopes: &DebugScopes,
        slot: PointerValue,
        entry: BasicBlock,
    ) {
        let (name, line) = (&variable.name, line(self.lines, variable.site));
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
                scopes.location(variable.site, variable.scope),
                entry.as_mut_ptr(),
            );
        }
    }
}

/// The scopes of one function.
pub struct DebugScopes<'a> {
    context: LLVMContextRef,
    lines: Option<&'a Lines<'a>>,
    header: SiteId,
    scopes: IndexVec<ScopeId, LLVMMetadataRef>,
}

impl DebugScopes<'_> {
    pub fn move_to(&self, builder: &Builder, site: SiteId, scope: ScopeId) {
        // SAFETY: see the header.
        unsafe { LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), self.location(site, scope)) }
    }

    /// The prologue has no line, so that a breakpoint falls after it. But LLVM demands one of every call.
    pub fn leave_prologue(&self, builder: &Builder) {
        // SAFETY: see the header.
        if unsafe { LLVMGetCurrentDebugLocation2(builder.as_mut_ptr()) }.is_null() {
            self.move_to(builder, self.header, ScopeId::new(0));
        }
    }

    fn location(&self, site: SiteId, scope: ScopeId) -> LLVMMetadataRef {
        // SAFETY: see the header.
        unsafe {
            LLVMDIBuilderCreateDebugLocation(self.context, line(self.lines, site), 0, self.scopes[scope], null_mut())
        }
    }
}
