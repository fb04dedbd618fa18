//! What the user does to memories directly. Each step is logged and can be undone.

use anyhow::{Context, Result, bail, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::bank::Bank;
use super::learn::{self, Intent, Learner, Proposal, extract};
use super::note::Note;
use super::{Memories, Messages, settle};
use crate::domain::{Feedback, Form, Id, Memory, Moment, Origin, Quantity, Stance, Unit};
use crate::models::reader::{Act, Acts, Sense};
use crate::text::dates::{Calendar, Lean};
use crate::text::{amounts, secrets};

impl Memories {
    /// The one memory whose id starts with `prefix`.
    pub fn resolve(&mut self, prefix: &str) -> Result<Id> {
        let matching: Vec<Id> =
            self.bank()?.notes().map(|note| note.memory.id).filter(|id| id.starts_with(prefix)).collect();
        match matching[..] {
            [id] => Ok(id),
            [] => bail!("no memory has the id `{prefix}`; `tierce memory list` shows the ids"),
            _ => bail!("{} memories have ids that start with `{prefix}`; give more of the id", matching.len()),
        }
    }

    pub fn get(&mut self, id: Id) -> Result<Memory> {
        memory(self.bank()?, id)
    }

    /// Keeps the text as it is, secrets included, since the user asks for exactly that.
    pub fn add(&mut self, text: &str, now: &ZonedDateTime) -> Result<Memory> {
        let mut proposal = self.understand(text, now)?;
        proposal.intent = Intent::Add;
        let settings = self.settings.clone();
        self.change(Some("add a memory"), |bank, store, txn| {
            Learner { archive: &Messages(store, txn), settings: &settings }.consolidate(bank, &[&proposal], None)?;
            if bank.get(proposal.note.memory.id).is_none() {
                // It only repeated a known memory, which the user has now put in their own words.
                let repeated = bank
                    .live()
                    .max_by(|a, b| likeness(a, &proposal).total_cmp(&likeness(b, &proposal)))
                    .map(|note| note.memory.id);
                proposal.note.memory.id = repeated.context("nothing was added")?;
            }
            let Memory { id, text, private, .. } = proposal.note.memory;
            bank.update(id, |memory| {
                (memory.text, memory.origin, memory.private) = (text, Origin::Edited, memory.private || private)
            });
            settle(bank, now.timestamp(), &settings);
            memory(bank, id)
        })
    }

    /// The memory keeps its id, and takes its stance, amount or date from the new text.
    pub fn edit(&mut self, id: Id, text: &str, now: &ZonedDateTime) -> Result<Memory> {
        let old = self.bank()?.get(id).cloned().context("that memory no longer exists")?;
        let note = self.reworded(old, text, now)?;
        self.alter("edit a memory", id, |bank, _| {
            bank.put(note);
            Ok(())
        })
    }

    pub fn reworded(&self, old: Note, text: &str, now: &ZonedDateTime) -> Result<Note> {
        let Note { memory: read, sense, .. } = self.understand(text, now)?.note;
        let mut memory = Memory {
            text: text.trim().to_owned(),
            origin: Origin::Edited,
            certainty: 1.0,
            private: old.memory.private || read.private,
            ..old.memory
        };
        let calendar = |lean| Calendar { today: now.date(), week_start: self.settings.calendar.week_start, lean };
        let date = |lean| calendar(lean).find(text).pop().map(|mention| mention.period);
        match &mut memory.form {
            Form::Entry { amount } | Form::Goal { amount, .. } => {
                let typed = amounts::find(text)
                    .pop()
                    .context("an entry or goal needs an amount, such as \"lunch: €12.50\"")?
                    .quantity;
                *amount =
                    if typed.unit == Unit::Bare { Quantity { unit: amount.unit.clone(), ..typed } } else { typed };
                memory.held = date(Lean::Past).map_or(memory.held, |period| period.last);
                if !text.contains(memory.category()) {
                    (memory.subject, memory.value) = (read.subject, read.value);
                }
            }
            Form::Event { dated } => {
                if let Some(period) = date(Lean::Future) {
                    (*dated, memory.held, memory.expires) = (true, period.first, Some(period.last));
                }
                memory.value = read.value;
            }
            form => {
                if let (Form::Taste { stance, .. }, Some(said)) = (
                    form,
                    stated_stance(text).or(if let Form::Taste { stance, .. } = read.form {
                        Some(stance)
                    } else {
                        None
                    }),
                ) {
                    *stance = said;
                }
                memory.value = memory.value.filter(|value| text.contains(value.as_str())).or(read.value);
            }
        }
        let sense =
            if sense.is_blank() { sense } else { Sense { areas: sense.areas.union(&old.sense.areas), ..sense } };
        Ok(Note::new(memory, sense))
    }

    /// To the bin, along with its sentences and the replies that echoed it.
    pub fn forget(&mut self, id: Id) -> Result<Memory> {
        self.alter("forget a memory", id, |bank, archive| learn::bin(bank, archive, id, Timestamp::now()))
    }

    /// Out of the bin, with whatever went in at the same moment.
    pub fn restore(&mut self, id: Id) -> Result<Memory> {
        self.alter("restore a memory", id, |bank, _| {
            let binned = |memory: &Memory| memory.forgotten.as_ref().map(|forgotten| forgotten.at);
            let at = binned(&memory(bank, id)?).context("that memory is not in the bin")?;
            let versions = bank.notes().filter(|note| {
                binned(&note.memory) == Some(at)
                    && bank.latest_version(note, |version| version.memory.id == id).memory.id == id
            });
            for id in versions.map(|note| note.memory.id).collect::<Vec<_>>() {
                bank.update(id, |memory| memory.forgotten = None);
            }
            Ok(())
        })
    }

    pub fn set(&mut self, label: &str, id: Id, change: impl FnOnce(&mut Memory)) -> Result<Memory> {
        self.alter(label, id, |bank, _| {
            bank.update(id, change);
            Ok(())
        })
    }

    /// Reverses the last logged operation, and names it.
    pub fn undo(&mut self) -> Result<String> {
        let settings = self.settings.clone();
        self.change(None, |bank, store, txn| {
            let (number, operation) = store.tables.journal.last(txn)?.context("there is nothing to undo")?;
            store.tables.journal.delete(txn, &number)?;
            for (id, before) in operation.before {
                let Some(memory) = before else {
                    bank.remove(id);
                    continue;
                };
                let sense = bank
                    .get(id)
                    .filter(|note| note.memory.text == memory.text)
                    .map_or_else(Sense::blank, |note| note.sense.clone());
                bank.put(Note::new(memory, sense));
                bank.placements.remove(&id);
            }
            settle(bank, Timestamp::now(), &settings);
            Ok(operation.label)
        })
    }

    pub fn give_feedback(&mut self, memory: Id, query: &str, helpful: bool) -> Result<()> {
        self.change(None, |bank, _, _| {
            bank.personal.feedback.retain(|known| known.memory != memory || known.query != query);
            bank.personal.feedback.push(Feedback { query: query.to_owned(), memory, helpful, at: Timestamp::now() });
            Ok(())
        })
    }

    fn alter(&mut self, label: &str, id: Id, work: impl FnOnce(&mut Bank, &Messages) -> Result<()>) -> Result<Memory> {
        let settings = self.settings.clone();
        self.change(Some(label), |bank, store, txn| {
            work(bank, &Messages(store, txn))?;
            // Touching it is an access, so it competes for a tier again.
            bank.placements.entry(id).and_modify(|placement| placement.tier = 1);
            let altered = memory(bank, id);
            settle(bank, Timestamp::now(), &settings);
            altered
        })
    }

    /// The structure that the local engine finds in the text, around the text exactly as it was typed.
    fn understand(&self, text: &str, now: &ZonedDateTime) -> Result<Proposal> {
        let text = text.trim();
        ensure!(!text.is_empty(), "a memory needs some text");
        let read = self
            .reader
            .as_deref()
            .map(|reader| extract::on_request(reader, text, now, self.settings.calendar.week_start))
            .transpose()?
            .flatten();
        let mut proposal = read.unwrap_or_else(|| {
            let note =
                Note::new(Memory::new(Id::random(), Form::Statement, String::new(), Moment::from(now)), Sense::blank());
            Proposal {
                intent: Intent::Add,
                note,
                acts: Acts::only(Act::Fact),
                confidence: 1.0,
                old: Vec::new(),
                target: None,
                around: Default::default(),
            }
        });
        let Note { memory, sense, .. } = proposal.note;
        let expires = memory.expires.filter(|_| memory.form != Form::Statement);
        proposal.note = Note::new(
            Memory {
                text: text.to_owned(),
                origin: Origin::Edited,
                importance: memory.importance.max(0.7),
                private: !secrets::find(text).is_empty(),
                expires,
                ..memory
            },
            sense,
        );
        Ok(proposal)
    }
}

/// In the form that tastes are listed in, which is what the user will be editing.
fn stated_stance(text: &str) -> Option<Stance> {
    let found = crate::text::pattern!(r"(?i)\b(dis)?likes\b").captures(text)?;
    Some(if found.get(1).is_some() { Stance::Dislikes } else { Stance::Likes })
}

fn likeness(note: &Note, proposal: &Proposal) -> f32 {
    note.terms.likeness(&proposal.note.terms) + note.key.likeness(&proposal.note.key)
}

fn memory(bank: &Bank, id: Id) -> Result<Memory> {
    bank.get(id).map(|note| note.memory.clone()).context("that memory no longer exists")
}
