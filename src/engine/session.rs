//! Builds of one project: a single one, or under `pyxc watch` many, with their state kept in memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::pipeline::{Pipeline, open_store};
use super::plan::{Plan, include_folders};
use super::stage::{Memory, Stage};
use super::state::{self, Receipt};
use super::timeline::Timeline;
use super::{BuildFolder, Event, Outcome, Report, Request, Workers};
use crate::cache::{Inputs, Key, Stamp, Store};
use crate::diagnostic::Diagnostic;
use crate::modules::{self, Graph, Sources};
use crate::project;

pub struct Session {
    pub request: Request,
    workers: Workers,
    /// What the last build looked at, beyond the files and folders of the graph in `memory`.
    inputs: Inputs,
    /// Loaded by the first build that has something to do.
    memory: Option<Memory>,
    /// Of the last build, until it is saved.
    receipt: Option<Receipt>,
    is_saved: bool,
}

fn failure(error: anyhow::Error) -> Vec<Diagnostic> {
    vec![error.into()]
}

impl Session {
    pub fn new(request: Request, workers: Workers) -> Self {
        Self { request, workers, inputs: Inputs::default(), memory: None, receipt: None, is_saved: true }
    }

    /// No lock is held once it returns. [`Self::save`] passes what it learnt on to later processes.
    pub fn build(&mut self, report: Report) -> Outcome {
        let timeline = Timeline::new(Instant::now(), self.request.timings);
        let outcome =
            self.replay(report).map_or_else(|| self.rebuild(report, &timeline), Ok).unwrap_or_else(|errors| {
                errors.iter().for_each(|error| report(Event::Diagnostic(error)));
                Outcome { errors: errors.iter().filter(|it| it.is_error()).count(), ..Outcome::default() }
            });
        Outcome { elapsed: timeline.start.elapsed(), timeline: timeline.take(), ..outcome }
    }

    /// The receipt has a file of its own, so that a build with nothing to do reads little.
    pub fn save(&mut self, report: Report) {
        if std::mem::replace(&mut self.is_saved, true) {
            return;
        }
        let Some(_hold) = BuildFolder::beside(&self.request.manifest).hold(self.request.profile()) else { return };
        let save_receipt = |receipt| {
            let mut inputs = Inputs::default();
            self.graph().into_iter().flat_map(Graph::stamps).for_each(|(path, stamp)| inputs.stamped(path, stamp));
            inputs.extend(&self.inputs);
            state::save(&self.state_path("receipt"), &(inputs, receipt))
        };
        let saved = self.memory.iter().try_for_each(|memory| state::save(&self.state_path("state"), memory));
        if let Err(error) = saved.and_then(|()| self.receipt.iter().try_for_each(save_receipt)) {
            report(Event::Diagnostic(&Diagnostic::warning(format!("{error:#}"))));
        }
    }

    /// Every file and folder that the last build looked at, absent ones and its own outputs included.
    pub fn inputs(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        self.inputs.paths().chain(self.graph().into_iter().flat_map(Graph::stamps))
    }

    fn graph(&self) -> Option<&Graph> {
        self.memory.as_ref().map(|memory| &memory.graph)
    }

    /// Finds the import closure, and checks nothing.
    pub fn into_graph(mut self, report: Report) -> Result<Graph, Vec<Diagnostic>> {
        let (_, plan, _) = self.plan(report)?;
        let graph = state::load::<Memory>(&self.state_path("state")).unwrap_or_default().graph;
        let discover =
            || modules::discover(&plan.search_path(), &plan.entries, plan.detail, graph, &Sources::default()).graph;
        self.workers.run(discover).map_err(failure)
    }

    fn state_path(&self, extension: &str) -> PathBuf {
        let folder = BuildFolder::beside(&self.request.manifest).private_to(self.request.profile());
        folder.join(format!("{:?}.{extension}", self.request.goal).to_lowercase())
    }

    fn request_key(&self) -> Key {
        let Request { manifest, target, opt_level, debug, bin, default_only, include, load, deny_warnings, .. } =
            &self.request;
        // Absolute, since the same words mean other folders from elsewhere.
        let folders = include_folders(include, &mut Inputs::default());
        // So may `CFLAGS`, `LDFLAGS` and `PKG_CONFIG_PATH`.
        let current = std::env::current_dir().unwrap_or_default();
        let paths: Vec<_> = folders.iter().chain([manifest, &current]).map(|path| path.as_os_str()).collect();
        Key::of(&(paths, target, opt_level, debug, bin, default_only, load.locked, load.offline, deny_warnings))
    }

    /// The whole of a build in which nothing changed: no thread, no manifest and no compiler is started.
    fn replay(&mut self, report: Report) -> Option<Outcome> {
        let path = (self.memory.is_none() && !self.request.timings).then(|| self.state_path("receipt"))?;
        let (inputs, receipt): (Inputs, Receipt) = state::load(&path)?;
        self.inputs = (receipt.request == self.request_key() && inputs.hold()).then_some(inputs)?;
        receipt.warnings.iter().for_each(|warning| report(Event::Diagnostic(warning)));
        Some(Outcome { work: receipt.work(), artifacts: receipt.artifacts, tests: receipt.tests, ..Outcome::default() })
    }

