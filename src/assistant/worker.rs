//! The one thread that owns the memories. Commits block, and writes must keep their order, so all of them queue here.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use crate::memory::Memories;
use crate::store::trouble::explain;

/// The store is closed after this long without work.
const LINGER: Duration = Duration::from_millis(250);

enum Job {
    Work(Box<dyn FnOnce(&mut Memories) + Send>),
    /// From now on, use idle time to catch up, and say how many messages still lack vectors.
    KeepUp(Box<dyn Fn(Result<usize>) + Send>),
}

#[derive(Clone)]
pub struct Worker(Sender<Job>);

impl Worker {
    pub fn spawn(memories: Memories) -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || serve(memories, &jobs));
        Self(sender)
    }

    /// The work is queued at once, whenever the result is awaited.
    pub fn call<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Memories) -> Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        self.post(move |memories| drop(sender.send(work(memories).map_err(explain))));
        async { result.await.context("the memory thread has stopped; restart Tierce")? }
    }

    pub fn post(&self, work: impl FnOnce(&mut Memories) + Send + 'static) {
        self.0.send(Job::Work(Box::new(work))).ok();
    }

    pub fn keep_up(&self, on_caught_up: impl Fn(Result<usize>) + Send + 'static) {
        self.0.send(Job::KeepUp(Box::new(on_caught_up))).ok();
    }
}

fn serve(mut memories: Memories, jobs: &Receiver<Job>) {
    let mut on_caught_up: Option<Box<dyn Fn(Result<usize>) + Send>> = None;
    // `None` sleeps until there is work, so an idle interface uses no CPU.
    let (mut patience, mut worked) = (None, false);
    loop {
        memories.make_way();
        match patience.map_or_else(|| jobs.recv().map_err(Into::into), |patience| jobs.recv_timeout(patience)) {
            Ok(Job::Work(work)) => work(&mut memories),
            Ok(Job::KeepUp(callback)) => on_caught_up = Some(callback),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let mut keep_up = || Ok(memories.catch_up()? || memories.tidy(jiff::Timestamp::now()).map(|()| false)?);
                let more: Result<bool> = if on_caught_up.is_some() { keep_up() } else { Ok(false) };
                let next = more.and_then(|more| {
                    Ok(if more { Some(Duration::ZERO) } else { memories.is_busy(false)?.then_some(LINGER) })
                });
                patience = next.as_ref().ok().copied().flatten();
                worked |= patience.is_some();
                if let Some(report) = on_caught_up.as_ref().filter(|_| patience == Some(Duration::ZERO)) {
                    memories
                        .messages_without_vectors()
                        .into_iter()
                        .filter(|&left| left > 0)
                        .for_each(|left| report(Ok(left)));
                }
                if patience.is_none() {
                    memories.release();
                    // Reporting leads to more work, so an attempt that did nothing stays silent.
                    if let Some(report) = on_caught_up.as_ref().filter(|_| std::mem::take(&mut worked) || next.is_err())
                    {
                        report(next.map(|_| 0).map_err(explain));
                    }
                }
                continue;
            }
        }
        patience = Some(LINGER);
    }
}
