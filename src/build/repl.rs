//! The REPL's program: one module whose text grows by an item at a time.
//!
//! Earlier items are declared again but not compiled again, so every rule of a file holds across items unaided.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::pipeline::{Memory, Stage};
use super::plan::Plan;
use super::records::Job;
use super::single::run_with;
use super::{Report, Single, Workers};
use crate::cache::Key;
use crate::diagnostic::{Diagnostic, display_path};
use crate::jit;
use crate::modules::{File, ModuleId, Namespace, library};
use crate::syntax::{Dialect, Digest};
use crate::unit::Linking;

pub struct Repl {
    plan: Plan,
    workers: Workers,
    memory: Memory,
    /// The items that were accepted, with a blank line for each line that was not.
    text: Vec<u8>,
    loaded: Loaded,
    names: Vec<String>,
}

struct Loaded {
    session: jit::Session,
    /// The imported files, as they were when their code was loaded.
    files: FxHashMap<PathBuf, Digest>,
    objects: Vec<Key>,
}

impl Repl {
    pub fn new(options: &Single, workers: Workers) -> anyhow::Result<Self> {
        let plan = Single { debug: false, ..options.clone() }.plan(&[std::env::current_dir()?.join("<stdin>")]);
        let session = jit::Session::new(&options.libraries, &options.library_search)?;
        let loaded = Loaded { session, files: FxHashMap::default(), objects: Vec::new() };
        Ok(Self { plan, workers, memory: Memory::default(), text: Vec::new(), loaded, names: Vec::new() })
    }

    /// Compiles one item, which ends in a line break, and runs it. One that fails defines nothing.
    pub fn run(&mut self, item: &[u8], report: Report) -> anyhow::Result<()> {
        let (start, plan) = (self.text.len(), &self.plan);
        self.text.extend_from_slice(item);
        let given = || vec![File::new(plan.entries[0].clone(), self.text.clone(), Dialect::Repl, plan.detail)];
        let load = |stage: &mut Stage| self.loaded.add(stage, start as u32);
        let Some(initialisers) = run_with(plan, &mut self.memory, given, &mut self.workers, report, load) else {
            self.text.truncate(start);
            self.text.extend(item.iter().filter(|&&byte| byte == b'\n'));
            return Ok(());
        };
        let graph = &self.memory.graph;
        let entries = graph.closure(&graph.entries).into_iter().flat_map(|module| {
            graph[module].summary().entries.iter().filter(move |entry| entry.is_exported || module == graph.entries[0])
        });
        self.names = entries
            .filter(|entry| Namespace::OF_DECLARATIONS.contains(&entry.namespace))
            .map(|entry| entry.name.to_string())
            .collect();
        initialisers.iter().try_for_each(|symbol| self.loaded.session.call(symbol))
    }

    /// What the items so far have declared or imported, for completion.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

impl Loaded {
    /// Loads the newest item and the modules that it brings in, and gives their initialisers.
    fn add(&mut self, stage: &mut Stage, start: u32) -> Option<Vec<String>> {
        let (graph, pipeline) = (stage.names.graph, stage.pipeline);
        let job = |module: ModuleId| Job {
            linking: if module == graph.entries[0] { Linking::Repl(start) } else { Linking::Program },
            ..Job::from(module)
        };
        let mut jobs: Vec<_> =
            graph.closure(&graph.entries).into_iter().filter(|&module| !library::contains(module)).map(job).collect();
        stage.compile(&jobs);
        jobs.retain(|job| {
            let file = &graph[job.module].file;
            let old = self.files.get(file.path());
            if old.is_some_and(|old| *old != file.digest) {
                let error =
                    Diagnostic::error(format!("`{}` has changed since it was imported", display_path(file.path())));
                pipeline.emit([error.help("undo the change, or start the REPL again")]);
            }
            old.is_none()
        });
        // Each of the runtime's functions is an object of its own, so that it can be loaded once.
        let needed = stage.runtime(&jobs).into_iter().flat_map(|job| {
            let aliases = job.aliases.clone();
            let names =
                aliases.iter().flat_map(|aliases| aliases.only.iter().flatten().map(move |name| (aliases, name)));
            let alone = |(aliases, name): (&crate::check::Aliases, &_)| crate::check::Aliases {
                only: Some(vec![Clone::clone(name)]),
                ..aliases.clone()
            };
            names.map(|pair| Job { aliases: Some(alone(pair)), ..job.clone() }).collect::<Vec<_>>()
        });
        let needed: Vec<_> = needed.collect();
        stage.compile(&needed);
        let all = [&jobs[..], &needed].concat();
        let mut parts = stage.module_parts(&all).filter(|_| !pipeline.has_failed())?;
        parts.retain(|part| !self.objects.contains(&part.key));
        let facts = jobs.iter().filter_map(|job| stage.record(job)).map(|record| &record.facts);
        let initialisers: Vec<_> = facts.filter_map(|facts| Some(facts.initialiser.as_ref()?.to_string())).collect();

        let mut handles = Vec::new();
        let mut load = || {
            let objects = parts.iter().map(|part| stage.bytes(part)).collect::<anyhow::Result<Vec<_>>>()?;
            objects.iter().try_for_each(|object| self.session.add(object).map(|handle| handles.push(handle)))?;
            // An object is linked when it is first needed, and a missing symbol must show now.
            objects.iter().try_for_each(|object| {
                crate::link::symbols(object)?
                    .defined
                    .iter()
                    .take(1)
                    .try_for_each(|name| self.session.address(name).map(drop))
            })
        };
        if stage.accept_loaded(load()).is_none() {
            pipeline.accept(handles.into_iter().try_for_each(|handle| self.session.remove(handle)));
            return None;
        }
        self.objects.extend(parts.iter().map(|part| part.key));
        let files = jobs.iter().filter(|job| job.linking == Linking::Program).map(|job| &graph[job.module].file);
        self.files.extend(files.map(|file| (file.path().to_owned(), file.digest)));
        Some(initialisers)
    }
}
