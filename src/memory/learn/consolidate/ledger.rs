//! Entries, goals and tallies: adding them, and mending wrong ones.

use jiff::SignedDuration;

use super::Consolidator;
use super::filing::{Books, same_category, same_dimension};
use crate::domain::{Form, Memory, Outcome, Quantity, Unit};
use crate::memory::learn::Proposal;
use crate::memory::note::Note;
use crate::text::{amounts, pattern};

/// "That was 14" reaches no further back than this.
const CORRECTION_WINDOW: SignedDuration = SignedDuration::from_hours(24 * 14);

impl Consolidator<'_> {
    pub(super) fn log_entry(&mut self, proposal: &Proposal) {
        let new = self.filled_in(proposal);
        let session = |note: &Note| note.memory.sources.first().map(|source| source.session);
        let another = new
            .memory
            .sources
            .iter()
            .any(|source| pattern!(r"(?i)\b(?:another|again|second|more)\b").is_match(&source.quote));
        // The same amount for the same thing twice in one chat is one purchase mentioned twice.
        let retold = |old: &Note| {
            !another
                && session(old) == session(&new)
                && !old.shares_message_with(&new)
                && old.memory.text == new.memory.text
        };
        match self.best(proposal, 1.0, |old| f32::from(retold(old))) {
            Some(entry) => self.confirm(entry, proposal),
            None => self.add(new),
        }
    }

    pub(super) fn correct_entry(&mut self, proposal: &Proposal) {
        let Some(corrected) = proposal.note.memory.amount().cloned() else { return };
        let quote = proposal.note.memory.sources.first().map_or("", |source| &source.quote);
        let wrong =
            amounts::find(quote).into_iter().map(|found| found.quantity.value).find(|&value| value != corrected.value);
        let fits = |known: &Quantity| {
            corrected.unit == Unit::Bare || known.unit == Unit::Bare || corrected.unit.converts_to(&known.unit)
        };
        let score = |old: &Note| match old.memory.amount() {
            Some(known) if fits(known) => {
                self.recency(proposal, old)
                    + 2.0 * f32::from(wrong == Some(known.value))
                    + f32::from(same_category(old, &proposal.note))
            }
            _ => 0.0,
        };
        let Some(old) = self.best(proposal, 1.0, score).and_then(|id| self.bank.get(id)) else {
            return self.log_entry(proposal);
        };
        let said = &proposal.note.memory;
        let mut memory =
            Memory { id: said.id, learnt: said.learnt, sources: said.sources.clone(), ..old.memory.clone() };
        if let Form::Entry { amount } | Form::Goal { amount, .. } = &mut memory.form {
            let before = amount.clone();
            *amount = if corrected.unit == Unit::Bare {
                Quantity::new(corrected.value, before.unit.clone())
            } else {
                corrected
            };
            memory.text = memory.text.replace(&before.value.to_string(), &amount.value.to_string());
        }
        memory.describe_entry();
        self.replace(old.memory.id, Outcome::Corrected, proposal, Note::new(memory, old.sense.clone()));
    }

    /// "Scrap that last coffee". Tells whether an entry was meant.
    pub(super) fn delete_entry(&mut self, proposal: &Proposal) -> bool {
        let said = &proposal.note;
        let figures: Vec<_> = amounts::find(&said.memory.text).into_iter().map(|found| found.quantity.value).collect();
        let about_the_log =
            pattern!(r"(?i)\b(?:entry|log\w*|refund\w*|twice|duplicate|last)\b").is_match(&said.memory.text);
        let score = |old: &Note| match &old.memory.form {
            Form::Entry { amount } if figures.contains(&amount.value) => 1.0 + self.recency(proposal, old),
            Form::Entry { .. } if about_the_log && (said.key.is_empty() || old.key.shared(&said.terms) > 0) => {
                self.recency(proposal, old)
            }
            _ => 0.0,
        };
        let entry = self.best(proposal, 1.0, score);
        entry.inspect(|&entry| self.retire(entry, Outcome::Corrected, proposal, None)).is_some()
    }

    pub(super) fn set_goal(&mut self, proposal: &Proposal) {
        let mut new = self.filled_in(proposal);
        let is_same = |old: &Note| {
            matches!(old.memory.form, Form::Goal { .. })
                && same_category(old, &new)
                && same_dimension(&old.memory, &new.memory)
        };
        let Some(old) = self.best(proposal, 1.0, |old| f32::from(is_same(old))).and_then(|id| self.bank.get(id)) else {
            return self.add_unless_overtaken(new.clone(), is_same);
        };
        if let (Form::Goal { per, .. }, Form::Goal { per: before, .. }) = (&mut new.memory.form, &old.memory.form) {
            *per = per.or(*before);
        }
        if old.memory.form == new.memory.form {
            self.confirm(old.memory.id, proposal)
        } else {
            self.replace(old.memory.id, Outcome::Replaced, proposal, new)
        }
    }

    pub(super) fn open_tally(&mut self, proposal: &Proposal) {
        let is_same = |old: &Note| f32::from(old.memory.form == Form::Tally && same_category(old, &proposal.note));
        match self.best(proposal, 1.0, is_same) {
            Some(tally) => self.confirm(tally, proposal),
            None => self.add(proposal.note.clone()),
        }
    }

    fn filled_in(&self, proposal: &Proposal) -> Note {
        Books::of(self.earlier(proposal)).file(proposal)
    }

    /// From 1 to 1.5 within the window, the higher the more recent, and 0 outside it.
    fn recency(&self, proposal: &Proposal, old: &Note) -> f32 {
        let age = proposal.note.memory.learnt.duration_since(old.memory.learnt);
        let session = proposal.note.memory.sources.first().map(|source| source.session);
        let position = old.memory.sources.first().filter(|source| Some(source.session) == session).map_or(0.0, |_| 0.2);
        if age > CORRECTION_WINDOW { 0.0 } else { 1.3 + position - 0.3 * age.div_duration_f32(CORRECTION_WINDOW) }
    }
}
