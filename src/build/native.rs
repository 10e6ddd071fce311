//! The C side of a build: each package's settings, the imported headers, and objects that are not pyxc's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Explanation;
use super::pipeline::Pipeline;
use super::timeline::Phase;
use crate::c::{self, Header, Headers, Settings};
use crate::cache::{Inputs, Key};
use crate::diagnostic::{Diagnostic, display_path};
use crate::link::{self, Symbols};
use crate::modules::{Graph, HeaderId, Target};
use crate::project::{Package, PackageId};

pub struct ForeignObject {
    pub name: String,
    pub key: Key,
    pub bytes: Vec<u8>,
    pub symbols: Symbols,
}

#[derive(Default)]
pub struct Native {
    /// Of the packages that the program uses, the root first.
    pub settings: Vec<(PackageId, Settings)>,
    /// By `HeaderId`.
    pub headers: Vec<Option<Arc<Header>>>,
    pub objects: Vec<ForeignObject>,
    reader: Option<Headers>,
}

/// Objects are linked in the order of their names, and the command line's must keep theirs, for their constructors.
pub fn input_name(entries_before: usize, position: usize) -> String {
    format!("input {entries_before:06} {position:06}")
}

impl Native {
    pub fn prepare(pipeline: &Pipeline, graph: &Graph) -> Self {
        let (plan, mut inputs) = (pipeline.plan, Inputs::default());
        let imported: FxHashSet<_> = graph.files().map(|(_, module)| module.identity.package).collect();
        // A package of C alone has no module to import, so declaring it is using it.
        let mut is_c_only = |package: &Package| {
            (!package.c.sources.is_empty() || !package.link.libraries.is_empty() || !package.link.pkg_config.is_empty())
                && super::plan::modules_in(&package.roots, &mut inputs).is_empty()
        };
        let used = plan
            .packages
            .iter_enumerated()
            .filter(|(id, package)| *id == PackageId::ROOT || imported.contains(id) || is_c_only(package));
        let used: Vec<_> = used.map(|(id, _)| id).collect();
        let mut resolve = |id| {
            let settings = Settings::resolve(&plan.packages, id, &pipeline.store, &mut inputs);
            Some((id, settings.map_err(|errors| pipeline.emit(errors)).ok()?))
        };
        let mut native = Self { settings: used.iter().copied().filter_map(&mut resolve).collect(), ..Self::default() };
        native.open_headers(pipeline, graph);
        // So is importing one of its headers.
        let headers: Vec<_> = native.headers.iter().flatten().flat_map(|header| header.path().canonicalize()).collect();
        let lends_a_header =
            |package: &Package| headers.iter().any(|path| package.c.include.iter().any(|it| path.starts_with(it)));
        let lenders = plan.packages.iter_enumerated().filter(|(id, it)| !used.contains(id) && lends_a_header(it));
        native.settings.extend(lenders.filter_map(|(id, _)| resolve(id)));
        if plan.codegen.is_some() {
            native.gather_objects(pipeline, &mut inputs);
        }
        pipeline.inputs.lock().extend(&inputs);
        native
    }

    fn open_headers(&mut self, pipeline: &Pipeline, graph: &Graph) {
        self.headers = vec![None; graph.headers.len()];
        if graph.headers.is_empty() {
            return;
        }
        let (toolchain, ()) = rayon::join(|| pipeline.toolchain(), || Headers::preload(&pipeline.store));
        let Some(toolchain) = pipeline.accept(toolchain) else { return };
        let reader =
            self.reader.insert(Headers::new(pipeline.store.clone(), toolchain.clone(), compile_options(pipeline)));
        let open = |(index, request): (usize, &crate::modules::HeaderRequest)| {
            let (_, settings) = self.settings.iter().find(|(package, _)| *package == request.package)?;
            let opened = pipeline.timeline.time(Phase::C, &request.spelling, || {
                reader.open(&request.spelling, request.beside.as_ref(), settings)
            });
            opened
                .map_err(|error| {
                    pipeline.emit(at_imports(graph, HeaderId::new(index)).map(|excerpt| error.clone().at(excerpt)))
                })
                .ok()
        };
        self.headers = graph.headers.raw.par_iter().enumerate().map(open).collect();
    }

