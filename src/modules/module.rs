//! One module of a closure: what it is called, and where its imports lead.

use std::ffi::OsString;

use compact_str::CompactString;
use oxc_index::define_index_type;
use serde::{Deserialize, Serialize};

use super::file::File;
use super::summary::{Namespace, Summary};
use crate::cache::Key;
use crate::diagnostic::Excerpt;
use crate::project::PackageId;
use crate::syntax::ast::{DeclId, ImportForm};

define_index_type! {
    /// The standard library's modules come first, whether or not the closure holds them.
    pub struct ModuleId = u32;
}
define_index_type! { pub struct HeaderId = u32; }

/// A declaration in some module. Only an answer about a name gives one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Def {
    pub module: ModuleId,
    pub(super) decl: DeclId,
}

impl Def {
    pub fn decl(self) -> DeclId {
        self.decl
    }
}

/// Names a module from one build to the next, which a [`ModuleId`] does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tag(#[serde(with = "serde_bytes")] [u8; 8]);

#[derive(Serialize, Deserialize)]
pub struct Module {
    pub file: File,
    pub identity: Identity,
    /// One for each of the summary's imports.
    pub imports: Vec<Resolved>,
}

/// All that a module's place on the disk gives to a Unit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    /// With its package's name, if it is in a source root.
    pub name: CompactString,
    /// From the manifest, for traces and debuggers. A Unit holds it only with `-g`.
    pub path: String,
    pub package: PackageId,
    pub tag: Tag,
    /// How much of `name` is the root package's, which messages leave out.
    prefix_length: u32,
}

impl Identity {
    pub fn new(name: CompactString, prefix_length: usize, path: String, package: PackageId) -> Self {
        let key = Key::of(&(&name, &path));
        let tag = Tag(std::array::from_fn(|index| key.0[index]));
        Self { name, path, package, tag, prefix_length: prefix_length as u32 }
    }

    /// The name as the root package would import it.
    pub fn label(&self) -> &str {
        &self.name[self.prefix_length as usize..]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImportTarget {
    Module(ModuleId),
    Header(HeaderId),
    /// A folder without `__init__.pyxc`, which only `from` may name.
    Folder,
    /// Already reported.
    Missing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolved {
    pub target: ImportTarget,
    /// For each of a `from`'s names, the module that it stands for, if it stands for one.
    pub submodules: Vec<Option<ModuleId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HeaderRequest {
    pub spelling: CompactString,
    pub beside: OsString,
    pub package: PackageId,
}

impl Module {
    pub fn summary(&self) -> &Summary {
        &self.file.summary
    }

    /// Where it declares `name`.
    pub fn declaration(&self, namespace: Namespace, name: &str) -> Option<Excerpt> {
        let (entry, tree) = (self.summary().find(namespace, name).first()?, self.file.tree()?);
        Some(tree.source.excerpt(tree.decls[entry.decl].name))
    }

    /// The modules that it imports by any form, in source order.
    pub fn imported(&self) -> impl Iterator<Item = ModuleId> {
        self.imports.iter().flat_map(|import| {
            let target = if let ImportTarget::Module(id) = import.target { Some(id) } else { None };
            target.into_iter().chain(import.submodules.iter().flatten().copied())
        })
    }

    /// The targets of the imports that have `form`.
    pub fn targets(&self, form: impl Fn(&ImportForm) -> bool) -> impl Iterator<Item = ImportTarget> {
        let imports = self.summary().imports.iter().zip(&self.imports);
        imports.filter(move |(request, _)| form(&request.form)).map(|(_, resolved)| resolved.target)
    }
}
