//! The named databases of format 1. Records are JSON; vectors are a signed byte a dimension.

use anyhow::Result;
use heed::byteorder::BigEndian;
use heed::types::{Bytes, SerdeJson, Str, U32, Unit};
use heed::{CommitOrAbort, Database, Env, RoTxn, RwTxn, WithoutTls};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::{Id, Memory, Message, Operation, Placement, Project, Session};

/// Keyed by a number that rises with each record.
type Log<T> = Database<'static, U32<BigEndian>, T>;

/// JSON records keyed by id.
pub struct Table<T>(Database<'static, Bytes, SerdeJson<T>>);

pub struct Tables {
    pub meta: Database<'static, Str, Bytes>,
    pub sessions: Table<Session>,
    pub memories: Table<Memory>,
    pub placements: Table<Placement>,
    pub projects: Table<Project>,
    pub journal: Log<SerdeJson<Operation>>,
    /// What would reverse each undo since the last change.
    pub undone: Log<SerdeJson<Operation>>,
    /// What each reply was given, by the reply's id.
    pub given: Table<serde_json::Value>,
    /// The vectors of memories and sessions, by id.
    pub senses: Database<'static, Bytes, Bytes>,
    pub(super) messages: Log<SerdeJson<Message>>,
    pub(super) message_vectors: Log<Bytes>,
    /// A session's id followed by the number of one of its messages.
    pub(super) turns: Database<'static, Bytes, Unit>,
}

impl Tables {
    const NAMES: [&str; 12] = [
        "meta",
        "sessions",
        "memories",
        "placements",
        "projects",
        "journal",
        "senses",
        "messages",
        "message_vectors",
        "turns",
        "undone",
        "given",
    ];
    pub(super) const COUNT: u32 = Self::NAMES.len() as u32;

    pub(super) fn open(env: &Env<WithoutTls>) -> Result<Self> {
        // A read is tried first, so that opening never waits behind another process's write.
        let opened = env.open_databases_and_commit(env.read_txn()?, |opener, txn| {
            let found = Self::NAMES.map(|name| opener.open_database::<Bytes, Bytes>(txn, Some(name)));
            heed::Result::Ok(CommitOrAbort::<_, ()>::Commit(found))
        })?;
        let mut found =
            opened.unwrap_commit().into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
        if found.len() < Self::NAMES.len() {
            let created = env.create_databases_and_commit(env.write_txn()?, |opener, txn| {
                let created = Self::NAMES.map(|name| opener.create_database::<Bytes, Bytes>(txn, Some(name)));
                heed::Result::Ok(CommitOrAbort::<_, ()>::Commit(created))
            })?;
            found = created.unwrap_commit().into_iter().collect::<Result<_, _>>()?;
        }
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

    pub fn all(&self, txn: &RoTxn) -> Result<Vec<(Id, T)>> {
        self.0
            .iter(txn)?
            .map(|row| Ok(row.map(|(key, record)| (Id::from_bytes(key).unwrap_or_default(), record))?))
            .collect()
    }
}
