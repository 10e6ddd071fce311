//! Finds what a package's C sources want of its modules.
//!
//! Only a name that would otherwise be undefined counts, so a package may export an `open` and its C still call libc's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::ForeignObject;
use crate::cache::Inputs;
use crate::engine::pipeline::Pipeline;
use crate::engine::plan::{Plan, modules_in};
use crate::link;
use crate::modules::{File, Graph, ModuleId, Namespace, Sources};
use crate::project::PackageId;
use crate::syntax::ast::DeclKind;

pub fn names(
    pipeline: &Pipeline,
    objects: &[ForeignObject],
    job: &link::LinkJob,
    inputs: &mut Inputs,
) -> Option<FxHashSet<String>> {
    let defined: FxHashSet<_> = objects.iter().flat_map(|object| &object.symbols.defined).collect();
    let required = objects.iter().flat_map(|object| &object.symbols.required).filter(|name| !defined.contains(name));
    let required: BTreeSet<_> = required.map(String::as_str).filter(|name| *name != "main").collect();
    if required.is_empty() {
        return None;
    }
    let toolchain = pipeline.accept(pipeline.toolchain())?;
    let undefined = link::undefined(job, &Vec::from_iter(required), toolchain, &pipeline.store, inputs);
    pipeline.accept(undefined).map(FxHashSet::from_iter)
}

/// For each callback that no module of its package in the graph defines, the file that does.
pub fn unimported_exporters(
    plan: &Plan,
    graph: &Graph,
    objects: &[ForeignObject],
    callbacks: &FxHashSet<String>,
    inputs: &mut Inputs,
) -> Vec<PathBuf> {
    let mut exporters = Vec::new();
    for objects in objects.chunk_by(|a, b| a.package == b.package) {
        let package = objects[0].package;
        let required = objects.iter().flat_map(|object| &object.symbols.required);
        let mut wanted: BTreeSet<_> = required.filter(|name| callbacks.contains(*name)).collect();
        wanted.retain(|name| exporter_in(graph, package, name).is_none());
        if wanted.is_empty() {
            continue;
        }
        let known: FxHashSet<_> = graph.files().map(|(_, module)| module.file.path()).collect();
        let mut paths = modules_in(&plan.packages[package].roots, inputs);
        paths.retain(|path| !known.contains(path.as_path()));
        paths.sort_by(|a, b| rank(a).cmp(&rank(b)));
        for path in paths {
            inputs.path(&path);
            let Ok(file) = File::read(&Sources::default(), &path, plan.detail) else { continue };
            exporters.extend((wanted.extract_if(.., |name| defines(&file, name)).count() > 0).then_some(path));
            if wanted.is_empty() {
                break;
            }
        }
    }
    exporters
}

/// The module of `package` that defines and exports `name`.
pub fn exporter_in(graph: &Graph, package: PackageId, name: &str) -> Option<ModuleId> {
    let modules = graph.files().filter(|(_, it)| it.identity.package == package && defines(&it.file, name));
    modules.min_by_key(|(_, module)| rank(module.file.path())).map(|(id, _)| id)
}

/// The usual entry modules come first.
fn rank(path: &Path) -> (usize, bool, &Path) {
    let is_entry = ["__init__.pyxc", "lib.pyxc", "main.pyxc"].iter().any(|name| path.ends_with(name));
    (path.components().count(), !is_entry, path)
}

fn defines(file: &File, name: &str) -> bool {
    let entries = [Namespace::Function, Namespace::Variable].into_iter().flat_map(|it| file.summary.find(it, name));
    entries.filter(|entry| entry.is_exported).any(|entry| match file.tree().map(|tree| &tree.decls[entry.decl].kind) {
        Some(DeclKind::Function(function)) => function.body.is_some(),
        kind => matches!(kind, Some(DeclKind::Global(_))),
    })
}
