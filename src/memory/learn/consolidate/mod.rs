//! The one place where proposals, from either engine, become changes to memories.

mod documents;
mod filing;
mod forget;
mod ledger;
mod plans;
mod statements;
mod tastes;

use anyhow::Result;
use serde::Serialize;

pub use self::filing::Books;
pub use self::forget::{bin, echoes};
use super::{Intent, Proposal};
use crate::domain::{Form, Id, Origin, Outcome, Retirement};
use crate::memory::bank::{Archive, Bank};
use crate::memory::cards::Tag;
use crate::memory::note::Note;

/// In a large store, how many of the latest entries, tasks or items a proposal is compared with, beside the nearest.
const LATEST: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Add,
    Confirm,
    Supersede,
    Retract,
    Complete,
    Forget,
    /// It contradicts what the user edited or pinned, which was left as it is.
    Conflict,
}

#[derive(Clone, Debug, Serialize)]
pub struct Effect {
    pub verb: Verb,
    pub memory: Id,
    /// The text of the memory that was there before.
    pub before: Option<String>,
    /// That memory's label.
    #[serde(skip)]
    pub label: Option<&'static str>,
}

pub struct Consolidator<'a> {
    bank: &'a mut Bank,
    archive: Archive<'a>,
    project: Option<Id>,
    /// The document being dictated.
    document: Option<Id>,
    effects: Vec<Effect>,
}

impl<'a> Consolidator<'a> {
    pub fn new(bank: &'a mut Bank, archive: Archive<'a>) -> Self {
        Self { bank, archive, project: None, document: None, effects: Vec::new() }
    }

    /// `project` is the one that anything added belongs to.
    pub fn apply(&mut self, proposal: &Proposal, project: Option<Id>) -> Result<Vec<Effect>> {
        self.project = project;
        look_up(self.bank, self.archive, proposal)?;
        match (proposal.intent, &proposal.note.memory.form) {
            (Intent::Open, _) => self.open_document(proposal),
            _ if self.bank.get(proposal.note.memory.id).is_some() => {}
            _ if self.bank.personal.purged.contains(&proposal.note.memory.id) => {}
            (Intent::Forget, _) => self.forget(proposal)?,
            (_, Form::Item { .. }) => self.edit_document(proposal),
            (Intent::Correct, _) => self.correct_entry(proposal),
            (_, Form::Entry { .. }) => self.log_entry(proposal),
            (_, Form::Goal { .. }) => self.set_goal(proposal),
            (_, Form::Tally) => self.open_tally(proposal),
            (_, Form::Taste { .. }) => self.add_taste(proposal),
            (_, Form::Task { .. }) => self.add_task(proposal),
            (_, Form::Event { .. }) => self.schedule(proposal),
            (Intent::Withdraw, _) => self.withdraw_taste(proposal),
            (Intent::Complete, _) => self.complete(proposal),
            (Intent::Cancel, _) => self.cancel(proposal),
            (Intent::End, _) => self.end(proposal),
            _ => self.state(proposal),
        }
        Ok(std::mem::take(&mut self.effects))
    }

    /// The memories that stood when this was said. An old chat imported today never touches a newer one.
    fn earlier<'p>(&'p self, proposal: &'p Proposal) -> impl Iterator<Item = &'p Note> {
        let said = proposal.note.memory.learnt;
        self.bank.live().filter(move |note| note.memory.learnt <= said && note.memory.origin != Origin::Derived)
    }

