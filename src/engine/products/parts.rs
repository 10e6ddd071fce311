//! Compiles a product's modules, and lists its objects.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Context;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::assembly::{Assembly, ProductPart, Unplaced};
use crate::c_compiler::CompiledObject;
use crate::c_headers::Header;
use crate::c_headers::declaration::Shim;
use crate::cache::Key;
use crate::engine::TestCase;
use crate::engine::objects::Order;
use crate::engine::plan::{Product, ProductKind};
use crate::engine::records::{ModuleJob, ModuleRecord};
use crate::engine::stage::Stage;
use crate::link;
use crate::modules::{HeaderRequest, ModuleId, library};
use crate::unit::Unit;

impl<'a> Stage<'a> {
    /// Compiles all that the plan asks for.
    pub fn compile_products(&mut self) -> Vec<Assembly<'a>> {
        let mut assemblies: Vec<_> =
            self.pipeline.plan.products.iter().map(|product| self.assembly(product, &[])).collect();
        let jobs: IndexSet<&ModuleJob, FxBuildHasher> = assemblies.iter().flat_map(|assembly| &assembly.jobs).collect();
        self.compile(&Vec::from_iter(jobs.into_iter().cloned()));
        for assembly in assemblies.iter_mut().filter(|_| !self.pipeline.has_failed()) {
            self.add_called_modules(assembly);
            let runtime = self.runtime(&assembly.jobs);
            self.compile(Option::as_slice(&runtime));
            assembly.jobs.extend(runtime);
        }
        let covered: FxHashSet<_> = assemblies.iter().flat_map(|it| &it.jobs).map(|job| job.module).collect();
        let others = self.names.graph.files().map(|(module, _)| module).filter(|module| !covered.contains(module));
        self.compile(&Vec::from_iter(others.map(ModuleJob::from)));
        assemblies
    }

    /// `called` are modules that only C leads to. They start as if the entry imported them first.
    fn assembly(&self, product: &'a Product, called: &[ModuleId]) -> Assembly<'a> {
        let graph = self.names.graph;
        let mut modules = graph.closure(&[called, &graph.entries[product.entries.clone()]].concat());
        modules.retain(|&module| !library::contains(module));
        let callbacks = self.callbacks(product, &modules);
        let mut aliases = self.aliases(product, &modules, &callbacks);
        let jobs =
            modules.into_iter().map(|module| ModuleJob { aliases: aliases.remove(&module), ..module.into() }).collect();
        Assembly { product, jobs, callbacks, left_out: Vec::new() }
    }

    /// Adds the modules that the product's C calls and nothing imports. They may use more of the C in turn.
    fn add_called_modules(&mut self, assembly: &mut Assembly<'a>) -> Option<()> {
        let mut called = Vec::new();
        while !assembly.callbacks.stranded.is_empty() {
            assembly.left_out = self.needless_sources(assembly)?;
            let needed = assembly.callbacks.stranded.iter().filter(|(object, _)| assembly.takes(object));
            let more: Vec<_> = needed.map(|(_, module)| *module).filter(|module| !called.contains(module)).collect();
            if more.is_empty() {
                break;
            }
            called.extend(more);
            *assembly = self.assembly(assembly.product, &called);
            self.compile(&Vec::from_iter(assembly.jobs.iter().filter(|job| self.record(job).is_none()).cloned()));
        }
        Some(())
    }

    pub fn record(&self, job: &ModuleJob) -> Option<&ModuleRecord> {
        self.records.get(&job.key(self.names))
    }

    /// The objects of `jobs` and of their instances, and those that they need to reach what C's headers define.
    pub fn module_parts<'j>(&'j self, jobs: &'j [ModuleJob]) -> Option<Vec<ProductPart<'j>>>
    where
        'a: 'j,
    {
        let graph = self.names.graph;
        let mut parts = Vec::with_capacity(jobs.len() + 4);
        let mut shims = Vec::new();
        let (mut seen, mut symbols) = (FxHashSet::default(), FxHashSet::default());
        for job in jobs {
            let record = self.record(job)?;
            let name = graph[job.module].identity.name.as_str();
            let own = record.objects.as_ref()?.iter().zip(&record.sites).enumerate().map(|(at, (&object, sites))| {
                (if at == 0 { name.into() } else { format!("{name} {at}").into() }, Unplaced { job, object, sites })
            });
            // Modules may differ in what they lent to an instance, but any one's version serves them all.
            let instances = self.instances.reach(&record.instances, &mut seen).into_iter();
            let instances = instances
                .filter(|it| symbols.insert(&it.symbol))
                .map(|it| (Cow::from(it.object_name()), Unplaced { job, object: it.object, sites: &it.sites }));
            for (name, source) in own.chain(instances) {
                let key = self.pipeline.accept(self.placed_key(source.object, job.module, source.sites))?;
                parts.push(ProductPart { name, key, unplaced: Some(source) });
            }
            shims.extend_from_slice(&record.shims);
        }
        for (name, object) in self.shim_objects(&shims)? {
            parts.push(self.part_at_hand(name, object.key, object.bytes));
        }
        Some(parts)
    }

    /// One object for each header, with its name.
    pub fn shim_objects(&self, wanted: &[(HeaderRequest, Shim)]) -> Option<Vec<(String, CompiledObject)>> {
        let mut groups: Vec<(&Arc<Header>, Vec<Shim>)> = Vec::new();
        for (request, shim) in wanted {
            let id = self.names.graph.headers.position(|known| known == request)?;
            let header = self.native.headers[id.index()].as_ref()?;
            match groups.iter_mut().find(|(known, _)| Arc::ptr_eq(known, header)) {
                Some((_, shims)) => shims.push(shim.clone()),
                None => groups.push((header, vec![shim.clone()])),
            }
        }
        let compile = |(header, shims): (&Arc<Header>, Vec<Shim>)| {
            Some((format!("shim {}", shims.iter().min()?.symbol), self.pipeline.accept(header.shim_object(&shims))?))
        };
        groups.into_iter().map(compile).collect()
    }

    fn part_at_hand(&self, name: String, key: Key, bytes: Vec<u8>) -> ProductPart<'static> {
        self.objects.keep(key, bytes);
        ProductPart { name: name.into(), key, unplaced: None }
    }

    pub fn run_time_part(&self) -> Option<ProductPart<'static>> {
        Some(ProductPart {
            name: "run time".into(),
            key: self.run_time(self.pipeline.plan.codegen.as_ref()?)?,
            unplaced: None,
        })
    }

    fn generated_part(&self, name: String, unit: &Unit) -> Option<ProductPart<'static>> {
        let options = self.pipeline.plan.codegen.as_ref()?;
        // It runs once, so it is not worth optimising, or starting LLVM for.
        let options = crate::engine::plan::unoptimised(options);
        let obtain = || {
            self.dump(unit, &options, None)?;
            let order = Order::new(unit, &options)?;
            let key = order.key;
            self.objects.obtain(order).map(|_| key)
        };
        Some(ProductPart { name: name.into(), key: self.pipeline.accept(obtain())?, unplaced: None })
    }

    /// Every object of a product, sorted by name. `None` once the reason is reported.
    pub fn parts<'j>(&'j self, assembly: &'j Assembly, tests: &mut Vec<TestCase>) -> Option<Vec<ProductPart<'j>>>
    where
        'a: 'j,
    {
        let mut parts = self.module_parts(&assembly.jobs)?;
        for object in self.native.objects.iter().filter(|object| assembly.takes(object)) {
            let code = object.code(assembly.product);
            parts.push(self.part_at_hand(object.name.clone(), code.key, code.bytes.clone()));
        }
        if let ProductKind::Library { .. } = assembly.product.kind {
            let entry = self.names.graph.entries[assembly.product.entries.start];
            let inner = assembly.callbacks.bound.iter().filter(|(_, (module, _))| *module != entry);
            let inner: Vec<_> = inner.map(|(name, _)| *name).collect();
            if !inner.is_empty() {
                let bytes = self.pipeline.accept(link::hiding(&inner, self.pipeline.plan.target))?;
                parts.push(self.part_at_hand("hidden callbacks".into(), Key::of_bytes(&bytes), bytes));
            }
        }
        for (name, unit) in self.entry_units(assembly, tests)? {
            parts.push(self.generated_part(name, &unit)?);
        }
        parts.push(self.run_time_part()?);
        parts.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Some(parts)
    }

    pub fn bytes(&self, part: &ProductPart) -> anyhow::Result<Vec<u8>> {
        let lost = || format!("the object `{}` is lost", part.name);
        let Some(Unplaced { job, object, sites }) = part.unplaced else {
            return self.objects.get(part.key).with_context(lost);
        };
        self.place(&self.object(job, object)?, part.key, job.module, sites)
    }
}
