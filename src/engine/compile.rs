//! Takes modules through analysis, elaboration, lowering and a back end, each on one worker from start to end.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::Order;
use super::plan::{dotted_name, modules_in};
use super::records::{ModuleJob, ModuleRecord, ObjectKeys, imports_digest};
use super::stage::Stage;
use super::timeline::Phase;
use super::workers::map_in_order;
use super::{Event, Explanation};
use crate::analysis;
use crate::backend::{self, Output};
use crate::c_interface;
use crate::cache::{Inputs, Key};
use crate::diagnostic::Diagnostic;
use crate::elaborate::elaborate;
use crate::modules::{Detail, File, Inquiry, Sources, library};
use crate::project::PackageId;
use crate::syntax::parse_deferred;
use crate::unit::sites::{Lines, SiteTable};
use crate::unit::{self, LinkageTable, Linking, Unit};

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
        let from_afar = FxHashSet::from_iter(from_afar.unwrap_or_default());
        for (task, (mut record, compiled)) in tasks.into_iter().zip(results) {
            let compiled = compiled
                || record.iter().flat_map(|record| record.objects.iter().flatten()).any(|key| from_afar.contains(key));
            record.iter_mut().filter(|_| is_unsettled).for_each(|record| record.objects = None);
            self.count(task.job, compiled, task.reason);
            self.keep(task.job, record);
        }
    }

    fn count(&self, job: &ModuleJob, compiled: bool, reason: String) {
        if !library::contains(job.module) {
            let mut work = self.pipeline.work.lock();
            work.checked += 1;
            work.compiled += usize::from(compiled);
            let module = self.names.graph[job.module].identity.label();
            self.pipeline.explain(|| Explanation {
                module: module.into(),
                reason,
                checked: true,
                compiled,
                linked: false,
            });
        }
    }

    /// The new record, and whether an object was generated.
    fn process(&self, task: &Task) -> (Option<ModuleRecord>, bool) {
        let pipeline = self.pipeline;
        let Some((mut record, units)) = self.lower(task.job) else { return (None, false) };
        // Once the build has failed, the other modules' errors are all that is still wanted.
        let Some(options) = pipeline.plan.codegen.as_ref().filter(|_| !pipeline.has_failed()) else {
            return (Some(record), false);
        };
        let obtain = |(unit, table): (&Unit, &SiteTable)| {
            if pipeline.plan.dump_ir {
                self.dump(unit, options, Some(&self.lines(task.job.module, table)?))?;
            }
            let order = Order::new(unit, options)?;
            let key = order.key;
            // Nothing will ever ask for this part of a module again.
            if let Linking::Appended(_) = task.job.linking {
                self.objects.keep(key, backend::compile(unit, options)?);
                return Ok((key, true));
            }
            anyhow::Ok((key, !task.old_objects.contains(&key) && self.objects.obtain_or_defer(order)?))
        };
        let label = self.names.graph[task.job.module].identity.label();
        let obtained = units
            .par_iter()
            .zip(&record.sites)
            .map(|unit| pipeline.timeline.time(Phase::Compile, label, || obtain(unit)));
        let obtained: Option<Vec<_>> = pipeline.accept(obtained.collect::<Result<_>>());
        record.objects = obtained.as_ref().map(|all| all.iter().map(|(key, _)| *key).collect());
        (Some(record), obtained.into_iter().flatten().any(|(_, compiled)| compiled))
    }

    pub fn dump(&self, unit: &Unit, options: &backend::CodegenOptions, lines: Option<&Lines>) -> Result<()> {
        if self.pipeline.plan.dump_ir {
            (self.pipeline.report)(Event::Ir(&backend::print(unit, options, Output::LlvmIr, lines)?));
        }
        Ok(())
    }

    /// `None` once the errors are reported.
    pub fn lower(&self, job: &ModuleJob) -> Option<(ModuleRecord, Vec<Unit>)> {
        self.lower_with(job, self.pipeline.plan.detail, !self.pipeline.plan.drops_checks)
    }

    pub fn lower_with(&self, job: &ModuleJob, detail: Detail, has_checks: bool) -> Option<(ModuleRecord, Vec<Unit>)> {
        let (pipeline, plan, names) = (self.pipeline, self.pipeline.plan, self.names);
        let module = &names.graph[job.module];
        let is_ours = module.identity.package == PackageId::ROOT && !library::contains(job.module);
        let from = if let Linking::Appended(start) = job.linking { start } else { 0 };
        let exporter_of =
            |name: &str| self.unimported_exports.get_or_init(|| self.find_unimported_exports()).get(name).cloned();
        let options = analysis::AnalysisOptions {
            lints: is_ours && plan.folder.is_some(),
            aliases: job.aliases.as_ref(),
            from,
            has_main: !matches!(job.linking, Linking::Appended(_)),
            ..analysis::AnalysisOptions::new(self.pipeline.plan.target, detail, &exporter_of)
        };
        let Some(inquiry) = Inquiry::new(names, job.module) else {
            pipeline.fail();
            return None;
        };
        let (label, deferred) = (module.identity.label(), OnceCell::new());
        let (program, mut inquiry, mut diagnostics) = pipeline.timeline.time(Phase::Check, label, || {
            let deferred = deferred.get_or_init(|| parse_deferred(inquiry.own_tree(), from));
            let (mut analysis, inquiry) = analysis::analyse(inquiry, deferred, options);
            let diagnostics = std::mem::take(&mut analysis.diagnostics);
            (analysis.is_clean.then(|| elaborate(analysis)), inquiry, diagnostics)
        });
        diagnostics.retain(|diagnostic| is_ours || diagnostic.is_error());
        let Some(program) = program else {
            pipeline.emit(diagnostics);
            pipeline.fail();
            return None;
        };
        let lower = || {
            let table = LinkageTable::new(&program, &mut inquiry, job.linking, detail)?;
            Ok::<_, Diagnostic>(unit::lower(&program, &table, detail, has_checks))
        };
        let lowered = pipeline.accept(pipeline.timeline.time(Phase::Lower, label, lower))?;
        let library = job.aliases.as_ref().and_then(|aliases| aliases.library.as_ref());
        let c_header = library.map(|library| c_interface::generate(library, &program, &mut inquiry));
        let record = ModuleRecord {
            text: module.file.digest,
            imports: imports_digest(names, job.module),
            lookups: inquiry.into_lookups().and_then(|lookups| postcard::to_stdvec(&lookups).ok()).map(Into::into),
            warnings: diagnostics,
            hooks: lowered.hooks,
            shims: program
                .shims
                .iter()
                .map(|(header, shim)| (names.graph.headers[*header].clone(), shim.clone()))
                .collect(),
            c_header,
            sites: lowered.sites,
            objects: None,
        };
        Some((record, lowered.units))
    }

    /// A job's object. If the store has lost it since it was recorded, it is made again.
    pub fn object(&self, job: &ModuleJob, key: Key) -> Result<Vec<u8>> {
        if let Some(bytes) = self.objects.take(key) {
            return Ok(bytes);
        }
        let lost = || format!("cannot make the object of `{}` again", self.names.graph[job.module].identity.label());
        let ((_, units), options) = self.lower(job).zip(self.pipeline.plan.codegen.as_ref()).with_context(lost)?;
        let mut compiled = false;
        for unit in &units {
            compiled |= self.objects.obtain(Order::new(unit, options)?)?;
        }
        self.count(job, compiled, "its object is no longer in the cache".into());
        self.objects.take(key).with_context(lost)
    }

    /// By exported name, the root package's modules that are not in the closure.
    fn find_unimported_exports(&self) -> FxHashMap<String, String> {
        let plan = self.pipeline.plan;
        let known: FxHashSet<_> = self.names.graph.files().map(|(_, module)| module.file.path()).collect();
        let mut exporters = FxHashMap::default();
        for path in
            modules_in(&plan.root().roots, &mut Inputs::default()).iter().filter(|path| !known.contains(path.as_path()))
        {
            let name =
                plan.root().roots.iter().find_map(|root| dotted_name(root, path)).filter(|name| !name.is_empty());
            let (Some(name), Ok(file)) = (name, File::read(&Sources::default(), path, plan.detail)) else { continue };
            for entry in file.summary.entries.iter().filter(|entry| entry.is_exported) {
                exporters.entry(entry.name.to_string()).or_insert_with(|| name.clone());
            }
        }
        exporters
    }
}
