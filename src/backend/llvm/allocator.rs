//! C++'s `new` and `delete` for LLVM, which makes millions of small objects. mimalloc is faster at that than glibc.
//!
//! When the C++ library is linked statically, `configure.rs` has the linker send its four basic operators here. Their
//! other forms call those.

use std::ffi::c_void;

use libmimalloc_sys::{mi_free, mi_malloc, mi_malloc_aligned};

fn or_abort(block: *mut c_void) -> *mut c_void {
    if block.is_null() {
        eprintln!("error: out of memory");
        std::process::abort();
    }
    block
}

#[unsafe(export_name = "__wrap__Znwm")]
extern "C" fn new(size: usize) -> *mut c_void {
    // SAFETY: any size is allowed.
    or_abort(unsafe { mi_malloc(size) })
}

#[unsafe(export_name = "__wrap__ZnwmSt11align_val_t")]
extern "C" fn new_aligned(size: usize, alignment: usize) -> *mut c_void {
    // SAFETY: C++ passes a power of two.
    or_abort(unsafe { mi_malloc_aligned(size, alignment) })
}

#[unsafe(export_name = "__wrap__ZdlPv")]
unsafe extern "C" fn delete(block: *mut c_void) {
    // SAFETY: the block is null, or came from `new`.
    unsafe { mi_free(block) }
}

#[unsafe(export_name = "__wrap__ZdlPvSt11align_val_t")]
unsafe extern "C" fn delete_aligned(block: *mut c_void, _alignment: usize) {
    // SAFETY: the block is null, or came from `new_aligned`.
    unsafe { mi_free(block) }
}
