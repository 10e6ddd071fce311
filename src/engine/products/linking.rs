//! Hands a product's objects to the linker, and puts its complaints in the program's own terms.

use std::ffi::OsString;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{Assembly, ProductPart};
use crate::diagnostic::{Diagnostic, Excerpt, display_path};
use crate::engine::native::at_imports;
use crate::engine::plan::ProductKind;
use crate::engine::stage::Stage;
use crate::engine::timeline::Phase;
use crate::engine::{Artifact, ArtifactKind, Explanation, Outcome};
use crate::link::{self, Argument, LinkError};
use crate::modules::{ImportTarget, Namespace};

type Links = FxHashMap<OsString, link::LinkRecord>;

impl Stage<'_> {
    /// Compiles and links all that the plan asks for. Only the artifacts and tests of the outcome are filled in.
    pub fn build_products(&mut self, links: &mut Links) -> Outcome {
        let pipeline = self.pipeline;
        let assemblies = std::thread::scope(|scope| {
            // With nothing cached, finding the C compiler takes as long as a hundred modules.
            if self.previous.is_empty() && !pipeline.plan.products.is_empty() {
                scope.spawn(|| pipeline.toolchain().is_ok());
            }
            let assemblies = self.compile_products();
            // The run-time too is then compiled while that goes on.
            if !assemblies.is_empty() && !pipeline.has_failed() {
                self.run_time_part();
            }
            assemblies
        });
        let mut outcome = Outcome::default();
        for assembly in assemblies.iter().take_while(|_| !pipeline.has_failed()) {
            self.link_product(assembly, links, &mut outcome);
        }
        outcome
    }

    fn link_product(&self, assembly: &Assembly, links: &mut Links, outcome: &mut Outcome) -> Option<()> {
        let (pipeline, product) = (self.pipeline, assembly.product);
        let parts = self.parts(assembly, &mut outcome.tests)?;
        let artifact = |kind, path: PathBuf| Artifact { kind, name: product.name.clone(), path: path.into() };
        let outputs = match product.kind {
            ProductKind::Executable | ProductKind::Script => {
                vec![artifact(ArtifactKind::Executable, product.output.clone())]
            }
            ProductKind::Tests { .. } => vec![artifact(ArtifactKind::Tests, product.output.clone())],
            ProductKind::Library { is_static, is_shared } => {
                let kinds =
                    [(is_static, ArtifactKind::StaticLibrary, "a"), (is_shared, ArtifactKind::SharedLibrary, "so")];
                let file = |extension| product.output.join(format!("lib{}.{extension}", product.name));
                kinds
                    .into_iter()
                    .filter(|(is_wanted, ..)| *is_wanted)
                    .map(|(_, kind, extension)| artifact(kind, file(extension)))
                    .collect()
            }
        };
        for output in outputs {
            let record = links.entry(output.path.clone()).or_default();
            pipeline
                .timeline
                .time(Phase::Link, &product.name, || self.link(&output, product.work_folder.clone(), &parts, record))?;
            outcome.artifacts.push(output);
        }
        if let Some(header) =
            assembly.jobs.iter().filter(|job| job.aliases.is_some()).find_map(|job| self.record(job)?.c_header.as_ref())
        {
            let written = pipeline
                .plan
                .folder
                .as_ref()?
                .write(product.output.join(format!("{}.h", product.name)), header.as_bytes());
            let (path, stamp) = pipeline.accept(written)?;
            pipeline.inputs.lock().stamped(&path, stamp);
            outcome.artifacts.push(artifact(ArtifactKind::Header, path));
        }
        Some(())
    }

    /// The setting that asks for a library.
    fn place_of_library(&self, name: &str) -> Option<&Excerpt> {
        let is_in = |words: &[String]| Argument::parse(words).contains(&Argument::Library(name.into()));
        self.native.settings.iter().find_map(|(id, settings)| {
            let listed = self.pipeline.plan.packages[*id].link.libraries.iter().find(|library| library.value == name);
            listed.map(|it| &it.at).or_else(|| settings.link_words.iter().find(|it| is_in(&it.value)).map(|it| &it.at))
        })
    }

    fn link(
        &self,
        output: &Artifact,
        work_folder: PathBuf,
        parts: &[ProductPart],
        record: &mut link::LinkRecord,
    ) -> Option<()> {
        let (pipeline, plan) = (self.pipeline, self.pipeline.plan);
        let kind = match output.kind {
            ArtifactKind::StaticLibrary => link::OutputKind::Static,
            ArtifactKind::SharedLibrary => link::OutputKind::Shared,
            _ => link::OutputKind::Executable,
        };
        let job = link::LinkJob {
            kind,
            output: output.path().into(),
            work_folder: work_folder.join(format!("{kind:?}").to_lowercase()),
            objects: parts
                .iter()
                .map(|part| link::InputObject { name: part.name.to_string(), key: part.key })
                .collect(),
            ..self.native.link.clone()
        };
        pipeline.accept(plan.folder.iter().try_for_each(|folder| folder.claim(output.path())))?;
        let changed = plan.explain.then(|| record.inputs().first_change()).flatten();
        let fetch =
            |object: &link::InputObject| self.bytes(&parts[parts.partition_point(|part| *part.name < *object.name)]);
        let result = link::link(&job, pipeline.accept(pipeline.toolchain())?, record, &fetch);
        pipeline.inputs.lock().extend(record.inputs());
        if result.map_err(|error| pipeline.emit(self.link_errors(error))).ok()? {
            pipeline.work.lock().linked = true;
            let reason =
                changed.map_or("its objects, libraries or linker changed".into(), |path| format!("{path} changed"));
            pipeline.explain(|| Explanation {
                module: display_path(output.path()),
                reason,
                linked: true,
                ..Default::default()
            });
        }
        Some(())
    }

    fn link_errors(&self, error: LinkError) -> Vec<Diagnostic> {
        match error {
            LinkError::Undefined(names) => names.iter().map(|name| self.undefined(name)).collect(),
            LinkError::MissingLibrary { name, diagnostic } => match self.place_of_library(&name) {
                Some(place) => vec![diagnostic.at(place.clone())],
                None => vec![*diagnostic],
            },
            LinkError::Failed(diagnostic) => vec![*diagnostic],
        }
    }

    /// Points at the `extern def` or the header that promised `symbol`.
    pub fn undefined(&self, symbol: &str) -> Diagnostic {
        let graph = self.names.graph;
        let advice = if self.pipeline.plan.folder.is_some() { "`libraries` under `[link]`" } else { "`-l`" };
        let error = Diagnostic::error(format!("undefined symbol `{symbol}`: it is used, but nothing defines it"))
            .help(format!("check its spelling, or name the library that has it with {advice}"));
        let declares = |&(module, it): &(_, &crate::modules::Module)| {
            it.summary().find(Namespace::Function, symbol).len() == 1 && self.externs(module).any(|name| name == symbol)
        };
        let externs =
            graph.files().filter(declares).filter_map(|(_, module)| module.declaration(Namespace::Function, symbol));
        let has_it = |&id: &_| {
            [Namespace::Function, Namespace::Variable]
                .iter()
                .any(|&it| !self.names.exports(ImportTarget::Header(id), it, symbol).is_empty())
        };
        let mut places = externs.chain(graph.headers.indices().filter(has_it).flat_map(|id| at_imports(graph, id)));
        let Some(first) = places.next() else { return error };
        places.take(3).fold(error.at(first).label("declared here"), |error, place| {
            error.related(place, "it is also declared here")
        })
    }
}
