//! Lets one process have the store to itself while others stay running.
//!
//! Every open store holds a shared lock on `store.lock`, and long-lived processes close it when idle or asked to.
//! Whoever needs it alone first takes `request.lock`, which stops anyone from reopening, and then waits for the rest to
//! let go. Both are locks of the operating system, so a dead process leaves none behind.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Lease {
    _store: File,
    request: File,
    is_exclusive: bool,
}

impl Lease {
    pub fn shared(folder: &Path) -> Result<Self> {
        let (request, store) = files(folder)?;
        request.lock_shared()?;
        store.lock_shared()?;
        request.unlock()?;
        Ok(Self { _store: store, request, is_exclusive: false })
    }

    /// Whether another process is waiting to have the store alone.
    pub fn is_wanted(&self) -> bool {
        !self.is_exclusive && self.request.try_lock_shared().map(|()| self.request.unlock()).is_err()
    }

    pub fn exclusive(folder: &Path) -> Result<Self> {
        let (request, store) = files(folder)?;
        request.lock()?;
        let started = Instant::now();
        loop {
            match store.try_lock() {
                Ok(()) => return Ok(Self { _store: store, request, is_exclusive: true }),
                Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                Err(TryLockError::WouldBlock) => {
                    bail!("another Tierce process is still using the store; try again when it has finished")
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

/// Waits until no other process is opening or changing that folder, and keeps them waiting while the file is held.
pub fn turn_at(folder: &Path) -> std::io::Result<File> {
    File::create(folder.with_extension("lock")).and_then(|file| file.lock().map(|()| file))
}

fn files(folder: &Path) -> std::io::Result<(File, File)> {
    let open = |name| File::options().create(true).truncate(false).write(true).open(folder.join(name));
    Ok((open("request.lock")?, open("store.lock")?))
}
