//! Finds libclang without loading it, and loads it when a header must be parsed.
//!
//! clang-sys has a loader, but it runs `llvm-config` and walks `/usr/lib`, which takes as long as the parse.

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clang_sys::Functions;
use libloading::Library;
use serde::{Deserialize, Serialize};

use crate::cache::{Inputs, Stamp};
use crate::diagnostic::Diagnostic;
use crate::target::Target;

const INSTALL: &str = "install it (`apt install libclang-dev` on Debian and Ubuntu, `dnf install clang-libs` on \
                       Fedora), or set LIBCLANG_PATH to the folder that holds it";

static FUNCTIONS: OnceLock<Result<Functions, String>> = OnceLock::new();

/// One installation. As part of a key, it changes when the library is replaced.
#[derive(Clone, Serialize, Deserialize)]
pub struct Libclang {
    path: OsString,
    stamp: Stamp,
    #[serde(skip)]
    why_gone: Option<Diagnostic>,
}

impl Libclang {
    pub fn locate(inputs: &mut Inputs) -> Result<Self, Diagnostic> {
        let chosen = inputs.variable("LIBCLANG_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
        let found = match &chosen {
            Some(file) if file.is_file() => Some(file.clone()),
            Some(folder) => library_in(folder, inputs),
            None => search(inputs),
        };
        let Some(path) = found.inspect(|path| _ = inputs.path(path)).and_then(|path| path.canonicalize().ok()) else {
            let missing = Diagnostic::error("importing a C header needs libclang, which was not found").help(INSTALL);
            return Err(match chosen {
                Some(chosen) => missing.note(format!("LIBCLANG_PATH is {}", chosen.display())),
                None => missing,
            });
        };
        Ok(Self { stamp: Stamp::of_own_file(&path), path: path.into(), why_gone: None })
    }

    /// This installation, as a name for its stored answers only.
    pub fn gone(self, why: Diagnostic) -> Self {
        Self { why_gone: Some(why), ..self }
    }

    pub fn load(&self) -> Result<(), Diagnostic> {
        if let Some(why) = &self.why_gone {
            return Err(why.clone());
        }
        FUNCTIONS.get_or_init(|| bind(Path::new(&self.path))).as_ref().map(drop).map_err(|why| {
            Diagnostic::error(format!("cannot load libclang from {}: {why}", self.path.display())).help(INSTALL)
        })
    }
}

pub(super) fn functions() -> &'static Functions {
    FUNCTIONS.get().and_then(|bound| bound.as_ref().ok()).expect("nothing is parsed before libclang is loaded")
}

fn search(inputs: &mut Inputs) -> Option<PathBuf> {
    let loader_path = inputs.variable("LD_LIBRARY_PATH").unwrap_or_default();
    let conda = inputs.variable("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib"));
    let versioned = newest_first(Path::new("/usr/lib"), inputs, |name| name.starts_with("llvm"));
    std::env::split_paths(&loader_path)
        .filter(|folder| folder.is_absolute())
        .chain(versioned.into_iter().map(|prefix| prefix.join("lib")))
        .chain(
            ["/usr/local/lib", "/usr/lib64", &format!("/usr/lib/{}", Target::HOST.name()), "/usr/lib"]
                .map(PathBuf::from),
        )
        .chain(conda)
        .find_map(|folder| library_in(&folder, inputs))
}

fn library_in(folder: &Path, inputs: &mut Inputs) -> Option<PathBuf> {
    let is_library = |name: &str| name.starts_with("libclang") && name.contains(".so") && !name.contains("-cpp");
    newest_first(folder, inputs, is_library).into_iter().find(|path| path.is_file())
}

/// The entries of `folder` that are `wanted`, by the version in their names.
fn newest_first(folder: &Path, inputs: &mut Inputs, wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    inputs.path(folder);
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| wanted(name)).collect();
    names.sort_by(|a, b| (version(b), a).cmp(&(version(a), b)));
    names.iter().map(|name| folder.join(name)).collect()
}

/// The first number in a name. Those of `libclang.so.1` and `libclang.so.13` are no versions of clang: each
/// names an interface that many releases share.
fn version(name: &str) -> Option<u32> {
    name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).filter(|&major| major > 13)
}

fn bind(path: &Path) -> Result<Functions, String> {
    // SAFETY: libclang's initialisers touch only its own state.
    let library = unsafe { Library::new(path) }.map_err(|error| error.to_string())?;
    // Never unloaded, so its functions can be kept.
    let (library, mut functions) = (ManuallyDrop::new(library), Functions::default());
    macro_rules! bind {
        ($($name:ident)*) => {$(
            // SAFETY: clang-sys gives each field the type of the function that it is named for.
            let symbol = unsafe { library.get(stringify!($name).as_bytes()) };
            functions.$name = Some(*symbol.map_err(|error| format!("{error}; version 14 or later is needed"))?);
        )*};
    }
    bind! {
        clang_Cursor_Evaluate clang_Cursor_getMangling clang_Cursor_getOffsetOfField
        clang_Cursor_getVarDeclInitializer clang_Cursor_isAnonymous clang_Cursor_isFunctionInlined
        clang_Cursor_isMacroFunctionLike clang_Cursor_isNull clang_EvalResult_dispose clang_EvalResult_getAsDouble
        clang_EvalResult_getAsLongLong clang_EvalResult_getAsUnsigned clang_EvalResult_getKind
        clang_EvalResult_isUnsignedInt clang_Type_getAlignOf clang_Type_getNamedType clang_Type_getSizeOf
        clang_Type_getValueType clang_Type_visitFields clang_createIndex clang_disposeDiagnostic clang_disposeIndex
        clang_disposeString clang_disposeTranslationUnit clang_getArgType clang_getArrayElementType
        clang_getArraySize clang_getCString clang_getCanonicalType clang_getCursorDefinition clang_getCursorLinkage
        clang_getCursorPrettyPrinted clang_getCursorReferenced clang_getCursorSemanticParent
        clang_getCursorSpelling clang_getCursorTLSKind clang_getCursorType clang_getDiagnostic
        clang_getDiagnosticLocation clang_getDiagnosticSeverity clang_getDiagnosticSpelling
        clang_getEnumConstantDeclUnsignedValue clang_getEnumConstantDeclValue clang_getEnumDeclIntegerType
        clang_getExpansionLocation clang_getFieldDeclBitWidth
        clang_getFunctionTypeCallingConv clang_getNumArgTypes clang_getNumDiagnostics
        clang_getPointeeType clang_getResultType clang_getTranslationUnitCursor clang_getTypeDeclaration
        clang_getTypeSpelling clang_getTypedefDeclUnderlyingType clang_isCursorDefinition
        clang_isFunctionTypeVariadic clang_parseTranslationUnit clang_saveTranslationUnit clang_visitChildren
        clang_disposeTokens clang_getCursorExtent clang_getTokenSpelling clang_tokenize clang_isVolatileQualifiedType clang_isInvalidDeclaration
    }
    Ok(functions)
}
