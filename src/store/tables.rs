//! The named databases of format 1. Records are JSON; vectors are a signed byte a dimension.

use anyhow::Result;
use heed::byteorder::BigEndian;
use heed::types::{Bytes, DecodeIgnore, SerdeJson, Str, U32, Unit};
use heed::{CommitOrAbort, Database, Env, RoTxn, RwTxn, WithoutTls};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::{Id, Memory, Message, Operation, Placement, Project, Session};

pub(super) type Raw = Database<'static, Bytes, Bytes>;
/// Keyed by a number that rises with each record.
type Log<T> = Database<'static, U32<BigEndian>, T>;
pub type Journal = Log<SerdeJson<Operation>>;

/// JSON records keyed by id.
pub struct Table<T>(Database<'static, Bytes, SerdeJson<T>>);

pub struct Tables {
    pub meta: Database<'static, Str, Bytes>,
    pub sessions: Table<Session>,
    pub memories: Table<Memory>,
    pub placements: Table<Placement>,
    pub projects: Table<Project>,
    pub journal: Journal,
    /// What would reverse each undo since the last change.
    pub undone: Journal,
    /// What each reply was given, by the reply's id.
    pub given: Table<serde_json::Value>,
    /// The vectors of memories and sessions, by id.
    pub senses: Raw,
    pub(super) messages: Log<SerdeJson<Message>>,
    pub(super) message_vectors: Log<Bytes>,
    /// A session's id followed by the number of one of its messages.
    pub(super) turns: Database<'static, Bytes, Unit>,
    pub(super) cards: Database<'static, Bytes, Unit>,
    pub(super) signs: Raw,
    pub(super) all: Vec<Option<Raw>>,
}

/// Each table's name, and whether its values are JSON.
pub(super) const NAMES: [(&str, bool); 14] = [
    ("meta", true),
    ("sessions", true),
    ("memories", true),
    ("placements", true),
    ("projects", true),
    ("journal", true),
    ("senses", false),
    ("messages", true),
    ("message_vectors", false),
    ("turns", false),
    ("undone", true),
    ("given", true),
    ("cards", false),
    ("signs", false),
];

/// The tables that are there. A store of a newer format is refused before anything can be written to it.
pub(super) fn find(env: &Env<WithoutTls>) -> Result<Vec<Option<Raw>>> {
    let opened = env.open_databases_and_commit(env.read_txn()?, |opener, txn| {
        let found = NAMES.map(|(name, _)| opener.open_database::<Bytes, Bytes>(txn, Some(name)));
        heed::Result::Ok(CommitOrAbort::<_, ()>::Commit(found))
    })?;
    let found: Vec<Option<Raw>> = opened.unwrap_commit().into_iter().collect::<Result<_, _>>()?;
    if let Some(meta) = found[0] {
        let format = meta.remap_data_type::<SerdeJson<u32>>().get(&*env.read_txn()?, b"format")?;
        format.map_or(Ok(()), super::format::ensure_known)?;
    }
    Ok(found)
}

pub(super) fn create(env: &Env<WithoutTls>) -> Result<Vec<Raw>> {
    let created = env.create_databases_and_commit(env.write_txn()?, |opener, txn| {
        let created = NAMES.map(|(name, _)| opener.create_database::<Bytes, Bytes>(txn, Some(name)));
        heed::Result::Ok(CommitOrAbort::<_, ()>::Commit(created))
    })?;
    Ok(created.unwrap_commit().into_iter().collect::<Result<_, _>>()?)
}

impl Tables {
    pub(super) const COUNT: u32 = NAMES.len() as u32;

    pub(super) fn open(env: &Env<WithoutTls>) -> Result<Self> {
        // A read is tried first, so that opening never waits behind another process's write.
        let found = find(env)?.into_iter().collect::<Option<Vec<_>>>().map_or_else(|| create(env), Ok)?;
        Ok(Self {
            meta: found[0].remap_types(),
            sessions: Table(found[1].remap_types()),
            memories: Table(found[2].remap_types()),
            placements: Table(found[3].remap_types()),
            projects: Table(found[4].remap_types()),
            journal: found[5].remap_types(),
            senses: found[6],
            messages: found[7].remap_types(),
            message_vectors: found[8].remap_types(),
            turns: found[9].remap_types(),
            undone: found[10].remap_types(),
            given: Table(found[11].remap_types()),
            cards: found[12].remap_types(),
            signs: found[13],
            all: found.into_iter().map(Some).collect(),
        })
    }
}

impl<T: Serialize + DeserializeOwned + 'static> Table<T> {
    /// `None` deletes the record.
    pub fn set(&self, txn: &mut RwTxn, id: Id, record: Option<&T>) -> Result<()> {
        match record {
            Some(record) => self.0.put(txn, id.as_bytes(), record)?,
            None => drop(self.0.delete(txn, id.as_bytes())?),
        }
        Ok(())
    }

    pub fn get(&self, txn: &RoTxn, id: Id) -> Result<Option<T>> {
        Ok(self.0.get(txn, id.as_bytes())?)
    }

    pub fn count(&self, txn: &RoTxn) -> Result<usize> {
        Ok(self.0.len(txn)? as usize)
    }

    pub fn ids(&self, txn: &RoTxn) -> Result<Vec<Id>> {
        let rows = self.0.remap_data_type::<DecodeIgnore>().iter(txn)?;
        rows.map(|row| Ok(Id::from_bytes(row?.0).unwrap_or_default())).collect()
    }

    pub fn all(&self, txn: &RoTxn) -> Result<Vec<(Id, T)>> {
        self.0
            .iter(txn)?
            .map(|row| Ok(row.map(|(key, record)| (Id::from_bytes(key).unwrap_or_default(), record))?))
            .collect()
    }
}
