//! Tells the program's unwinder of the code that ORC loads.
//!
//! ORC would tell the copy of libgcc that is linked into pyxc, but C++ and the C library unwind with the shared one.
//! `configure.rs` has the linker send ORC's calls here.

use std::ffi::{CStr, c_void};

/// Without the library, nothing in the program can unwind.
fn forward(function: &CStr, table: *const c_void) {
    // SAFETY: the names end in NUL, and both functions take just the address of an unwind table.
    unsafe {
        let library = libc::dlopen(c"libgcc_s.so.1".as_ptr(), libc::RTLD_LAZY);
        if !library.is_null() {
            let function = libc::dlsym(library, function.as_ptr());
            let function = std::mem::transmute::<*mut c_void, Option<extern "C" fn(*const c_void)>>(function);
            function.inspect(|function| function(table));
        }
    }
}

// SAFETY: nothing else has this name.
#[unsafe(export_name = "__wrap___register_frame")]
extern "C" fn register(table: *const c_void) {
    forward(c"__register_frame", table);
}

// SAFETY: nothing else has this name.
#[unsafe(export_name = "__wrap___deregister_frame")]
extern "C" fn deregister(table: *const c_void) {
    forward(c"__deregister_frame", table);
}
