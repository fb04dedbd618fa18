//! Writes what has changed in a bank to the store, with the catalogue and the undo log.

use std::collections::BTreeSet;

use anyhow::Result;
use heed::RwTxn;
use jiff::Timestamp;

use super::{Archive, Bank};
use crate::domain::{Id, Memory, Operation};
use crate::memory::cards;
use crate::store::Store;

/// Older steps can no longer be undone.
const MOST_UNDOABLE: u32 = 1000;

impl Bank {
    /// `old` is the bank that this began as a copy of. With a label, changes to memories are one undoable operation.
    pub fn save(&self, old: &Self, label: Option<&str>, store: &Store, txn: &mut RwTxn) -> Result<()> {
        let (tables, mut before) = (&store.tables, Vec::new());
        for &id in &self.touched_notes {
            before.extend(self.save_note(id, store, txn)?.map(|was| (id, was)));
        }
        if let Some(label) = label.filter(|_| !before.is_empty()) {
            tables.undone.clear(txn)?;
            let operation = Operation { at: Timestamp::now(), label: label.to_owned(), before };
            let number = store.push_operation(txn, &tables.journal, &operation)?;
            tables.journal.delete_range(txn, &(..(number + 1).saturating_sub(MOST_UNDOABLE)))?;
        }
        for note in self.touched_sessions.iter().filter_map(|&id| self.session(id)) {
            let id = note.session.id;
            let was = Archive(store, txn).session(id)?.as_ref().map(cards::of_session).unwrap_or_default();
            store.refile(txn, id, &was, &cards::of_session(note))?;
            tables.sessions.set(txn, id, Some(&note.session))?;
            match &note.topic {
                Some(topic) => tables.senses.put(txn, id.as_bytes(), topic.as_bytes())?,
                None => drop(tables.senses.delete(txn, id.as_bytes())?),
            }
        }
        for &id in old.projects.keys().chain(self.projects.keys()).collect::<BTreeSet<_>>() {
            if old.projects.get(&id) != self.projects.get(&id) {
                tables.projects.set(txn, id, self.projects.get(&id))?;
            }
        }
        if self.personal != old.personal {
            store.set_meta(txn, "personal", &self.personal)?;
        }
        Ok(())
    }

    /// If the memory itself has changed, gives what it was.
    fn save_note(&self, id: Id, store: &Store, txn: &mut RwTxn) -> Result<Option<Option<Memory>>> {
        let tables = &store.tables;
        let (old, was_placed) = (Archive(store, txn).note(id)?, tables.placements.get(txn, id)?);
        let (new, placement) = (self.get(id), self.placements.get(&id));
        let was_filed = old.as_ref().map(|note| cards::of_note(note, was_placed.as_ref())).unwrap_or_default();
        store.refile(txn, id, &was_filed, &new.map(|note| cards::of_note(note, placement)).unwrap_or_default())?;
        if was_placed.as_ref() != placement {
            tables.placements.set(txn, id, placement)?;
        }
        if old.as_ref().map(|note| &note.sense) != new.map(|note| &note.sense) {
            store.set_signs(txn, id, new.and_then(|note| cards::direction(&note.sense)).as_ref())?;
            match new {
                Some(note) => tables.senses.put(txn, id.as_bytes(), &note.sense.to_bytes())?,
                None => drop(tables.senses.delete(txn, id.as_bytes())?),
            }
        }
        let (old, new) = (old.map(|note| note.memory), new.map(|note| &note.memory));
        if old.as_ref() == new {
            return Ok(None);
        }
        tables.memories.set(txn, id, new).map(|()| Some(old))
    }
}