    /// The earlier memory that scores highest, if it reaches `floor`; the newer of two equals.
    fn best(&self, proposal: &Proposal, floor: f32, score: impl Fn(&Note) -> f32) -> Option<Id> {
        let scored = self.earlier(proposal).map(|note| (score(note), note)).filter(|(score, _)| *score >= floor);
        scored
            .max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.memory.learnt.cmp(&b.1.memory.learnt)))
            .map(|(_, note)| note.memory.id)
    }

    fn add(&mut self, mut note: Note) {
        note.memory.project = note.memory.project.or(self.project);
        self.record(Verb::Add, note.memory.id, None);
        self.bank.put(note);
    }

    /// Adds it, as history straight away if something said later has already overtaken it.
    fn add_unless_overtaken(&mut self, mut note: Note, overtakes: impl Fn(&Note) -> bool) {
        let later = self.bank.notes().filter(|later| {
            later.memory.learnt > note.memory.learnt && later.memory.forgotten.is_none() && overtakes(later)
        });
        if let Some(later) = later.min_by_key(|later| later.memory.learnt) {
            note.memory.retired = Some(Retirement {
                at: later.memory.learnt,
                how: Outcome::Replaced,
                successor: Some(later.memory.id),
                source: None,
            });
        }
        self.add(note);
    }

    /// Keeps a statement that something is over, unless it turns out to tick off a task.
    fn add_as_past(&mut self, proposal: &Proposal, how: Outcome) {
        let mut note = proposal.note.clone();
        if let Some(task) = self.matching_task(proposal, 0.55) {
            self.retire(task, Outcome::Done, proposal, None);
        } else if !note.terms.is_empty() {
            note.memory.retired = Some(Retirement { at: note.memory.learnt, how, successor: None, source: None });
            self.add(note);
        }
    }

    fn confirm(&mut self, id: Id, proposal: &Proposal) {
        let repeat = &proposal.note.memory;
        self.record(Verb::Confirm, id, self.bank.get(id).map(|note| note.memory.text.clone()));
        // A client's word adds nothing to what is known, and would not be listed for review.
        if repeat.origin == Origin::Client {
            return;
        }
        self.bank.update(id, |memory| {
            let new: Vec<_> =
                repeat.sources.iter().filter(|source| !memory.sources.contains(source)).cloned().collect();
            if !new.is_empty() {
                memory.importance = (memory.importance.max(repeat.importance) + 0.05).min(1.0);
            }
            memory.sources.extend(new);
            memory.certainty = memory.certainty.max(repeat.certainty);
            memory.origin = memory.origin.max(repeat.origin);
            memory.expires = memory
                .expires
                .zip(repeat.expires)
                .map(|(old, new)| old.max(new))
                .or(memory.expires.filter(|_| memory.form != Form::Statement));
        });
    }

    fn retire(&mut self, id: Id, how: Outcome, proposal: &Proposal, successor: Option<Id>) {
        let Some(old) = self.bank.get(id).map(|note| &note.memory) else { return };
        let before = Some(old.text.clone());
        // Ticking off or mending a thing is not overruling it, and neither is the user's own edit.
        let overrules = matches!(how, Outcome::Replaced | Outcome::Ended) && !proposal.note.memory.is_guarded();
        let outranks = proposal.note.memory.origin <= Origin::Imported && old.origin > proposal.note.memory.origin;
        if (old.is_guarded() && overrules) || outranks {
            return self.record(Verb::Conflict, id, before);
        }
        let verb = match how {
            _ if successor.is_some() => Verb::Supersede,
            Outcome::Done => Verb::Complete,
            _ => Verb::Retract,
        };
        self.record(verb, id, before);
        let said = &proposal.note.memory;
        let source = said.sources.first().filter(|_| successor.is_none()).cloned();
        self.bank.update(id, |memory| memory.retired = Some(Retirement { at: said.learnt, how, successor, source }));
    }

    fn replace(&mut self, id: Id, how: Outcome, proposal: &Proposal, mut new: Note) {
        new.memory.project = self.bank.get(id).and_then(|old| old.memory.project);
        new.memory.private |= self.bank.get(id).is_some_and(|old| old.memory.private);
        self.retire(id, how, proposal, Some(new.memory.id));
        self.add(new);
    }

    fn record(&mut self, verb: Verb, memory: Id, before: Option<String>) {
        let label = self.bank.get(memory).map(|note| note.memory.label());
        self.effects.push(Effect { verb, memory, before, label });
    }
}

/// Brings into the bank whatever the proposal could touch.
pub fn look_up(bank: &mut Bank, archive: Archive, proposal: &Proposal) -> Result<()> {
    let Note { memory, sense, terms, .. } = &proposal.note;
    bank.fetch(archive, proposal.target.into_iter().chain([memory.id]))?;
    bank.fetch_near(archive, sense, terms, memory.subject.as_deref())?;
    let lists: &[Tag] = match (proposal.intent, &memory.form) {
        (_, Form::Item { .. } | Form::Document) => &[Tag::Item],
        (_, Form::Entry { .. } | Form::Goal { .. }) => &[Tag::Entry],
        (Intent::Cancel | Intent::Complete | Intent::Reschedule, _) => &[Tag::Task, Tag::Event, Tag::Entry],
        _ => &[],
    };
    lists.iter().try_for_each(|&tag| bank.fetch_tagged(archive, tag, LATEST))
}
