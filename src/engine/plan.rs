//! What to build, and with which settings.

use std::path::{Path, PathBuf};

use oxc_index::IndexVec;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::BuildFolder;
use crate::backend::{self, Backend, Cpu, Passes};
use crate::cache::Inputs;
use crate::diagnostic::Diagnostic;
use crate::modules::{Detail, SearchPath};
use crate::project::{self, BackendChoice, Package, PackageId, Project};
use crate::remote::Remote;
use crate::syntax::is_name;
use crate::target::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Goal {
    /// The programs and the library.
    #[default]
    Build,
    /// No code, but every module of the source roots.
    Check,
    /// One executable that holds every test.
    Test,
}

/// A project command's options.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub manifest: PathBuf,
    pub goal: Goal,
    pub target: Target,
    pub release: bool,
    pub opt_level: Option<u8>,
    pub debug: bool,
    /// The one program to build.
    pub bin: Option<String>,
    /// Without `bin`, whether to build only the default program.
    pub default_only: bool,
    pub include: Vec<PathBuf>,
    pub load: project::LoadOptions,
    pub deny_warnings: bool,
    pub explain: bool,
    pub timings: bool,
}

impl Request {
    pub fn profile(&self) -> &'static str {
        if self.release { "release" } else { "dev" }
    }
}

#[derive(Default)]
pub(super) struct Plan {
    pub target: Target,
    /// Without a manifest, there is one that has no name.
    pub packages: IndexVec<PackageId, Package>,
    pub folder: Option<BuildFolder>,
    pub include: Vec<PathBuf>,
    pub entries: Vec<PathBuf>,
    /// Objects and C sources from the command line, each with how many of the entries stand before it.
    pub foreign_inputs: Vec<(usize, PathBuf)>,
    /// From `-l`.
    pub libraries: Vec<String>,
    pub products: Vec<Product>,
    /// The entries whose exports a C source may call.
    pub callable_entries: usize,
    /// `None` if no code is generated.
    pub codegen: Option<backend::CodegenOptions>,
    /// For headers, where no code is generated.
    pub opt_level: u8,
    /// For C sources and headers.
    pub cpu: Option<String>,
    pub is_native: bool,
    pub detail: Detail,
    pub drops_checks: bool,
    pub is_for_jit: bool,
    pub remote: Option<Remote>,
    pub deny_warnings: bool,
    pub explain: bool,
    pub dump_ir: bool,
}

pub(super) struct Product {
    pub kind: ProductKind,
    pub name: String,
    /// Positions in the plan's entries.
    pub entries: std::ops::Range<usize>,
    /// For a library, the folder of its files.
    pub output: PathBuf,
    pub work_folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProductKind {
    Executable,
    Library {
        is_static: bool,
        is_shared: bool,
    },
    /// The entries from `programs_start` on are those of `tests/`.
    Tests {
        programs_start: usize,
    },
    /// For the JIT, which needs no `main`.
    Script,
}

pub(super) fn codegen(
    target: Target,
    opt_level: u8,
    choice: BackendChoice,
    cpu: Cpu,
    passes: Passes,
) -> backend::CodegenOptions {
    let is_plain = opt_level == 0 && choice != BackendChoice::Llvm;
    backend::CodegenOptions {
        target,
        backend: if is_plain { Backend::Cranelift } else { Backend::Llvm },
        opt_level,
        cpu,
        passes,
    }
}

pub(super) fn unoptimised(options: &backend::CodegenOptions) -> backend::CodegenOptions {
    let backend = if options.opt_level == 0 { options.backend } else { Backend::Cranelift };
    backend::CodegenOptions {
        target: options.target,
        backend,
        opt_level: 0,
        cpu: Cpu::generic(options.target),
        passes: Passes::Standard,
    }
}

/// The `-I` folders, and then those of `PYXC_PATH`.
pub(super) fn include_folders(given: &[PathBuf], inputs: &mut Inputs) -> Vec<PathBuf> {
    let variable = inputs.variable("PYXC_PATH").unwrap_or_default();
    let folders =
        given.iter().cloned().chain(std::env::split_paths(&variable)).filter_map(|it| std::path::absolute(it).ok());
    let real = |folder: PathBuf| {
        // It may appear later, or be a link that is pointed elsewhere.
        inputs.path(&folder);
        folder.canonicalize().unwrap_or(folder)
    };
    folders.map(real).collect()
}

impl Plan {
    pub fn root(&self) -> &Package {
        &self.packages[PackageId::ROOT]
    }

    pub fn search_path(&self) -> SearchPath<'_> {
        let packages = if self.folder.is_some() { &self.packages[..] } else { &self.packages[..PackageId::ROOT] };
        SearchPath { packages, include: &self.include, base: &self.root().folder }
    }

