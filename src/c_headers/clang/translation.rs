//! One run of clang's parser, and what it leaves.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use clang_sys::*;
use compact_str::CompactString;

use super::Libclang;
use super::cursor::{Cursor, take_text};
use crate::diagnostic::Diagnostic;

pub struct Translation {
    index: CXIndex,
    raw: CXTranslationUnit,
    /// Everything that has file scope, in order. Tags and enumerators inside a struct have.
    declarations: Vec<CXCursor>,
}

// SAFETY: libclang ties a translation unit to no thread. It must not be used from two at once, so it is not `Sync`.
unsafe impl Send for Translation {}

/// An error that clang reports. The line is 0 if it concerns the arguments.
pub struct Problem {
    pub message: String,
    pub line: u32,
}

impl Translation {
    /// Parses `text` as a file called `name`, which need not exist.
    pub fn parse(
        libclang: &Libclang,
        name: &str,
        text: &[u8],
        arguments: &[impl AsRef<OsStr>],
        options: CXTranslationUnit_Flags,
    ) -> Result<Self, Diagnostic> {
        libclang.load()?;
        let name = c_string(name)?;
        let arguments = arguments.iter().map(c_string).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let mut file =
            CXUnsavedFile { Filename: name.as_ptr(), Contents: text.as_ptr().cast(), Length: text.len() as _ };
        // SAFETY: the strings outlive the call, which copies them. Declarations from a saved parse are excluded.
        let mut translation = unsafe {
            let (index, count) = (call!(clang_createIndex(1, 0)), pointers.len() as _);
            let raw = call!(clang_parseTranslationUnit(
                index,
                name.as_ptr(),
                pointers.as_ptr(),
                count,
                &mut file,
                1,
                options
            ));
            Self { index, raw, declarations: Vec::new() }
        };
        if translation.raw.is_null() {
            let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
            let arguments = format!("its arguments were: {}", arguments.join(" "));
            let help = "if the C compiler is a newer clang, set LIBCLANG_PATH to a libclang that is as new";
            return Err(Diagnostic::error("libclang gave up on the header").note(arguments).help(help));
        }
        if let Some(problem) = translation.problems().into_iter().find(|problem| problem.line == 0) {
            return Err(Diagnostic::error(format!("libclang gave up on the header: {}", problem.message)));
        }
        // SAFETY: the unit is live, and so are the cursors for as long as it holds them.
        unsafe {
            let root = call!(clang_getTranslationUnitCursor(translation.raw));
            call!(clang_visitChildren(root, collect_declaration, (&raw mut translation.declarations).cast()));
        }
        Ok(translation)
    }

    pub fn declarations(&self) -> impl Iterator<Item = Cursor<'_>> {
        self.declarations.iter().map(|&raw| Cursor::new(raw))
    }

    /// By its position among [`Self::declarations`].
    pub fn declaration(&self, position: usize) -> Cursor<'_> {
        Cursor::new(self.declarations[position])
    }

    /// The text of the declaration at `position`.
    pub fn tokens(&self, position: usize) -> Vec<CompactString> {
        let (mut tokens, mut count) = (null_mut(), 0);
        // SAFETY: the unit is live, and the `count` tokens are used before they are disposed of.
        unsafe {
            let extent = call!(clang_getCursorExtent(self.declarations[position]));
            call!(clang_tokenize(self.raw, extent, &mut tokens, &mut count));
            let spell = |number| take_text(call!(clang_getTokenSpelling(self.raw, *tokens.add(number))));
            let spellings = (0..count as usize).map(spell).collect();
            call!(clang_disposeTokens(self.raw, tokens, count));
            spellings
        }
    }

    pub fn problems(&self) -> Vec<Problem> {
        // SAFETY: the unit is live, and each diagnostic is used before it is disposed of.
        let problem = |number| unsafe {
            let diagnostic = call!(clang_getDiagnostic(self.raw, number));
            let mut line = 0;
            let location = call!(clang_getDiagnosticLocation(diagnostic));
            call!(clang_getExpansionLocation(location, null_mut(), &mut line, null_mut(), null_mut()));
            let is_error = call!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error;
            let message = take_text(call!(clang_getDiagnosticSpelling(diagnostic))).into();
            call!(clang_disposeDiagnostic(diagnostic));
            is_error.then_some(Problem { message, line })
        };
        // SAFETY: the unit is live.
        (0..unsafe { call!(clang_getNumDiagnostics(self.raw)) }).filter_map(problem).collect()
    }

    /// Writes the parse to a file that `-include-pch` can go on from.
    pub fn save(&self, path: &Path) -> Result<()> {
        let name = c_string(path)?;
        // SAFETY: the unit is live.
        let status = unsafe { call!(clang_saveTranslationUnit(self.raw, name.as_ptr(), CXSaveTranslationUnit_None)) };
        ensure!(status == CXSaveError_None, "libclang cannot write {}", path.display());
        Ok(())
    }
}

impl Drop for Translation {
    fn drop(&mut self) {
        // SAFETY: no cursor outlives `self`, and a null unit is allowed.
        unsafe {
            call!(clang_disposeTranslationUnit(self.raw));
            call!(clang_disposeIndex(self.index));
        }
    }
}

extern "C" fn collect_declaration(cursor: CXCursor, _: CXCursor, found: CXClientData) -> CXChildVisitResult {
    let next = match cursor.kind {
        CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl => CXChildVisit_Recurse,
        CXCursor_FunctionDecl | CXCursor_VarDecl | CXCursor_TypedefDecl => CXChildVisit_Continue,
        CXCursor_EnumConstantDecl | CXCursor_MacroDefinition => CXChildVisit_Continue,
        _ => return CXChildVisit_Continue,
    };
    // SAFETY: `found` is the vector that `parse` passes.
    unsafe { &mut *found.cast::<Vec<CXCursor>>() }.push(cursor);
    next
}

fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    CString::new(text.as_ref().as_bytes()).with_context(|| format!("{:?} cannot be passed to libclang", text.as_ref()))
}
