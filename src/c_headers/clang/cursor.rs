//! The nodes and types of a parse.
//!
//! Every `unsafe` here rests on one fact: a value borrows its [`Translation`](super::Translation), so what it points
//! into is live. libclang answers a question that does not suit a node's kind with an empty value.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;

use clang_sys::*;
use compact_str::CompactString;

#[derive(Clone, Copy)]
pub struct Cursor<'t>(CXCursor, PhantomData<&'t ()>);

#[derive(Clone, Copy)]
pub struct Ty<'t>(CXType, PhantomData<&'t ()>);

pub enum Evaluated {
    Integer(i128),
    Float(f64),
}

/// Methods that are one call of libclang, each with the function that makes its result a Rust value.
macro_rules! questions {
    ($($(#[$doc:meta])* $method:ident -> $result:ty = $convert:path: $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $method(self) -> $result {
            unsafe { $convert(call!($function(self.0))) }
        }
    )*};
}

impl<'t> Cursor<'t> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Self(raw, PhantomData)
    }

    fn unless_null(raw: CXCursor) -> Option<Self> {
        (unsafe { call!(clang_Cursor_isNull(raw)) } == 0).then(|| Self::new(raw))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    questions! {
        /// For a string literal, its contents in quotes, with escapes.
        name -> CompactString = take_text: clang_getCursorSpelling;
        symbol -> CompactString = take_text: clang_Cursor_getMangling;
        ty -> Ty<'t> = Ty::new: clang_getCursorType;
        aliased_type -> Ty<'t> = Ty::new: clang_getTypedefDeclUnderlyingType;
        enum_storage -> Ty<'t> = Ty::new: clang_getEnumDeclIntegerType;
        parent -> Self = Self::new: clang_getCursorSemanticParent;
        referenced -> Self = Self::new: clang_getCursorReferenced;
        definition -> Option<Self> = Self::unless_null: clang_getCursorDefinition;
        initialiser -> Option<Self> = Self::unless_null: clang_Cursor_getVarDeclInitializer;
        is_definition -> bool = is_set: clang_isCursorDefinition;
        /// It has neither a tag nor a typedef name.
        is_anonymous -> bool = is_set: clang_Cursor_isAnonymous;
        /// clang found an error in it.
        is_invalid -> bool = is_set: clang_isInvalidDeclaration;
        is_inline -> bool = is_set: clang_Cursor_isFunctionInlined;
        is_function_like -> bool = is_set: clang_Cursor_isMacroFunctionLike;
        is_thread_local -> bool = is_set: clang_getCursorTLSKind;
        signed_value -> i128 = i128::from: clang_getEnumConstantDeclValue;
        unsigned_value -> i128 = i128::from: clang_getEnumConstantDeclUnsignedValue;
        bit_offset -> Option<u64> = unless_negative: clang_Cursor_getOffsetOfField;
        bit_width -> Option<u32> = unless_negative: clang_getFieldDeclBitWidth;
    }

    pub fn is_static(self) -> bool {
        unsafe { call!(clang_getCursorLinkage(self.0)) == CXLinkage_Internal }
    }

    /// The declaration as clang prints it, with its body.
    pub fn printed(self) -> CompactString {
        unsafe { take_text(call!(clang_getCursorPrettyPrinted(self.0, null_mut()))) }
    }

    /// libclang has no node for most attributes, but it prints them.
    pub fn has_attribute(self, name: &str) -> bool {
        let printed = self.printed();
        [format!("(({name}))"), format!("[[gnu::{name}]]")].iter().any(|spelling| printed.contains(spelling))
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn collect(child: CXCursor, _: CXCursor, found: CXClientData) -> CXChildVisitResult {
            push(child, found);
            CXChildVisit_Continue
        }
        let mut found = Vec::new();
        unsafe { call!(clang_visitChildren(self.0, collect, (&raw mut found).cast())) };
        found
    }

    /// The value of a variable's initialiser, if it is a constant number.
    pub fn evaluate(self) -> Option<Evaluated> {
        unsafe {
            let result = Some(call!(clang_Cursor_Evaluate(self.0))).filter(|result| !result.is_null())?;
            let value = match call!(clang_EvalResult_getKind(result)) {
                CXEval_Int if is_set(call!(clang_EvalResult_isUnsignedInt(result))) => {
                    Some(Evaluated::Integer(call!(clang_EvalResult_getAsUnsigned(result)).into()))
                }
                CXEval_Int => Some(Evaluated::Integer(call!(clang_EvalResult_getAsLongLong(result)).into())),
                CXEval_Float => Some(Evaluated::Float(call!(clang_EvalResult_getAsDouble(result)))),
                _ => None,
            };
            call!(clang_EvalResult_dispose(result));
            value
        }
    }
}

impl<'t> Ty<'t> {
    fn new(raw: CXType) -> Self {
        Self(raw, PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    questions! {
        spelling -> CompactString = take_text: clang_getTypeSpelling;
        declaration -> Cursor<'t> = Cursor::new: clang_getTypeDeclaration;
        canonical -> Self = Self::new: clang_getCanonicalType;
        unelaborated -> Self = Self::new: clang_Type_getNamedType;
        atomic_value -> Self = Self::new: clang_Type_getValueType;
        pointee -> Self = Self::new: clang_getPointeeType;
        element -> Self = Self::new: clang_getArrayElementType;
        result -> Self = Self::new: clang_getResultType;
        length -> Option<u64> = unless_negative: clang_getArraySize;
        size -> Option<u64> = unless_negative: clang_Type_getSizeOf;
        align -> Option<u32> = unless_negative: clang_Type_getAlignOf;
        is_variadic -> bool = is_set: clang_isFunctionTypeVariadic;
        /// Not counting what a typedef adds.
        is_volatile -> bool = is_set: clang_isVolatileQualifiedType;
    }

    pub fn follows_c_convention(self) -> bool {
        matches!(unsafe { call!(clang_getFunctionTypeCallingConv(self.0)) }, CXCallingConv_C | CXCallingConv_X86_64SysV)
    }

    /// As they are written: arrays and functions have not decayed.
    pub fn parameters(self) -> impl Iterator<Item = Self> {
        let count = unless_negative(unsafe { call!(clang_getNumArgTypes(self.0)) }).unwrap_or(0);
        (0..count).map(move |number| Self::new(unsafe { call!(clang_getArgType(self.0, number)) }))
    }

    /// An anonymous member is among them, without a name.
    pub fn fields(self) -> Vec<Cursor<'t>> {
        extern "C" fn collect(field: CXCursor, found: CXClientData) -> CXVisitorResult {
            push(field, found);
            CXVisit_Continue
        }
        let mut found = Vec::new();
        unsafe { call!(clang_Type_visitFields(self.0, collect, (&raw mut found).cast())) };
        found
    }
}

/// `found` is the `Vec<Cursor>` that a visit was started with.
fn push(cursor: CXCursor, found: CXClientData) {
    unsafe { &mut *found.cast::<Vec<Cursor>>() }.push(Cursor::new(cursor));
}

fn is_set(flag: impl Into<i64>) -> bool {
    flag.into() != 0
}

fn unless_negative<T>(number: impl TryInto<T>) -> Option<T> {
    number.try_into().ok()
}

/// # Safety
/// `string` comes straight from libclang, and is not used again.
pub(super) unsafe fn take_text(string: CXString) -> CompactString {
    unsafe {
        let start = call!(clang_getCString(string));
        let text = CompactString::from_utf8_lossy(if start.is_null() { &[] } else { CStr::from_ptr(start).to_bytes() });
        call!(clang_disposeString(string));
        text
    }
}
