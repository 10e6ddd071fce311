//! The threads of a build, within what `-j` and make's jobserver allow.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// LLVM recurses over long expressions. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 64 << 20;

pub struct Workers {
    jobs: Option<NonZeroUsize>,
    jobserver: Option<jobserver::Client>,
    /// Kept between builds, since the back ends keep their tables in each thread.
    pool: Option<ThreadPool>,
}

impl Workers {
    pub fn new(jobs: Option<NonZeroUsize>, jobserver: Option<jobserver::Client>) -> Self {
        Self { jobs, jobserver, pool: None }
    }

    pub(super) fn run<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let mut count = self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        // Each process has one token of its own. The others go back when these are dropped.
        let mut tokens = Vec::new();
        if let Some(client) = &self.jobserver {
            tokens.extend(std::iter::from_fn(|| client.try_acquire().ok().flatten()).take(count - 1));
            count = tokens.len() + 1;
        }
        let pool = match self.pool.take().filter(|pool| pool.current_num_threads() == count) {
            Some(pool) => pool,
            None => ThreadPoolBuilder::new()
                .num_threads(count)
                .stack_size(STACK_SIZE)
                .build()
                .context("cannot start the workers")?,
        };
        Ok(self.pool.insert(pool).install(work))
    }
}

/// Maps `items` in parallel, starting them strictly in order, so that the largest can be put first.
pub(super) fn map_in_order<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = |_| {
        let indices =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < items.len());
        indices.map(|index| (index, work(&items[index]))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = (0..rayon::current_num_threads().min(items.len()))
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(take)
        .collect();
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
