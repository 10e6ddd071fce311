//! Takes one module through analysis, elaboration and lowering.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::instances::InstanceId;
use super::plan::{dotted_name, modules_in};
use super::records::{ModuleJob, ModuleRecord, imports_digest};
use super::stage::Stage;
use super::timeline::Phase;
use crate::analysis;
use crate::c_interface;
use crate::cache::Inputs;
use crate::diagnostic::Diagnostic;
use crate::elaborate::elaborate;
use crate::modules::{Detail, File, Inquiry, Sources, library};
use crate::project::PackageId;
use crate::syntax::parse_deferred;
use crate::unit::{self, LinkageTable, Linking, LoweredInstance, Unit};

/// What becomes of the instances that a module uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Instancing {
    /// Its Units hold copies.
    Copies,
    /// Each gets a Unit, unless it is general and the build has it.
    Missing,
    All,
}

pub struct Translated {
    pub record: ModuleRecord,
    pub units: Vec<Unit>,
    pub instances: Vec<LoweredInstance>,
}

impl Stage<'_> {
    /// With copies of its instances. `None` once the errors are reported.
    pub fn lower(&self, job: &ModuleJob) -> Option<Translated> {
        self.lower_for_build(job, Instancing::Copies)
    }

    pub fn lower_for_build(&self, job: &ModuleJob, instancing: Instancing) -> Option<Translated> {
        let plan = self.pipeline.plan;
        // The JIT pays more for each object than it would save.
        let instancing =
            if job.linking == Linking::Program && !plan.is_for_jit { instancing } else { Instancing::Copies };
        self.lower_with(job, plan.detail, !plan.drops_checks, instancing)
    }

    pub fn lower_with(
        &self,
        job: &ModuleJob,
        detail: Detail,
        has_checks: bool,
        instancing: Instancing,
    ) -> Option<Translated> {
        let (pipeline, plan, names) = (self.pipeline, self.pipeline.plan, self.names);
        let module = &names.graph[job.module];
        let is_ours = module.identity.package == PackageId::ROOT && !library::contains(job.module);
        let from = if let Linking::Appended(start) = job.linking { start } else { 0 };
        let exporter_of =
            |name: &str| self.unimported_exports.get_or_init(|| self.find_unimported_exports()).get(name).cloned();
        let is_compiled = |symbol: &str| {
            let id = InstanceId::of_symbol(symbol);
            instancing == Instancing::Missing && (self.instances.contains(id) || self.new_instances.lock().contains(id))
        };
        let shares_instances = instancing != Instancing::Copies;
        let options = analysis::AnalysisOptions {
            is_compiled: shares_instances.then_some(&is_compiled as _),
            lints: is_ours && plan.folder.is_some(),
            aliases: job.aliases.as_ref(),
            from,
            has_main: !matches!(job.linking, Linking::Appended(_)),
            ..analysis::AnalysisOptions::new(self.pipeline.plan.target, detail, &exporter_of)
        };
        let Some(inquiry) = Inquiry::new(names, job.module) else {
            pipeline.fail();
            return None;
        };
        let (label, deferred) = (module.identity.label(), OnceCell::new());
        let (program, mut inquiry, mut diagnostics) = pipeline.timeline.time(Phase::Check, label, || {
            let deferred = deferred.get_or_init(|| parse_deferred(inquiry.own_tree(), from));
            let (mut analysis, inquiry) = analysis::analyse(inquiry, deferred, options);
            let diagnostics = std::mem::take(&mut analysis.diagnostics);
            (analysis.is_clean.then(|| elaborate(analysis)), inquiry, diagnostics)
        });
        diagnostics.retain(|diagnostic| is_ours || diagnostic.is_error());
        let Some(program) = program else {
            pipeline.emit(diagnostics);
            pipeline.fail();
            return None;
        };
        let lower = || {
            let table = LinkageTable::new(&program, &mut inquiry, job.linking, detail, shares_instances)?;
            Ok::<_, Diagnostic>(unit::lower(&program, &table, detail, has_checks, &is_compiled))
        };
        let lowered = pipeline.accept(pipeline.timeline.time(Phase::Lower, label, lower))?;
        let library = job.aliases.as_ref().and_then(|aliases| aliases.library.as_ref());
        let c_header = library.map(|library| c_interface::generate(library, &program, &mut inquiry));
        let record = ModuleRecord {
            text: module.file.digest,
            imports: imports_digest(names, job.module),
            lookups: inquiry.into_lookups().and_then(|lookups| postcard::to_vec(&lookups).ok()).map(Into::into),
            warnings: diagnostics,
            hooks: lowered.hooks,
            shims: program
                .shims
                .iter()
                .map(|(header, shim)| (names.graph.headers[*header].clone(), shim.clone()))
                .collect(),
            c_header,
            sites: lowered.sites,
            objects: None,
            instances: lowered.needs.iter().map(|symbol| InstanceId::of_symbol(symbol)).collect(),
        };
        Some(Translated { record, units: lowered.units, instances: lowered.instances })
    }

    /// By exported name, the root package's modules that are not in the closure.
    fn find_unimported_exports(&self) -> FxHashMap<String, String> {
        let plan = self.pipeline.plan;
        let known: FxHashSet<_> = self.names.graph.files().map(|(_, module)| module.file.path()).collect();
        let mut exporters = FxHashMap::default();
        for path in
            modules_in(&plan.root().roots, &mut Inputs::default()).iter().filter(|path| !known.contains(path.as_path()))
        {
            let name =
                plan.root().roots.iter().find_map(|root| dotted_name(root, path)).filter(|name| !name.is_empty());
            let (Some(name), Ok(file)) = (name, File::read(&Sources::default(), path, plan.detail)) else { continue };
            for entry in file.summary.entries.iter().filter(|entry| entry.is_exported) {
                exporters.entry(entry.name.to_string()).or_insert_with(|| name.clone());
            }
        }
        exporters
    }
}
