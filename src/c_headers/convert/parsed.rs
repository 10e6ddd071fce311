//! A parsed header, and what each of its names stands for.

use std::cell::OnceCell;

use clang_sys::*;
use compact_str::{CompactString, format_compact};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::types;
use crate::c_headers::agreement::{Refusals, Subject};
use crate::c_headers::clang::{Cursor, Libclang, Translation};
use crate::c_headers::declaration::{
    Constant, Declaration, Field, Location, Record, RecordName, Shim, Signature, Type,
};
use crate::c_headers::dialect::CompilerDialect;
use crate::c_headers::preprocess::Preprocessed;
use crate::cache::Key;
use crate::diagnostic::Diagnostic;

/// The preprocessed header exists only in memory, under this name.
const FILE: &str = "/pyxc/import.c";

pub struct Parsed {
    pub(super) libclang: Libclang,
    pub(super) dialect: CompilerDialect,
    /// Sets this header's shims apart from those of others.
    shim_prefix: CompactString,
    pub(super) translation: Translation,
    pub(super) values: LastDeclarations,
    pub(super) macros: LastDeclarations,
    typedefs: LastDeclarations,
    tags: LastDeclarations,
    /// The declarations of a function or variable before its last. An attribute is printed only where it was written.
    earlier: FxHashMap<CompactString, Vec<usize>>,
    /// The names in `#pragma weak`, of which libclang shows nothing.
    weakened: FxHashSet<CompactString>,
    /// What the C compiler sees otherwise.
    pub refusals: Refusals,
    /// Holds the saved parse that macros are tried against, once one has been asked for.
    pub(super) saved: Option<TempDir>,
    pub(super) member_macros: OnceCell<Vec<(CompactString, Vec<CompactString>)>>,
}

/// For each name, the position of its last declaration.
type LastDeclarations = FxHashMap<CompactString, usize>;

/// The names in a header, each list sorted. They answer every lookup that fails.
#[derive(Default, Serialize, Deserialize)]
pub struct HeaderNames {
    pub values: Vec<CompactString>,
    pub types: Vec<CompactString>,
    /// What the header itself defines for the linker, as few do.
    pub definitions: Vec<CompactString>,
}

impl Parsed {
    /// The C compiler says whether the header has errors. Those that only libclang finds spoil single declarations.
    pub fn new(
        header: &Preprocessed,
        dialect: CompilerDialect,
        libclang: Libclang,
        shim_prefix: CompactString,
    ) -> Result<Self, Diagnostic> {
        let options = CXTranslationUnit_DetailedPreprocessingRecord
            | CXTranslationUnit_Incomplete
            | CXTranslationUnit_ForSerialization;
        let translation = Translation::parse(&libclang, FILE, &dialect.text(header), &dialect.arguments, options)?;
        let [mut values, mut macros, mut typedefs, mut tags] = <[LastDeclarations; 4]>::default();
        let mut earlier: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (position, cursor) in translation.declarations().enumerate() {
            let scope = match cursor.kind() {
                CXCursor_MacroDefinition => &mut macros,
                CXCursor_TypedefDecl => &mut typedefs,
                CXCursor_FunctionDecl | CXCursor_VarDecl | CXCursor_EnumConstantDecl => &mut values,
                _ if types::has_tag(cursor) => &mut tags,
                _ => continue,
            };
            let hidden = scope.insert(cursor.name(), position);
            if let (Some(hidden), CXCursor_FunctionDecl | CXCursor_VarDecl) = (hidden, cursor.kind()) {
                earlier.entry(cursor.name()).or_default().push(hidden);
            }
        }
        Ok(Self {
            libclang,
            dialect,
            shim_prefix,
            translation,
            values,
            macros,
            typedefs,
            tags,
            earlier,
            weakened: weakened(&header.code),
            refusals: Refusals::new(),
            saved: None,
            member_macros: OnceCell::new(),
        })
    }

