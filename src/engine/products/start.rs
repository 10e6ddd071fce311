//! The generated Units that start a product: they call its initialisers, and then `main` or a test.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Assembly;
use crate::diagnostic::{Diagnostic, display_path};
use crate::engine::TestCase;
use crate::engine::native::input_name;
use crate::engine::plan::ProductKind;
use crate::engine::stage::Stage;
use crate::modules::{ModuleId, Namespace};
use crate::unit::Unit;
use crate::unit::entry::{self, EntryPoint, Start};
use crate::unit::starters::{self, Starters};

impl Stage<'_> {
    pub(super) fn entry_units(
        &self,
        Assembly { product, jobs, callbacks, .. }: &Assembly,
        tests: &mut Vec<TestCase>,
    ) -> Option<Vec<(String, Unit)>> {
        let graph = self.names.graph;
        let hooks: FxHashMap<_, _> =
            jobs.iter().filter_map(|job| Some((job.module, &self.record(job)?.hooks))).collect();
        let initialiser = |module: ModuleId| hooks.get(&module)?.initialiser.as_deref();
        let initialisers: Vec<_> = jobs.iter().filter_map(|job| initialiser(job.module)).collect();
        let entries: IndexSet<_> = graph.entries[product.entries.clone()].iter().copied().collect();
        let entry = |unit| Some(vec![("entry".to_owned(), unit)]);
        let mains: Vec<_> =
            entries.iter().filter_map(|module| Some((*module, hooks.get(module)?.main.as_ref()?))).collect();
        match product.kind {
            ProductKind::Library { .. } => return entry(entry::constructor(&initialisers, true)),
            ProductKind::Script => {
                return entry(entry::executable(&Start { initialisers, function: mains.first().map(|it| it.1) }));
            }
            ProductKind::Tests { programs_start } => {
                let numbers: FxHashMap<_, _> = jobs.iter().map(|job| job.module).zip(0..).collect();
                let modules = jobs.iter().map(|job| starters::StartingModule {
                    initialiser: initialiser(job.module),
                    imports: graph[job.module].imported().filter_map(|import| numbers.get(&import).copied()).collect(),
                });
                let starters = Starters::new(modules.collect());
                let mut cases = Vec::new();
                for &module in &entries {
                    let hooks = hooks.get(&module)?;
                    let program = hooks.main.iter().filter(|_| graph.entries[programs_start..].contains(&module));
                    for function in hooks.tests.iter().chain(program) {
                        let initialisers = callbacks.with(module).filter_map(|it| starters.of(numbers[&it])).collect();
                        cases.push(Start { initialisers, function: Some(function) });
                        let function = (function.name != "main").then(|| function.name.to_string());
                        tests.push(TestCase { module: graph[module].identity.label().into(), function });
                    }
                }
                return entry(entry::tests(&cases, &starters));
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
            units.push((input_name(count - 1, 999_999), entry::constructor(&initialisers, false)));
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
        match mains.len() + foreign.clone().count() {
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
                let error = Diagnostic::error("more than one input defines `main`");
                let error =
                    foreign.fold(error, |error, it| error.note(format!("one is in {}", display_path(&it.path))));
                Err(places.fold(error, |error, place| error.related(place, "one is here")))
            }
        }
    }
}
