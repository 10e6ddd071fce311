//! Which objects make up each program and library.

mod linking;

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::TestCase;
use super::native::input_name;
use super::objects::Order;
use super::pipeline::Stage;
use super::plan::{Product, ProductKind};
use super::records::{Job, Record};
use crate::c::declaration::Shim;
use crate::c::{CompiledObject, Header};
use crate::cache::Key;
use crate::check::Aliases;
use crate::diagnostic::{Diagnostic, display_path};
use crate::modules::{Found, HeaderRequest, ModuleId, Namespace, Target, library};
use crate::syntax::ast::{DeclId, DeclKind};
use crate::unit::entry::{self, EntryPoint, Start};
use crate::unit::{Linking, Unit};

/// One object of a product.
pub struct Part<'a> {
    pub name: Cow<'a, str>,
    pub key: Key,
    /// For a module, how to make the object again. Any other is at hand.
    pub job: Option<&'a Job>,
}

/// A product's modules, in the order in which their top-level code runs.
pub struct Assembly<'p> {
    pub product: &'p Product,
    pub jobs: Vec<Job>,
}

impl<'a> Stage<'a> {
    /// Compiles all that the plan asks for.
    pub fn compile_products(&mut self) -> Vec<Assembly<'a>> {
        let mut assemblies: Vec<_> = self.pipeline.plan.products.iter().map(|product| self.assembly(product)).collect();
        let mut jobs: IndexSet<Job, FxBuildHasher> =
            assemblies.iter().flat_map(|assembly| assembly.jobs.clone()).collect();
        let covered: FxHashSet<_> = jobs.iter().map(|job| job.module).collect();
        jobs.extend(
            self.names
                .graph
                .files()
                .map(|(module, _)| module)
                .filter(|module| !covered.contains(module))
                .map(Job::from),
        );
        self.compile(&Vec::from_iter(jobs));
        for assembly in assemblies.iter_mut().filter(|_| !self.pipeline.has_failed()) {
            let runtime = self.runtime(&assembly.jobs);
            self.compile(Option::as_slice(&runtime));
            assembly.jobs.extend(runtime);
        }
        assemblies
    }

    fn assembly(&self, product: &'a Product) -> Assembly<'a> {
        let (graph, plan) = (self.names.graph, self.pipeline.plan);
        let entries = &graph.entries[product.entries.clone()];
        let modules: Vec<_> = graph.closure(entries).into_iter().filter(|&module| !library::contains(module)).collect();
        let mut aliases = FxHashMap::default();
        if let ProductKind::Library { .. } = product.kind {
            aliases.insert(entries[0], Aliases { library: Some(product.name.clone()), ..Aliases::default() });
        } else if product.kind != ProductKind::Script {
            // A bare name is defined only where something needs it, so that it never captures a call to C.
            let is_input = plan.folder.is_none();
            let mut needs: IndexSet<&str> = self.native.needs().collect();
            needs.extend(
                entries.iter().filter(|_| is_input && entries.len() > 1).flat_map(|&module| self.externs(module)),
            );
            let callable = graph.entries[..plan.callable_entries].iter().filter(|module| modules.contains(module));
            for &module in entries.first().into_iter().filter(|_| !is_input).chain(callable) {
                let only: Vec<CompactString> =
                    needs.iter().filter(|name| self.offers(module, name, is_input)).map(|&name| name.into()).collect();
                needs.retain(|name| !only.iter().any(|taken| taken == name));
                if !only.is_empty() {
                    aliases.insert(module, Aliases { is_input, only: Some(only), ..Aliases::default() });
                }
            }
        }
        self.forward_globals(entries.first().copied(), &mut aliases);
        Assembly {
            product,
            jobs: modules.into_iter().map(|module| Job { aliases: aliases.remove(&module), ..module.into() }).collect(),
        }
    }

    /// A function is passed on by a wrapper, but only the object that defines a global can give it another name.
    fn forward_globals(&self, entry: Option<ModuleId>, aliases: &mut FxHashMap<ModuleId, Aliases>) -> Option<()> {
        let (names, entry) = (self.names, entry?);
        let only = aliases.get(&entry).filter(|it| !it.is_input)?.only.clone();
        for name in only.unwrap_or_else(|| Vec::from_iter(names.export_names(entry, false))) {
            if let [Found::Decl(def, _), ..] = names.exports(Target::Module(entry), Namespace::Variable, &name)[..]
                && def.module != entry
                && !names.has_function(entry, &name)
                && matches!(names.graph[def.module].file.tree()?.decls[def.decl].kind, DeclKind::Global(_))
            {
                let none = || Aliases { only: Some(Vec::new()), ..Aliases::default() };
                aliases.entry(def.module).or_insert_with(none).forwarded_globals.push((name, def.decl));
            }
        }
        Some(())
    }

    /// The C functions that a module declares.
    fn externs(&self, module: ModuleId) -> impl Iterator<Item = &'a str> {
        let module = &self.names.graph[module];
        let tree = module.file.tree();
        let functions = module.summary().entries.chunk_by(|a, b| (&a.name, a.namespace) == (&b.name, b.namespace));
        let is_extern = move |decl: DeclId| matches!(tree.map(|tree| &tree.decls[decl].kind), Some(DeclKind::Function(it)) if it.body.is_none());
        functions
            .filter(move |namesakes| namesakes.iter().all(|entry| is_extern(entry.decl)))
            .map(|namesakes| namesakes[0].name.as_str())
    }

    fn offers(&self, module: ModuleId, name: &str, is_input: bool) -> bool {
        let (file, target) = (&self.names.graph[module].file, Target::Module(module));
        let offers_all = is_input && file.tree().is_some_and(|tree| !tree.has_module_line);
        let method = name.split_once('.').filter(|_| is_input).map(|(_, method)| (Namespace::ImplMethod, method));
        let own = [(Namespace::Function, name), (Namespace::Method, name)].into_iter().chain(method);
        let is_offered = own
            .flat_map(|(namespace, name)| file.summary.find(namespace, name))
            .any(|entry| offers_all || entry.is_exported)
            || [Namespace::Function, Namespace::Variable]
                .iter()
                .any(|&namespace| !self.names.exports(target, namespace, name).is_empty());
        is_offered && name != "main" && !self.externs(module).any(|declared| declared == name)
    }

    pub fn record(&self, job: &Job) -> Option<&Record> {
        self.records.get(&job.key(self.names))
    }

    /// `printd` and `putchard`, where they are called and nothing else defines them.
    pub fn runtime(&self, jobs: &[Job]) -> Option<Job> {
        let calls = jobs.iter().filter_map(|job| self.record(job)).flat_map(|record| &record.facts.runtime_calls);
        let mut only: Vec<CompactString> = calls.cloned().collect();
        only.extend(self.native.needs().filter(|name| self.offers(library::RUNTIME, name, false)).map(Into::into));
        let aliases = || jobs.iter().filter_map(|job| job.aliases.as_ref()?.only.as_ref()).flatten();
        only.retain(|name| !self.native.defines(name) && !aliases().any(|alias| alias == name));
        only.sort();
        only.dedup();
        let aliases = (!only.is_empty()).then_some(Aliases { only: Some(only), ..Aliases::default() })?;
        Some(Job { module: library::RUNTIME, aliases: Some(aliases), linking: Linking::Program })
    }

    /// The objects of `jobs`, and those that they need to reach what C's headers define.
    pub fn module_parts<'j>(&self, jobs: &'j [Job]) -> Option<Vec<Part<'j>>>
    where
        'a: 'j,
    {
        let graph = self.names.graph;
        let mut parts = Vec::with_capacity(jobs.len() + 4);
        let mut shims = Vec::new();
        for job in jobs {
            let record = self.record(job)?;
            let name = graph[job.module].identity.name.as_str();
            for (at, &key) in record.objects.as_ref()?.iter().enumerate() {
                parts.push(Part {
                    name: if at == 0 { name.into() } else { format!("{name} {at}").into() },
                    key,
                    job: Some(job),
                });
            }
            shims.extend_from_slice(&record.shims);
        }
        for (name, object) in self.shim_objects(&shims)? {
            parts.push(self.part_at_hand(name, object.key, object.bytes));
        }
        Some(parts)
    }

    /// One object for each header, with its name.
    pub(super) fn shim_objects(&self, wanted: &[(HeaderRequest, Shim)]) -> Option<Vec<(String, CompiledObject)>> {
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

    fn part_at_hand(&self, name: String, key: Key, bytes: Vec<u8>) -> Part<'static> {
        self.objects.keep(key, bytes);
        Part { name: name.into(), key, job: None }
    }

    fn generated_part(&self, name: String, unit: &Unit) -> Option<Part<'static>> {
        let options = self.pipeline.plan.codegen.as_ref()?;
        // It runs once, so it is not worth optimising, or starting LLVM for.
        let options = super::plan::unoptimised(options);
        let obtain = || {
            self.dump(unit, &options)?;
            let order = Order::new(unit, &options)?;
            let key = order.key;
            self.objects.obtain(order).map(|_| key)
        };
        Some(Part { name: name.into(), key: self.pipeline.accept(obtain())?, job: None })
    }

    /// Every object of a product, sorted by name. `None` once the reason is reported.
    pub fn parts<'j>(&self, assembly: &'j Assembly, tests: &mut Vec<TestCase>) -> Option<Vec<Part<'j>>>
    where
        'a: 'j,
    {
        let mut parts = self.module_parts(&assembly.jobs)?;
        parts.extend(self.native.objects.iter().map(|it| self.part_at_hand(it.name.clone(), it.key, it.bytes.clone())));
        for (name, unit) in self.entry_units(assembly, tests)? {
            parts.push(self.generated_part(name, &unit)?);
        }
        parts.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Some(parts)
    }

    pub fn bytes(&self, part: &Part) -> anyhow::Result<Vec<u8>> {
        match &part.job {
            Some(job) => self.object(job, part.key),
            None => self.objects.get(part.key).ok_or_else(|| anyhow::anyhow!("the object `{}` is lost", part.name)),
        }
    }

    fn entry_units(
        &self,
        Assembly { product, jobs }: &Assembly,
        tests: &mut Vec<TestCase>,
    ) -> Option<Vec<(String, Unit)>> {
        let graph = self.names.graph;
        let facts: FxHashMap<_, _> =
            jobs.iter().filter_map(|job| Some((job.module, &self.record(job)?.facts))).collect();
        let initialiser = |module: ModuleId| facts.get(&module)?.initialiser.as_deref();
        let initialisers: Vec<_> = jobs.iter().filter_map(|job| initialiser(job.module)).collect();
        let entries: IndexSet<_> = graph.entries[product.entries.clone()].iter().copied().collect();
        let entry = |unit| Some(vec![("entry".to_owned(), unit)]);
        let mains: Vec<_> =
            entries.iter().filter_map(|module| Some((*module, facts.get(module)?.main.as_ref()?))).collect();
        match product.kind {
            ProductKind::Library { .. } => return entry(entry::constructor(&initialisers)),
            ProductKind::Script => {
                return entry(entry::executable(&Start { initialisers, function: mains.first().map(|it| it.1) }));
            }
            ProductKind::Tests { programs_start } => {
                let mut cases = Vec::new();
                for &module in &entries {
                    let facts = facts.get(&module)?;
                    let program = facts.main.iter().filter(|_| graph.entries[programs_start..].contains(&module));
                    let mut initialisers = None;
                    for function in facts.tests.iter().chain(program) {
                        let own = initialisers.get_or_insert_with(|| {
                            Vec::from_iter(graph.closure(&[module]).into_iter().filter_map(initialiser))
                        });
                        cases.push(Start { initialisers: own.clone(), function: Some(function) });
                        let function = (function.name != "main").then(|| function.name.to_string());
                        tests.push(TestCase { module: graph[module].identity.label().into(), function });
                    }
                }
                return entry(entry::tests(&cases));
            }
            ProductKind::Executable => {}
        }
        let function = self.pipeline.accept(self.only_main(&mains, &entries))?;
        if function.is_some() && self.pipeline.plan.foreign_inputs.is_empty() {
            return entry(entry::executable(&Start { initialisers, function }));
        }
        // Foreign objects start themselves with constructors, so each source's must take its turn among them.
        let mut units = Vec::from_iter(
            function.map(|_| ("entry".to_owned(), entry::executable(&Start { initialisers: Vec::new(), function }))),
        );
        let mut begun = 0;
        for count in 1..=product.entries.len() {
            let closure = graph.closure(&graph.entries[product.entries.start..][..count]);
            let initialisers: Vec<_> = closure[begun..].iter().filter_map(|&module| initialiser(module)).collect();
            units.push((input_name(count - 1, 999_999), entry::constructor(&initialisers)));
            begun = closure.len();
        }
        Some(units)
    }

    /// `None` if it is a foreign object's.
    fn only_main<'m>(
        &self,
        mains: &[(ModuleId, &'m EntryPoint)],
        entries: &IndexSet<ModuleId>,
    ) -> Result<Option<&'m EntryPoint>, Diagnostic> {
        let graph = self.names.graph;
        let foreign =
            self.native.objects.iter().filter(|object| object.symbols.defined.iter().any(|name| name == "main"));
        match mains.len() + foreign.count() {
            1 => Ok(mains.first().map(|(_, main)| *main)),
            0 => {
                let files: Vec<_> =
                    entries.iter().map(|&module| format!("`{}`", display_path(graph[module].file.path()))).collect();
                let error = match &files[..] {
                    [file] if self.native.objects.is_empty() => {
                        format!("{file} defines no `main`, which an executable needs")
                    }
                    _ => "no input defines `main`, which an executable needs".to_owned(),
                };
                Err(Diagnostic::error(error).help("add `def main() -> int:`"))
            }
            _ => {
                let places =
                    mains.iter().filter_map(|(module, _)| graph[*module].declaration(Namespace::Function, "main"));
                Err(places.fold(Diagnostic::error("more than one input defines `main`"), |error, place| {
                    error.related(place, "one is here")
                }))
            }
        }
    }
}
