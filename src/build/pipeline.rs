//! The one way through the stages. Project builds, single files, the JIT and the REPL are all its callers.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::native::Native;
use super::objects::Objects;
use super::plan::Plan;
use super::records::Records;
use super::timeline::{Phase, Timeline};
use super::{Event, Explanation, Report, Work};
use crate::cache::{Inputs, Key, PYXC_BUILD, Store};
use crate::diagnostic::{Diagnostic, Severity};
use crate::link;
use crate::modules::{self, Graph, HeaderId, ImportTarget, Names, Sources};
use crate::toolchain::Toolchain;

/// What one build leaves for the next. Its parts agree with each other whenever no build is running.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    pub graph: Graph,
    pub records: Records,
    /// Of the options that the records were made under.
    options: Key,
    /// Of the headers that the records saw.
    headers: Key,
    pub links: FxHashMap<OsString, link::Record>,
}

pub struct Pipeline<'a> {
    pub plan: &'a Plan,
    pub store: Arc<Store>,
    pub report: Report<'a>,
    pub timeline: &'a Timeline,
    toolchain: OnceLock<Result<Arc<Toolchain>, Diagnostic>>,
    diagnostics: Mutex<Vec<Diagnostic>>,
    explanations: Mutex<Vec<Explanation>>,
    has_failed: AtomicBool,
    /// Beyond the graph's.
    pub inputs: Mutex<Inputs>,
    pub work: Mutex<Work>,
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
    pub unimported_exports: OnceLock<FxHashMap<String, String>>,
}

impl<'a> Pipeline<'a> {
    pub fn new(plan: &'a Plan, store: Arc<Store>, report: Report<'a>, timeline: &'a Timeline) -> Self {
        let (toolchain, diagnostics, explanations, has_failed, inputs, work) = Default::default();
        Self { plan, store, report, timeline, toolchain, diagnostics, explanations, has_failed, inputs, work }
    }

    /// Finds the closure and hands it to `finish`. If a file turns out to have been saved meanwhile, it all starts
    /// again.
    pub fn run<T>(
        &self,
        memory: &mut Memory,
        sources: &Sources,
        mut finish: impl FnMut(&mut Stage, &mut FxHashMap<OsString, link::Record>) -> T,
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
            let options_changed = std::mem::replace(&mut memory.options, options) != options && !previous.is_empty();
            previous.retain(|_, _| !options_changed);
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
                unimported_exports: OnceLock::new(),
            };
            let result = finish(&mut stage, &mut memory.links);
            (memory.records, memory.headers) = (std::mem::take(&mut stage.records), headers());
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

    pub fn toolchain(&self) -> Result<&Arc<Toolchain>, Diagnostic> {
        let discover = || {
            let toolchain = Toolchain::discover(self.plan.target, &self.store)?;
            self.inputs.lock().extend(toolchain.inputs());
            Ok(Arc::new(toolchain))
        };
        self.toolchain.get_or_init(discover).as_ref().map_err(Diagnostic::clone)
    }

    pub fn emit(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for mut diagnostic in diagnostics {
            if self.plan.deny_warnings && !diagnostic.is_error() {
                diagnostic = Diagnostic {
                    severity: Severity::Error,
                    ..diagnostic.note("`--deny-warnings` makes this warning an error")
                };
            }
            self.has_failed.fetch_or(diagnostic.is_error(), Ordering::Relaxed);
            self.diagnostics.lock().push(diagnostic);
        }
    }

    /// The value, or else `None` once the error is reported.
    pub fn accept<T>(&self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.emit([error.into()])).ok()
    }

    /// For a failure whose diagnostic belongs to another module.
    pub fn fail(&self) {
        self.has_failed.store(true, Ordering::Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    pub fn explain(&self, explanation: impl FnOnce() -> Explanation) {
        if self.plan.explain {
            self.explanations.lock().push(explanation());
        }
    }

    /// Reports what was found, in an order that does not depend on the threads, and gives the diagnostics.
    pub fn conclude(&self) -> Vec<Diagnostic> {
        let mut explanations = std::mem::take(&mut *self.explanations.lock());
        explanations.sort_by(|a, b| (a.linked, a).cmp(&(b.linked, b)));
        explanations.iter().for_each(|explanation| (self.report)(Event::Explanation(explanation)));

        let mut diagnostics = std::mem::take(&mut *self.diagnostics.lock());
        if self.has_failed() && !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics
                .push(Diagnostic::error("a module could not be checked, because of a mistake in one that it imports"));
        }
        // A generic's own warning gives way to the error in its instance.
        let excerpt = |it: &Diagnostic| it.primary.as_ref().map(|label| label.excerpt.clone());
        let faulty: FxHashSet<_> = diagnostics.iter().filter(|it| it.is_error()).filter_map(excerpt).collect();
        diagnostics.retain(|it| it.is_error() || excerpt(it).is_none_or(|excerpt| !faulty.contains(&excerpt)));
        // Of two reports of one mistake, the one that says more stays, unless they blame different callers.
        let place = |it: &Diagnostic| (excerpt(it), it.message.clone());
        diagnostics.sort_by_cached_key(|it| {
            let related: Vec<_> = it.related.iter().map(|label| (label.excerpt.clone(), label.text.clone())).collect();
            (
                place(it),
                std::cmp::Reverse(related.len()),
                related,
                std::cmp::Reverse((it.help.clone(), it.notes.clone())),
            )
        });
        diagnostics.dedup_by(|later, first| {
            place(later) == place(first) && (later.related.is_empty() || later.related == first.related)
        });
        diagnostics.iter().for_each(|diagnostic| (self.report)(Event::Diagnostic(diagnostic)));
        diagnostics
    }

    /// Trouble with the cache or the network, which neither fails a build nor is replayed.
    pub fn notify(&self, text: impl Into<String>) {
        (self.report)(Event::Diagnostic(&Diagnostic::warning(text)));
    }

    pub fn trim_store(&self) {
        if self.work.lock().checked > 0
            && let Err(error) = self.store.trim_if_due()
        {
            self.notify(format!("{error:#}"));
        }
    }
}

pub fn open_store(report: Report) -> anyhow::Result<Arc<Store>> {
    let store = Store::open()?;
    store.notice().into_iter().for_each(|notice| report(Event::Diagnostic(&Diagnostic::warning(notice))));
    Ok(Arc::new(store))
}
