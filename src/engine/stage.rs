//! Finds the import closure, and sets it beside what the last build left.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::instances::Instances;
use super::native::Native;
use super::objects::Objects;
use super::pipeline::Pipeline;
use super::records::{JobKey, Records};
use super::timeline::Phase;
use crate::cache::{Key, PYXC_BUILD};
use crate::link;
use crate::modules::{self, Graph, HeaderId, ImportTarget, Names, Sources};

/// What one build leaves for the next. Its parts agree with each other whenever no build is running.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    pub graph: Graph,
    pub records: Records,
    instances: Instances,
    /// Of the options that the records were made under.
    options: Key,
    /// Of the headers that the records saw.
    headers: Key,
    pub links: FxHashMap<OsString, link::LinkRecord>,
}

/// A closure that has been found, ready to be compiled and linked.
pub struct Stage<'a> {
    pub pipeline: &'a Pipeline<'a>,
    pub names: &'a Names<'a>,
    pub native: &'a Native,
    pub objects: Objects<'a>,
    /// The records of the last build that have not been looked at yet.
    pub previous: Records,
    /// Why a module has no record there.
    pub why_no_record: &'static str,
    pub names_changed: bool,
    /// Those that hold now.
    pub records: Records,
    pub instances: Instances,
    /// Those of the modules that are being compiled now.
    pub new_instances: Mutex<Instances>,
    /// The jobs whose objects the store had lost.
    pub remade: Mutex<FxHashSet<JobKey>>,
    pub unimported_exports: OnceLock<FxHashMap<String, String>>,
}

impl Pipeline<'_> {
    /// Finds the closure and hands it to `finish`. If a file turns out to have been saved meanwhile, it all starts
    /// again.
    pub fn run<T>(
        &self,
        memory: &mut Memory,
        sources: &Sources,
        mut finish: impl FnMut(&mut Stage, &mut FxHashMap<OsString, link::LinkRecord>) -> T,
    ) -> T {
        let plan = self.plan;
        let _lease = self.store.lease();
        loop {
            let previous = std::mem::take(&mut memory.graph);
            let discover = || modules::discover(&plan.search_path(), &plan.entries, plan.detail, previous, sources);
            let refreshed = self.timeline.time(Phase::Discover, "import closure", discover);
            let graph = &refreshed.graph;
            self.emit(graph.errors.iter().cloned());
            let library = || {
                graph.closure(&graph.entries).into_iter().filter(|&module| modules::library::contains(module)).count()
            };
            self.work.lock().modules = graph.files().count() + if graph.imports_library { library() } else { 0 };

            let native = Native::prepare(self, graph);
            let names = Names::new(graph, &native.headers);
            let headers = || {
                Key::of(&Vec::from_iter(
                    (0..graph.headers.len()).map(|id| names.fingerprint(ImportTarget::Header(HeaderId::new(id)))),
                ))
            };
            let options = Key::of(&(
                PYXC_BUILD,
                plan.target,
                &plan.codegen,
                plan.detail,
                plan.drops_checks,
                plan.remote.as_ref().map(|it| it.scope()),
                self.store.folder().as_os_str(),
            ));
            let mut previous = std::mem::take(&mut memory.records);
            let mut instances = std::mem::take(&mut memory.instances);
            let options_changed = std::mem::replace(&mut memory.options, options) != options && !previous.is_empty();
            if options_changed {
                (previous, instances) = Default::default();
            }
            let mut stage = Stage {
                pipeline: self,
                names: &names,
                native: &native,
                objects: Objects::new(self),
                previous,
                why_no_record: if options_changed {
                    "the options changed"
                } else {
                    "it is new, or had errors last time"
                },
                names_changed: refreshed.names_changed || memory.headers != headers(),
                records: Records::default(),
                instances,
                new_instances: Mutex::default(),
                remade: Mutex::default(),
                unimported_exports: OnceLock::new(),
            };
            let result = finish(&mut stage, &mut memory.links);
            (memory.records, memory.headers) = (std::mem::take(&mut stage.records), headers());
            memory.instances = std::mem::take(&mut stage.instances);
            memory.instances.keep_only(memory.records.values().map(|record| &record.instances[..]));
            drop(stage);
            drop(names);
            native.finish(self);
            memory.graph = refreshed.graph;
            if !memory.graph.changed_during_build() {
                return result;
            }
            self.diagnostics.lock().clear();
            self.has_failed.store(false, Ordering::Relaxed);
        }
    }
}