    fn gather_objects(&mut self, pipeline: &Pipeline, inputs: &mut Inputs) -> Option<()> {
        let plan = pipeline.plan;
        let mut files: Vec<(String, PathBuf, &(PackageId, Settings))> = Vec::new();
        for used in &self.settings {
            let package = &plan.packages[used.0];
            for path in c::sources(package, inputs).map_err(|errors| pipeline.emit(errors)).unwrap_or_default() {
                files.push((
                    format!("c {} {}", package.name, path.strip_prefix(&package.folder).unwrap_or(&path).display()),
                    path,
                    used,
                ));
            }
        }
        let given = plan.foreign_inputs.iter().enumerate();
        files.extend(given.filter_map(|(position, (before, path))| {
            Some((input_name(*before, position), path.clone(), self.settings.first()?))
        }));
        let toolchain = if files.is_empty() { return None } else { pipeline.accept(pipeline.toolchain())? };
        let options = compile_options(pipeline);
        let compiler =
            c::Compiler { toolchain, store: &pipeline.store, project_root: &plan.root().folder, options: &options };
        if let Some(folder) = &plan.folder {
            let commands: Vec<_> =
                files.iter().map(|(_, path, (_, settings))| compiler.compile_command(path, settings)).collect();
            let (path, stamp) = pipeline.accept(
                folder.write("compile_commands.json", format!("{:#}\n", serde_json::Value::from(commands)).as_bytes()),
            )?;
            inputs.stamped(path, stamp);
        }
        let object = |(name, path, (package, settings)): (String, PathBuf, &(PackageId, Settings))| {
            let is_source =
                plan.folder.is_some() || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("c"));
            let bytes = match is_source {
                true => compile(pipeline, compiler, &path, settings, *package)?,
                false => pipeline
                    .accept(std::fs::read(&path).with_context(|| format!("cannot read `{}`", display_path(&path))))?,
            };
            let symbols = pipeline
                .accept(link::symbols(&bytes).with_context(|| format!("cannot link `{}`", display_path(&path))))?;
            Some(ForeignObject { name, key: Key::of_bytes(&bytes), bytes, symbols })
        };
        self.objects = files.into_par_iter().with_max_len(1).filter_map(object).collect();
        Some(())
    }

    /// Stores what was learnt of the headers.
    pub fn finish(&self, pipeline: &Pipeline) {
        let Some(report) = self.reader.as_ref().map(Headers::finish) else { return };
        pipeline.emit(self.headers.iter().flatten().filter_map(|header| header.trouble()));
        pipeline.inputs.lock().extend(&report.inputs);
        let mut work = pipeline.work.lock();
        (work.headers_parsed, work.converted) = (Some(report.parsed), Some(report.converted));
    }

    pub fn defines(&self, symbol: &str) -> bool {
        self.objects.iter().any(|object| object.symbols.defined.iter().any(|name| name == symbol))
    }

    /// What the foreign objects leave for others to define.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        let defined: FxHashSet<_> = self.objects.iter().flat_map(|object| &object.symbols.defined).collect();
        self.objects
            .iter()
            .flat_map(|object| &object.symbols.undefined)
            .filter(move |name| !defined.contains(name))
            .map(String::as_str)
    }
}

/// For C sources and imported headers alike.
fn compile_options(pipeline: &Pipeline) -> c::CompileOptions {
    let plan = pipeline.plan;
    let opt_level = plan.codegen.as_ref().map_or(plan.opt_level, |options| options.opt_level);
    c::CompileOptions { opt_level, debug: plan.detail.debug, cpu: plan.cpu.clone() }
}

fn compile(
    pipeline: &Pipeline,
    compiler: c::Compiler,
    path: &Path,
    settings: &Settings,
    package: PackageId,
) -> Option<Vec<u8>> {
    let name = display_path(path);
    let compiled = pipeline.timeline.time(Phase::C, &name, || compiler.compile(path, settings));
    pipeline.inputs.lock().extend(&compiled.inputs);
    pipeline.emit(
        compiled.warnings.into_iter().filter(|warning: &Diagnostic| package == PackageId::ROOT || warning.is_error()),
    );
    if compiled.was_compiled {
        pipeline.work.lock().compiled += 1;
        let reason = compiled
            .reason
            .map_or("it is new, or its flags or compiler changed".into(), |file| format!("{file} changed"));
        pipeline.explain(|| Explanation { module: name, reason, checked: false, compiled: true, linked: false });
    }
    Some(pipeline.accept(compiled.result)?.bytes)
}

/// Each place that imports a header.
pub fn at_imports(graph: &Graph, header: HeaderId) -> impl Iterator<Item = crate::diagnostic::Excerpt> {
    graph.files().filter_map(move |(_, module)| {
        let at = module.imports.iter().position(|import| import.target == Target::Header(header))?;
        module.file.tree().map(|tree| tree.source.excerpt(tree.imports[at].path_span))
    })
}
