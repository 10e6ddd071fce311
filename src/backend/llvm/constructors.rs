//! LLVM's static constructors, which `configure.rs` keeps from running before `main`.

type Constructor = unsafe extern "C" fn();

unsafe extern "C" {
    static llvm_constructors_start: [Constructor; 0];
    static llvm_constructors_end: [Constructor; 0];
}

/// Call this once, before anything else in LLVM.
pub fn run() {
    let (start, end) = (&raw const llvm_constructors_start, &raw const llvm_constructors_end);
    for address in (start.expose_provenance()..end.addr()).step_by(size_of::<Constructor>()) {
        // SAFETY: the linker script puts nothing between the two symbols but entries of `.init_array`.
        unsafe { (*std::ptr::with_exposed_provenance::<Constructor>(address))() };
    }
}
