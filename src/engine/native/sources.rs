//! The objects that are not pyxc's: those of C sources, and those on the command line.

use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use rayon::prelude::*;
use serde_json::Value;

use crate::c_compiler::{self, CompiledObject, Settings};
use crate::cache::{Inputs, Key};
use crate::diagnostic::{Diagnostic, display_path};
use crate::engine::Explanation;
use crate::engine::pipeline::Pipeline;
use crate::engine::plan::{Product, ProductKind};
use crate::engine::timeline::Phase;
use crate::link::{self, Symbols};
use crate::project::PackageId;

pub struct ForeignObject {
    pub name: String,
    pub path: PathBuf,
    pub package: PackageId,
    pub symbols: Symbols,
    code: CompiledObject,
    /// In a build of both programs and a library, the latter's.
    hidden_code: Option<CompiledObject>,
}

impl ForeignObject {
    pub fn code(&self, product: &Product) -> &CompiledObject {
        self.hidden_code.as_ref().filter(|_| is_library(product)).unwrap_or(&self.code)
    }
}

fn is_library(product: &Product) -> bool {
    matches!(product.kind, ProductKind::Library { .. })
}

/// Objects are linked in the order of their names, and the command line's must keep theirs, for their constructors.
pub fn input_name(entries_before: usize, position: usize) -> String {
    format!("input {entries_before:06} {position:06}")
}

/// For C sources and imported headers alike.
pub fn compile_options(pipeline: &Pipeline) -> c_compiler::CompileOptions {
    let plan = pipeline.plan;
    c_compiler::CompileOptions { opt_level: plan.opt_level, debug: plan.detail.debug, cpu: plan.cpu.clone() }
}

pub struct NativeSources<'a> {
    pipeline: &'a Pipeline<'a>,
    objects: Vec<ForeignObject>,
    /// For `compile_commands.json`.
    commands: Vec<Value>,
}

struct NativeSource<'a> {
    name: String,
    path: PathBuf,
    package: PackageId,
    settings: &'a Settings,
}

impl<'a> NativeSources<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>) -> Self {
        Self { pipeline, objects: Vec::new(), commands: Vec::new() }
    }

    /// Adds the objects of `packages`, and gives the headers that they included.
    pub fn compile(&mut self, packages: &[(PackageId, Settings)], inputs: &mut Inputs) -> Option<Vec<PathBuf>> {
        let (pipeline, plan) = (self.pipeline, self.pipeline.plan);
        let sources: Vec<_> = packages.iter().flat_map(|(id, settings)| self.list(*id, settings, inputs)).collect();
        let toolchain = if sources.is_empty() { return None } else { pipeline.accept(pipeline.toolchain())? };
        let options = compile_options(pipeline);
        let has_library = plan.products.iter().any(is_library);
        let compiler = c_compiler::Compiler {
            toolchain,
            store: &pipeline.store,
            project_root: &plan.root().folder,
            options: &options,
            hides_symbols: has_library && plan.products.iter().all(is_library),
        };
        self.commands.extend(sources.iter().map(|source| compiler.compile_command(&source.path, source.settings)));
        let object = |source: NativeSource| {
            let shown = display_path(&source.path);
            let (mut headers, mut hidden_code) = (Vec::new(), None);
            let code =
                if plan.folder.is_some() || source.path.extension().is_some_and(|it| it.eq_ignore_ascii_case("c")) {
                    let code = source.compile(pipeline, compiler, &mut headers)?;
                    if has_library && !compiler.hides_symbols {
                        let compiler = c_compiler::Compiler { hides_symbols: true, ..compiler };
                        hidden_code = Some(source.compile(pipeline, compiler, &mut headers)?);
                    }
                    code
                } else {
                    let bytes = pipeline
                        .accept(std::fs::read(&source.path).with_context(|| format!("cannot read `{shown}`")))?;
                    CompiledObject { key: Key::of_bytes(&bytes), bytes }
                };
            let symbols = pipeline.accept(
                link::symbols(&code.bytes, pipeline.plan.target).with_context(|| format!("cannot link `{shown}`")),
            )?;
            let NativeSource { name, path, package, .. } = source;
            Some((ForeignObject { name, path, package, symbols, code, hidden_code }, headers))
        };
        let (objects, headers): (Vec<_>, Vec<_>) = sources.into_par_iter().with_max_len(1).filter_map(object).unzip();
        self.objects.extend(objects);
        Some(headers.into_iter().flatten().collect())
    }

    fn list<'s>(&self, id: PackageId, settings: &'s Settings, inputs: &mut Inputs) -> Vec<NativeSource<'s>> {
        let (plan, package) = (self.pipeline.plan, &self.pipeline.plan.packages[id]);
        let paths =
            c_compiler::sources(package, inputs).map_err(|errors| self.pipeline.emit(errors)).unwrap_or_default();
        let name = |path: &Path| {
            format!("c {} {}", package.name, path.strip_prefix(&package.folder).unwrap_or(path).display())
        };
        let given = plan.foreign_inputs.iter().enumerate().filter(|_| id == PackageId::ROOT);
        let given = given.map(|(position, (before, path))| (input_name(*before, position), path.clone()));
        let all = paths.into_iter().map(|path| (name(&path), path)).chain(given);
        all.map(|(name, path)| NativeSource { name, path, package: id, settings }).collect()
    }

    pub fn finish(self, inputs: &mut Inputs) -> Vec<ForeignObject> {
        if let Some(folder) = self.pipeline.plan.folder.as_ref().filter(|_| !self.commands.is_empty()) {
            let written =
                folder.write("compile_commands.json", format!("{:#}\n", Value::from(self.commands)).as_bytes());
            self.pipeline.accept(written).into_iter().for_each(|(path, stamp)| inputs.stamped(path, stamp));
        }
        self.objects
    }
}

