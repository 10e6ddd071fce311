//! Files named on the command line, with no manifest and no `build/` folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;
use rayon::prelude::*;

use super::pipeline::{Pipeline, open_store};
use super::plan::{self, Plan, Product, ProductKind};
use super::records::ModuleJob;
use super::stage::{Memory, Stage};
use super::timeline::Timeline;
use super::translate::Translated;
use super::{Event, Report, Workers};
use crate::analysis::{self, Aliases};
use crate::backend::{self, Backend, Cpu, Output};
use crate::cache::{Inputs, Key, PYXC_BUILD, Store};
use crate::diagnostic::{Diagnostic, display_path};
use crate::jit;
use crate::modules::{Detail, Inquiry, Sources};
use crate::project::{BackendChoice, LinkSettings, Package};
use crate::sites::{self, Destination};
use crate::syntax::{Bodies, Dialect, dump, parse_deferred};
use crate::target::Target;
use crate::unit::{self, Linking, run_time};

/// What can be made of a file. Only an executable may have several inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Emit {
    Exe,
    Obj,
    Asm,
    LlvmIr,
    Tokens,
    Syntax,
    Ast,
    Interface,
    Analysis,
    Unit,
}

#[derive(Clone, Debug, Default)]
pub struct Single {
    /// `.pyxc` files, and for an executable objects and C sources too.
    pub inputs: Vec<PathBuf>,
    pub target: Target,
    pub opt_level: u8,
    pub debug: bool,
    pub dump_ir: bool,
    pub backend: BackendChoice,
    pub force_driver: bool,
    pub include: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub library_search: Vec<PathBuf>,
}

/// Each gives `None` once its errors are reported.
impl Single {
    pub fn emit(&self, emit: Emit, workers: &mut Workers, report: Report) -> Option<Vec<u8>> {
        if emit == Emit::Exe {
            let scratch = scratch_folder(report)?;
            let path = scratch.path().join("program");
            self.link(&path, workers, report)?;
            return reported(fs_err::read(path).map_err(Into::into), report);
        }
        let options = self.codegen(BackendChoice::Llvm);
        // Alone, a file knows the others by name only.
        let plan =
            Plan { codegen: None, detail: Detail { inlines: false, debug: self.debug }, ..self.plan(&self.inputs) };
        if let Emit::Tokens | Emit::Syntax | Emit::Ast = emit {
            return syntax_dump(&plan.entries[0], emit, report);
        } else if emit == Emit::Analysis {
            return analysis_dump(&plan, workers, report);
        }
        run(&plan, workers, report, |stage| {
            let (graph, pipeline) = (stage.names.graph, stage.pipeline);
            let module = graph.entries[0];
            stage.compile(&Vec::from_iter(
                graph.files().map(|(other, _)| other).filter(|&other| other != module).map(ModuleJob::from),
            ));
            let aliases = Some(Aliases { is_input: true, ..Aliases::default() });
            let Translated { record, units, .. } =
                stage.lower(&if let Emit::Obj | Emit::Asm | Emit::LlvmIr = emit {
                    ModuleJob { module, aliases, linking: Linking::Alone }
                } else {
                    module.into()
                })?;
            pipeline.emit(record.warnings);
            let lines = pipeline.accept(stage.lines(module, &record.sites[0]))?;
            pipeline.accept(units.iter().try_for_each(|unit| stage.dump(unit, &options, Some(&lines))))?;
            match emit {
                Emit::Obj => {
                    let object = pipeline.accept(backend::compile(&units[0], &options))?;
                    let mut objects = vec![pipeline.accept(sites::place(&object, &lines, Destination::Linker))?];
                    objects.extend(stage.shim_objects(&record.shims)?.into_iter().map(|(_, object)| object.bytes));
                    if run_time::is_used_by(&units[0]) {
                        let options = backend::CodegenOptions { backend: Backend::Cranelift, ..options.clone() };
                        objects.extend(stage.objects.get(stage.run_time(&options)?));
                    }
                    match objects.len() {
                        1 => objects.pop(),
                        _ => pipeline.accept(crate::link::merge(pipeline.accept(pipeline.toolchain())?, &objects)),
                    }
                }
                Emit::Asm | Emit::LlvmIr => {
                    let output = if emit == Emit::Asm { Output::Assembly } else { Output::LlvmIr };
                    let unit = unit::self_contained(units.into_iter().next()?, &lines);
                    pipeline.accept(backend::print(&unit, &options, output, Some(&lines)))
                }
                Emit::Interface => Some(dump::interface(graph[module].file.tree()?).into()),
                _ => Some(Vec::from_iter(units.iter().map(ToString::to_string)).join("\n").into()),
            }
        })
    }