    pub fn of_project(project: Project, request: &Request, inputs: &mut Inputs) -> Result<Self, Vec<Diagnostic>> {
        let target = request.target;
        let profile = if request.release { &project.release } else { &project.dev };
        let (opt_level, debug) = (request.opt_level.unwrap_or(profile.opt_level), request.debug || profile.debug);
        let cpu =
            Cpu::resolve(&profile.cpu.value, target).map_err(|error| vec![profile.cpu.error(format!("{error:#}"))])?;
        let generates = request.goal != Goal::Check;
        let mut plan = Self {
            target,
            folder: Some(BuildFolder::beside(&request.manifest)),
            include: include_folders(&request.include, inputs),
            opt_level,
            cpu: (cpu != Cpu::generic(target)).then(|| cpu.name().to_owned()),
            is_native: profile.cpu.value == "native",
            codegen: generates.then(|| codegen(target, opt_level, profile.backend, cpu, Passes::Fitted)),
            detail: Detail { inlines: generates && opt_level > 0, debug: generates && debug },
            remote: if generates && !request.load.offline { Remote::configure(&project.remote, inputs)? } else { None },
            drops_checks: !profile.checks,
            deny_warnings: request.deny_warnings,
            explain: request.explain,
            packages: project.packages.clone(),
            ..Self::default()
        };
        plan.choose_products(&project, request, inputs).map_err(|error| vec![error])?;
        Ok(plan)
    }

    fn choose_products(&mut self, project: &Project, request: &Request, inputs: &mut Inputs) -> Result<(), Diagnostic> {
        let folder = BuildFolder::beside(&request.manifest);
        let (outputs, work) = (folder.path().join(request.profile()), folder.private_to(request.profile()));
        let names = || project.binaries.iter().map(|binary| binary.name.as_str());
        let only = request.bin.as_deref().or(names().next().filter(|_| request.default_only));
        if let Some(name) = only.filter(|name| !names().any(|known| known == *name)) {
            let known = names().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let error = Diagnostic::error(format!("this project has no program named `{name}`")).suggest(name, names());
            return Err(if known.is_empty() { error } else { error.note(format!("its programs are {known}")) });
        } else if request.default_only && only.is_none() {
            let error = Diagnostic::error("this package is a library: it has no program to run");
            return Err(error.help("add `main.pyxc` to a source root, or a `[[bin]]` to the manifest"));
        }
        let binaries = project.binaries.iter().filter(|binary| only.is_none_or(|name| name == binary.name));
        let binaries = binaries.map(|it| (ProductKind::Executable, &it.name, &it.entry, outputs.join(&it.name)));
        let library = project.library.iter().filter(|_| only.is_none()).map(|it| {
            (
                ProductKind::Library { is_static: it.is_static, is_shared: it.is_shared },
                &it.name,
                &it.entry,
                outputs.clone(),
            )
        });
        for (at, (kind, name, entry, output)) in binaries.chain(library).enumerate() {
            self.entries.push(entry.clone());
            let work_folder = work.join(format!("{name}.link"));
            self.products.extend((request.goal == Goal::Build).then(|| Product {
                kind,
                name: name.clone(),
                entries: at..at + 1,
                output,
                work_folder,
            }));
        }
        self.callable_entries = self.entries.len();
        if request.goal != Goal::Build || self.entries.is_empty() {
            self.entries.extend(modules_in(&project.packages[PackageId::ROOT].roots, inputs));
        }
        if request.goal == Goal::Test {
            let programs_start = self.entries.len();
            self.entries.extend(modules_in(&[self.root().folder.join("tests")], inputs));
            let name = format!("{}.test", self.root().name);
            let (output, work_folder) = (outputs.join(&name), work.join(format!("{name}.link")));
            self.products.push(Product {
                kind: ProductKind::Tests { programs_start },
                name,
                entries: 0..self.entries.len(),
                output,
                work_folder,
            });
        }
        Ok(())
    }
}

/// Every module that an import could reach in `roots`. One that an earlier file hides is left out.
pub(super) fn modules_in(roots: &[PathBuf], inputs: &mut Inputs) -> Vec<PathBuf> {
    let (mut seen, mut modules) = (FxHashSet::default(), Vec::new());
    for root in roots {
        let mut files = project::scan(root, inputs);
        // `a.pyxc` hides `a/__init__.pyxc`.
        files.sort_by_key(|path| path.ends_with("__init__.pyxc"));
        modules.extend(files.into_iter().filter(|path| dotted_name(root, path).is_some_and(|name| seen.insert(name))));
    }
    modules
}

pub(super) fn dotted_name(root: &Path, file: &Path) -> Option<String> {
    let path = file.strip_prefix(root).ok()?.with_extension("");
    let mut parts: Vec<_> =
        path.iter().map(|part| part.to_str().filter(|part| is_name(part))).collect::<Option<_>>()?;
    parts.pop_if(|last| *last == "__init__");
    Some(parts.join("."))
}
