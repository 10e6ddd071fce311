//! From what a module was translated to, to its objects and those of its instances.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Event;
use super::instances::{Instance, InstanceId};
use super::objects::Order;
use super::records::{ModuleJob, ObjectKeys};
use super::stage::Stage;
use super::timeline::Phase;
use crate::backend::{self, Output};
use crate::cache::Key;
use crate::unit::sites::{Lines, SiteTable};
use crate::unit::{Linking, LoweredInstance, Unit};

use super::translate::{Instancing, Translated};

impl Stage<'_> {
    /// Completes the record, and gives the objects that had to be generated. Those in `old` are known to exist.
    pub fn generate(&self, job: &ModuleJob, translated: &mut Translated, old: &ObjectKeys) -> Result<Vec<Key>> {
        let (pipeline, Translated { record, units, instances }) = (self.pipeline, translated);
        let orders = self.enter_instances(job, instances, &mut record.instances)?;
        let Some(options) = &pipeline.plan.codegen else { return Ok(Vec::new()) };
        let label = self.names.graph[job.module].identity.label();
        let own = |(unit, table): (&Unit, &SiteTable)| {
            self.dump_with_lines(job, unit, options, table)?;
            let order = Order::new(unit, options)?;
            let key = order.key;
            // Nothing will ever ask for this part of a module again.
            if let Linking::Appended(_) = job.linking {
                self.objects.keep(key, backend::compile(unit, options)?);
                return Ok((key, true));
            }
            anyhow::Ok((key, !old.contains(&key) && self.objects.obtain_or_defer(order)?))
        };
        let instance = |order: Order| anyhow::Ok((order.key, self.objects.obtain_or_defer(order)?));
        let own =
            units.par_iter().zip(&record.sites).map(|it| pipeline.timeline.time(Phase::Compile, label, || own(it)));
        let instances = orders.into_par_iter().map(|it| pipeline.timeline.time(Phase::Compile, label, || instance(it)));
        let obtained: Vec<_> = own.chain(instances).collect::<Result<_>>()?;
        record.objects = Some(obtained[..units.len()].iter().map(|(key, _)| *key).collect());
        Ok(obtained.into_iter().filter_map(|(key, is_new)| is_new.then_some(key)).collect())
    }

    /// Adds to `roots` the instances that are not general. Gives orders for those that the build lacked.
    fn enter_instances<'u>(
        &'u self,
        job: &ModuleJob,
        lowered: &'u [LoweredInstance],
        roots: &mut Vec<InstanceId>,
    ) -> Result<Vec<Order<'u>>> {
        let options = self.pipeline.plan.codegen.as_ref();
        let mut entries = Vec::new();
        for it in lowered {
            let order = options.map(|options| Order::new(&it.unit, options)).transpose()?;
            let instance = Instance {
                symbol: it.symbol.clone(),
                object: order.as_ref().map(|order| order.key).unwrap_or_default(),
                sites: it.sites.clone(),
                needs: it.needs.iter().map(|symbol| InstanceId::of_symbol(symbol)).collect(),
            };
            let id = if it.is_general { InstanceId::of_symbol(&it.symbol) } else { InstanceId::of_contents(&instance) };
            roots.extend((!it.is_general).then_some(id));
            entries.extend((!self.instances.contains(id)).then_some((id, instance, order, it)));
        }
        // All at once, since another thread that sees one takes all that it needs for granted.
        let mut new_instances = self.new_instances.lock();
        let is_first = |(id, instance, order, it)| new_instances.insert(id, instance).then_some((order, it));
        let first: Vec<(Option<Order>, &LoweredInstance)> = entries.into_iter().filter_map(is_first).collect();
        drop(new_instances);
        if let Some(options) = options {
            first.iter().try_for_each(|(_, it)| self.dump_with_lines(job, &it.unit, options, &it.sites))?;
        }
        Ok(first.into_iter().filter_map(|(order, _)| order).collect())
    }

    fn dump_with_lines(
        &self,
        job: &ModuleJob,
        unit: &Unit,
        options: &backend::CodegenOptions,
        table: &SiteTable,
    ) -> Result<()> {
        match self.pipeline.plan.dump_ir {
            true => self.dump(unit, options, Some(&self.lines(job.module, table)?)),
            false => Ok(()),
        }
    }

    pub fn dump(&self, unit: &Unit, options: &backend::CodegenOptions, lines: Option<&Lines>) -> Result<()> {
        if self.pipeline.plan.dump_ir {
            (self.pipeline.report)(Event::Ir(&backend::print(unit, options, Output::LlvmIr, lines)?));
        }
        Ok(())
    }

    /// The object of a job, or of an instance that it uses. If the store has lost it, it is made again.
    pub fn object(&self, job: &ModuleJob, key: Key) -> Result<Vec<u8>> {
        if let Some(bytes) = self.objects.take(key) {
            return Ok(bytes);
        }
        let lost = || format!("cannot make the object of `{}` again", self.names.graph[job.module].identity.label());
        let is_own = self.record(job).and_then(|record| record.objects.as_ref()).is_some_and(|it| it.contains(&key));
        let lowered = self.lower_for_build(job, if is_own { Instancing::Missing } else { Instancing::All });
        let (lowered, options) = lowered.zip(self.pipeline.plan.codegen.as_ref()).with_context(lost)?;
        let mut compiled = false;
        for unit in lowered.units.iter().chain(lowered.instances.iter().filter(|_| !is_own).map(|it| &it.unit)) {
            compiled |= self.objects.obtain(Order::new(unit, options)?)?;
        }
        if compiled && self.remade.lock().insert(job.key(self.names)) {
            self.count(job, true, Vec::new(), "its object is no longer in the cache".into());
        }
        self.objects.take(key).with_context(lost)
    }
}
