//! The C side of a build: each package's settings, the imported headers, and objects that are not pyxc's.

mod callbacks;
mod link_line;
mod sources;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use self::callbacks::exporter_in;
use self::link_line::UserFlags;
pub use self::sources::{ForeignObject, input_name};
use self::sources::{NativeSources, compile_options};
use super::pipeline::Pipeline;
use super::timeline::Phase;
use crate::c_compiler::Settings;
use crate::c_headers::{Header, Headers};
use crate::cache::Inputs;
use crate::link;
use crate::modules::{Graph, HeaderId, ImportTarget};
use crate::project::{Package, PackageId};

#[derive(Default)]
pub struct Native {
    /// Of the packages that the program uses, the root first.
    pub settings: Vec<(PackageId, Settings)>,
    /// By `HeaderId`.
    pub headers: Vec<Option<Arc<Header>>>,
    pub objects: Vec<ForeignObject>,
    /// What the links of all products have in common.
    pub link: link::LinkJob,
    /// The names that C sources need, and that neither they nor a library define. Only an export can.
    pub callbacks: FxHashSet<String>,
    /// Modules outside the graph that export some of those.
    pub unimported_exporters: Vec<PathBuf>,
    reader: Option<Headers>,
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
        let mut unused: Vec<_> = plan.packages.indices().filter(|id| !used.contains(id)).collect();
        let flags = pipeline.accept(UserFlags::read(plan, &mut inputs)).unwrap_or_default();
        let resolve = |id, inputs: &mut Inputs| {
            let settings = Settings::resolve(&plan.packages, id, flags.is_static, &pipeline.store, inputs);
            Some((id, settings.map_err(|errors| pipeline.emit(errors)).ok()?))
        };
        let settings = used.into_iter().filter_map(|id| resolve(id, &mut inputs)).collect();
        let mut native = Self { settings, ..Self::default() };
        native.open_headers(pipeline, graph);

        // So is importing or including one of its headers, and its own sources may include another package's.
        let mut headers: Vec<_> =
            native.headers.iter().flatten().flat_map(|header| header.files()).map(Path::to_owned).collect();
        let (mut sources, mut compiled) = (NativeSources::new(pipeline), 0);
        loop {
            let lenders = take_lenders(&plan.packages.raw, &mut unused, &headers);
            native.settings.extend(lenders.into_iter().filter_map(|id| resolve(id, &mut inputs)));
            if plan.codegen.is_none() || compiled == native.settings.len() {
                break;
            }
            headers = sources.compile(&native.settings[compiled..], &mut inputs).unwrap_or_default();
            compiled = native.settings.len();
        }
        native.objects = sources.finish(&mut inputs);
        if !plan.products.is_empty() {
            native.link = link_line::job(plan, &native.settings, flags.arguments);
            native.find_callbacks(pipeline, graph, &mut inputs);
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

    fn find_callbacks(&mut self, pipeline: &Pipeline, graph: &Graph, inputs: &mut Inputs) -> Option<()> {
        if pipeline.plan.folder.is_some() && !pipeline.has_failed() {
            self.callbacks = callbacks::names(pipeline, &self.objects, &self.link, inputs)?;
            self.unimported_exporters =
                callbacks::unimported_exporters(pipeline.plan, graph, &self.objects, &self.callbacks, inputs);
        }
        Some(())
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

/// Takes from `unused` the packages that one of `headers` belongs to.
fn take_lenders(packages: &[Package], unused: &mut Vec<PackageId>, headers: &[PathBuf]) -> Vec<PackageId> {
    if unused.is_empty() {
        return Vec::new();
    }
    let headers = FxHashSet::from_iter(headers).into_iter().flat_map(|path| path.canonicalize()).collect::<Vec<_>>();
    // One package's folder may hold another's.
    let home = |path: &Path| packages.iter().map(|it| &it.folder).filter(|folder| path.starts_with(folder)).max();
    let lends = |package: &Package, path: &Path| {
        package.c.include.iter().any(|folder| path.starts_with(folder)) || home(path) == Some(&package.folder)
    };
    unused.extract_if(.., |id| headers.iter().any(|path| lends(&packages[id.index()], path))).collect()
}

/// Each place that imports a header.
pub fn at_imports(graph: &Graph, header: HeaderId) -> impl Iterator<Item = crate::diagnostic::Excerpt> {
    graph.files().filter_map(move |(_, module)| {
        let at = module.imports.iter().position(|import| import.target == ImportTarget::Header(header))?;
        module.file.tree().and_then(|tree| Some(tree.source.excerpt(tree.imports().nth(at)?.path_span)))
    })
}
