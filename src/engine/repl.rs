//! The REPL's program: one module whose text grows by an item at a time.
//!
//! Earlier items are declared again but not compiled again, so every rule of a file holds across items unaided.

use std::path::PathBuf;

use anyhow::Result;
use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::Plan;
use super::products::ProductPart;
use super::records::ModuleJob;
use super::single::run_with;
use super::stage::{Memory, Stage};
use super::{Event, Report, Single, Workers};
use crate::analysis::Aliases;
use crate::cache::{Key, Stamp};
use crate::diagnostic::Diagnostic;
use crate::jit;
use crate::modules::{File, Graph, ModuleId, Namespace, Sources, library};
use crate::syntax::ast::{Decl, Item, ItemKind};
use crate::syntax::{self, Bodies, Dialect, Tree};
use crate::target::Target;
use crate::unit::Linking;

pub struct Repl {
    plan: Plan,
    workers: Workers,
    memory: Memory,
    /// The items that declared something, with a blank line for every other line.
    text: Vec<u8>,
    loaded: Loaded,
    names: Vec<String>,
}

struct Loaded {
    session: jit::Jit,
    /// The imported files as they were when their code was loaded. Later edits must not show.
    files: FxHashMap<PathBuf, (Stamp, String)>,
    objects: FxHashSet<Key>,
    /// The `extern def`s that loaded code calls and that nothing defines yet. A later item may.
    promised: FxHashSet<CompactString>,
}

/// An item whose code is loaded. It is not part of the program until [`Repl::keep`].
#[derive(Default)]
pub struct Candidate {
    declares: bool,
    initialisers: Vec<String>,
    handles: Vec<jit::ObjectHandle>,
    keys: Vec<Key>,
    files: Vec<(PathBuf, (Stamp, String))>,
}

impl Candidate {
    pub fn runs_code(&self) -> bool {
        !self.initialisers.is_empty()
    }
}

fn line_breaks(text: &[u8]) -> Vec<u8> {
    vec![b'\n'; memchr::memchr_iter(b'\n', text).count()]
}

/// Nothing can import the REPL's module.
fn meaningless(tree: &Tree) -> impl Iterator<Item = Diagnostic> {
    let words = tree.items.iter().map(|item| tree.first_word(item.span));
    words.filter(|&word| matches!(tree.text(word), "module" | "export")).map(|word| {
        Diagnostic::error(format!("`{}` has no meaning in the REPL", tree.text(word))).at(tree.source.excerpt(word))
    })
}

impl Repl {
    pub fn new(options: &Single, workers: Workers) -> Result<Self> {
        let plan = options.jit_plan(&[std::env::current_dir()?.join("<stdin>")]);
        let session = jit::Jit::new(&options.libraries, &options.library_search)?;
        let (files, objects, promised) = Default::default();
        let loaded = Loaded { session, files, objects, promised };
        Ok(Self { plan, workers, memory: Memory::default(), text: Vec::new(), loaded, names: Vec::new() })
    }

    /// Compiles and loads one item, whose lines end in LF. `None` once its errors are reported.
    pub fn load(&mut self, item: &[u8], report: Report) -> Option<Candidate> {
        let (plan, path) = (&self.plan, &self.plan.entries[0]);
        // Alone first: an indented line or an `else` must not join the item before it.
        let alone =
            syntax::parse(path.clone(), [&line_breaks(&self.text), item].concat(), Dialect::Module, Bodies::All);
        // Here a lone string is a value to show.
        if matches!(alone.items[..], [Item { kind: ItemKind::Docstring, .. }]) {
            return self.load(&[b"(", item, b")\n"].concat(), report);
        }
        let errors = Vec::from_iter(meaningless(&alone).chain(alone.errors.iter().cloned()));
        if !errors.is_empty() {
            errors.iter().for_each(|error| report(Event::Diagnostic(error)));
            return None;
        }
        let mut sources = Sources::default();
        for (path, (_, text)) in self.loaded.files.iter().filter(|(path, (stamp, _))| !stamp.holds_for(path)) {
            sources.overlay(path.clone(), text.clone().into_bytes());
        }
        sources.overlay(path.clone(), [&self.text, item].concat());
        let start = self.text.len() as u32;
        let has_body = |decl: &&Decl| decl.function().is_some() && !decl.is_extern() && !decl.is_method();
        let functions: Vec<_> = alone.decls.iter().filter(has_body).map(|decl| alone.text(decl.name).into()).collect();
        let load = |stage: &mut Stage| self.loaded.add(stage, start, &functions);
        let candidate = run_with(plan, &mut self.memory, &sources, &mut self.workers, report, load)?;
        Some(Candidate { declares: !alone.decls.is_empty() || alone.imports().next().is_some(), ..candidate })
    }

    /// Before an item runs, and after the REPL has set its own handlers.
    pub fn prepare(&mut self) -> Result<()> {
        self.loaded.session.prepare_for_item()
    }

    pub fn run(&mut self, candidate: &Candidate) -> Result<()> {
        candidate.initialisers.iter().try_for_each(|symbol| self.loaded.session.call(symbol))
    }

