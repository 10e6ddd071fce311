//! The standard library, which is inside the pyxc binary.
//!
//! Its modules have no objects and no top-level code. Each function is compiled when a program uses it,
//! as a generic's instances are, so the program pays only for those.

use std::sync::OnceLock;

use super::file::File;
use super::module::{Identity, ImportTarget, Module, ModuleId, Resolved};
use super::summary::{Detail, Namespace};
use crate::project::PackageId;
use crate::syntax::Dialect;
use crate::syntax::ast::{ImportForm, ImportPath, ImportRequest};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../stdlib/", $name, ".pyxc")))),*] };
}

pub const NAME: &str = "stdlib";
pub const SOURCES: &[(&str, &str)] = sources![
    "builtins",
    "collections",
    "math",
    "runtime",
    "stdio",
    "stdlib",
    "string",
    "test",
    "intrinsics",
    "memory",
    "sort",
    "table",
    "stops",
    "trace",
    "frames",
    "fill",
    "objects",
    "text",
    "strings",
    "splitting",
    "parsing",
    "searching",
    "shaping",
    "casing",
    "utf8",
    "unicode",
    "unicode_tables",
    "writer",
    "repr",
    "printing",
    "specs",
    "formats",
    "numerals"
];
pub const COUNT: usize = SOURCES.len();

/// What `assert` and the other built-in forms are made of.
pub const BUILTINS: ModuleId = ModuleId::from_raw_unchecked(0);
pub const COLLECTIONS: ModuleId = ModuleId::from_raw_unchecked(1);
/// `printd` and `putchard`.
pub const RUNTIME: ModuleId = ModuleId::from_raw_unchecked(3);
pub const INTRINSICS: ModuleId = ModuleId::from_raw_unchecked(8);
/// The run-time.
pub const STOPS: ModuleId = ModuleId::from_raw_unchecked(12);
/// Counting, and the making and freeing of objects.
pub const OBJECTS: ModuleId = ModuleId::from_raw_unchecked(16);
pub const TEXT: ModuleId = ModuleId::from_raw_unchecked(17);
/// How a `str` is stored and made.
pub const STRINGS: ModuleId = ModuleId::from_raw_unchecked(18);
pub const SPLITTING: ModuleId = ModuleId::from_raw_unchecked(19);
pub const PARSING: ModuleId = ModuleId::from_raw_unchecked(20);
/// Values as text.
pub const WRITER: ModuleId = ModuleId::from_raw_unchecked(27);
pub const REPR: ModuleId = ModuleId::from_raw_unchecked(28);
pub const PRINTING: ModuleId = ModuleId::from_raw_unchecked(29);
pub const SPECS: ModuleId = ModuleId::from_raw_unchecked(30);
pub const FORMATS: ModuleId = ModuleId::from_raw_unchecked(31);

/// What programs may import. The other modules are the library's own.
pub const PUBLIC: [&str; 6] = ["collections", "math", "stdio", "stdlib", "string", "test"];

pub fn is_public(id: ModuleId) -> bool {
    PUBLIC.contains(&SOURCES[id.index()].0)
}

pub fn contains(id: ModuleId) -> bool {
    id.index() < COUNT
}

/// Whether `name` is one of the C functions that the library supplies.
pub fn is_runtime_function(name: &str) -> bool {
    !module(RUNTIME).summary().find(Namespace::Function, name).is_empty()
}

/// The module that a name such as `stdlib.math` stands for.
pub fn find(dotted: &str) -> Option<ModuleId> {
    let name = dotted.strip_prefix(NAME)?.strip_prefix('.')?;
    SOURCES.iter().position(|(known, _)| *known == name).map(ModuleId::new)
}

pub(super) fn module(id: ModuleId) -> &'static Module {
    static MODULES: [OnceLock<Module>; COUNT] = [const { OnceLock::new() }; COUNT];
    MODULES[id.index()].get_or_init(|| {
        let (name, text) = SOURCES[id.index()];
        let path = format!("{NAME}/{name}.pyxc");
        let file = File::new(path.as_str().into(), text.into(), Dialect::Library, Detail::default());
        let imports = file.summary.imports.iter().map(resolve).collect();
        Module {
            file,
            identity: Identity::new(format!("{NAME}.{name}").into(), 0, format!("build/deps/{path}"), PackageId::ROOT),
            imports,
        }
    })
}

fn resolve(request: &ImportRequest) -> Resolved {
    let found = if let ImportPath::Module { dotted, .. } = &request.path { find(dotted) } else { None };
    let names = if let ImportForm::Names(names) = &request.form { names.len() } else { 0 };
    Resolved { target: found.map_or(ImportTarget::Missing, ImportTarget::Module), submodules: vec![None; names] }
}
