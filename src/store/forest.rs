//! The archive's vector index, in arroy. It keeps only the sign of each dimension; the caller rescores exactly.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use arroy::distances::BinaryQuantizedCosine as Signs;
use arroy::{Database, Reader, Writer};
use heed::{CommitOrAbort, RoTxn};
use rand::prelude::*;

use super::Seq;
use super::environment::Environment;
use super::trouble::commit_point;
use crate::domain::Vector;

const TREES: usize = 16;

type Opened = (Arc<Environment>, Database<'static, Signs>);

pub struct Forest {
    folder: PathBuf,
    opened: Mutex<Option<Opened>>,
    /// Ends a build early, leaving the forest as it was.
    pub stop: AtomicBool,
}

impl Forest {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: Mutex::new(None), stop: AtomicBool::new(false) }
    }

    /// It holds the messages numbered below this.
    pub fn count(&self) -> Result<Seq> {
        self.with_reader(|_, reader| Ok(reader.n_items() as Seq))
    }

    /// The count, and the likeliest neighbours.
    pub fn search(&self, query: &Vector, visited: usize, limit: usize) -> Result<(Seq, Vec<Seq>)> {
        self.with_reader(|txn, reader| {
            let (query, visited) = (query.values().collect::<Vec<f32>>(), NonZeroUsize::try_from(visited)?);
            let found = reader.nns(limit).search_k(visited).oversampling(NonZeroUsize::MIN).by_vector(txn, &query)?;
            Ok((reader.n_items() as Seq, found.into_iter().map(|(seq, _)| seq).collect()))
        })
    }

    /// Adds and builds in one transaction, because readers refuse a forest that has unbuilt changes.
    pub fn extend<'v, V>(&self, vectors_from: impl FnOnce(Seq) -> Result<V>) -> Result<()>
    where
        V: Iterator<Item = Result<(Seq, &'v [u8])>>,
    {
        let (env, database) = self.open()?;
        let mut txn = env.write_txn()?;
        let mut rows = vectors_from(self.count()?)?.peekable();
        let dimensions = match rows.peek() {
            Some(Ok((_, bytes))) => bytes.len(),
            _ => return rows.try_for_each(|row| row.map(drop)),
        };
        let writer = Writer::new(database, 0, dimensions);
        for row in rows {
            let (seq, bytes) = row?;
            writer.add_item(&mut txn, seq, &Vector::from_bytes(bytes).values().collect::<Vec<_>>())?;
        }
        let (mut rng, is_stopped) = (StdRng::seed_from_u64(0), || self.stop.load(Ordering::Relaxed));
        match writer.builder(&mut rng).n_trees(TREES).cancel(is_stopped).build(&mut txn) {
            Err(_) if is_stopped() => return Ok(()),
            built => built?,
        }
        commit_point()?;
        txn.commit()?;
        env.fill_out()
    }

    /// For when it cannot even be opened.
    pub fn delete(&self) -> Result<()> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner).take();
        Ok(super::remove(&self.folder)?)
    }

    pub fn clear(&self) -> Result<()> {
        let (env, database) = self.open()?;
        let mut txn = env.write_txn()?;
        database.clear(&mut txn)?;
        txn.commit()?;
        env.fill_out()
    }

    fn with_reader<T: Default>(&self, read: impl FnOnce(&RoTxn, &Reader<Signs>) -> Result<T>) -> Result<T> {
        if !self.folder.exists() {
            return Ok(T::default());
        }
        let (env, database) = self.open()?;
        let txn = env.read_txn()?;
        match Reader::open(&txn, 0, database) {
            Err(arroy::Error::MissingMetadata(_)) => Ok(T::default()),
            reader => read(&txn, &reader?),
        }
    }

    fn open(&self) -> Result<Opened> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*opened {
            return Ok(opened.clone());
        }
        let env = Arc::new(Environment::open(&self.folder, 0)?);
        env.ensure_length(1.0)?;
        let database = env.open_databases_and_commit(env.read_txn()?, |opener, txn| {
            opener.open_database(txn, None).map(CommitOrAbort::<_, ()>::Commit)
        })?;
        let database = database.unwrap_commit().context("it has no table")?;
        Ok(opened.insert((env, database)).clone())
    }
}
