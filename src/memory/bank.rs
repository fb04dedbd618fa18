//! Everything but the archive, held in memory. A copy is cheap, so a preview is made by changing a copy, and a commit
//! writes whatever differs from the original.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use heed::{RoTxn, RwTxn};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::note::Note;
use super::recall::Policy;
use super::semantic::{self, Semantic};
use crate::domain::{
    Feedback, Id, Memory, Message, Operation, Placement, Project, Provenance, Session, Source, Vector,
};
use crate::models::reader::Sense;
use crate::store::{Store, Table};

pub const REDACTED: &str = "[…]";

#[derive(Clone, Debug)]
pub struct SessionNote {
    pub session: Session,
    /// What it was about; `None` until the embedder has seen it.
    pub topic: Option<Vector>,
}

/// What has been learnt about serving this user, beyond the memories.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Personal {
    pub feedback: Vec<Feedback>,
    /// The rewriter, if `tierce tune` has bettered the shipped one.
    pub policy: Option<Policy>,
    /// The llm engine's wording for semantic memories and the profile, by the id that their members give them.
    pub summaries: BTreeMap<Id, String>,
    /// The profile's embedding when Tiers 1 and 2 were last rescored.
    pub anchor: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Bank {
    notes: BTreeMap<Id, Arc<Note>>,
    pub sessions: BTreeMap<Id, Arc<SessionNote>>,
    pub projects: BTreeMap<Id, Project>,
    pub placements: BTreeMap<Id, Placement>,
    pub personal: Personal,
    derived: OnceLock<Arc<Derived>>,
}

/// Worked out from the notes when first needed, so it can never lag behind them.
struct Derived {
    citing: HashMap<Id, Vec<Id>>,
    semantic: Vec<Semantic>,
    profile: Option<Vector>,
}

impl Bank {
    pub fn load(store: &Store, txn: &RoTxn) -> Result<Self> {
        let tables = &store.tables;
        let mut bank = Self {
            projects: tables.projects.all(txn)?.into_iter().collect(),
            placements: tables.placements.all(txn)?.into_iter().collect(),
            personal: store.meta(txn, "personal")?.unwrap_or_default(),
            ..Self::default()
        };
        for (id, memory) in tables.memories.all(txn)? {
            bank.put(Note::new(memory, Sense::from_bytes(tables.senses.get(txn, id.as_bytes())?.unwrap_or_default())));
        }
        for (id, session) in tables.sessions.all(txn)? {
            bank.put_session(session, tables.senses.get(txn, id.as_bytes())?.map(Vector::from_bytes));
        }
        Ok(bank)
    }

    /// Writes what differs from `old`. With a label, changes to memories are logged as one undoable operation.
    pub fn save(&self, old: &Self, label: Option<&str>, store: &Store, txn: &mut RwTxn) -> Result<()> {
        let tables = &store.tables;
        let mut before = Vec::new();
        for (id, note) in differences(&old.notes, &self.notes, Arc::ptr_eq) {
            tables.memories.set(txn, id, note.map(|note| &note.memory))?;
            match note {
                Some(note) => tables.senses.put(txn, id.as_bytes(), &note.sense.to_bytes())?,
                None => drop(tables.senses.delete(txn, id.as_bytes())?),
            }
            before.push((id, old.get(id).map(|note| note.memory.clone())));
        }
        if let Some(label) = label.filter(|_| !before.is_empty()) {
            tables.undone.clear(txn)?;
            let number = tables.journal.len(txn)? as u32;
            tables.journal.put(txn, &number, &Operation { at: Timestamp::now(), label: label.to_owned(), before })?;
        }
        for (id, note) in differences(&old.sessions, &self.sessions, Arc::ptr_eq) {
            tables.sessions.set(txn, id, note.map(|note| &note.session))?;
            match note.and_then(|note| note.topic.as_ref()) {
                Some(topic) => tables.senses.put(txn, id.as_bytes(), topic.as_bytes())?,
                None => drop(tables.senses.delete(txn, id.as_bytes())?),
            }
        }
        save_plain(&tables.projects, txn, &old.projects, &self.projects)?;
        save_plain(&tables.placements, txn, &old.placements, &self.placements)?;
        if self.personal != old.personal {
            store.set_meta(txn, "personal", &self.personal)?;
        }
        Ok(())
    }

    pub fn get(&self, id: Id) -> Option<&Note> {
        self.notes.get(&id).map(Arc::as_ref)
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.notes.values().map(Arc::as_ref)
    }

    pub fn live(&self) -> impl Iterator<Item = &Note> {
        self.notes().filter(|note| note.memory.is_live())
    }

    pub fn put(&mut self, note: Note) {
        self.derived.take();
        self.notes.insert(note.memory.id, Arc::new(note));
    }

    pub fn remove(&mut self, id: Id) {
        self.derived.take();
        self.notes.remove(&id);
        self.placements.remove(&id);
    }

