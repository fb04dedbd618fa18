//! Which category an amount goes under, and in what unit, when a terse log leaves either out.

use std::collections::BTreeMap;

use crate::domain::{Area, Form, Memory, Unit};
use crate::memory::learn::Proposal;
use crate::memory::note::Note;
use crate::models::reader::Act;
use crate::text::words::Terms;
use crate::text::{categories, pattern};

/// The entries, goals and tallies so far, newest first.
pub struct Books<'a>(Vec<&'a Note>);

impl<'a> Books<'a> {
    pub fn of(notes: impl Iterator<Item = &'a Note>) -> Self {
        let mut notes: Vec<&Note> =
            notes.filter(|note| note.memory.amount().is_some() || note.memory.form == Form::Tally).collect();
        notes.sort_by_key(|note| {
            std::cmp::Reverse((note.memory.learnt, note.memory.sources.first().map(|source| source.span.start)))
        });
        Self(notes)
    }

    /// "6 hours today" takes its category, and "petrol 51.35" its currency, from what was logged before.
    pub fn file(&self, proposal: &Proposal) -> Note {
        let Note { mut memory, mut sense, .. } = proposal.note.clone();
        let kin = self.named_by(proposal).or_else(|| self.implied_by(proposal));
        if let Some(kin) = kin {
            memory.subject = Some(kin.memory.category().to_owned());
            if matches!(memory.form, Form::Goal { .. }) && proposal.note.key.shared(&names(kin)) == 0 {
                memory.value = None;
            }
            sense.areas = sense.areas.union(&kin.sense.areas);
        }
        let filed_with = |note: &&&Note| kin.is_some_and(|kin| kin.memory.category() == note.memory.category());
        let unit = self.0.iter().filter(filed_with).find_map(|note| note.unit().filter(|unit| **unit != Unit::Bare));
        let unit = unit.or_else(|| self.usual_currency().filter(|_| sense.areas.of(Area::Money) > 0.4)).cloned();
        if let (Some(unit), Form::Entry { amount } | Form::Goal { amount, .. }) = (unit, &mut memory.form)
            && amount.unit == Unit::Bare
        {
            amount.unit = unit;
        }
        memory.describe_entry();
        Note::new(memory, sense)
    }

    /// Whether an amount that the reader doubts is one of the things that the user counts.
    pub fn expects(&self, proposal: &Proposal) -> bool {
        let (new, is_tally) = (&proposal.note, |note: &Note| note.memory.form == Form::Tally);
        let is_definite =
            new.memory.amount().is_some_and(|amount| amount.unit != Unit::Bare || amount.value.scale() > 0);
        let is_named = |known: &&Note| {
            self.fits(known, new)
                && (known.key.share_in(&new.terms) >= 0.5 || Terms::of(known.memory.category()).is_within(&new.terms))
        };
        let same_word = self.0.iter().any(|known| self.fits(known, new) && new.key == known.key && !new.key.is_empty());
        let is_for_tally = || {
            let filed = self
                .named_by(proposal)
                .or_else(|| self.implied_by(proposal).filter(|_| proposal.acts.of(Act::Log) > 0.15));
            filed.is_some_and(|kin| {
                self.0.iter().any(|known| is_tally(known) && known.memory.category() == kin.memory.category())
            })
        };
        same_word || (is_definite && (self.0.iter().any(is_named) || is_for_tally()))
    }

