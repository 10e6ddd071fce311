//! The threads of a build, within what `-j` and make's jobserver allow.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::parallelism::Parallelism;

/// LLVM recurses over long expressions. Only the pages that are touched cost anything.
const STACK_SIZE: usize = 64 << 20;

pub struct Workers {
    parallelism: Parallelism,
    /// Kept between builds, since the back ends keep their tables in each thread.
    pool: Option<ThreadPool>,
}

impl Workers {
    pub fn new(parallelism: Parallelism) -> Self {
        Self { parallelism, pool: None }
    }

    pub(super) fn run<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let tokens = self.parallelism.take(self.parallelism.most() - 1);
        let count = tokens.count() + 1;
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
