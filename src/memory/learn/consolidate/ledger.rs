//! Entries and goals: filling in what a terse log leaves out, and mending wrong ones.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::Consolidator;
use crate::domain::{Area, Form, Memory, Outcome, Quantity, Unit};
use crate::memory::learn::Proposal;
use crate::memory::note::Note;
use crate::text::words::Terms;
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
        let Some(corrected) = amount(&proposal.note.memory).cloned() else { return };
        let quote = proposal.note.memory.sources.first().map_or("", |source| &source.quote);
        let wrong =
            amounts::find(quote).into_iter().map(|found| found.quantity.value).find(|&value| value != corrected.value);
        let fits = |known: &Quantity| {
            corrected.unit == Unit::Bare || known.unit == Unit::Bare || corrected.unit.converts_to(&known.unit)
        };
        let score = |old: &Note| match amount(&old.memory) {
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

    /// "6 hours today" takes its category, and "petrol 51.35" its currency, from what was logged before.
    fn filled_in(&self, proposal: &Proposal) -> Note {
        let Note { mut memory, mut sense, .. } = proposal.note.clone();
        let mut logged: Vec<&Note> = self.earlier(proposal).filter(|note| amount(&note.memory).is_some()).collect();
        logged.sort_by_key(|note| std::cmp::Reverse(note.memory.learnt));
        let unit = |note: &Note| amount(&note.memory).map(|amount| amount.unit.clone());
        let Some(said) = unit(&proposal.note) else { return proposal.note.clone() };
        let session = |memory: &Memory| memory.sources.first().map(|source| source.session);
        let follows = |note: &Note| {
            same_dimension(&note.memory, &memory)
                && (said.dimension().is_some() || session(&note.memory) == session(&memory))
        };
        let kin = (logged.iter().find(|note| {
            !note.key.is_empty() && note.key == proposal.note.key && same_dimension(&note.memory, &memory)
        }))
        .or_else(|| {
            logged.iter().find(|note| same_category(note, &proposal.note) && same_dimension(&note.memory, &memory))
        })
        .or_else(|| {
            logged
                .iter()
                .find(|note| memory.value.is_none() && (is_tallied_with(note, &proposal.note) || follows(note)))
        });
        if let Some(kin) = kin {
            memory.subject = kin.memory.subject.clone();
            memory.value = memory.value.or(kin
                .memory
                .value
                .clone()
                .filter(|_| memory.subject.is_none() || matches!(memory.form, Form::Goal { .. })));
            sense.areas = sense.areas.union(&kin.sense.areas);
        }
        if said == Unit::Bare {
            let mut currencies: BTreeMap<Unit, usize> = BTreeMap::new();
            logged
                .iter()
                .filter_map(|note| unit(note))
                .filter(Unit::is_money)
                .take(20)
                .for_each(|unit| *currencies.entry(unit).or_default() += 1);
            let usual = currencies
                .into_iter()
                .max_by_key(|(_, uses)| *uses)
                .map(|(unit, _)| unit)
                .filter(|_| sense.areas.of(Area::Money) > 0.4);
            if let (Some(unit), Form::Entry { amount } | Form::Goal { amount, .. }) =
                (kin.and_then(|kin| unit(kin)).or(usual), &mut memory.form)
            {
                amount.unit = unit;
            }
        }
        memory.describe_entry();
        Note::new(memory, sense)
    }

    /// From 1 to 1.5 within the window, the higher the more recent, and 0 outside it.
    fn recency(&self, proposal: &Proposal, old: &Note) -> f32 {
        let age = proposal.note.memory.learnt.duration_since(old.memory.learnt);
        let session = proposal.note.memory.sources.first().map(|source| source.session);
        let position = old.memory.sources.first().filter(|source| Some(source.session) == session).map_or(0.0, |_| 0.2);
        if age > CORRECTION_WINDOW { 0.0 } else { 1.3 + position - 0.3 * age.div_duration_f32(CORRECTION_WINDOW) }
    }
}

/// Whether the new entry's own words name the category of a known entry or goal, in a unit that fits.
pub fn is_tallied_with(known: &Note, new: &Note) -> bool {
    let said = Terms::of(new.memory.sources.first().map_or("", |source| &source.quote));
    let is_definite = amount(&new.memory).is_some_and(|amount| amount.unit != Unit::Bare || amount.value.scale() > 0);
    let same_word = !new.key.is_empty() && new.key == known.key;
    (is_definite || same_word)
        && same_dimension(&known.memory, &new.memory)
        && (known.key.share_in(&said) >= 0.5 || Terms::of(known.memory.category()).is_within(&said))
}

fn amount(memory: &Memory) -> Option<&Quantity> {
    match &memory.form {
        Form::Entry { amount } | Form::Goal { amount, .. } => Some(amount),
        _ => None,
    }
}

fn same_dimension(a: &Memory, b: &Memory) -> bool {
    amount(a)
        .zip(amount(b))
        .is_some_and(|(a, b)| a.unit.converts_to(&b.unit) || a.unit == Unit::Bare || b.unit == Unit::Bare)
}

fn same_category(a: &Note, b: &Note) -> bool {
    (a.memory.subject.is_some() && a.memory.subject == b.memory.subject) || (!a.key.is_empty() && a.key == b.key)
}