    /// By its own word, by what it counts, or by a heading that its message names.
    fn named_by(&self, proposal: &Proposal) -> Option<&'a Note> {
        let new = &proposal.note;
        let fitting = || self.0.iter().copied().filter(|known| self.fits(known, new));
        let headings = || fitting().filter(|known| is_heading(known));
        let counts_the_same =
            |known: &&Note| matches!(known.unit(), Some(Unit::Count(_))) && matches!(new.unit(), Some(Unit::Count(_)));
        let stands_alone = is_everyday(new) && Terms::of(new.memory.category()).is_within(&new.key);
        let is_mentioned = |known: &Note| Terms::of(known.memory.category()).is_within(&proposal.around);
        let is_bare = new.unit() == Some(&Unit::Bare);
        let says_tally = proposal.around.contains(&crate::text::words::stem("tally"));
        (headings().find(|known| names(known).shared(&new.key) > 0))
            .or_else(|| fitting().find(counts_the_same))
            .or_else(|| fitting().find(|known| is_bare && known.key.shared(&new.key) > 0))
            .or_else(|| {
                headings().find(|known| !stands_alone && (known.key.is_within(&proposal.around) || is_mentioned(known)))
            })
            .or_else(|| fitting().find(|known| !new.key.is_empty() && known.key == new.key))
            .or_else(|| {
                fitting()
                    .rfind(|known| !is_everyday(new) && !is_everyday(known) && is_price(known) && is_mentioned(known))
            })
            .or_else(|| headings().find(|known| says_tally && known.memory.form == Form::Tally))
    }

    /// By its usual name, by what came just before it, or by an open tally in the same area of life.
    fn implied_by(&self, proposal: &Proposal) -> Option<&'a Note> {
        let new = &proposal.note;
        let fitting = || self.0.iter().copied().filter(|known| self.fits(known, new));
        let session = |note: &Note| note.memory.sources.first().map(|source| source.session);
        let is_measure = new.unit().is_some_and(|unit| unit.dimension().is_some());
        let is_vague = new.key.is_empty() || new.memory.subject.is_none();
        let follows = |known: &&Note| match new.memory.form {
            Form::Goal { .. } => {
                !is_everyday(new)
                    && known.shares_message_with(new)
                    && (is_vague || !new.unit().is_some_and(Unit::is_money))
            }
            _ => new.key.is_empty() && (is_measure || session(known) == session(new) && new.memory.subject.is_none()),
        };
        let gathers = |tally: &&Note| {
            let mut members = self.0.iter().filter(|known| known.memory.category() == tally.memory.category());
            let is_near = |known: &&Note| {
                known.sense.areas.besides(Area::Money).overlap(&new.sense.areas)
                    >= if is_everyday(tally) { 0.4 } else { 0.15 }
            };
            let may_belong =
                !is_everyday(new) || !Terms::of(new.memory.category()).is_within(&new.key) && is_everyday(tally);
            tally.memory.form == Form::Tally
                && matches!(new.memory.form, Form::Entry { .. })
                && may_belong
                && (is_vague && !is_everyday(tally) || members.any(is_near))
        };
        fitting()
            .find(|known| same_category(known, new))
            .or_else(|| fitting().find(follows))
            .or_else(|| fitting().find(gathers))
    }

    /// A tally is in the unit of whatever has been filed under it.
    fn fits(&self, known: &Note, new: &Note) -> bool {
        let filed =
            |other: &&&Note| other.memory.category() == known.memory.category() && other.memory.amount().is_some();
        let is_measure = |note: &Note| note.unit().is_some_and(|unit| !unit.is_money() && *unit != Unit::Bare);
        // A bare number goes with a measure only if it is no price, and a measure with bare ones only if it names them.
        let agrees = |other: &Note| match (is_measure(other), is_measure(new)) {
            _ if !same_dimension(&other.memory, &new.memory) => false,
            (true, false) => !is_price(new) || names(other).shared(&new.key) > 0,
            (false, true) => {
                !is_price(other)
                    && (names(other).shared(&new.terms) > 0
                        || other.shares_message_with(new)
                        || matches!(other.memory.form, Form::Goal { .. }) && names(other).shared(&new.key) > 0)
            }
            _ => true,
        };
        if known.memory.form == Form::Tally {
            self.0.iter().find(filed).is_none_or(|other| agrees(other))
        } else {
            agrees(known)
        }
    }

    fn usual_currency(&self) -> Option<&'a Unit> {
        let mut uses: BTreeMap<&Unit, usize> = BTreeMap::new();
        self.0
            .iter()
            .filter_map(|note| note.unit())
            .filter(|unit| unit.is_money())
            .take(20)
            .for_each(|unit| *uses.entry(unit).or_default() += 1);
        uses.into_iter().max_by_key(|(_, uses)| *uses).map(|(unit, _)| unit)
    }
}

/// In a currency, or a bare number that reads like one.
fn is_price(note: &Note) -> bool {
    let has_cents = note.memory.sources.iter().any(|source| pattern!(r"[0-9][.,][0-9]{2}\b").is_match(&source.quote));
    note.unit().is_some_and(|unit| {
        unit.is_money() || *unit == Unit::Bare && (has_cents || note.sense.areas.of(Area::Money) > 0.4)
    })
}

/// A tally or a goal: its name is the user's own for a whole category.
fn is_heading(note: &Note) -> bool {
    !matches!(note.memory.form, Form::Entry { .. })
}

fn names(note: &Note) -> Terms {
    Terms::of(&format!("{} {}", note.memory.category(), note.memory.value.as_deref().unwrap_or_default()))
}

fn is_everyday(note: &Note) -> bool {
    note.memory.subject.as_deref().is_some_and(categories::is_everyday)
}

pub fn same_dimension(a: &Memory, b: &Memory) -> bool {
    a.amount()
        .zip(b.amount())
        .is_some_and(|(a, b)| a.unit.converts_to(&b.unit) || a.unit == Unit::Bare || b.unit == Unit::Bare)
}

pub fn same_category(a: &Note, b: &Note) -> bool {
    (a.memory.subject.is_some() && a.memory.subject == b.memory.subject) || (!a.key.is_empty() && a.key == b.key)
}
