//! From a Unit to its object, through the caches.
//!
//! Invariant: an object's key is the hash of pyxc's build, LLVM's version, the options and the Unit, which are all
//! that a back end can see. So the key cannot miss an input.

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Event;
use super::pipeline::Pipeline;
use crate::backend;
use crate::cache::{Key, PYXC_BUILD};
use crate::remote;
use crate::unit::Unit;

pub struct Objects<'a> {
    pipeline: &'a Pipeline<'a>,
    /// What this build has already read or made, so that the link need not read it again.
    at_hand: Mutex<FxHashMap<Key, Vec<u8>>>,
    /// What is left for a server, which is asked about all of it at once.
    deferred: Mutex<Vec<remote::WantedObject>>,
}

/// A Unit with its options: all that a compile needs, here or on a farm.
pub struct Order<'u> {
    unit: &'u Unit,
    options: &'u backend::CodegenOptions,
    request: Vec<u8>,
    pub key: Key,
}

impl<'u> Order<'u> {
    pub fn new(unit: &'u Unit, options: &'u backend::CodegenOptions) -> Result<Self> {
        let instructions: usize = unit.functions.iter().map(|function| function.code.len()).sum();
        let mut request = Vec::with_capacity(6 * instructions + 1024);
        postcard::to_extend(&(options, unit), &mut request)?;
        let key = Key::of(&(PYXC_BUILD, backend::llvm_version(), Key::of_bytes(&request)));
        Ok(Self { unit, options, request, key })
    }
}

/// The object for a request that came from another machine.
pub fn compile_request(request: &[u8]) -> Result<Vec<u8>> {
    let (options, unit): (backend::CodegenOptions, Unit) =
        postcard::from_bytes(request).context("this is not a request of this pyxc")?;
    backend::compile(&unit, &options)
}

impl<'a> Objects<'a> {
    pub fn new(pipeline: &'a Pipeline<'a>) -> Self {
        Self { pipeline, at_hand: Mutex::default(), deferred: Mutex::default() }
    }

    pub fn keep(&self, key: Key, bytes: Vec<u8>) {
        self.at_hand.lock().insert(key, bytes);
    }

    fn stored(&self, key: Key) -> Option<Vec<u8>> {
        let Pipeline { store, plan, .. } = self.pipeline;
        store.get(key).or_else(|| plan.remote.as_ref()?.stored(store, key))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let at_hand = self.at_hand.lock().get(&key).cloned();
        at_hand.or_else(|| self.stored(key))
    }

    /// The same, but it is let go of if the store has it too.
    pub fn take(&self, key: Key) -> Option<Vec<u8>> {
        if !self.pipeline.store.is_complete() {
            return self.get(key);
        }
        let at_hand = self.at_hand.lock().remove(&key);
        at_hand.or_else(|| self.stored(key))
    }

    /// Makes sure of the object, and tells whether it had to be generated.
    pub fn obtain(&self, order: Order) -> Result<bool> {
        let stored = self.stored(order.key);
        let is_new = stored.is_none();
        let generate =
            || backend::compile(order.unit, order.options).inspect(|bytes| self.pipeline.store.put(order.key, bytes));
        self.keep(order.key, stored.map_or_else(generate, Ok)?);
        Ok(is_new)
    }

    /// As [`Self::obtain`], but with a server a missing object waits for [`Self::obtain_deferred`].
    pub fn obtain_or_defer(&self, order: Order) -> Result<bool> {
        if self.pipeline.plan.remote.is_none() {
            return self.obtain(order);
        }
        match self.stored(order.key) {
            Some(bytes) => self.keep(order.key, bytes),
            None => self.deferred.lock().push(remote::WantedObject { key: order.key, request: order.request }),
        }
        Ok(false)
    }

    /// Gives the keys of the objects that had to be generated.
    pub fn obtain_deferred(&self) -> Result<Vec<Key>> {
        let (jobs, Pipeline { store, plan, report, .. }) = (std::mem::take(&mut *self.deferred.lock()), self.pipeline);
        let Some(remote) = &plan.remote else { return Ok(Vec::new()) };
        let compile =
            |job: &remote::WantedObject| compile_request(&job.request).inspect(|bytes| store.put(job.key, bytes));
        let obtained = remote.obtain(&jobs, store, &compile, &|warning| report(Event::Diagnostic(&warning)))?;
        let keep = |(job, object): (&remote::WantedObject, remote::Obtained)| {
            self.keep(job.key, object.bytes);
            object.was_compiled.then_some(job.key)
        };
        Ok(jobs.iter().zip(obtained).filter_map(keep).collect())
    }
}
