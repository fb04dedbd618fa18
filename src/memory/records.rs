//! Whole records in and out, for import and export.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::bank::{Bank, Personal};
use super::note::Note;
use super::{Memories, settle};
use crate::domain::{Id, Memory, Message, Placement, Project, Session, SessionStatus};
use crate::models::reader::Sense;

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
        let bank = &self.bank;
        for note in bank.sessions_in_order() {
            write(Record::Session {
                session: note.session.clone(),
                messages: store.transcript(&txn, note.session.id)?,
            })?;
        }
        for note in bank.notes() {
            write(Record::Memory {
                memory: Box::new(note.memory.clone()),
                placement: bank.placements.get(&note.memory.id).cloned(),
            })?;
        }
        bank.projects.values().try_for_each(|project| write(Record::Project { project: project.clone() }))?;
        write(Record::Personal { personal: bank.personal.clone() })
    }

    /// Adds what is new in the records, in one transaction.
    pub fn store_records(&mut self, records: Vec<Record>, stored: &mut Stored) -> Result<()> {
        *stored = self.change(None, |bank, store, txn| {
            let mut stored = *stored;
            for record in records {
                match record {
                    Record::Session { session, messages } => {
                        let known = bank.sessions.get(&session.id).map(|note| note.session.status);
                        let mut have: HashSet<Id> =
                            store.transcript(txn, session.id)?.into_iter().map(|message| message.id).collect();
                        let before = stored.messages;
                        for message in messages
                            .into_iter()
                            .filter(|message| known != Some(SessionStatus::Purged) && have.insert(message.id))
                        {
                            store.append(txn, &Message { session: session.id, ..message })?;
                            stored.messages += 1;
                        }
                        if known.is_none() {
                            stored.sessions += 1;
                            bank.put_session(session, None);
                        } else if stored.messages > before {
                            bank.update_session(session.id, |note| {
                                (note.session.status, note.session.learnt) =
                                    (session.status, note.session.learnt.max(session.learnt))
                            });
                        }
                    }
                    Record::Memory { memory, placement } => {
                        stored.memories += usize::from(merge_memory(bank, *memory, placement))
                    }
                    Record::Project { project } => {
                        bank.projects.entry(project.id).or_insert(project);
                    }
                    Record::Personal { personal } => merge_personal(&mut bank.personal, personal),
                }
            }
            Ok(stored)
        })?;
        Ok(())
    }

    /// After records from another store have been merged in.
    pub fn settle(&mut self) -> Result<()> {
        let settings = self.settings.clone();
        self.change(None, |bank, _, _| {
            let latest = bank.placements.values().map(|placement| placement.last_used).max();
            settle(bank, latest.unwrap_or_else(jiff::Timestamp::now), &settings);
            Ok(())
        })
    }
}

/// Tells whether it was new. Of two versions, the one further along wins, so nothing forgotten comes back.
fn merge_memory(bank: &mut Bank, memory: Memory, placement: Option<Placement>) -> bool {
    let progress = |memory: &Memory| (memory.forgotten.is_some(), memory.retired.is_some(), memory.origin);
    let (id, known) = (memory.id, bank.get(memory.id).map(|note| progress(&note.memory)));
    if known.is_none_or(|known| progress(&memory) > known) {
        bank.placements.extend(placement.map(|placement| (id, placement)));
        bank.put(Note::new(memory, Sense::blank()));
    }
    known.is_none()
}

fn merge_personal(own: &mut Personal, other: Personal) {
    let feedback: Vec<_> = other.feedback.into_iter().filter(|feedback| !own.feedback.contains(feedback)).collect();
    own.feedback.extend(feedback);
    own.summaries.extend(other.summaries);
    own.policy = own.policy.take().or(other.policy);
    if own.anchor.is_empty() {
        own.anchor = other.anchor;
    }
}