    pub fn link(&self, output: &Path, workers: &mut Workers, report: Report) -> Option<()> {
        let is_source =
            |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pyxc"));
        let mut plan = self.plan(&Vec::from_iter(self.inputs.iter().filter(|path| is_source(path)).cloned()));
        let before = |position: usize| self.inputs[..position].iter().filter(|path| is_source(path)).count();
        let foreign = self.inputs.iter().enumerate().filter(|(_, path)| !is_source(path));
        plan.foreign_inputs = foreign.map(|(position, path)| (before(position), real_path(path))).collect();
        let scratch = scratch_folder(report)?;
        let (entries, work_folder) = (0..plan.entries.len(), scratch.path().to_owned());
        plan.products.push(Product {
            kind: ProductKind::Executable,
            name: display_path(output),
            entries,
            output: output.into(),
            work_folder,
        });
        run(&plan, workers, report, |stage| Some(stage.build_products(&mut Default::default()))).map(drop)
    }

    /// Loads the program into this process, ready for `run_main`.
    pub fn load(&self, workers: &mut Workers, report: Report) -> Option<jit::Jit> {
        let mut plan = self.jit_plan(&self.inputs);
        let (name, output, work_folder) = Default::default();
        plan.products.push(Product { kind: ProductKind::Script, name, entries: 0..1, output, work_folder });
        run(&plan, workers, report, |stage| {
            let (pipeline, assemblies) = (stage.pipeline, stage.compile_products());
            let parts = stage.parts(assemblies.first().filter(|_| !pipeline.has_failed())?, &mut Vec::new())?;
            let objects: Vec<_> =
                pipeline.accept(parts.par_iter().map(|part| stage.bytes(part)).collect::<anyhow::Result<_>>())?;
            let mut session = pipeline.accept(jit::Jit::new(&self.libraries, &self.library_search))?;
            let loaded = objects
                .iter()
                .try_for_each(|object| session.add(object).map(drop))
                .and_then(|()| session.address("main"));
            stage.accept_loaded(loaded).map(|_| session)
        })
    }

    pub(super) fn jit_plan(&self, sources: &[PathBuf]) -> Plan {
        Plan { is_for_jit: true, ..Self { debug: false, ..self.clone() }.plan(sources) }
    }

    fn codegen(&self, choice: BackendChoice) -> backend::CodegenOptions {
        plan::codegen(self.target, self.opt_level, choice, Cpu::generic(self.target), backend::Passes::Standard)
    }

    fn plan(&self, sources: &[PathBuf]) -> Plan {
        let entries: Vec<_> = sources.iter().map(|path| real_path(path)).collect();
        let folder =
            entries.first().and_then(|entry| entry.parent()).map_or_else(|| real_path(".".as_ref()), Path::to_owned);
        let link = LinkSettings {
            search: self.library_search.iter().map(|it| real_path(it)).collect(),
            force_driver: self.force_driver,
            ..LinkSettings::default()
        };
        let include = plan::include_folders(&self.include, &mut Inputs::default());
        let c = crate::project::CSettings { include: include.clone(), ..Default::default() };
        Plan {
            target: self.target,
            packages: [Package { folder, link, c, ..Package::default() }].into_iter().collect(),
            include,
            callable_entries: entries.len(),
            entries,
            libraries: self.libraries.clone(),
            codegen: Some(self.codegen(self.backend)),
            detail: Detail { inlines: self.opt_level > 0, debug: self.debug },
            opt_level: self.opt_level,
            dump_ir: self.dump_ir,
            ..Plan::default()
        }
    }
}

fn reported<T>(result: anyhow::Result<T>, report: Report) -> Option<T> {
    result.map_err(|error| report(Event::Diagnostic(&error.into()))).ok()
}

fn scratch_folder(report: Report) -> Option<tempfile::TempDir> {
    reported(tempfile::tempdir().context("cannot make a folder to link in"), report)
}

