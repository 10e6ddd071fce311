//! Describes types in DWARF. The header of `debug` says why the calls are raw, and why they are sound.

use std::ptr::{null, null_mut};

use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::{LLVMDIBuilderRef, LLVMMetadataRef};
use oxc_index::{IndexSlice, IndexVec, index_vec};

use crate::target::Target;
use crate::unit::Layout;
use crate::unit::debug::{DebugType, DebugTypeId, Encoding, FunctionType, Member};

const DW_TAG_STRUCTURE_TYPE: u32 = 0x13;

/// Where LLVM takes a scope, a file or a type, this is none.
const NONE: LLVMMetadataRef = null_mut();

pub struct DebugTypes<'a> {
    builder: LLVMDIBuilderRef,
    types: &'a IndexSlice<DebugTypeId, [DebugType]>,
    described: IndexVec<DebugTypeId, Option<LLVMMetadataRef>>,
}

impl<'a> DebugTypes<'a> {
    /// Every cycle passes through a record, so each record starts as a placeholder and is replaced in turn.
    pub fn new(builder: LLVMDIBuilderRef, types: &'a IndexSlice<DebugTypeId, [DebugType]>) -> Self {
        let mut this = Self { builder, types, described: index_vec![None; types.len()] };
        for (id, ty) in types.iter_enumerated() {
            if let DebugType::Record { name, is_union, layout, members } = ty {
                let placeholder = this.get(id);
                let members = members.iter().map(|member| this.member(placeholder, member)).collect();
                let record = this.record(id, name, *is_union, *layout, members);
                // SAFETY: this frees the placeholder, whose one other copy is overwritten next.
                unsafe { LLVMMetadataReplaceAllUsesWith(placeholder, record) };
                this.described[id] = Some(record);
            }
        }
        this
    }

    pub fn get(&mut self, id: DebugTypeId) -> LLVMMetadataRef {
        let described = self.described[id].unwrap_or_else(|| self.describe(&self.types[id]));
        *self.described[id].insert(described)
    }

    pub fn function(&mut self, function: &FunctionType) -> LLVMMetadataRef {
        let mut types = vec![function.result.map_or(NONE, |result| self.get(result))];
        types.extend(function.parameters.iter().map(|&parameter| self.get(parameter)));
        // SAFETY: see the header.
        unsafe { LLVMDIBuilderCreateSubroutineType(self.builder, NONE, types.as_mut_ptr(), types.len() as u32, 0) }
    }

    fn describe(&mut self, ty: &DebugType) -> LLVMMetadataRef {
        let builder = self.builder;
        // SAFETY: see the header.
        unsafe {
            match *ty {
                DebugType::Base { ref name, size, encoding } => self.base(name, size, encoding),
                DebugType::Pointer(target) => {
                    let target = target.map_or(NONE, |target| self.get(target));
                    LLVMDIBuilderCreatePointerType(
                        builder,
                        target,
                        8 * u64::from(Target::POINTER_SIZE),
                        0,
                        0,
                        null(),
                        0,
                    )
                }
                DebugType::Array { element, length, layout } => {
                    let mut range = LLVMDIBuilderGetOrCreateSubrange(builder, 0, length.cast_signed());
                    LLVMDIBuilderCreateArrayType(builder, bits(layout), 0, self.get(element), &raw mut range, 1)
                }
                DebugType::Record { .. } => {
                    let tag = DW_TAG_STRUCTURE_TYPE;
                    LLVMDIBuilderCreateReplaceableCompositeType(
                        builder,
                        tag,
                        null(),
                        0,
                        NONE,
                        NONE,
                        0,
                        0,
                        0,
                        0,
                        0,
                        null(),
                        0,
                    )
                }
                DebugType::Opaque { ref name } => {
                    let (tag, text) = (DW_TAG_STRUCTURE_TYPE, name.as_ptr().cast());
                    LLVMDIBuilderCreateForwardDecl(builder, tag, text, name.len(), NONE, NONE, 0, 0, 0, 0, null(), 0)
                }
                DebugType::Enum { ref name, ref members } => {
                    let mut list = Vec::new();
                    for (name, value) in members {
                        list.push(LLVMDIBuilderCreateEnumerator(
                            builder,
                            name.as_ptr().cast(),
                            name.len(),
                            (*value).into(),
                            0,
                        ));
                    }
                    let (text, stored) = (name.as_ptr().cast(), self.base("int32", 4, Encoding::Signed));
                    let (list, count) = (list.as_mut_ptr(), list.len() as u32);
                    LLVMDIBuilderCreateEnumerationType(
                        builder,
                        NONE,
                        text,
                        name.len(),
                        NONE,
                        0,
                        32,
                        0,
                        list,
                        count,
                        stored,
                    )
                }
                DebugType::Function(ref function) => self.function(function),
            }
        }
    }

    fn base(&self, name: &str, size: u32, encoding: Encoding) -> LLVMMetadataRef {
        let code = encoding.code().0.into();
        // SAFETY: see the header.
        unsafe {
            LLVMDIBuilderCreateBasicType(self.builder, name.as_ptr().cast(), name.len(), u64::from(size) * 8, code, 0)
        }
    }

    fn member(&mut self, record: LLVMMetadataRef, member: &Member) -> LLVMMetadataRef {
        let Member { ref name, ty, bit_offset: offset, bit_size: size, is_bit_field } = *member;
        let (builder, text, length, ty) = (self.builder, name.as_ptr().cast(), name.len(), self.get(ty));
        // SAFETY: see the header.
        unsafe {
            if is_bit_field {
                LLVMDIBuilderCreateBitFieldMemberType(builder, record, text, length, NONE, 0, size, offset, 0, 0, ty)
            } else {
                LLVMDIBuilderCreateMemberType(builder, record, text, length, NONE, 0, size, 0, offset, 0, ty)
            }
        }
    }

    fn record(
        &self,
        id: DebugTypeId,
        name: &str,
        is_union: bool,
        layout: Layout,
        mut members: Vec<LLVMMetadataRef>,
    ) -> LLVMMetadataRef {
        // Without an identity, LLVM would merge two records that come to look alike, and free one that is held here.
        let identity = format!("{name}.{}", id.index());
        let (key, key_length) = (identity.as_ptr().cast(), identity.len());
        let (builder, text, length, size) = (self.builder, name.as_ptr().cast(), name.len(), bits(layout));
        let (list, count) = (members.as_mut_ptr(), members.len() as u32);
        // SAFETY: see the header.
        unsafe {
            if is_union {
                LLVMDIBuilderCreateUnionType(
                    builder, NONE, text, length, NONE, 0, size, 0, 0, list, count, 0, key, key_length,
                )
            } else {
                LLVMDIBuilderCreateStructType(
                    builder, NONE, text, length, NONE, 0, size, 0, 0, NONE, list, count, 0, NONE, key, key_length,
                )
            }
        }
    }
}

fn bits(layout: Layout) -> u64 {
    layout.size.saturating_mul(8)
}
