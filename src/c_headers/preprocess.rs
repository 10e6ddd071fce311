//! A header as the C compiler's own preprocessor leaves it.
//!
//! libclang never sees a directive of the header, so no macro, flag or `__has_feature` can mean something else to it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::c_compiler::compile::{CSource, Compilation, CompileOptions, Compiled};
use crate::c_compiler::flags::Flag;
use crate::cache::{Inputs, Key, Store};
use crate::diagnostic::Diagnostic;
use crate::toolchain::Toolchain;

/// Runs the C compiler as it runs for a package's C sources.
pub struct Setup {
    pub store: Arc<Store>,
    pub toolchain: Arc<Toolchain>,
    pub root: PathBuf,
    pub options: CompileOptions,
    /// Those of the package and the user.
    pub flags: Vec<Flag>,
}

pub struct Preprocessed {
    pub code: Vec<u8>,
    /// A `#define` for each macro that is in force at the end.
    pub macros: Vec<u8>,
    pub key: Key,
    /// Those that were read, outside the system's folders.
    pub headers: Vec<PathBuf>,
}

impl Setup {
    /// `extra` flags come last. Warnings are left to the C sources that include the header.
    pub fn job<'a>(&'a self, options: &CompileOptions, source: CSource<'a>, extra: &[&str]) -> Compilation<'a> {
        let flags = [options.flags(), self.flags.clone(), Flag::parse(["-w"].iter().chain(extra))].concat();
        Compilation { toolchain: &self.toolchain, root: &self.root, flags, source, debug_root: None }
    }

    pub fn run(&self, text: &str, extra: &[&str]) -> Compiled {
        self.options.run(|options| self.job(options, CSource::Generated(text), extra).run(&self.store))
    }

    pub fn preprocess(&self, text: &str, inputs: &mut Inputs) -> Result<Preprocessed, Diagnostic> {
        // `-dD` would give both at once, but gcc leaves out of it what `#pragma pop_macro` brings back.
        let (code, macros) = std::thread::scope(|scope| {
            let macros = scope.spawn(|| self.run(text, &["-E", "-dM"]));
            (self.run(text, &["-E"]), macros.join().expect("running the C compiler does not panic"))
        });
        inputs.extend(&code.inputs);
        // Mostly the two read the same files in the same state.
        if macros.inputs != code.inputs {
            inputs.extend(&macros.inputs);
        }
        let (headers, code, macros) = (code.headers, code.result?, macros.result?);
        Ok(Preprocessed { key: Key::of(&(code.key, macros.key)), code: code.bytes, macros: macros.bytes, headers })
    }
}

impl Preprocessed {
    /// The value of a macro that is a plain decimal number, such as `__GNUC__`.
    pub fn number(&self, name: &str) -> Option<u32> {
        let start = format!("#define {name} ");
        let rest = &self.macros[memchr::memmem::find(&self.macros, start.as_bytes())? + start.len()..];
        str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
    }
}
