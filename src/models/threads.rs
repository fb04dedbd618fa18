//! The embedder's own threads, so that a question never waits behind the chat model or an index build.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

/// A short text's products do not split any further.
const MOST_AWAKE: usize = 4;

fn pool() -> Result<&'static ThreadPool> {
    static POOL: LazyLock<Option<ThreadPool>> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(candle_core::utils::get_num_threads()).build().ok());
    POOL.as_ref().context("the system refuses to start more threads")
}

/// Maps over every core.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    pool()?.install(|| items.par_iter().map(&work).collect())
}

/// Runs work made of many short parallel steps. Its helpers stay awake, since waking one takes as long as a step.
pub fn in_a_burst<R: Send + Sync>(work: impl Fn() -> Result<R> + Sync) -> Result<R> {
    let pool = pool()?;
    if pool.current_thread_index().is_some() {
        return work();
    }
    let (outcome, is_over) = (OnceLock::new(), AtomicBool::new(false));
    pool.broadcast(|thread| {
        if thread.index() == 0 {
            let _ends = Ending(&is_over);
            outcome.get_or_init(&work);
        }
        while thread.index() < MOST_AWAKE && !is_over.load(Ordering::Relaxed) {
            if rayon::yield_now() != Some(Yield::Executed) {
                std::thread::yield_now();
            }
        }
    });
    outcome.into_inner().context("the embedder has no thread")?
}

/// Lets the helpers go even if the work panics.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bursts_and_batches_from_many_threads_all_end() {
        let sum = || in_a_burst(|| Ok((0..1000u32).into_par_iter().sum::<u32>()));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..200).for_each(|_| assert_eq!(sum().unwrap(), 499_500)));
                scope.spawn(|| assert_eq!(in_parallel(&[(); 200], |()| sum()).unwrap(), [499_500; 200]));
            }
        });
        assert!(std::panic::catch_unwind(|| in_a_burst::<()>(|| panic!("on purpose"))).is_err());
    }
}
