//! A past review, opened again. It shows what the bank still holds from the session, and any of that can be taken back.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Effect, Intent, Learner, Proposal, Review, ReviewItem, Study, Verb};
use crate::domain::{Id, Memory, Outcome, Project, ProjectStatus, SessionStatus, Source};
use crate::memory::bank::{Bank, SessionNote};
use crate::memory::note::Note;

impl Learner<'_> {
    /// `study` is of the whole session. What it proposes and the bank lacks is offered unticked.
    pub fn reopen(&self, bank: &mut Bank, study: Study) -> Result<Review> {
        self.look_up_traces(bank, study.session)?;
        let session = study.session;
        let mut review = self.review(bank, study)?;
        let known = bank.session(session).map(|note| &note.session);
        let Some(decision) = known.and_then(|known| known.gate.clone().filter(|_| known.status == SessionStatus::Done))
        else {
            return Ok(review);
        };
        let mut applied: Vec<ReviewItem> = bank
            .notes()
            .filter(|note| note.memory.forgotten.is_none())
            .flat_map(|note| traces(bank, note, session))
            .collect();
        applied.sort_by_key(|item| (item.proposal.note.memory.learnt, item.proposal.note.memory.sources[0].span.start));
        review.items.retain(|item| !applied.iter().any(|known| known.proposal.overlaps(&item.proposal)));
        review.items.iter_mut().for_each(|item| item.accepted = false);
        review.items.splice(0..0, applied);
        Ok(Review { decision, reopened: true, ..review })
    }

    /// Brings in what the session did to memories, with the versions before them.
    pub(super) fn look_up_traces(&self, bank: &mut Bank, session: Id) -> Result<()> {
        let cited = self.archive.citing_session(session)?;
        bank.fetch_with_predecessors(self.archive, &cited, usize::MAX)
    }
}

/// What the session did to this memory: added or confirmed it, or ended it.
fn traces(bank: &Bank, note: &Note, session: Id) -> Vec<ReviewItem> {
    let memory = &note.memory;
    let effect = |verb, of: &Memory| {
        let before = Some(of).filter(|_| verb != Verb::Add);
        Effect { verb, memory: of.id, before: before.map(|of| of.text.clone()), label: before.map(Memory::label) }
    };
    let item = |source: &Source, effects| {
        let shown = Note::new(Memory { sources: vec![source.clone()], ..memory.clone() }, note.sense.clone());
        ReviewItem { proposal: Proposal::plain(Intent::Add, shown), effects, accepted: true, applied: true }
    };
    let said = memory.sources.iter().position(|source| source.session == session).map(|place| {
        let replaced = predecessors(bank, memory.id).filter(|_| place == 0).map(|old| effect(Verb::Supersede, old));
        item(
            &memory.sources[place],
            replaced.chain([effect(if place == 0 { Verb::Add } else { Verb::Confirm }, memory)]).collect(),
        )
    });
    let ended = memory.retired.as_ref().and_then(|retired| {
        let verb = if retired.how == Outcome::Done { Verb::Complete } else { Verb::Retract };
        Some(item(retired.source.as_ref().filter(|source| source.session == session)?, vec![effect(verb, memory)]))
    });
    said.into_iter().chain(ended).collect()
}

fn predecessors(bank: &Bank, id: Id) -> impl Iterator<Item = &Memory> {
    bank.notes()
        .map(|note| &note.memory)
        .filter(move |old| old.retired.as_ref().is_some_and(|retired| retired.successor == Some(id)))
}

/// Takes an unticked item back, or gives a ticked one the wording that it now has in the review.
pub fn amend(bank: &mut Bank, item: &ReviewItem, session: Id) {
    let shown = &item.proposal.note;
    let Some(mut memory) = bank.get(shown.memory.id).map(|note| note.memory.clone()) else { return };
    if item.accepted {
        if memory.text != shown.memory.text {
            bank.put(Note::new(Memory { sources: memory.sources, ..shown.memory.clone() }, shown.sense.clone()));
        }
    } else if item.effects.iter().any(|effect| matches!(effect.verb, Verb::Complete | Verb::Retract)) {
        bank.update(memory.id, |memory| memory.retired = None);
    } else if memory.sources.iter().any(|source| source.session != session) {
        bank.update(memory.id, |memory| memory.sources.retain(|source| source.session != session));
    } else {
        // What it replaced holds again, until whatever replaced it in turn.
        let retired = memory.retired.take();
        for old in predecessors(bank, memory.id).map(|old| old.id).collect::<Vec<_>>() {
            bank.update(old, |old| old.retired.clone_from(&retired));
        }
        bank.remove(memory.id);
    }
}

/// Takes out of a bank that will not be saved all that the session and those after it taught.
pub fn wind_back(bank: &mut Bank, study: &Study) {
    let is_later = |note: &&SessionNote| note.session.started.timestamp() >= study.at;
    let later: BTreeSet<Id> = bank.sessions().filter(is_later).map(|note| note.session.id).collect();
    for memory in bank.notes().map(|note| note.memory.clone()).collect::<Vec<_>>() {
        if memory.learnt >= study.at && memory.forgotten.is_none() {
            bank.remove(memory.id);
        } else if memory.retired.is_some_and(|retired| retired.at >= study.at) {
            bank.update(memory.id, |memory| memory.retired = None);
        }
    }
    for &id in &later {
        bank.update_session(id, |note| (note.session.gate, note.session.project) = (None, None));
    }
    for mut project in std::mem::take(&mut bank.projects).into_values() {
        let count = project.sessions.len();
        project.sessions.retain(|id| !later.contains(id));
        let started = project.sessions.iter().filter_map(|&id| Some(bank.session(id)?.session.started.timestamp()));
        let Some(last_active) = started.max() else { continue };
        // One that later sessions joined was still going on.
        let status = if project.sessions.len() < count { ProjectStatus::Ongoing } else { project.status };
        bank.projects.insert(project.id, Project { last_active, status, ..project });
    }
}