    /// Also gives what it has reported of the dependencies. The user cannot mend that, so it is never denied.
    fn plan(&mut self, report: Report) -> Result<(Arc<Store>, Plan, Vec<Diagnostic>), Vec<Diagnostic>> {
        let (request, inputs) = (&self.request, &mut self.inputs);
        *inputs = Inputs::default();
        inputs.path(&request.manifest);
        ["PYXC_CACHE_DIR", "XDG_CACHE_HOME", "HOME"].iter().for_each(|name| drop(inputs.variable(name)));
        let store = open_store(report).map_err(failure)?;
        let status = |verb: &str, text: &str| report(Event::Status(verb, text));
        let mut load = |cache: &Path| project::load(&request.manifest, &request.load, cache, inputs, &status);
        let mut project = load(store.folder()).or_else(|errors| {
            let words = errors.iter().flat_map(|error| error.notes.iter().chain([&error.message]));
            let Some(spare) = store.spare_folder(&String::from_iter(words.cloned())) else { return Err(errors) };
            let project = load(&spare).map_err(|_| errors)?;
            let text = format!("the cache cannot take git checkouts, so they are in {}", spare.display());
            report(Event::Diagnostic(&Diagnostic::warning(text)));
            Ok(project)
        })?;
        let warnings = std::mem::take(&mut project.warnings);
        warnings.iter().for_each(|warning| report(Event::Diagnostic(warning)));
        Ok((store, Plan::of_project(project, request, inputs)?, warnings))
    }

    fn rebuild(&mut self, report: Report, timeline: &Timeline) -> Result<Outcome, Vec<Diagnostic>> {
        self.receipt = None;
        let (store, mut plan, warnings) = self.plan(report)?;
        let folder = BuildFolder::beside(&self.request.manifest);
        let _lock = folder.lock(self.request.profile(), report).map_err(failure)?;
        if plan.codegen.is_some() {
            folder.expose_sources(&plan.packages.raw[1..], plan.detail.debug, &mut self.inputs).map_err(failure)?;
        }
        let (outcome, diagnostics) = self.run(&mut plan, &store, report, timeline).map_err(failure)?;
        self.is_saved = false;
        if !outcome.is_ok() {
            return Ok(Outcome { artifacts: Vec::new(), tests: Vec::new(), ..outcome });
        }
        // Which processor is native cannot be told from a stamp.
        self.receipt = (!plan.is_native).then(|| Receipt {
            request: self.request_key(),
            modules: outcome.work.modules,
            imports_headers: outcome.work.converted.is_some(),
            warnings: [warnings, diagnostics].concat(),
            artifacts: outcome.artifacts.clone(),
            tests: outcome.tests.clone(),
        });
        Ok(outcome)
    }

    /// Starts again with more entries for as long as C sources turn out to call modules that nothing imports.
    fn run(
        &mut self,
        plan: &mut Plan,
        store: &Arc<Store>,
        report: Report,
        timeline: &Timeline,
    ) -> anyhow::Result<(Outcome, Vec<Diagnostic>)> {
        let (verb, root) = (if plan.codegen.is_some() { "Compiling" } else { "Checking" }, plan.root());
        let text = format!("{} v{} ({})", root.name, root.version, root.folder.display());
        let announce = std::sync::Once::new();
        let report_work = |event: Event| {
            if let Event::Progress { done: 0, .. } = event {
                announce.call_once(|| report(Event::Status(verb, &text)));
            }
            report(event);
        };
        let path = self.state_path("state");
        let memory = self.memory.get_or_insert_with(|| state::load(&path).unwrap_or_default());
        let mut compiled = 0;
        loop {
            let pipeline = Pipeline::new(plan, store.clone(), &report_work, timeline);
            pipeline.emit(plan.remote.iter().flat_map(|remote| remote.notices()).cloned());
            pipeline.work.lock().compiled = compiled;
            let mut called = Vec::new();
            let build = |stage: &mut Stage, links: &mut _| {
                called
                    .extend(stage.native.unimported_exporters.iter().filter(|it| !plan.entries.contains(it)).cloned());
                if !called.is_empty() {
                    // The next graph is another, so each of these will be verified.
                    stage.records = std::mem::take(&mut stage.previous);
                }
                called.is_empty().then(|| stage.build_products(links))
            };
            let result = self.workers.run(|| pipeline.run(memory, &Sources::default(), build))?;
            self.inputs.extend(&pipeline.inputs.lock());
            let work = *pipeline.work.lock();
            match result {
                Some(outcome) => {
                    let diagnostics = pipeline.conclude();
                    pipeline.trim_store();
                    let errors = diagnostics.iter().filter(|it| it.is_error()).count();
                    return Ok((Outcome { errors, work, ..outcome }, diagnostics));
                }
                None => plan.entries.extend(called),
            }
            compiled = work.compiled;
        }
    }
}
