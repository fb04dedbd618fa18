//! LMDB holds the truth. The two indexes are derived from it, record how far they have got, and can be deleted.

mod archive;
mod claim;
mod forest;
mod lease;
mod tables;
mod words;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use heed::{Env, EnvOpenOptions, RoTxn, RwTxn, WithoutTls};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::archive::Seq;
pub use self::claim::Claim;
use self::forest::Forest;
use self::lease::Lease;
pub use self::tables::Table;
use self::tables::Tables;
use self::words::WordIndex;

/// The version of what is on disk and in an export, apart from the crate's version.
pub const FORMAT: u32 = 1;
pub const DEFAULT_SPACE: &str = "personal";
/// Address space, not disk: the file grows as it is used.
const MAP_SIZE: usize = if usize::BITS < 64 { 1 << 30 } else { 64 << (usize::BITS / 2 - 2) };

pub struct Store {
    env: Env<WithoutTls>,
    pub tables: Tables,
    words: WordIndex,
    forest: Forest,
    /// Dropped last, once everything above is closed.
    _lease: Lease,
}

/// Each space is a store of its own under the data folder.
pub fn space_folder(data: &Path, space: &str) -> PathBuf {
    data.join("spaces").join(space)
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            create_private(folder)?;
            let lease = Lease::shared(folder)?;
            let env = open_environment(&folder.join("records"), Tables::COUNT)?;
            let tables = Tables::open(&env)?;
            let index = folder.join("index");
            let store = Self {
                words: WordIndex::new(index.join("words")),
                forest: Forest::new(index.join("vectors")),
                env,
                tables,
                _lease: lease,
            };
            store.check_format()?;
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot open the store in {}", folder.display()))
    }

    /// Deletes both indexes, once every other process has let go of the store. They are rebuilt on next use.
    pub fn drop_indexes(folder: &Path) -> Result<()> {
        let _alone = Lease::exclusive(folder)?;
        let index = folder.join("index");
        if index.exists() {
            std::fs::remove_dir_all(&index).with_context(|| format!("cannot delete {}", index.display()))?;
        }
        Ok(())
    }

    pub fn read(&self) -> Result<RoTxn<'_, WithoutTls>> {
        Ok(self.env.read_txn()?)
    }

    pub fn write(&self) -> Result<RwTxn<'_>> {
        Ok(self.env.write_txn()?)
    }

    pub fn meta<T: DeserializeOwned>(&self, txn: &RoTxn, key: &str) -> Result<Option<T>> {
        let value = self.tables.meta.get(txn, key)?.map(serde_json::from_slice);
        value.transpose().with_context(|| format!("the record `{key}` is damaged"))
    }

    pub fn set_meta(&self, txn: &mut RwTxn, key: &str, value: &impl Serialize) -> Result<()> {
        Ok(self.tables.meta.put(txn, key, &serde_json::to_vec(value)?)?)
    }

    fn check_format(&self) -> Result<()> {
        let format: Option<u32> = self.meta(&*self.read()?, "format")?;
        match format {
            Some(FORMAT) => Ok(()),
            Some(other) => {
                bail!("it has format {other}, and this version of Tierce reads format {FORMAT}; upgrade Tierce")
            }
            None => {
                let mut txn = self.write()?;
                self.set_meta(&mut txn, "format", &FORMAT)?;
                self.set_meta(&mut txn, "embedder", &(crate::models::embedder::NAME, crate::domain::DIMENSIONS))?;
                Ok(txn.commit()?)
            }
        }
    }
}

fn open_environment(folder: &Path, databases: u32) -> Result<Env<WithoutTls>> {
    create_private(folder)?;
    // SAFETY: only LMDB touches these files while they are mapped; they are deleted only under an exclusive lease.
    let env =
        unsafe { EnvOpenOptions::new().read_txn_without_tls().map_size(MAP_SIZE).max_dbs(databases).open(folder)? };
    env.clear_stale_readers()?;
    Ok(env)
}

fn create_private(folder: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let mut txn = store.write().unwrap();
        store.set_meta(&mut txn, "format", &7).unwrap();
        txn.commit().unwrap();
        drop(store);
        let error = format!("{:#}", Store::open(folder.path()).err().unwrap());
        assert!(error.contains("format 7") && error.contains("upgrade"), "{error}");
    }
}
