//! Whole records in and out, for import and export.

use std::collections::HashSet;

use anyhow::Result;
use heed::RwTxn;
use serde::{Deserialize, Serialize};

use super::bank::{Bank, Personal};
use super::merging::{fold_twins, merge_memory, merge_personal, merge_project, merge_session};
use super::{Archive, Memories, learn, settle};
use crate::domain::{Id, Memory, Message, Placement, Project, Session};
use crate::store::Store;

/// Vectors and indexes are left out, since they are worked out again.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "snake_case")]
pub enum Record {
    Session { session: Session, messages: Vec<Message> },
    Memory { memory: Box<Memory>, placement: Option<Placement> },
    Project { project: Project },
    Personal { personal: Personal },
}

/// How many of each were new.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Stored {
    pub sessions: usize,
    pub messages: usize,
    pub memories: usize,
}

impl Memories {
    pub fn export(&mut self, mut write: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let store = self.store()?;
        let txn = store.read()?;
        self.refresh(&store, &txn)?;
        let bank = self.load_whole(Archive(&store, &txn))?;
        for note in bank.sessions_in_order() {
            write(Record::Session {
                session: note.session.clone(),
                messages: store.transcript(&txn, note.session.id)?,
            })?;
        }
        for note in bank.notes() {
            write(Record::Memory {
                memory: Box::new(note.memory.clone()),
                placement: bank.placements().get(&note.memory.id).cloned(),
            })?;
        }
        bank.projects.values().try_for_each(|project| write(Record::Project { project: project.clone() }))?;
        write(Record::Personal { personal: bank.personal.clone() })
    }

    /// Adds what is new in the records, in one transaction. With `dry_run` it only counts.
    pub fn store_records(&mut self, records: Vec<Record>, stored: &mut Stored, dry_run: bool) -> Result<()> {
        let merge = |bank: &mut Bank, store: &Store, txn: &mut RwTxn, stored: &mut Stored| {
            for record in records {
                match record {
                    Record::Session { session, messages } => {
                        merge_session(bank, store, txn, session, messages, stored)?
                    }
                    Record::Memory { memory, placement } => {
                        bank.fetch(Archive(store, txn), [memory.id])?;
                        stored.memories += usize::from(merge_memory(bank, *memory, placement))
                    }
                    Record::Project { project } => merge_project(bank, Archive(store, txn), project)?,
                    Record::Personal { personal } => merge_personal(&mut bank.personal, personal),
                }
            }
            anyhow::Ok(*stored)
        };
        let mut counted = *stored;
        *stored = if dry_run {
            let (mut bank, store) = (self.bank_with(&[])?, self.store()?);
            merge(&mut bank, &store, &mut store.write()?, &mut counted)?
        } else {
            self.change(None, |bank, store, txn| merge(bank, store, txn, &mut counted))?
        };
        Ok(())
    }

    pub fn ids(&mut self) -> Result<Vec<Id>> {
        self.looking(|_, Archive(store, txn)| store.tables.memories.ids(txn))
    }

    /// After another store's records have been merged in. `own` are the memories that were here before.
    pub fn reconcile(&mut self, own: &HashSet<Id>) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            let archive = Archive(store, txn);
            bank.fetch_everything(archive)?;
            fold_twins(bank, own);
            // What another store has purged goes to the bin here, and from there off the disk.
            for id in bank.personal.purged.clone() {
                bank.get(id).is_some().then(|| learn::bin(bank, archive, id, jiff::Timestamp::now())).transpose()?;
            }
            learn::draw_all_insights(bank, archive)?;
            let latest = bank.placements().values().map(|placement| placement.last_used).max();
            settle(bank, Archive(store, txn), latest.unwrap_or_else(jiff::Timestamp::now), &settings)?;
            Ok(())
        })
    }
}