/// A path that leads nowhere stays as it is, and is reported when it is read.
fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| OsString::from(path).into())
}

/// These need no other file.
fn syntax_dump(path: &Path, emit: Emit, report: Report) -> Option<Vec<u8>> {
    let bytes = Sources::default().read(path).with_context(|| format!("cannot read `{}`", display_path(path)));
    let (_, bytes) = reported(bytes, report)?;
    let tree = &crate::syntax::parse(path.to_owned(), bytes, Dialect::Module, Bodies::All);
    let errors = if emit == Emit::Tokens { crate::syntax::lex(&tree.source, &[]).errors } else { tree.errors.clone() };
    errors.iter().for_each(|error| report(Event::Diagnostic(error)));
    match emit {
        Emit::Syntax => Some(dump::syntax(tree).into()),
        _ => errors.is_empty().then(|| if emit == Emit::Tokens { dump::tokens(tree) } else { dump::ast(tree) }.into()),
    }
}

/// Whatever mistakes the file has. They are reported too.
fn analysis_dump(plan: &Plan, workers: &mut Workers, report: Report) -> Option<Vec<u8>> {
    let mut dump = None;
    run(plan, workers, report, |stage| {
        let inquiry = Inquiry::new(stage.names, stage.names.graph.entries[0])?;
        let options = analysis::AnalysisOptions {
            wants_index: true,
            ..analysis::AnalysisOptions::new(plan.target, plan.detail, &|_| None)
        };
        let deferred = parse_deferred(inquiry.own_tree(), 0);
        let (analysis, inquiry) = analysis::analyse(inquiry, &deferred, options);
        dump = analysis.index.map(|index| index.dump(&inquiry, &analysis.types, &analysis.declared).into());
        stage.pipeline.emit(analysis.diagnostics);
        Some(())
    });
    dump
}

/// A large program's records are kept in the store, as a project keeps its own in `build/`.
fn run<T: Send>(
    plan: &Plan,
    workers: &mut Workers,
    report: Report,
    finish: impl FnMut(&mut Stage) -> Option<T> + Send,
) -> Option<T> {
    /// A smaller program is checked again sooner than its records are read.
    const WORTH_KEEPING: usize = 32 << 10;
    let store = Store::open().ok().filter(|_| !plan.dump_ir && plan.entries.iter().all(|entry| entry.is_file()));
    let entries: Vec<_> = plan.entries.iter().map(|entry| entry.as_os_str()).collect();
    let key = Key::of(&(PYXC_BUILD, "records", entries, plan.target, &plan.codegen, plan.detail));
    let mut memory: Memory = store.as_ref().and_then(|store| store.get_value(key)).unwrap_or_default();
    let result = run_with(plan, &mut memory, &Sources::default(), workers, report, finish);
    let size: usize = memory.graph.files().map(|(_, module)| module.file.size).sum();
    // If they cannot be stored, the next run is only slower.
    _ = store.filter(|_| size > WORTH_KEEPING).map(|store| store.put_value(key, &memory));
    // The process is about to end, or to run the user's program.
    std::mem::forget(memory);
    result
}

pub(super) fn run_with<T: Send>(
    plan: &Plan,
    memory: &mut Memory,
    sources: &Sources,
    workers: &mut Workers,
    report: Report,
    mut finish: impl FnMut(&mut Stage) -> Option<T> + Send,
) -> Option<T> {
    let timeline = Timeline::new(Instant::now(), false);
    let result = open_store(report).and_then(|store| {
        let pipeline = Pipeline::new(plan, store, report, &timeline);
        let result = workers.run(|| pipeline.run(memory, sources, |stage, _| finish(stage)))?;
        pipeline.conclude();
        pipeline.trim_store();
        Ok(result.filter(|_| !pipeline.has_failed()))
    });
    result.map_err(|error| report(Event::Diagnostic(&Diagnostic::from(error)))).ok()?
}

impl Stage<'_> {
    /// What the JIT gave, or else `None` once its complaint is reported.
    pub(super) fn accept_loaded<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        match result.map_err(anyhow::Error::downcast::<jit::Undefined>) {
            Ok(value) => return Some(value),
            Err(Ok(undefined)) => self.pipeline.emit(undefined.0.iter().map(|symbol| self.undefined(symbol))),
            Err(Err(error)) => self.pipeline.emit([error.into()]),
        }
        None
    }
}
