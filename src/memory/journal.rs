//! Undo and redo. Both logs are in the store, so they outlast the process.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::note::Note;
use super::{Archive, Memories, settle};
use crate::domain::Operation;
use crate::models::reader::Sense;

impl Memories {
    /// Reverses the last logged operation, and names it.
    pub fn undo(&mut self) -> Result<String> {
        self.step(true)
    }

    /// Does the last undone operation again, unless something else has been done since.
    pub fn redo(&mut self) -> Result<String> {
        self.step(false)
    }

    fn step(&mut self, back: bool) -> Result<String> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            let tables = &store.tables;
            let (from, to, verb) = if back {
                (&tables.journal, &tables.undone, "undo")
            } else {
                (&tables.undone, &tables.journal, "redo")
            };
            let (number, operation) = from.last(txn)?.with_context(|| format!("there is nothing to {verb}"))?;
            from.delete(txn, &number)?;
            bank.fetch(Archive(store, txn), operation.before.iter().map(|(id, _)| *id))?;
            let mut reverse = Vec::new();
            for (id, wanted) in operation.before {
                let present = bank.get(id).cloned();
                bank.remove(id);
                if let Some(memory) = wanted {
                    let unchanged = present.as_ref().filter(|note| note.memory.text == memory.text);
                    bank.put(Note::new(memory, unchanged.map_or_else(Sense::blank, |note| note.sense.clone())));
                }
                reverse.push((id, present.map(|note| note.memory)));
            }
            store.push_operation(
                txn,
                to,
                &Operation { before: reverse, label: operation.label.clone(), ..operation },
            )?;
            settle(bank, Archive(store, txn), Timestamp::now(), &settings)?;
            Ok(operation.label)
        })
    }
}
