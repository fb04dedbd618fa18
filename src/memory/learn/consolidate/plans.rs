//! To-dos and events.

use super::Consolidator;
use crate::domain::{Form, Id, Memory, Outcome};
use crate::memory::heads::{self, Relation};
use crate::memory::learn::{Intent, Proposal};
use crate::memory::note::Note;
use crate::text::dates::{self, Period};
use crate::text::pattern;

impl Consolidator<'_> {
    pub(super) fn add_task(&mut self, proposal: &Proposal) {
        let new = &proposal.note;
        let same = |old: &Note| {
            let is_nested = old.terms.len().min(new.terms.len()) >= 3
                && (old.terms.is_within(&new.terms) || new.terms.is_within(&old.terms));
            f32::from(is_task(old))
                * old
                    .terms
                    .likeness(&new.terms)
                    .max(0.85 * f32::from(is_nested))
                    .max(old.sense.text.cosine(&new.sense.text) - 0.1)
        };
        match self.best(proposal, 0.8, same) {
            Some(task) => {
                self.confirm(task, proposal);
                if matches!(new.memory.form, Form::Task { due: Some(_) }) {
                    self.bank.update(task, |memory| memory.form = new.memory.form.clone());
                }
            }
            None => self.add(new.clone()),
        }
    }

    pub(super) fn complete(&mut self, proposal: &Proposal) {
        match self.matching_task(proposal, 0.5) {
            Some(task) => self.retire(task, Outcome::Done, proposal, None),
            None if self.just_retired(proposal) => {}
            None if self.project.is_some() => self.state(proposal),
            None => self.add_as_past(proposal, Outcome::Done),
        }
    }

    pub(super) fn cancel(&mut self, proposal: &Proposal) {
        let today = proposal.note.memory.held;
        let droppable = |old: &Note| {
            is_task(old)
                || old.memory.is_upcoming(today.yesterday().unwrap_or(today))
                || matches!(old.memory.form, Form::Goal { .. })
        };
        match self.best(proposal, 0.5, |old| if droppable(old) { refers_to(proposal, old) } else { 0.0 }) {
            Some(id) => {
                let was_event = self.bank.get(id).is_some_and(|old| matches!(old.memory.form, Form::Event { .. }));
                self.retire(id, if was_event { Outcome::Cancelled } else { Outcome::Dropped }, proposal, None);
            }
            None if self.just_retired(proposal)
                || self.delete_entry(proposal)
                || self.end_matching(proposal, Outcome::Cancelled) => {}
            None => match self.taste_for(proposal, &proposal.note.key) {
                Some(taste) => self.retire(taste, Outcome::Ended, proposal, None),
                None => self.add_as_past(proposal, Outcome::Cancelled),
            },
        }
    }

    pub(super) fn schedule(&mut self, proposal: &Proposal) {
        let new = &proposal.note;
        let moves = proposal.intent == Intent::Reschedule;
        let today = new.memory.learnt.to_zoned_datetime(jiff::tz::TimeZone::system()).date();
        let score = |old: &Note| match old.memory.form {
            Form::Event { .. } if moves => {
                refers_to(proposal, old) - if old.memory.is_upcoming(today) { 0.0 } else { 0.25 }
            }
            Form::Event { .. }
                if old.memory.is_upcoming(today) && old.who == new.who && !old.shares_message_with(new) =>
            {
                old.key_or_terms().likeness(new.key_or_terms())
                    - if old.memory.held == new.memory.held { 0.1 } else { 0.4 }
            }
            Form::Task { .. } | Form::Statement if moves => refers_to(proposal, old) - 0.2,
            _ => 0.0,
        };
        let Some(old) = self.best(proposal, 0.45, score).and_then(|id| self.bank.get(id)) else {
            return self.add(new.clone());
        };
        let id = old.memory.id;
        match (&old.memory.form, new.memory.expires) {
            (_, None) if moves => self.replace(id, Outcome::Rescheduled, proposal, new.clone()),
            (_, None) => self.confirm(id, proposal),
            (Form::Event { .. }, last) if last == old.memory.expires && !moves => self.confirm(id, proposal),
            (Form::Task { .. }, due) => {
                self.confirm(id, proposal);
                self.bank.update(id, |task| task.form = Form::Task { due });
            }
            (_, Some(last)) => {
                let text = if moves {
                    moved(&old.memory, &new.memory, Period { first: new.memory.held, last })
                } else {
                    new.memory.text.clone()
                };
                let value = old.memory.value.clone().or(new.memory.value.clone());
                let rescheduled = Note::new(Memory { text, value, ..new.memory.clone() }, old.sense.clone());
                self.replace(id, Outcome::Rescheduled, proposal, rescheduled);
            }
        }
    }

    pub(super) fn matching_task(&self, proposal: &Proposal, floor: f32) -> Option<Id> {
        self.best(proposal, floor, |old| {
            if is_task(old) && !old.shares_message_with(&proposal.note) { refers_to(proposal, old) } else { 0.0 }
        })
    }

    /// "I posted it, so take that off the list" is two clauses and one task.
    fn just_retired(&self, proposal: &Proposal) -> bool {
        let said = &proposal.note;
        let retired_now =
            |old: &&Note| old.memory.retired.as_ref().is_some_and(|retired| retired.at == said.memory.learnt);
        self.bank.notes().filter(retired_now).any(|old| said.key.is_empty() || refers_to(proposal, old) >= 0.5)
    }
}

fn is_task(note: &Note) -> bool {
    matches!(note.memory.form, Form::Task { .. })
}

/// How surely a clause is about this task or event, by its words and by the relation head together.
fn refers_to(proposal: &Proposal, old: &Note) -> f32 {
    let said = &proposal.note;
    if proposal.target == Some(old.memory.id) {
        return 1.0;
    }
    let title = old.key_or_terms();
    let words = (title.share_in(&said.terms)
        + said.key_or_terms().share_in(&old.terms).max(title.share_in(&said.terms) - 0.2))
        / 2.0;
    let learnt = heads::shipped().relation(old, said, &proposal.acts, Relation::Replaces);
    0.6 * words + 0.45 * learnt.max(words * words)
}

/// The old event's own words with the new date, since "it's been moved to Friday" would not say what "it" is.
fn moved(old: &Memory, new: &Memory, when: Period) -> String {
    let time = dates::clock_times(&new.text).next().map_or("", |range| &new.text[range]);
    let mut title =
        old.value.clone().filter(|_| old.expires != Some(old.held)).unwrap_or_else(|| dates::without_iso(&old.text));
    let stale = dates::clock_times(&title).next();
    if let Some(stale) = stale.filter(|_| !time.is_empty()) {
        title.replace_range(stale, "");
    }
    let title = pattern!(r"(?:[\s,:]+(?:on|for|is|to|by|moved))*[\s,:]*$").replace(&title, "");
    crate::text::one_line(&format!("{title}: moved to {when} {time}"))
}
