//! LMDB holds the truth. The indexes are derived from it, record how far they have got, and can be deleted.

mod archive;
mod backup;
mod catalogue;
mod claim;
mod copy;
mod environment;
mod forest;
mod format;
mod lease;
mod tables;
pub mod trouble;
mod words;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use heed::{RoTxn, RwTxn, WithoutTls};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::archive::Seq;
pub use self::backup::{Backup, Occasion, backups};
pub use self::catalogue::Card;
pub use self::claim::Claim;
use self::environment::{DATA_FILE, Environment};
use self::forest::Forest;
pub use self::format::FORMAT;
use self::lease::Lease;
use self::tables::Tables;
use self::trouble::{Damaged, InFolder};
use self::words::WordIndex;
use crate::domain::Operation;
use crate::platform;

pub const DEFAULT_SPACE: &str = "personal";
const RECORDS: &str = "records";
const INDEX: &str = "index";

pub struct Store {
    folder: PathBuf,
    env: Environment,
    pub tables: Tables,
    words: WordIndex,
    forest: Forest,
    /// Dropped last, once everything above is closed.
    lease: Lease,
}

/// Each space is a store of its own under the data folder.
pub fn space_folder(data: &Path, space: &str) -> PathBuf {
    data.join("spaces").join(space)
}

/// When the records were last written to, by any process. It opens nothing and takes no lock.
pub fn last_written(folder: &Path) -> Option<SystemTime> {
    folder.join(RECORDS).join(DATA_FILE).metadata().and_then(|file| file.modified()).ok()
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        within(folder, || Self::under(Lease::shared(folder)?, folder))
    }

    /// Waits until every other process has let go, and keeps them out.
    pub fn open_alone(folder: &Path) -> Result<Self> {
        within(folder, || Self::under(Lease::exclusive(folder)?, folder))
    }

    /// Deletes both indexes, which are rebuilt on next use.
    pub fn drop_indexes(folder: &Path) -> Result<()> {
        within(folder, || Lease::exclusive(folder).and_then(|_alone| Ok(remove(&folder.join(INDEX))?)))
    }

    /// Deletes all that the store holds, damaged or not. The records go last, so that a stop halfway leaves them whole.
    pub fn erase(folder: &Path) -> Result<()> {
        within(folder, || {
            let _alone = Lease::exclusive(folder)?;
            [INDEX, backup::FOLDER].iter().try_for_each(|name| remove(&folder.join(name)))?;
            format::unmark(folder)?;
            remove(&folder.join(RECORDS))?;
            Ok(platform::sync_folder(folder)?)
        })
    }

    /// It should be closed: another process wants it alone, or its map must grow.
    pub fn should_close(&self) -> bool {
        self.env.is_cramped() || self.lease.is_wanted()
    }

    pub fn read(&self) -> Result<RoTxn<'_, WithoutTls>> {
        Ok(self.env.read_txn()?)
    }

    pub fn write(&self) -> Result<RwTxn<'_>> {
        Ok(self.env.write_txn()?)
    }

    pub fn commit(&self, txn: RwTxn) -> Result<()> {
        trouble::commit_point()?;
        txn.commit().with_context(|| format!("cannot write to {}", self.folder.display()))
    }

    pub fn meta<T: DeserializeOwned>(&self, txn: &RoTxn, key: &str) -> Result<Option<T>> {
        let value = self.tables.meta.get(txn, key)?.map(serde_json::from_slice);
        value.transpose().context(Damaged("a record cannot be read"))
    }

    pub fn set_meta(&self, txn: &mut RwTxn, key: &str, value: &impl Serialize) -> Result<()> {
        Ok(self.tables.meta.put(txn, key, &serde_json::to_vec(value)?)?)
    }

    /// Adds to the undo or redo log, and gives the operation's number.
    pub fn push_operation(&self, txn: &mut RwTxn, log: &tables::Journal, operation: &Operation) -> Result<u32> {
        let last = log.remap_data_type::<heed::types::DecodeIgnore>().last(txn)?;
        let number = last.map_or(0, |(number, ())| number + 1);
        log.put(txn, &number, operation)?;
        Ok(number)
    }

    fn under(lease: Lease, folder: &Path) -> Result<Self> {
        format::ensure_openable(folder)?;
        let env = Environment::open(&folder.join(RECORDS), Tables::COUNT)?;
        env.ensure_length(environment::LIVE_SHARE)?;
        let store = Self {
            tables: Tables::open(&env)?,
            words: WordIndex::new(folder.join(INDEX).join("words")),
            forest: Forest::new(folder.join(INDEX).join("vectors")),
            folder: folder.to_owned(),
            env,
            lease,
        };
        store.bring_up_to_date(&format::MIGRATIONS)?;
        format::mark(folder)?;
        Ok(store)
    }
}

fn within<T>(folder: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = platform::create_private(folder).map_err(Into::into).and_then(|()| work());
    outcome.with_context(|| InFolder(folder.display().to_string()))
}

/// A file or a folder, if it is there.
fn remove(path: &Path) -> std::io::Result<()> {
    trouble::commit_point()?;
    match if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) } {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
