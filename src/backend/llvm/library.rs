//! LLVM itself, which is started only when it is needed.

use std::sync::Once;

use inkwell::targets::{InitializationConfig, Target as LlvmTarget};

pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// Must come before any use of LLVM but asking for its version.
pub fn initialize() {
    static ONCE: Once = Once::new();
    let parts = InitializationConfig { asm_parser: false, disassembler: false, ..InitializationConfig::default() };
    ONCE.call_once(|| {
        #[cfg(deferred_llvm_constructors)]
        super::constructors::run();
        LlvmTarget::initialize_x86(&parts);
    });
}