    pub fn names(&self) -> HeaderNames {
        fn sorted<'a>(names: impl Iterator<Item = &'a CompactString>) -> Vec<CompactString> {
            let mut names: Vec<_> = names.cloned().collect();
            names.sort_unstable();
            names.dedup();
            names
        }
        let defined = self.values.iter().filter(|&(_, &at)| is_defined_here(self.translation.declaration(at)));
        HeaderNames {
            values: sorted(self.values.keys().chain(self.macros.keys())),
            types: sorted(self.typedefs.keys().chain(self.tags.keys())),
            definitions: sorted(defined.map(|(name, _)| name)),
        }
    }

    pub fn value(&mut self, name: &str) -> Result<Option<Declaration>, Diagnostic> {
        let is_function_like = self.find(&self.macros, name).map(Cursor::is_function_like);
        let from_macro = match is_function_like {
            Some(true) => Some(unsupported(
                "it is a function-like macro; call it from a `static inline` function in a header of your own",
            )),
            Some(false) => self.expand(name)?,
            None => None,
        };
        // Headers often shadow a real function with a macro, for speed.
        Ok(match (from_macro, self.find(&self.values, name)) {
            (None | Some(Declaration::Unsupported(_)), Some(cursor)) => Some(self.declaration(cursor)),
            (from_macro, _) => from_macro,
        })
    }

    pub fn type_named(&self, name: &str) -> Option<Declaration> {
        let cursor = self.find(&self.typedefs, name).or_else(|| self.find(&self.tags, name))?;
        Some(self.refusal(cursor).unwrap_or_else(|| checked(Declaration::Type(types::convert(cursor.ty())))))
    }

    pub fn record(&self, name: &RecordName) -> Option<Record> {
        let is_it = |cursor: &Cursor| {
            matches!(cursor.kind(), CXCursor_StructDecl | CXCursor_UnionDecl) && types::is_named(*cursor, name)
        };
        let tagged = self.find(&self.tags, &name.display).filter(is_it);
        let cursor = tagged.or_else(|| self.translation.declarations().find(is_it))?;
        let ty = cursor.definition()?.ty();
        let mut record = types::record(ty, &self.dialect)?;
        record.refusal = self.refusals.get(&Subject::Record(name.identity.clone())).cloned();
        let is_signed_bits = |field: &Field| {
            field.bit_width.is_some() && matches!(field.ty.clone().unqualified(), Type::Integer { signed: true, .. })
        };
        if self.dialect.has_unsigned_bit_fields && record.fields.iter().any(is_signed_bits) {
            record.refusal = Some("libclang lacks `-funsigned-bitfields`".into());
        }
        if record.fields.iter().any(|field| matches!(field.ty.clone().unqualified(), Type::Record(_))) {
            let is_new = |alias: &str| record.fields.iter().all(|field| field.name != alias);
            let macros = self.member_macros().iter().filter(|(alias, _)| is_new(alias));
            let aliases: Vec<_> = macros.filter_map(|(alias, path)| types::nested_field(ty, path, alias)).collect();
            record.fields.extend(aliases);
        }
        Some(record)
    }

    fn find(&self, scope: &LastDeclarations, name: &str) -> Option<Cursor<'_>> {
        scope.get(name).map(|&position| self.translation.declaration(position))
    }

    pub(super) fn declaration(&self, cursor: Cursor) -> Declaration {
        if let Some(refusal) = self.refusal(cursor) {
            return refusal;
        } else if cursor.kind() == CXCursor_EnumConstantDecl {
            return Declaration::Constant(Constant::Integer { value: types::enumerator(cursor), fallback: None });
        }
        // In a shim the C compiler makes the weak reference, just as it would in a C source.
        let is_weak = self.has_attribute(cursor, "weak") || self.weakened.contains(&cursor.name());
        let location = if cursor.is_static() || cursor.is_thread_local() || is_defined_here(cursor) || is_weak {
            self.shim(&cursor.name(), cursor.name(), &cursor.definition().unwrap_or(cursor).printed())
        } else {
            Location::Symbol { name: cursor.symbol(), returns_twice: self.has_attribute(cursor, "returns_twice") }
        };
        checked(match types::convert(cursor.ty()) {
            Type::Function(signature) if let Some(flag) = self.foreign_convention(&signature) => {
                unsupported(format!("`{flag}` gives it a calling convention that pyxc lacks"))
            }
            Type::Function(signature) => Declaration::Function { location, signature: *signature },
            ty => Declaration::Variable { location, ty },
        })
    }

    /// Where libclang cannot read the declaration, or disagrees with the C compiler on it or on a type that it names.
    pub(super) fn refusal(&self, cursor: Cursor) -> Option<Declaration> {
        if cursor.is_invalid() {
            return Some(unsupported("libclang cannot read its declaration"));
        }
        let spelling = cursor.ty().spelling();
        let types = spelling.split(|c: char| !c.is_alphanumeric() && c != '_').map(|word| Subject::Type(word.into()));
        let own = matches!(cursor.kind(), CXCursor_EnumConstantDecl | CXCursor_VarDecl)
            .then(|| Subject::Value(cursor.name()));
        own.into_iter().chain(types).find_map(|subject| self.refusals.get(&subject)).map(unsupported)
    }

    fn foreign_convention(&self, signature: &Signature) -> Option<&'static str> {
        let returns_record = matches!(signature.result.clone().unqualified(), Type::Record(_));
        let in_memory = (returns_record && self.dialect.returns_records_in_memory).then_some("-fpcc-struct-return");
        self.dialect.has_microsoft_calls.then_some("-mabi=ms").or(in_memory)
    }

    fn has_attribute(&self, last: Cursor, name: &str) -> bool {
        let earlier = self.earlier.get(&last.name()).into_iter().flatten();
        last.has_attribute(name) || earlier.into_iter().any(|&at| self.translation.declaration(at).has_attribute(name))
    }

    /// `place` is the C expression whose address is wanted.
    pub(super) fn shim(&self, label: &str, place: CompactString, definition: &str) -> Location {
        let definition = Key::of(&definition);
        Location::Shim(Shim { symbol: format_compact!("{}{label}", self.shim_prefix), name: place, definition })
    }
}

