//! Binds what a package's C sources call to that package's exports, in one product.
//!
//! If the product does not import the exporter, it either gains that module or, if it can do without, leaves the C out.

use rustc_hash::FxHashSet;

use super::assembly::{Assembly, Callbacks};
use crate::diagnostic::{Diagnostic, display_path};
use crate::engine::native::{ForeignObject, exporter_in};
use crate::engine::plan::{Product, ProductKind};
use crate::engine::stage::Stage;
use crate::link;
use crate::modules::{ImportTarget, ModuleId, Namespace};
use crate::project::PackageId;

impl<'a> Stage<'a> {
    pub(super) fn callbacks(&self, product: &Product, modules: &[ModuleId]) -> Callbacks<'a> {
        let (graph, native, mut callbacks) = (self.names.graph, self.native, Callbacks::default());
        if native.callbacks.is_empty() {
            return callbacks;
        }
        let callable = self.callable(product, modules);
        // The root's objects come first, so its names are settled before a dependency's.
        for object in &native.objects {
            for name in object.symbols.required.iter().filter(|name| native.callbacks.contains(*name)) {
                let offers = |module: &&ModuleId| self.offers(**module, name, false);
                let entry = callable.iter().find(offers);
                let has_its_name = object.package == PackageId::ROOT
                    || matches!(product.kind, ProductKind::Library { .. })
                    || callbacks.bound.get(name.as_str()).is_some_and(|(_, first)| first.package == PackageId::ROOT);
                // Importers come first, since they may pass an export on under another name.
                let mut own = modules.iter().rev().filter(|&&module| graph[module].identity.package == object.package);
                let near = entry.filter(|_| has_its_name).or_else(|| own.find(offers));
                match (near, near.is_none().then(|| exporter_in(graph, object.package, name)).flatten()) {
                    (None, Some(far)) => callbacks.stranded.push((object, far)),
                    _ => near.or(entry).into_iter().for_each(|&module| self.bind(&mut callbacks, name, module, object)),
                }
            }
        }
        callbacks
    }

    fn bind(&self, callbacks: &mut Callbacks<'a>, name: &'a str, module: ModuleId, caller: &'a ForeignObject) {
        let (first, first_caller) = *callbacks.bound.entry(name).or_insert((module, caller));
        let meaning = |module| {
            [Namespace::Function, Namespace::Variable]
                .map(|it| self.names.exports(ImportTarget::Module(module), it, name))
        };
        if first != module && meaning(first) != meaning(module) {
            let call = |caller: &ForeignObject, module: ModuleId| {
                format!(
                    "{} uses the one in `{}`",
                    display_path(&caller.path),
                    self.names.graph[module].identity.label()
                )
            };
            self.pipeline.emit([Diagnostic::error(format!("C sources need two different exports named `{name}`"))
                .note(call(first_caller, first))
                .note(call(caller, module))
                .help("all the C of a program shares one set of names, so rename one")]);
        }
    }

    /// The sources that a compiled product can do without, of those that need a module which it lacks.
    pub(super) fn needless_sources(&self, assembly: &Assembly<'a>) -> Option<Vec<&'a ForeignObject>> {
        let mut suspects: Vec<_> = self.native.objects.iter().collect();
        let is_stranded =
            |it: &ForeignObject| assembly.callbacks.stranded.iter().any(|(other, _)| other.name == it.name);
        let mut needless: Vec<_> = suspects.extract_if(.., |object| is_stranded(object)).collect();
        // Whatever needs one of them shares its fate.
        let mut defined: FxHashSet<&str> = FxHashSet::default();
        let mut next = 0;
        while let Some(&object) = needless.get(next) {
            defined.extend(object.symbols.defined.iter().map(String::as_str));
            needless.extend(
                suspects.extract_if(.., |it| it.symbols.undefined.iter().any(|name| defined.contains(&**name))),
            );
            next += 1;
        }

        let mut used = FxHashSet::default();
        for part in self.module_parts(&assembly.jobs)? {
            used.extend(
                self.pipeline
                    .accept(self.bytes(&part).and_then(|bytes| link::symbols(&bytes, self.pipeline.plan.target)))?
                    .undefined,
            );
        }
        while let Some(at) = needless
            .iter()
            .position(|it| it.symbols.starts_itself || it.symbols.defined.iter().any(|name| used.contains(name)))
        {
            used.extend(needless.remove(at).symbols.undefined.iter().cloned());
        }
        Some(needless)
    }
}
