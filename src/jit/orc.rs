//! The part of LLVM's ORC interface that links objects in memory. inkwell does not wrap it.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use anyhow::{Result, anyhow, bail};
use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use inkwell::llvm_sys::orc2::lljit::*;
use inkwell::llvm_sys::orc2::*;

/// ORC links what an object needs from inside the call that links the object, however long the chain.
const STACK_SIZE: usize = 1 << 30;

/// Never disposed of, so every pointer in it is valid for good. ORC does all its work on the calling thread.
pub struct Orc {
    jit: LLVMOrcLLJITRef,
    session: LLVMOrcExecutionSessionRef,
    library: LLVMOrcJITDylibRef,
    /// The causes of a failed lookup, which ORC would otherwise print.
    reports: &'static RefCell<Vec<String>>,
}

/// Stands for one object that ORC was given.
pub struct Tracker(LLVMOrcResourceTrackerRef);

impl Orc {
    pub fn new() -> Result<Self> {
        extern "C" fn report(reports: *mut c_void, error: LLVMErrorRef) {
            // SAFETY: this is the `reports` that was registered below.
            let reports = unsafe { &*reports.cast::<RefCell<Vec<String>>>() };
            reports.borrow_mut().extend(check(error).err().map(|error| error.to_string()));
        }
        crate::backend::initialize_llvm();
        let reports: &RefCell<_> = Box::leak(Box::default());
        let mut jit = null_mut();
        // SAFETY: a null builder asks for the defaults, and `jit` is used only after success.
        unsafe {
            check(LLVMOrcCreateLLJIT(&raw mut jit, null_mut()))?;
            let session = LLVMOrcLLJITGetExecutionSession(jit);
            LLVMOrcExecutionSessionSetErrorReporter(session, report, std::ptr::from_ref(reports).cast_mut().cast());
            // LLJIT's own main library has an `atexit` whose handlers do not run on `exit`.
            let library = LLVMOrcExecutionSessionCreateBareJITDylib(session, c"program".as_ptr());
            Ok(Self { jit, session, library, reports })
        }
    }

    pub fn add(&self, object: &[u8]) -> Result<Tracker> {
        // SAFETY: the buffer is a copy, and ORC takes it over.
        unsafe {
            let buffer =
                LLVMCreateMemoryBufferWithMemoryRangeCopy(object.as_ptr().cast(), object.len(), c"object".as_ptr());
            let tracker = LLVMOrcJITDylibCreateResourceTracker(self.library);
            check(LLVMOrcLLJITAddObjectFileWithRT(self.jit, tracker, buffer))?;
            Ok(Tracker(tracker))
        }
    }

    pub fn define(&self, name: &str, address: usize) -> Result<()> {
        let flags = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        let mut pair = LLVMOrcCSymbolMapPair {
            Name: self.intern(name)?,
            Sym: LLVMJITEvaluatedSymbol {
                Address: address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: flags, TargetFlags: 0 },
            },
        };
        // SAFETY: ORC copies the pair, and takes over its name.
        check(unsafe { LLVMOrcJITDylibDefine(self.library, LLVMOrcAbsoluteSymbols(&raw mut pair, 1)) })
    }

    /// Links the object that defines the symbol, hidden or not, and those that it needs.
    pub fn lookup(&self, name: &str) -> Result<usize> {
        extern "C" fn receive(error: LLVMErrorRef, pairs: LLVMOrcCSymbolMapPairs, _: usize, answer: *mut c_void) {
            // SAFETY: `answer` is the variable below, and success gives a pair for the one name.
            unsafe { *answer.cast::<Result<usize>>() = check(error).map(|()| (*pairs).Sym.Address as usize) };
        }
        let mut answer: Result<usize> = Err(anyhow!("the JIT did not finish linking `{name}`"));
        let mut order = LLVMOrcCJITDylibSearchOrderElement {
            JD: self.library,
            JDLookupFlags: LLVMOrcJITDylibLookupFlags::LLVMOrcJITDylibLookupFlagsMatchAllSymbols,
        };
        let mut wanted = LLVMOrcCLookupSetElement {
            Name: self.intern(name)?,
            LookupFlags: LLVMOrcSymbolLookupFlags::LLVMOrcSymbolLookupFlagsRequiredSymbol,
        };
        // SAFETY: without threads of its own, ORC answers before it returns.
        stacker::grow(STACK_SIZE, || unsafe {
            let (kind, answer) = (LLVMOrcLookupKind::LLVMOrcLookupKindStatic, (&raw mut answer).cast());
            LLVMOrcExecutionSessionLookup(self.session, kind, &raw mut order, 1, &raw mut wanted, 1, receive, answer);
        });
        match (answer, self.reports.take().first()) {
            (Err(_), Some(cause)) => bail!("{cause}"),
            (answer, _) => answer,
        }
    }

    fn intern(&self, name: &str) -> Result<LLVMOrcSymbolStringPoolEntryRef> {
        let name = CString::new(name)?;
        // SAFETY: ORC copies the name.
        Ok(unsafe { LLVMOrcExecutionSessionIntern(self.session, name.as_ptr()) })
    }
}

impl Tracker {
    pub fn remove(self) -> Result<()> {
        // SAFETY: this holds the one reference to the tracker, and gives it up.
        unsafe {
            let removed = check(LLVMOrcResourceTrackerRemove(self.0));
            LLVMOrcReleaseResourceTracker(self.0);
            removed
        }
    }
}

/// Consumes what one of ORC's functions returned.
fn check(error: LLVMErrorRef) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the error is fresh from ORC, and its message is copied before it is freed.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let copy = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        bail!(copy)
    }
}