    pub fn update(&mut self, id: Id, change: impl FnOnce(&mut Memory)) {
        if let Some(Note { mut memory, sense, .. }) = self.get(id).cloned() {
            change(&mut memory);
            self.put(Note::new(memory, sense));
        }
    }

    pub fn put_session(&mut self, session: Session, topic: Option<Vector>) {
        self.sessions.insert(session.id, Arc::new(SessionNote { session, topic }));
    }

    pub fn update_session(&mut self, id: Id, change: impl FnOnce(&mut SessionNote)) {
        if let Some(note) = self.sessions.get_mut(&id) {
            change(Arc::make_mut(note));
        }
    }

    pub fn provenance(&self, session: Id) -> Provenance {
        self.sessions.get(&session).map(|note| note.session.provenance).unwrap_or_default()
    }

    /// Oldest first.
    pub fn sessions_in_order(&self) -> Vec<&SessionNote> {
        let mut sessions: Vec<&SessionNote> = self.sessions.values().map(Arc::as_ref).collect();
        sessions.sort_by_key(|note| note.session.started.timestamp());
        sessions
    }

    /// The memories that quote a message, were retired by it, or hide part of it.
    pub fn citing(&self, message: Id) -> impl Iterator<Item = &Note> {
        self.derived().citing.get(&message).into_iter().flatten().filter_map(|&id| self.get(id))
    }

    /// The last memory in the chain of those that replaced this one.
    pub fn latest_version<'a>(&'a self, note: &'a Note, stop: impl Fn(&Note) -> bool) -> &'a Note {
        let next = |note: &&'a Note| self.get(note.memory.retired.as_ref().filter(|_| !stop(note))?.successor?);
        std::iter::successors(Some(note), next).take(self.notes.len()).last().unwrap_or(note)
    }

    /// The message with a mark in place of what has been forgotten and, if it is to leave the machine, what is private.
    pub fn redacted(&self, message: &Message, leaves_machine: bool) -> String {
        let hides = |note: &&Note| note.memory.forgotten.is_some() || (note.memory.private && leaves_machine);
        let sources = self.citing(message.id).filter(hides).flat_map(|note| spans(&note.memory));
        let mut hidden: Vec<_> =
            sources.filter(|source| source.message == message.id).map(|source| &source.span).collect();
        hidden.sort_by_key(|span| span.start);
        let (mut text, mut from) = (String::new(), 0);
        for span in hidden {
            if let Some(before) = message.text.get(from..span.start) {
                text += before;
                text += REDACTED;
            }
            from = from.max(span.end);
        }
        text + message.text.get(from..).unwrap_or_default()
    }

    /// Whether the words have been forgotten, so that nothing may be learnt from them.
    pub fn has_forgotten(&self, said: &Source) -> bool {
        let forgotten = self.citing(said.message).filter(|note| note.memory.forgotten.is_some());
        forgotten.flat_map(|note| spans(&note.memory)).any(|source| source.overlaps(said.message, &said.span))
    }

    pub fn semantic(&self) -> &[Semantic] {
        &self.derived().semantic
    }

    pub fn profile_vector(&self) -> Option<&Vector> {
        self.derived().profile.as_ref()
    }

    fn derived(&self) -> &Derived {
        self.derived.get_or_init(|| {
            let mut citing: HashMap<Id, Vec<Id>> = HashMap::new();
            for note in self.notes() {
                spans(&note.memory).for_each(|source| citing.entry(source.message).or_default().push(note.memory.id));
            }
            Arc::new(Derived { citing, semantic: semantic::aggregate(self), profile: super::profile::embedding(self) })
        })
    }
}

/// Every span of the archive that shares this memory's standing.
pub fn spans(memory: &Memory) -> impl Iterator<Item = &Source> {
    let ending = memory.retired.iter().flat_map(|retired| &retired.source);
    memory.sources.iter().chain(ending).chain(memory.forgotten.iter().flat_map(|forgotten| &forgotten.echoes))
}

fn differences<'a, T>(
    old: &'a BTreeMap<Id, T>,
    new: &'a BTreeMap<Id, T>,
    same: impl Fn(&T, &T) -> bool,
) -> impl Iterator<Item = (Id, Option<&'a T>)> {
    let removed = old.keys().filter(|id| !new.contains_key(id)).map(|&id| (id, None));
    new.iter()
        .filter(move |(id, value)| !old.get(id).is_some_and(|old| same(old, value)))
        .map(|(&id, value)| (id, Some(value)))
        .chain(removed)
}

fn save_plain<T: Serialize + DeserializeOwned + PartialEq + 'static>(
    table: &Table<T>,
    txn: &mut RwTxn,
    old: &BTreeMap<Id, T>,
    new: &BTreeMap<Id, T>,
) -> Result<()> {
    differences(old, new, T::eq).try_for_each(|(id, record)| table.set(txn, id, record))
}
