//! An LMDB environment whose map keeps ahead of its file.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heed::{Env, EnvFlags, EnvOpenOptions, WithoutTls};

use super::lease::turn_at;
use super::trouble::Damaged;
use crate::platform;

pub const DATA_FILE: &str = "data.mdb";
/// How much of its length a file in use must have. LMDB may leave a few free pages at the end unwritten.
pub const LIVE_SHARE: f64 = 0.66;
/// Address space, not disk: more than one transaction adds, beyond rewriting all that is there.
const HEADROOM: u64 = if usize::BITS < 64 { 128 << 20 } else { 1 << 30 };

pub struct Environment {
    env: Env<WithoutTls>,
    headroom: u64,
    /// Dropped after `env`.
    door: Option<Door>,
}

/// Processes open and close one at a time, since LMDB sets up and tears down its shared locks without a safe handover.
struct Door {
    folder: PathBuf,
    held: Option<File>,
}

impl Environment {
    pub fn open(folder: &Path, databases: u32) -> Result<Self> {
        Self::with_headroom(folder, databases, HEADROOM)
    }

    fn with_headroom(folder: &Path, databases: u32, headroom: u64) -> Result<Self> {
        platform::create_private(folder)?;
        let (door, _held) = (Door { folder: folder.to_owned(), held: None }, turn_at(folder)?);
        let length = folder.join(DATA_FILE).metadata().map_or(0, |file| file.len());
        // SAFETY: only LMDB writes to these files, and they are replaced by renaming, which leaves a mapping whole.
        let env = unsafe { options(databases, 3 * length + 2 * headroom).open(folder)? };
        env.clear_stale_readers()?;
        Ok(Self { env, headroom, door: Some(door) })
    }

    /// A lone file that no other process writes to, with room for `bytes`.
    pub fn of_file(path: &Path, databases: u32, bytes: u64, flags: EnvFlags) -> Result<Self> {
        let flags = flags | EnvFlags::NO_SUB_DIR | EnvFlags::NO_LOCK;
        // SAFETY: with one user there is nothing to lock.
        let env = unsafe { options(databases, bytes + HEADROOM).flags(flags).open(path)? };
        Ok(Self { env, headroom: HEADROOM, door: None })
    }

    /// The length that the file should have.
    pub fn used(&self) -> u64 {
        (self.info().last_page_number as u64 + 1) * u64::from(self.unnamed_database_stat().page_size)
    }

    /// It must be opened again, with a larger map, before the next transaction.
    pub fn is_cramped(&self) -> bool {
        (self.info().map_size as u64) < 2 * self.used() + self.headroom
    }

    /// LMDB may leave free pages at the end unwritten, which would look like a file that was cut short.
    pub fn fill_out(&self) -> Result<()> {
        let _no_other_writer = self.write_txn()?;
        if self.real_disk_size()? < self.used() {
            self.try_clone_inner_file()?.set_len(self.used())?;
        }
        Ok(())
    }

    /// Reading past the end of a mapped file kills the process, so a file with less than this share is refused.
    pub fn ensure_length(&self, share: f64) -> Result<()> {
        let used = self.used();
        ensure!(self.real_disk_size()? as f64 >= share * used as f64, Damaged("its file has been cut short"));
        Ok(())
    }
}

fn options(databases: u32, map_bytes: u64) -> EnvOpenOptions<WithoutTls> {
    let mut options = EnvOpenOptions::new().read_txn_without_tls();
    options.max_dbs(databases).map_size(usize::try_from(map_bytes.next_multiple_of(1 << 16)).unwrap_or(1 << 31));
    options
}

impl std::ops::Deref for Environment {
    type Target = Env<WithoutTls>;

    fn deref(&self) -> &Self::Target {
        &self.env
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        self.door.iter_mut().for_each(|door| door.held = turn_at(&door.folder).ok());
    }
}

#[cfg(test)]
mod tests {
    use heed::types::Bytes;
    use heed::{CommitOrAbort, Database};

    use super::*;

    #[test]
    fn the_map_grows_to_many_times_its_first_size() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Environment::with_headroom(&folder.path().join("records"), 0, 1 << 18).unwrap();
        let mut env = open();
        let first = env.info().map_size as u64;
        for key in 0u8..64 {
            if env.is_cramped() {
                drop(env);
                env = open();
            }
            let opened = env.open_databases_and_commit(env.read_txn().unwrap(), |opener, txn| {
                opener.open_database(txn, None).map(CommitOrAbort::<_, ()>::Commit)
            });
            let database: Database<Bytes, Bytes> = opened.unwrap().unwrap_commit().unwrap();
            let mut txn = env.write_txn().unwrap();
            database.put(&mut txn, &[key], &[key; 1 << 17]).unwrap();
            txn.commit().unwrap();
        }
        assert!(env.used() > 10 * first);
    }
}
