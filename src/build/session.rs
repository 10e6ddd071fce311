//! Builds of one project: a single one, or under `pyxc watch` many, with their state kept in memory.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::pipeline::{Pipeline, lock, open_store};
use super::plan::Plan;
use super::state::{State, Success};
use super::timeline::Timeline;
use super::{BuildFolder, Event, Outcome, Report, Request, Workers};
use crate::cache::{Inputs, Key, Stamp};
use crate::diagnostic::{Diagnostic, display_path};
use crate::modules::Graph;
use crate::project;

pub struct Session {
    pub request: Request,
    workers: Workers,
    state: State,
    is_saved: bool,
}

impl Session {
    pub fn new(request: Request, workers: Workers) -> Self {
        Self { state: State::load(&state_path(&request)).unwrap_or_default(), request, workers, is_saved: true }
    }

    /// No lock is held once it returns. [`Self::save`] passes what it learnt on to later processes.
    pub fn build(&mut self, report: Report) -> Outcome {
        let timeline = Timeline::new(Instant::now(), self.request.timings);
        let outcome =
            self.replay(report).map_or_else(|| self.rebuild(report, &timeline), Ok).unwrap_or_else(|errors| {
                errors.iter().for_each(|error| report(Event::Diagnostic(error)));
                Outcome { errors: errors.len(), ..Outcome::default() }
            });
        Outcome { elapsed: timeline.start.elapsed(), timeline: timeline.take(), ..outcome }
    }

    pub fn save(&mut self, report: Report) {
        if !std::mem::replace(&mut self.is_saved, true)
            && let Err(error) = self.state.save(&state_path(&self.request))
        {
            report(Event::Diagnostic(&Diagnostic::warning(format!("{error:#}"))));
        }
    }

    /// Every file and folder that the last build looked at, absent ones and its own outputs included.
    pub fn inputs(&self) -> impl Iterator<Item = (&Path, Stamp)> {
        self.state.inputs.paths().chain(self.state.memory.graph.stamps())
    }

    pub fn graph(&self) -> &Graph {
        &self.state.memory.graph
    }

    fn request_key(&self) -> Key {
        let Request { manifest, opt_level, debug, bin, default_only, include, load, deny_warnings, .. } = &self.request;
        let paths: Vec<_> = include
            .iter()
            .chain([manifest])
            .map(|path| std::path::absolute(path).unwrap_or_default().into_os_string())
            .collect();
        Key::of(&(paths, opt_level, debug, bin, default_only, load.locked, load.offline, deny_warnings))
    }

    /// The whole of a build in which nothing changed: no thread, no manifest and no compiler is started.
    fn replay(&self, report: Report) -> Option<Outcome> {
        let success = self
            .state
            .success
            .as_ref()
            .filter(|success| success.request == self.request_key() && !self.request.timings)?;
        (self.graph().stamps().all(|(path, stamp)| stamp.holds_for(path)) && self.state.inputs.hold()).then_some(())?;
        success.warnings.iter().for_each(|warning| report(Event::Diagnostic(warning)));
        Some(Outcome {
            work: success.work(),
            artifacts: success.artifacts.clone(),
            tests: success.tests.clone(),
            ..Outcome::default()
        })
    }

    fn rebuild(&mut self, report: Report, timeline: &Timeline) -> Result<Outcome, Vec<Diagnostic>> {
        let failure = |error: anyhow::Error| vec![error.into()];
        let (key, request, state) = (self.request_key(), &self.request, &mut self.state);
        (state.success, state.inputs) = (None, Inputs::default());
        state.inputs.path(&request.manifest);
        ["PYXC_CACHE_DIR", "XDG_CACHE_HOME", "HOME"].iter().for_each(|name| drop(state.inputs.variable(name)));
        let store = open_store(report).map_err(failure)?;
        let status = |verb: &str, text: &str| report(Event::Status(verb, text));
        let project = project::load(&request.manifest, &request.load, store.folder(), &mut state.inputs, &status)?;
        // Which processor is native cannot be told from a stamp.
        let is_repeatable = if request.release { &project.release } else { &project.dev }.cpu.value != "native";
        let plan = Plan::of_project(project, request, &mut state.inputs)?;
        let folder = BuildFolder::beside(&request.manifest);
        let _lock = folder.lock(request.profile(), report).map_err(failure)?;
        if plan.detail.debug {
            folder.expose_sources(&plan.packages.raw[1..], &mut state.inputs).map_err(failure)?;
        }
        let announce = std::sync::Once::new();
        let report_work = |event: Event| {
            if let Event::Progress { done: 0, .. } = event {
                let (verb, root) = (if plan.codegen.is_some() { "Compiling" } else { "Checking" }, plan.root());
                announce.call_once(|| {
                    status(verb, &format!("{} v{} ({})", root.name, root.version, display_path(&root.folder)))
                });
            }
            report(event);
        };
        let pipeline = Pipeline::new(&plan, store, &report_work, timeline);
        pipeline.emit(plan.remote.iter().flat_map(|remote| remote.notices()).cloned());
        let build = || pipeline.run(&mut state.memory, Vec::new, |stage, links| stage.build_products(links));
        let mut outcome = self.workers.run(build).map_err(failure)?;
        let diagnostics = pipeline.conclude();
        pipeline.trim_store();
        (outcome.errors, outcome.work) = (diagnostics.iter().filter(|it| it.is_error()).count(), *lock(&pipeline.work));
        state.inputs.extend(&lock(&pipeline.inputs));
        self.is_saved = false;
        if !outcome.is_ok() {
            return Ok(Outcome { artifacts: Vec::new(), tests: Vec::new(), ..outcome });
        }
        state.success = is_repeatable.then(|| Success {
            request: key,
            modules: outcome.work.modules,
            imports_headers: outcome.work.converted.is_some(),
            warnings: diagnostics,
            artifacts: outcome.artifacts.clone(),
            tests: outcome.tests.clone(),
        });
        Ok(outcome)
    }
}

fn state_path(request: &Request) -> PathBuf {
    BuildFolder::beside(&request.manifest)
        .private_to(request.profile())
        .join(format!("{:?}.state", request.goal).to_lowercase())
}
