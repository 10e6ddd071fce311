//! Takes modules through analysis, elaboration, lowering and a back end, each on one worker from start to end.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::records::{ModuleJob, ModuleRecord, ObjectKeys};
use super::stage::Stage;
use super::translate::Instancing;
use super::workers::map_in_order;
use super::{Event, Explanation};
use crate::cache::Key;
use crate::modules::library;

struct Task<'j> {
    job: &'j ModuleJob,
    reason: String,
    /// If a Unit comes out with one of these keys again, there is nothing to compile.
    old_objects: ObjectKeys,
}

impl Stage<'_> {
    /// Brings the records of `jobs` up to date.
    pub fn compile(&mut self, jobs: &[ModuleJob]) {
        let (names, names_changed) = (self.names, self.names_changed);
        let previous: Vec<_> = jobs.iter().map(|job| self.previous.remove(&job.key(names))).collect();
        let change = |(job, record): (&ModuleJob, &Option<ModuleRecord>)| match record {
            Some(record) => record.first_change(names, job.module, names_changed),
            None => Some(self.why_no_record.to_owned()),
        };
        let changes: Vec<_> =
            jobs.par_iter().zip(&previous).with_min_len(if names_changed { 64 } else { 4096 }).map(change).collect();
        let (mut stale, mut unfinished) = (Vec::new(), Vec::new());
        for ((job, record), change) in jobs.iter().zip(previous).zip(changes) {
            match (change, record) {
                (Some(reason), record) => stale.push(Task {
                    job,
                    reason,
                    old_objects: record.and_then(|record| record.objects).unwrap_or_default(),
                }),
                (None, record) => {
                    if record.as_ref().is_some_and(|record| record.objects.is_none())
                        && self.pipeline.plan.codegen.is_some()
                    {
                        unfinished.push(Task {
                            job,
                            reason: "the last build failed before compiling it".into(),
                            old_objects: ObjectKeys::new(),
                        });
                    }
                    self.keep(job, record);
                }
            }
        }
        self.run(stale);
        if !self.pipeline.has_failed() {
            self.run(unfinished);
        }
    }

    fn keep(&mut self, job: &ModuleJob, record: Option<ModuleRecord>) {
        if let Some(record) = record {
            self.pipeline.emit(record.warnings.iter().cloned());
            self.records.insert(job.key(self.names), record);
        }
    }

    fn run(&mut self, mut tasks: Vec<Task>) {
        let (pipeline, graph, total) = (self.pipeline, self.names.graph, tasks.len());
        tasks.sort_by_key(|task| std::cmp::Reverse(graph[task.job.module].file.size));
        let Some(first) = tasks.first() else { return };
        (pipeline.report)(Event::Progress { done: 0, total, module: graph[first.job.module].identity.label() });
        let done = AtomicUsize::new(0);
        let results = map_in_order(&tasks, |task| {
            let result = self.process(task);
            let module = graph[task.job.module].identity.label();
            (pipeline.report)(Event::Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total, module });
            result
        });
        let from_afar = if pipeline.has_failed() { None } else { pipeline.accept(self.objects.obtain_deferred()) };
        let is_unsettled = from_afar.is_none() && pipeline.plan.remote.is_some();
        let mut generated = FxHashSet::from_iter(from_afar.unwrap_or_default());
        generated.extend(results.iter().flat_map(|(_, keys)| keys));
        let new_instances = std::mem::take(self.new_instances.get_mut());
        if !is_unsettled {
            self.instances.append(new_instances);
        }
        // An instance counts for the first module that uses it, whichever thread came to it first.
        let mut seen = FxHashSet::default();
        for (task, (mut record, _)) in tasks.into_iter().zip(results) {
            let mut own = record.iter().flat_map(|record| record.objects.iter().flatten());
            let compiled = own.any(|key| generated.contains(key));
            let used = record.iter().flat_map(|record| self.instances.reach(&record.instances, &mut seen));
            let instances = used.filter(|it| generated.contains(&it.object)).map(|it| it.symbol.to_string()).collect();
            record.iter_mut().filter(|_| is_unsettled).for_each(|record| record.objects = None);
            self.count(task.job, compiled, instances, task.reason);
            self.keep(task.job, record);
        }
    }

    pub fn count(&self, job: &ModuleJob, compiled: bool, mut instances: Vec<String>, reason: String) {
        if !library::contains(job.module) {
            let compiled = compiled || !instances.is_empty();
            let mut work = self.pipeline.work.lock();
            work.checked += 1;
            work.compiled += usize::from(compiled);
            let module = self.names.graph[job.module].identity.label();
            self.pipeline.explain(|| {
                instances.sort();
                Explanation { module: module.into(), reason, checked: true, compiled, instances, ..Default::default() }
            });
        }
    }

    /// The new record, and the objects that were generated.
    fn process(&self, task: &Task) -> (Option<ModuleRecord>, Vec<Key>) {
        let Some(mut translated) = self.lower_for_build(task.job, Instancing::Missing) else {
            return (None, Vec::new());
        };
        // Once the build has failed, the other modules' errors are all that is still wanted.
        let generated =
            (!self.pipeline.has_failed()).then(|| self.generate(task.job, &mut translated, &task.old_objects));
        (Some(translated.record), generated.and_then(|it| self.pipeline.accept(it)).unwrap_or_default())
    }
}
