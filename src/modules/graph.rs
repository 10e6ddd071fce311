//! The modules of a closure and the imports between them.

use std::path::Path;

use oxc_index::IndexVec;
use serde::{Deserialize, Serialize};

use super::folders::SeenFolder;
use super::library;
use super::module::{HeaderId, HeaderRequest, Module, ModuleId};
use super::summary::Detail;
use crate::cache::Stamp;
use crate::diagnostic::Diagnostic;
use crate::syntax::Digest;

#[derive(Default, Serialize, Deserialize)]
pub struct Graph {
    pub(super) modules: Vec<Module>,
    /// One for each entry file that was asked for.
    pub entries: Vec<ModuleId>,
    pub headers: IndexVec<HeaderId, HeaderRequest>,
    pub errors: Vec<Diagnostic>,
    pub(super) folders: Vec<SeenFolder>,
    pub(super) detail: Detail,
    /// Of the search path and the entries.
    pub(super) request: Digest,
    /// Whether some `from p import m` would load another file if `p`'s exports changed.
    pub(super) depends_on_exports: bool,
    pub imports_library: bool,
}

impl std::ops::Index<ModuleId> for Graph {
    type Output = Module;

    #[inline]
    fn index(&self, id: ModuleId) -> &Module {
        match id.index().checked_sub(library::COUNT) {
            Some(index) => &self.modules[index],
            None => library::module(id),
        }
    }
}

impl Graph {
    /// One more than the largest id.
    pub fn id_count(&self) -> usize {
        library::COUNT + self.modules.len()
    }

    /// The modules that are files, and so get an object each.
    pub fn files(&self) -> impl Iterator<Item = (ModuleId, &Module)> + Clone {
        (library::COUNT..).map(ModuleId::new).zip(&self.modules)
    }

    /// Those, and the standard library if any of it is imported.
    pub(super) fn visible(&self) -> impl Iterator<Item = (ModuleId, &Module)> {
        let first = if self.imports_library { 0 } else { library::COUNT };
        (first..self.id_count()).map(ModuleId::new).map(|id| (id, &self[id]))
    }

    /// What `entries` reach, each after its imports: the order in which top-level code runs.
    pub fn closure(&self, entries: &[ModuleId]) -> Vec<ModuleId> {
        let mut has_begun = vec![false; self.id_count()];
        let mut begin = |id: ModuleId| !std::mem::replace(&mut has_begun[id.index()], true);
        let mut order = Vec::new();
        for &entry in entries {
            let mut path = Vec::from_iter(begin(entry).then(|| (entry, self[entry].imported())));
            while let Some((id, imports)) = path.last_mut() {
                match imports.next() {
                    Some(import) if begin(import) => path.push((import, self[import].imported())),
                    Some(_) => {}
                    None => {
                        order.push(*id);
                        path.pop();
                    }
                }
            }
        }
        order
    }

    /// Every path that the closure depends on.
    pub fn stamps(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        let files = self.modules.iter().map(|module| (module.file.path(), module.file.stamp));
        self.folders.iter().flat_map(|folder| folder.inputs.paths()).chain(files)
    }

    pub fn changed_during_build(&self) -> bool {
        self.modules.iter().any(|module| module.file.changed_during_build())
    }
}
