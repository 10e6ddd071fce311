//! Imports.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Span;

pub struct Import {
    pub request: ImportRequest,
    pub path_span: Span,
    /// For each of a `from`'s names, or for the name after `as`.
    pub name_spans: Vec<Span>,
}

/// An import without its positions, which is all that finding a module needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportRequest {
    pub path: ImportPath,
    pub form: ImportForm,
    pub is_exported: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImportPath {
    /// `dotted` is empty in `from . import x`.
    Module {
        leading_dots: u32,
        dotted: CompactString,
    },
    Header(CompactString),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportForm {
    Plain,
    As(CompactString),
    Star,
    Names(Vec<ImportedName>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportedName {
    pub theirs: CompactString,
    pub ours: CompactString,
}

impl std::fmt::Display for ImportPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Module { leading_dots, dotted } => write!(f, "{}{dotted}", ".".repeat(*leading_dots as usize)),
            Self::Header(file) => write!(f, "\"{file}\""),
        }
    }
}