    pub fn keep(&mut self, item: &[u8], candidate: Candidate) {
        self.loaded.objects.extend(candidate.keys);
        self.loaded.files.extend(candidate.files);
        if candidate.declares {
            self.text.extend(item);
            self.names = visible_names(&self.memory.graph);
        } else {
            self.skip(item);
        }
    }

    pub fn discard(&mut self, candidate: Candidate) -> Result<()> {
        self.loaded.remove(candidate.handles)
    }

    /// Counts the lines of something that is not kept, so that messages give the lines of the input.
    pub fn skip(&mut self, item: &[u8]) {
        self.text.extend(line_breaks(item));
    }

    /// For a forked process, in which the old workers' threads do not exist.
    pub fn abandon_workers(&mut self, new: Workers) {
        std::mem::forget(std::mem::replace(&mut self.workers, new));
    }

    /// What the items so far have declared or imported, for completion.
    pub fn names(&self) -> &[String] {
        &self.names
    }
}

fn visible_names(graph: &Graph) -> Vec<String> {
    let entries = graph.closure(&graph.entries).into_iter().flat_map(|module| {
        graph[module].summary().entries.iter().filter(move |entry| entry.is_exported || module == graph.entries[0])
    });
    let declarations = entries.filter(|entry| Namespace::OF_DECLARATIONS.contains(&entry.namespace));
    declarations.map(|entry| entry.name.to_string()).collect()
}

impl Loaded {
    /// Loads the newest item, which begins at `start` and defines `functions`, and the modules that it brings in.
    fn add(&mut self, stage: &mut Stage, start: u32, functions: &[CompactString]) -> Option<Candidate> {
        let graph = stage.names.graph;
        let kept: Vec<_> = functions.iter().filter(|name| self.promised.contains(*name)).cloned().collect();
        let aliases = (!kept.is_empty()).then(|| Aliases { is_input: true, only: Some(kept), ..Aliases::default() });
        let job = |module: ModuleId| match module == graph.entries[0] {
            true => ModuleJob { module, aliases: aliases.clone(), linking: Linking::Appended(start) },
            false => module.into(),
        };
        let mut jobs: Vec<_> =
            graph.closure(&graph.entries).into_iter().filter(|&module| !library::contains(module)).map(job).collect();
        stage.compile(&jobs);
        jobs.retain(|job| !self.files.contains_key(graph[job.module].file.path()));
        let runtime = runtime_functions(stage.runtime(&jobs));
        stage.compile(&runtime);

        let all = [&jobs[..], &runtime].concat();
        let mut parts = stage.module_parts(&all).filter(|_| !stage.pipeline.has_failed())?;
        parts.push(stage.run_time_part()?);
        parts.retain(|part| !self.objects.contains(&part.key));
        let files = jobs.iter().filter(|job| job.linking == Linking::Program).map(|job| &graph[job.module].file);
        let pin = |file: &File| Some((file.path().to_owned(), (file.stamp, file.tree()?.source.text.clone())));
        let files: Vec<_> = files.map(pin).collect::<Option<_>>()?;
        let initialiser = |job| Some(stage.record(job)?.hooks.initialiser.as_ref()?.to_string());
        let initialisers: Vec<_> = jobs.iter().filter_map(initialiser).collect();
        let handles = stage.accept_loaded(self.link(stage, &parts, &initialisers))?;
        let keys = parts.iter().map(|part| part.key).collect();
        Some(Candidate { initialisers, handles, keys, files, ..Candidate::default() })
    }

    fn remove(&mut self, handles: Vec<jit::ObjectHandle>) -> Result<()> {
        handles.into_iter().try_for_each(|handle| self.session.remove(handle))
    }

    /// All of `parts`, or none. Only the code that is about to run must have all that it calls.
    fn link(
        &mut self,
        stage: &Stage,
        parts: &[ProductPart],
        initialisers: &[String],
    ) -> Result<Vec<jit::ObjectHandle>> {
        let objects = parts.iter().map(|part| stage.bytes(part)).collect::<Result<Vec<_>>>()?;
        let mut handles = Vec::new();
        let added = objects.iter().try_for_each(|object| self.session.add(object).map(|handle| handles.push(handle)));
        let linked = added.and_then(|()| initialisers.iter().try_for_each(|name| self.session.address(name).map(drop)));
        if let Err(error) = linked {
            return self.remove(handles).and(Err(error));
        }
        for object in &objects {
            let Some(name) = crate::link::symbols(object, Target::HOST)?.defined.pop() else { continue };
            if let Err(error) = self.session.address(&name) {
                self.promised.extend(error.downcast::<jit::Undefined>()?.0.into_iter().map(Into::into));
            }
        }
        Ok(handles)
    }
}

/// A job for each function of the runtime's, so that each is loaded once, by the first item that needs it.
fn runtime_functions(whole: Option<ModuleJob>) -> Vec<ModuleJob> {
    let Some(job @ ModuleJob { aliases: Some(aliases), .. }) = &whole else { return Vec::new() };
    let alone =
        |name| ModuleJob { aliases: Some(Aliases { only: Some(vec![name]), ..aliases.clone() }), ..job.clone() };
    aliases.only.iter().flatten().cloned().map(alone).collect()
}