impl NativeSource<'_> {
    fn compile(
        &self,
        pipeline: &Pipeline,
        compiler: c_compiler::Compiler,
        headers: &mut Vec<PathBuf>,
    ) -> Option<CompiledObject> {
        let name = display_path(&self.path);
        let side_folder = self.side_folder(pipeline, compiler.hides_symbols);
        let compiled =
            pipeline.timeline.time(Phase::C, &name, || compiler.compile(&self.path, self.settings, &side_folder));
        pipeline.inputs.lock().extend(&compiled.inputs);
        headers.extend(compiled.headers);
        if let Some(folder) = &pipeline.plan.folder {
            pipeline.accept(compiled.side_files.iter().try_for_each(|path| folder.claim(path)))?;
        }
        let is_shown = |warning: &Diagnostic| self.package == PackageId::ROOT || warning.is_error();
        pipeline.emit(compiled.warnings.into_iter().filter(is_shown));
        if compiled.was_compiled {
            pipeline.work.lock().compiled += 1;
            let reason = compiled
                .reason
                .map_or("it is new, or its flags or compiler changed".into(), |file| format!("{file} changed"));
            pipeline.explain(|| Explanation { module: name, reason, compiled: true, ..Default::default() });
        }
        pipeline.accept(compiled.result)
    }

    /// Beside the outputs, such as `build/dev/c-files/app/src/util.c`.
    fn side_folder(&self, pipeline: &Pipeline, is_for_library: bool) -> PathBuf {
        let (plan, package) = (pipeline.plan, &pipeline.plan.packages[self.package]);
        let outputs = match plan.products.first() {
            Some(product) if is_library(product) => product.output.clone(),
            Some(product) => std::path::absolute(&product.output).unwrap_or_default().with_file_name(""),
            None => plan.folder.as_ref().map(|folder| folder.path().to_owned()).unwrap_or_default(),
        };
        let steps = self.path.strip_prefix(&package.folder).unwrap_or(&self.path).components();
        let steps = steps.map(|step| if let Component::Normal(name) = step { name } else { "_".as_ref() });
        let top = if is_for_library { "c-files-lib" } else { "c-files" };
        outputs.join(top).join(&package.name).join(PathBuf::from_iter(steps))
    }
}
