//! Copies the records row by row into a new file. Unlike LMDB's own copy, it carries over no byte of a deleted one.

use std::path::Path;

use anyhow::{Result, ensure};
use heed::{EnvFlags, PutFlags, RoTxn};
use serde::de::IgnoredAny;
use tempfile::{NamedTempFile, TempPath};

use super::environment::{DATA_FILE, Environment};
use super::lease::Lease;
use super::tables::{self, Raw, Tables};
use super::trouble::{Damaged, commit_point};
use super::{INDEX, RECORDS, Store, backup, remove};
use crate::platform;

/// Bounds the memory that a copy needs.
const ROWS_AT_ONCE: usize = 20_000;
/// How the name of a copy starts until it is whole.
pub const PARTIAL: &str = ".tierce-partial";

pub fn partial_file(folder: &Path) -> std::io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(PARTIAL).tempfile_in(folder)
}

/// Into a nameless file in `folder`. It fails on a damaged record, so that a bad copy never takes a good one's place.
pub fn copy(from: &Environment, tables: &[Option<Raw>], txn: &RoTxn, folder: &Path) -> Result<TempPath> {
    let path = partial_file(folder)?.into_temp_path();
    let env = Environment::of_file(&path, Tables::COUNT, 2 * from.used(), EnvFlags::NO_SYNC)?;
    for ((source, target), (_, is_json)) in tables.iter().zip(tables::create(&env)?).zip(tables::NAMES) {
        let Some(source) = source else { continue };
        let mut rows = source.iter(txn)?.peekable();
        while rows.peek().is_some() {
            let mut writing = env.write_txn()?;
            for row in rows.by_ref().take(ROWS_AT_ONCE) {
                let (key, value) = row?;
                ensure_sound(value, is_json)?;
                target.put_with_flags(&mut writing, PutFlags::APPEND, key, value)?;
            }
            writing.commit()?;
        }
    }
    env.fill_out()?;
    env.force_sync()?;
    Ok(path)
}

fn ensure_sound(value: &[u8], is_json: bool) -> Result<()> {
    let parses = || str::from_utf8(value).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    ensure!(!is_json || parses(), Damaged("a record cannot be read"));
    Ok(())
}

/// Makes `next` the records, in one step. The indexes go first, since they would no longer agree.
pub fn swap(_alone: &Lease, folder: &Path, next: TempPath) -> Result<()> {
    let records = folder.join(RECORDS);
    remove(&folder.join(INDEX))?;
    // LMDB's table of readers, and whatever an interrupted copy left.
    for entry in std::fs::read_dir(&records)? {
        let entry = entry?;
        if entry.file_name() != DATA_FILE && Some(&*entry.file_name()) != next.file_name() {
            remove(&entry.path())?;
        }
    }
    commit_point()?;
    next.persist(records.join(DATA_FILE)).map_err(|failure| failure.error)?;
    Ok(platform::sync_folder(&records)?)
}

impl Store {
    /// Reads every row of every table.
    pub fn ensure_readable(&self, txn: &RoTxn) -> Result<()> {
        for (table, (_, is_json)) in self.tables.all.iter().flatten().zip(tables::NAMES) {
            let rows = table.iter(txn)?.try_fold(0, |rows, row| ensure_sound(row?.1, is_json).map(|()| rows + 1))?;
            ensure!(rows == table.len(txn)?, Damaged("some records are missing"));
        }
        Ok(())
    }

    /// The records as `txn` sees them, committed or not.
    pub(super) fn copy(&self, txn: &RoTxn, folder: &Path) -> Result<TempPath> {
        copy(&self.env, &self.tables.all, txn, folder)
    }

    /// Changes the records and leaves nothing of what they were: not in the file, the indexes or the automatic backups.
    ///
    /// The change is never committed. It is copied out, so either all of this happens or the store is as it was.
    pub fn rewrite<T>(folder: &Path, work: impl FnOnce(&Self, &mut heed::RwTxn) -> Result<T>) -> Result<T> {
        let store = Self::open_alone(folder)?;
        let mut txn = store.write()?;
        let outcome = work(&store, &mut txn)?;
        let next = store.copy(&txn, &folder.join(RECORDS))?;
        drop(txn);
        let Self { env, words, forest, lease, .. } = store;
        drop((env, words, forest));
        remove(&folder.join(backup::FOLDER))?;
        swap(&lease, folder, next).map(|()| outcome)
    }
}
