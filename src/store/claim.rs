//! Marks a session as in use by a running interface, so that another does not take it for one that was cut off.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::domain::Id;

/// A lock of the operating system, which ends with its process.
pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    /// `None` if another holds it.
    pub fn take(folder: &Path, session: Id) -> Option<Self> {
        let path = folder.join(format!("session-{session}.lock"));
        let lock = crate::platform::create_private(folder).and_then(|()| File::create(&path)).ok()?;
        lock.try_lock().ok().map(|()| Self { path, _lock: lock })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        std::fs::remove_file(&self.path).ok();
    }
}
