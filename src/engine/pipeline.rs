//! The one way through the stages. Project builds, single files, the JIT and the REPL are all its callers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::plan::Plan;
use super::timeline::Timeline;
use super::{Event, Explanation, Report, Work};
use crate::cache::{Inputs, Store};
use crate::diagnostic::{Diagnostic, Severity};
use crate::toolchain::Toolchain;

pub struct Pipeline<'a> {
    pub plan: &'a Plan,
    pub store: Arc<Store>,
    pub report: Report<'a>,
    pub timeline: &'a Timeline,
    toolchain: OnceLock<Result<Arc<Toolchain>, Diagnostic>>,
    pub(super) diagnostics: Mutex<Vec<Diagnostic>>,
    explanations: Mutex<Vec<Explanation>>,
    pub(super) has_failed: AtomicBool,
    /// Beyond the graph's.
    pub inputs: Mutex<Inputs>,
    pub work: Mutex<Work>,
}

impl<'a> Pipeline<'a> {
    pub fn new(plan: &'a Plan, store: Arc<Store>, report: Report<'a>, timeline: &'a Timeline) -> Self {
        let (toolchain, diagnostics, explanations, has_failed, inputs, work) = Default::default();
        Self { plan, store, report, timeline, toolchain, diagnostics, explanations, has_failed, inputs, work }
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