fn weakened(code: &[u8]) -> FxHashSet<CompactString> {
    const PRAGMA: &str = "#pragma weak ";
    let name = |at: usize| {
        code[at + PRAGMA.len()..].split(|byte| b" =\n".contains(byte)).next().map(CompactString::from_utf8_lossy)
    };
    memchr::memmem::find_iter(code, PRAGMA).filter_map(name).collect()
}

/// Whether the header holds the body or value of an external name, so that no library need.
fn is_defined_here(cursor: Cursor) -> bool {
    let is_real = |definition: Cursor| !(definition.is_inline() && definition.has_attribute("gnu_inline"));
    cursor.kind() != CXCursor_EnumConstantDecl
        && !cursor.is_static()
        && cursor.definition().is_some_and(|definition| definition.is_definition() && is_real(definition))
}

/// Refuses a declaration that holds or passes by value a type that pyxc lacks.
pub(super) fn checked(declaration: Declaration) -> Declaration {
    fn lacking(ty: &Type) -> Option<&str> {
        match ty {
            Type::Unsupported(spelling) => Some(spelling),
            Type::Array(inner, _) | Type::Qualified(inner, _) => lacking(inner),
            _ => None,
        }
    }
    let lacking = match &declaration {
        Declaration::Function { signature, .. } => {
            signature.parameters.iter().chain([&signature.result]).find_map(lacking)
        }
        Declaration::Variable { ty, .. } | Declaration::Type(ty) => lacking(ty),
        Declaration::Constant(_) | Declaration::Unsupported(_) => None,
    };
    match lacking {
        Some(spelling) => unsupported(format!("it needs the C type `{spelling}`, which pyxc lacks")),
        None => declaration,
    }
}

pub(super) fn unsupported(reason: impl Into<String>) -> Declaration {
    Declaration::Unsupported(reason.into())
}
