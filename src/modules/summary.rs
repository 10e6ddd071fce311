//! What other modules can learn of a module without reading it.

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};

use crate::syntax::ast::{Decl, DeclId, DeclKind, Function, ImportRequest};
use crate::syntax::{Digest, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Namespace {
    /// Globals and constants.
    Variable,
    Function,
    /// Traits too.
    Type,
    /// What stands before the dot of a qualified name.
    Module,
    /// A method in a class's own block, as `Class.method`.
    Method,
    /// A method in an `impl`, under its bare name, since the class takes a lookup to find.
    ImplMethod,
    /// Every `impl`, under the name `impl`.
    Impl,
}

impl Namespace {
    /// Those that `from m import name` brings.
    pub const OF_DECLARATIONS: [Self; 3] = [Self::Variable, Self::Function, Self::Type];
}

/// How much of a declaration reaches the Units of other modules in this kind of build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    pub inlines: bool,
    pub debug: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub imports: Vec<ImportRequest>,
    /// By name, then namespace, then position.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: CompactString,
    pub namespace: Namespace,
    pub decl: DeclId,
    pub is_exported: bool,
    /// Changes whenever a module that uses the declaration could come out differently.
    pub digest: Digest,
}

impl Summary {
    pub fn of(tree: &Tree, detail: Detail) -> Self {
        let mut entries = Vec::with_capacity(tree.decls.len());
        for (id, decl) in tree.decls.iter_enumerated() {
            let mut add = |namespace, name: CompactString, digest| {
                entries.push(Entry { name, namespace, decl: id, is_exported: decl.is_exported, digest });
            };
            let name = CompactString::from(tree.text(decl.name));
            match &decl.kind {
                DeclKind::Function(function) => {
                    let digest = function_digest(tree, decl, function, detail);
                    match function.owner.map(|owner| &tree.decls[owner]) {
                        None => add(Namespace::Function, name, digest),
                        Some(owner @ Decl { kind: DeclKind::Impl { .. }, .. }) => {
                            add(Namespace::ImplMethod, name, Digest::of(&(owner.digest, digest)));
                        }
                        Some(class) => {
                            add(Namespace::Method, format_compact!("{}.{name}", tree.text(class.name)), digest)
                        }
                    }
                }
                DeclKind::Alias(_) | DeclKind::Record(_) | DeclKind::Enum(_) | DeclKind::Trait(_) => {
                    add(Namespace::Type, name, decl.digest);
                }
                DeclKind::Const(_) | DeclKind::Global(_) | DeclKind::ExternGlobal(_) => {
                    add(Namespace::Variable, name, decl.digest);
                }
                DeclKind::Impl { .. } => add(Namespace::Impl, name, decl.digest),
                DeclKind::Invalid => {
                    add(Namespace::Function, name.clone(), decl.digest);
                    add(Namespace::Type, name, decl.digest);
                }
            }
        }
        entries.sort_by(|a, b| (&a.name, a.namespace).cmp(&(&b.name, b.namespace)));
        Self { imports: tree.imports.iter().map(|import| import.request.clone()).collect(), entries }
    }

    /// More than one is a mistake, unless all but one are `extern def`s, or they are an `impl`'s.
    pub fn find(&self, namespace: Namespace, name: &str) -> &[Entry] {
        let start = self.entries.partition_point(|entry| (entry.name.as_str(), entry.namespace) < (name, namespace));
        let rest = &self.entries[start..];
        &rest[..rest.iter().take_while(|entry| entry.namespace == namespace && entry.name == name).count()]
    }
}

fn function_digest(tree: &Tree, decl: &Decl, function: &Function, detail: Detail) -> Digest {
    match &function.borrowable {
        Some(body) if body.is_generic || detail.inlines => {
            if detail.debug || body.has_assert {
                Digest::of(&(tree.source.line(decl.span.start), tree.text(decl.span)))
            } else {
                Digest::of(&(decl.digest, body.digest))
            }
        }
        _ => decl.digest,
    }
}
