//! Shares jobs between the local workers and the farm. Each takes the next when it is free.
//!
//! Workers that have run out wait a little for what the farm still holds, and then compile that too. So a slow
//! or dead farm delays a build by that wait at most.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use tokio::sync::mpsc::UnboundedSender;

use super::cache::CacheEntry;
use super::objects::{Compile, Obtained, WantedObject};

pub struct Board<'a> {
    jobs: &'a [&'a WantedObject],
    grace: Duration,
    state: Mutex<BoardState>,
    changed: Condvar,
}

struct BoardState {
    waiting: VecDeque<usize>,
    lent: BTreeSet<usize>,
    objects: Vec<Option<Obtained>>,
    /// When the workers stop waiting for the farm. Set as the first of them runs out.
    deadline: Option<Instant>,
    /// Takes a copy of each object, for uploading.
    outbox: Option<UnboundedSender<CacheEntry>>,
}

/// A job that the farm holds. Dropped unsettled, it goes back to the workers.
pub struct Loan<'a> {
    board: &'a Board<'a>,
    index: usize,
}

impl<'a> Board<'a> {
    pub fn new(jobs: &'a [&'a WantedObject], grace: Duration, outbox: Option<UnboundedSender<CacheEntry>>) -> Self {
        let objects = jobs.iter().map(|_| None).collect();
        let state =
            BoardState { waiting: (0..jobs.len()).collect(), lent: BTreeSet::new(), objects, deadline: None, outbox };
        Self { jobs, grace, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn lend(&self) -> Option<Loan<'_>> {
        let mut state = self.state.lock();
        let index = state.waiting.pop_back()?;
        state.lent.insert(index);
        Some(Loan { board: self, index })
    }

    /// The life of a local worker. A failure ends the others' too.
    pub fn work(&self, compile: Compile) -> Result<()> {
        while let Some(index) = self.take() {
            let bytes = compile(self.jobs[index]).inspect_err(|_| self.close())?;
            self.deliver(&mut self.state.lock(), index, Obtained { bytes, was_compiled: true });
        }
        Ok(())
    }

    /// Hands out no more jobs, and tells the uploader that no more objects will come.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.waiting.clear();
        state.lent.clear();
        state.outbox = None;
        self.changed.notify_all();
    }

    /// The objects in the order of the jobs, once every worker has ended well.
    pub fn into_objects(self) -> Vec<Obtained> {
        self.state.lock().objects.drain(..).map(|object| object.expect("workers leave no job behind")).collect()
    }

    fn take(&self) -> Option<usize> {
        let mut state = self.state.lock();
        if state.waiting.is_empty() {
            let deadline = *state.deadline.get_or_insert_with(|| Instant::now() + self.grace);
            let is_idle = |state: &mut BoardState| state.waiting.is_empty() && !state.lent.is_empty();
            self.changed.wait_while_until(&mut state, is_idle, deadline);
        }
        state.waiting.pop_front().or_else(|| state.lent.pop_first())
    }

    fn deliver(&self, state: &mut BoardState, index: usize, object: Obtained) {
        if let Some(outbox) = &state.outbox {
            // Nobody listens once the server has been given up.
            outbox.send((self.jobs[index].key, object.bytes.clone())).ok();
        }
        state.objects[index] = Some(object);
    }
}

impl Loan<'_> {
    pub fn job(&self) -> &WantedObject {
        self.board.jobs[self.index]
    }

    /// Hands in the object, unless a worker has taken the job over.
    pub fn settle(self, object: Obtained) {
        let mut state = self.board.state.lock();
        if state.lent.remove(&self.index) {
            self.board.deliver(&mut state, self.index, object);
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.board.state.lock();
        if state.lent.remove(&self.index) {
            state.waiting.push_front(self.index);
        }
        self.board.changed.notify_all();
    }
}
