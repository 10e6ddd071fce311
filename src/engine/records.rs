//! What is remembered of each module, and whether it still holds.
//!
//! A record holds while the module's text, the targets of its imports and the answer to each of its lookups are
//! unchanged. A module with a mistake has no record, so its errors are found afresh every time.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

use super::instances::InstanceId;
use crate::analysis::Aliases;
use crate::c_headers::declaration::Shim;
use crate::cache::Key;
use crate::diagnostic::{Diagnostic, display_path};
use crate::modules::{HeaderRequest, ImportTarget, Lookup, ModuleId, Names, Tag};
use crate::syntax::Digest;
use crate::unit::Linking;
use crate::unit::entry::ModuleHooks;
use crate::unit::sites::SiteTable;

/// One way of compiling one module. Nearly every module has only the plain one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModuleJob {
    pub module: ModuleId,
    pub aliases: Option<Aliases>,
    pub linking: Linking,
}

impl From<ModuleId> for ModuleJob {
    fn from(module: ModuleId) -> Self {
        Self { module, aliases: None, linking: Linking::Program }
    }
}

impl ModuleJob {
    pub fn key(&self, names: &Names) -> JobKey {
        JobKey(names.graph[self.module].identity.tag, self.aliases.clone().map(Box::new), self.linking)
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JobKey(Tag, Option<Box<Aliases>>, Linking);

/// One for each of a module's Units.
pub type ObjectKeys = SmallVec<Key, 1>;

pub type Records = FxHashMap<JobKey, ModuleRecord>;

#[derive(Serialize, Deserialize)]
pub struct ModuleRecord {
    pub text: Digest,
    pub imports: Digest,
    /// Encoded, since most builds never read them. `None` if they cannot be listed.
    pub lookups: Option<ByteBuf>,
    pub warnings: Vec<Diagnostic>,
    pub hooks: ModuleHooks,
    pub shims: Vec<(HeaderRequest, Shim)>,
    /// For a library's entry.
    pub c_header: Option<String>,
    /// One for each Unit.
    pub sites: Vec<SiteTable>,
    /// `None` if the build only checked, or had already failed.
    pub objects: Option<ObjectKeys>,
    /// With what they need, these are all the instances that its Units lead to.
    pub instances: Vec<InstanceId>,
}

/// Where the module is, and what each of its imports led to.
pub fn imports_digest(names: &Names, module: ModuleId) -> Digest {
    let module = &names.graph[module];
    let targets = module.imports.iter().flat_map(|import| {
        [import.target]
            .into_iter()
            .chain(import.submodules.iter().map(|it| it.map_or(ImportTarget::Folder, ImportTarget::Module)))
    });
    Digest::of(&(module.file.path().as_os_str(), targets.map(|target| names.fingerprint(target)).collect::<Vec<_>>()))
}

impl ModuleRecord {
    /// The input that changed, if one did. Unless `names_changed`, only the text can have.
    pub fn first_change(&self, names: &Names, module: ModuleId, names_changed: bool) -> Option<String> {
        let file = &names.graph[module].file;
        if self.text != file.digest {
            return Some(format!("{} changed", display_path(file.path())));
        } else if !names_changed {
            return None;
        } else if self.imports != imports_digest(names, module) {
            let imports = names.graph[module].targets(|_| true);
            let headers = imports.filter_map(|it| {
                if let ImportTarget::Header(id) = it { Some(&names.graph.headers[id].spelling) } else { None }
            });
            let headers: String = headers.map(|spelling| format!(", or \"{spelling}\" changed")).collect();
            return Some(format!("an import leads to another file{headers}"));
        }
        let Some(lookups) = self.lookups.as_ref().and_then(|bytes| postcard::from_bytes::<Vec<Lookup>>(bytes).ok())
        else {
            return Some("a declaration that it uses may have changed".into());
        };
        lookups.iter().find(|lookup| !names.confirms(lookup)).map(|lookup| names.describe(lookup))
    }
}
