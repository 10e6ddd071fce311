//! Gets a build's missing objects from the cache, the farm and the local workers.

use anyhow::{Context, Result};
use futures_util::future::{OptionFuture, join};
use rayon::prelude::*;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::sync::mpsc::unbounded_channel;

use super::board::Board;
use super::objects::{Compile, Obtained, WantedObject};
use super::server::Server;
use super::settings::{Remote, ServerSettings};
use super::{cache, farm};
use crate::cache::{Key, Store};
use crate::diagnostic::Diagnostic;

impl Remote {
    /// Names the servers. It belongs in the key of whatever is made from their objects.
    pub fn scope(&self) -> Key {
        Key::of(&(self.targets().map(ServerSettings::name).collect::<Vec<_>>(), self.overwrite))
    }

    /// Warnings about settings of the manifest that the user has not allowed.
    pub fn notices(&self) -> &[Diagnostic] {
        &self.notices
    }

    /// What one of these servers gave earlier.
    pub fn stored(&self, store: &Store, key: Key) -> Option<Vec<u8>> {
        self.targets().filter(|_| !self.overwrite).find_map(|target| store.get(target.scoped(key)))
    }

    /// An object for each job, in order: from the cache, else from the farm or the current rayon pool.
    /// A server's trouble goes to `report`, once.
    pub fn obtain(
        &self,
        jobs: &[WantedObject],
        store: &Store,
        compile: Compile,
        report: &(dyn Fn(Diagnostic) + Sync),
    ) -> Result<Vec<Obtained>> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.context("cannot start the network's thread")?;
        let server = |target| Server::new(target, self.patience, report);
        let cache = self.cache.as_ref().map(server);
        let shares_server =
            self.cache.as_ref().map(ServerSettings::name) == self.executor.as_ref().map(ServerSettings::name);
        let own_executor = self.executor.as_ref().filter(|_| !shares_server).map(server);
        let executor = if shares_server { cache.as_ref() } else { own_executor.as_ref() };
        // What the local workers can start on at once is done before a farm could answer.
        let executor = executor.filter(|_| !self.overwrite && jobs.len() > rayon::current_num_threads());

        let dealings = Dealings { remote: self, runtime: &runtime, cache: cache.as_ref(), executor, jobs, store };
        let result = dealings.run(compile);
        // Dropping it would wait for a name lookup that hangs.
        runtime.shutdown_background();
        result
    }

    fn targets(&self) -> impl Iterator<Item = &ServerSettings> {
        self.cache.iter().chain(&self.executor)
    }
}

/// One build's dealings with the servers.
struct Dealings<'a> {
    remote: &'a Remote,
    runtime: &'a Runtime,
    cache: Option<&'a Server<'a>>,
    executor: Option<&'a Server<'a>>,
    jobs: &'a [WantedObject],
    store: &'a Store,
}

impl Dealings<'_> {
    fn run(&self, compile: Compile) -> Result<Vec<Obtained>> {
        let mut objects = self.fetch();
        let missing: Vec<_> = self.jobs.iter().zip(&objects).filter(|(_, found)| found.is_none()).collect();
        let missing: Vec<_> = missing.into_iter().map(|(job, _)| job).collect();
        let made = self.make(&missing, compile)?;
        if let Some(server) = self.cache.filter(|_| self.remote.overwrite) {
            let replace = |(job, object): (&&WantedObject, &Obtained)| {
                self.store.put(server.target.scoped(job.key), &object.bytes)
            };
            missing.par_iter().zip(&made).for_each(replace);
        }
        for (slot, object) in objects.iter_mut().filter(|slot| slot.is_none()).zip(made) {
            *slot = Some(object);
        }
        Ok(objects.into_iter().flatten().collect())
    }

    fn fetch(&self) -> Vec<Option<Obtained>> {
        let cache = self.cache.filter(|_| !self.remote.overwrite);
        let lookup = OptionFuture::from(cache.map(|server| cache::fetch(server, self.jobs)));
        // The executor is greeted meanwhile, so that two dead servers cost one wait.
        let greeting = OptionFuture::from(self.executor.map(Server::connection));
        let (found, _) = self.runtime.block_on(join(lookup, greeting));
        let (Some(server), Some(found)) = (cache, found) else {
            return self.jobs.iter().map(|_| None).collect();
        };
        let keep = |(job, bytes): (&WantedObject, Option<Vec<u8>>)| {
            let bytes = bytes.inspect(|bytes| self.store.put(server.target.scoped(job.key), bytes))?;
            Some(Obtained { bytes, was_compiled: false })
        };
        self.jobs.par_iter().zip(found).map(keep).collect()
    }

    fn make(&self, jobs: &[&WantedObject], compile: Compile) -> Result<Vec<Obtained>> {
        let workers = rayon::current_num_threads();
        let receiver = self.cache.filter(|_| self.remote.upload);
        let (outbox, made) = unbounded_channel();
        let board = Board::new(jobs, self.remote.patience, receiver.map(|_| outbox));
        let finished = Notify::new();
        std::thread::scope(|scope| {
            // Objects leave as they are made, so a long build that is cut short has still shared them.
            if let Some(server) = receiver {
                scope.spawn(|| self.runtime.block_on(cache::upload(server, made)));
            }
            if let Some(server) = self.executor.filter(|server| server.is_up() && jobs.len() > workers) {
                let share = (jobs.len() - workers).div_ceil(2).min(server.target.access.jobs());
                let loans = std::iter::from_fn(|| board.lend()).take(share).collect();
                scope.spawn(|| self.runtime.block_on(farm::work(server, self.store, loans, &board, &finished)));
            }
            let result = (0..workers).into_par_iter().with_max_len(1).try_for_each(|_| board.work(compile));
            board.close();
            finished.notify_one();
            result
        })?;
        Ok(board.into_objects())
    }
}
