//! Memories in words of the user's own. Each step is logged and can be undone.

use anyhow::{Context, Result, bail, ensure};
use jiff::{Timestamp, ZonedDateTime};

use super::bank::Bank;
use super::learn::{Intent, Learner, Proposal, extract};
use super::note::Note;
use super::{Archive, Memories, settle};
use crate::domain::{Feedback, Form, Id, Memory, Moment, Origin, Quantity, Stance, Unit};
use crate::models::reader::Sense;
use crate::text::dates::{Calendar, Lean};
use crate::text::{amounts, secrets};

pub const GONE: &str = "that memory no longer exists, or is from this session and waits for its review";
const LONGEST: usize = 100_000;

impl Memories {
    /// The one memory whose id starts with `prefix`.
    pub fn resolve(&mut self, prefix: &str) -> Result<Id> {
        let mut matching = self.ids()?;
        matching.retain(|id| id.starts_with(prefix));
        match matching[..] {
            [id] => Ok(id),
            [] => bail!("no memory has the id `{prefix}`; `tierce memory list` shows the ids"),
            _ => bail!("{} memories have ids that start with `{prefix}`; give more of the id", matching.len()),
        }
    }

    pub fn get(&mut self, id: Id) -> Result<Memory> {
        memory(&self.bank_with(&[id])?, id)
    }

    /// Keeps the text as it is, secrets included, since the user asks for exactly that.
    pub fn add(&mut self, text: &str, now: &ZonedDateTime) -> Result<Memory> {
        let proposal = self.understand(text, now)?;
        self.keep("add a memory", proposal)
    }

    /// Adds a memory that comes from no chat. Gives the known one if it only repeats that.
    pub(super) fn keep(&mut self, label: &str, mut proposal: Proposal) -> Result<Memory> {
        proposal.intent = Intent::Add;
        let settings = self.settings.clone();
        self.change(Some(label), |bank, store, txn| {
            Learner { archive: Archive(store, txn), settings: &settings }.consolidate(bank, &[&proposal], None)?;
            let Memory { id, text, private, origin, learnt, .. } = proposal.note.memory.clone();
            let repeated = || bank.live().max_by(|a, b| likeness(a, &proposal).total_cmp(&likeness(b, &proposal)));
            let id = bank.get(id).or_else(repeated).context("nothing was added")?.memory.id;
            if origin == Origin::Edited {
                bank.update(id, |memory| {
                    (memory.text, memory.origin, memory.private) = (text, origin, memory.private || private)
                });
            }
            settle(bank, Archive(store, txn), learnt, &settings)?;
            memory(bank, id)
        })
    }

    /// The memory keeps its id, and takes its stance, amount or date from the new text.
    pub fn edit(&mut self, id: Id, text: &str, now: &ZonedDateTime) -> Result<Memory> {
        let old = self.bank_with(&[id])?.get(id).cloned().context(GONE)?;
        let note = self.reworded(old, text, now)?;
        self.alter("edit a memory", &[id], |bank, _| {
            bank.put(note);
            Ok(())
        })?;
        self.get(id)
    }

    pub fn reworded(&self, old: Note, text: &str, now: &ZonedDateTime) -> Result<Note> {
        let Note { memory: read, sense, .. } = self.understand(text, now)?.note;
        let mut memory = Memory {
            text: text.trim().to_owned(),
            origin: Origin::Edited,
            certainty: 1.0,
            unreviewed_from: None,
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

    pub fn give_feedback(&mut self, memory: Id, query: &str, helpful: bool) -> Result<()> {
        self.change(None, |bank, _, _| {
            bank.personal.feedback.retain(|known| known.memory != memory || known.query != query);
            bank.personal.feedback.push(Feedback { query: query.to_owned(), memory, helpful, at: Timestamp::now() });
            Ok(())
        })
    }

    /// The structure that the local engine finds in the text, around the text exactly as it was typed.
    pub(super) fn understand(&self, text: &str, now: &ZonedDateTime) -> Result<Proposal> {
        let text = text.trim();
        ensure!(!text.is_empty(), "a memory needs some text");
        ensure!(
            text.len() <= LONGEST,
            "a memory may have at most {LONGEST} bytes; keep a long text in a file, and attach it"
        );
        let read = self
            .reader
            .as_deref()
            .map(|reader| extract::on_request(reader, text, now, self.settings.calendar.week_start))
            .transpose()?
            .flatten();
        let mut proposal = read.unwrap_or_else(|| {
            let note =
                Note::new(Memory::new(Id::random(), Form::Statement, String::new(), Moment::from(now)), Sense::blank());
            Proposal::plain(Intent::Add, note)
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
    bank.get(id).map(|note| note.memory.clone()).context(GONE)
}
