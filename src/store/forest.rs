//! The archive's vector index, in arroy. It keeps only the sign of each dimension; the caller rescores exactly.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use arroy::distances::BinaryQuantizedCosine as Signs;
use arroy::{Database, Reader, Writer};
use heed::{CommitOrAbort, Env, RoTxn, WithoutTls};
use rand::prelude::*;

use super::Seq;
use crate::domain::Vector;

const TREES: usize = 16;
const VISITED: NonZeroUsize = NonZeroUsize::new(30_000).unwrap();
const REMEDY: &str = "the vector index is damaged; `tierce doctor --repair` rebuilds it";

type Opened = (Env<WithoutTls>, Database<'static, Signs>);

pub struct Forest {
    folder: PathBuf,
    opened: Mutex<Option<Opened>>,
}

impl Forest {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, opened: Mutex::new(None) }
    }

    /// It holds the messages numbered below this.
    pub fn count(&self) -> Result<Seq> {
        self.with_reader(|_, reader| Ok(reader.n_items() as Seq))
    }

    /// The count, and the likeliest neighbours.
    pub fn search(&self, query: &Vector, limit: usize) -> Result<(Seq, Vec<Seq>)> {
        self.with_reader(|txn, reader| {
            let query: Vec<f32> = query.values().collect();
            let found = reader.nns(limit).search_k(VISITED).oversampling(NonZeroUsize::MIN).by_vector(txn, &query)?;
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
        writer.builder(&mut StdRng::seed_from_u64(0)).n_trees(TREES).build(&mut txn)?;
        Ok(txn.commit()?)
    }

    pub fn clear(&self) -> Result<()> {
        let (env, database) = self.open()?;
        let mut txn = env.write_txn()?;
        database.clear(&mut txn)?;
        Ok(txn.commit()?)
    }

    fn with_reader<T: Default>(&self, read: impl FnOnce(&RoTxn, &Reader<Signs>) -> Result<T>) -> Result<T> {
        if !self.folder.exists() {
            return Ok(T::default());
        }
        let (env, database) = self.open()?;
        let txn = env.read_txn()?;
        match Reader::open(&txn, 0, database) {
            Err(arroy::Error::MissingMetadata(_)) => Ok(T::default()),
            reader => read(&txn, &reader.context(REMEDY)?),
        }
    }

    fn open(&self) -> Result<Opened> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = &*opened {
            return Ok(opened.clone());
        }
        let env = super::open_environment(&self.folder, 0).context(REMEDY)?;
        let database = env.open_databases_and_commit(env.read_txn()?, |opener, txn| {
            opener.open_database(txn, None).map(CommitOrAbort::<_, ()>::Commit)
        })?;
        let database = database.unwrap_commit().context(REMEDY)?;
        Ok(opened.insert((env, database)).clone())
    }
}
