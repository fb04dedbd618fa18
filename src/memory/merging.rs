//! How a record from elsewhere meets the one that is here.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use heed::{RoTxn, RwTxn};

use super::Stored;
use super::bank::{Archive, Bank, Personal};
use super::note::Note;
use crate::domain::{
    Feedback, Forgetting, Form, Id, Memory, Message, Outcome, Placement, Project, ProjectStatus, Provenance,
    Retirement, Session, SessionStatus,
};
use crate::models::reader::Sense;
use crate::store::Store;

pub fn merge_session(
    bank: &mut Bank,
    store: &Store,
    txn: &mut RwTxn,
    session: Session,
    messages: Vec<Message>,
    stored: &mut Stored,
) -> Result<()> {
    let (session, messages) = told_apart(store, txn, session, messages)?;
    bank.fetch_sessions(Archive(store, txn), [session.id])?;
    let (id, known) = (session.id, bank.session(session.id).map(|note| note.session.clone()));
    match &known {
        Some(known) if known.status == SessionStatus::Purged => return Ok(()),
        Some(_) if session.status == SessionStatus::Purged => {
            return super::conversations::delete(bank, store, txn, id);
        }
        _ => {}
    }
    let mut have: HashSet<Id> = store.transcript(txn, id)?.into_iter().map(|message| message.id).collect();
    let new: Vec<Message> = messages.into_iter().filter(|message| have.insert(message.id)).collect();
    new.iter().try_for_each(|message| store.append(txn, &Message { session: id, ..message.clone() }).map(drop))?;
    if session.provenance == Provenance::Saved {
        stored.memories += new.len() * usize::from(session.status == SessionStatus::Queued);
    } else {
        stored.messages += new.len();
        stored.sessions += usize::from(known.is_none() && session.is_listed());
    }
    let Some(known) = known else {
        bank.put_session(session, None);
        return Ok(());
    };
    let progress = |session: &Session| session.gate.as_ref().map(|gate| (gate.overridden, gate.keep));
    let mut merged = if progress(&session) > progress(&known) { session.clone() } else { known.clone() };
    (merged.learnt, merged.title) = (known.learnt.max(session.learnt), known.title.clone().or(session.title));
    if !new.is_empty() {
        merged.status = session.status;
    }
    if session.provenance == Provenance::DoNotRemember && known.provenance != session.provenance {
        (merged.provenance, merged.status, merged.gate) = (session.provenance, SessionStatus::Unlearnt, None);
        super::conversations::bin_lessons(bank, store, txn, id)?;
    }
    if merged != known {
        bank.update_session(id, |note| note.session = merged);
    }
    Ok(())
}

/// An undated chat is known only by how it opens. If it then goes another way than the stored one, it is another chat.
fn told_apart(
    store: &Store,
    txn: &RoTxn,
    mut session: Session,
    mut messages: Vec<Message>,
) -> Result<(Session, Vec<Message>)> {
    while session.provenance == Provenance::Undated && session.status == SessionStatus::Queued {
        let stored = store.transcript(txn, session.id)?;
        let Some((_, fork)) = stored.iter().zip(&messages).find(|(stored, new)| stored.id != new.id) else { break };
        session.id = session.id.child(&fork.text);
        messages.iter_mut().for_each(|message| message.id = message.id.child(&session.id.to_string()));
    }
    Ok((session, messages))
}

/// Tells whether it was new. Of two versions, the one further along wins, so nothing forgotten comes back.
pub fn merge_memory(bank: &mut Bank, mut memory: Memory, placement: Option<Placement>) -> bool {
    let progress = |memory: &Memory| {
        (memory.forgotten.is_some(), memory.changed, memory.retired.is_some(), memory.origin, memory.sources.len())
    };
    if memory.evidence.iter().chain([&memory.id]).any(|id| bank.personal.purged.contains(id)) {
        return false;
    }
    let (id, known) = (memory.id, bank.get(memory.id).map(|note| &note.memory));
    let is_new = known.is_none();
    if known.is_none_or(|known| progress(&memory) > progress(known)) {
        // An edit on one machine does not undo that it was overtaken on the other.
        let overtaken =
            known.and_then(|known| known.retired.clone()).filter(|retired| Some(retired.at) > memory.changed);
        memory.retired = memory.retired.or(overtaken);
        bank.put(Note::new(memory, Sense::blank()));
        placement.into_iter().for_each(|placement| bank.place(id, placement));
    } else if let Some(retired) = memory
        .retired
        .filter(|retired| known.is_some_and(|known| known.retired.is_none() && Some(retired.at) > known.changed))
    {
        bank.update(id, |own| own.retired = Some(retired));
    }
    is_new
}

/// One whose sessions have all been deleted here stays out, since its label is their words.
pub fn merge_project(bank: &mut Bank, archive: Archive, mut other: Project) -> Result<()> {
    bank.fetch_sessions(archive, other.sessions.iter().copied())?;
    let had_sessions = !other.sessions.is_empty();
    other.sessions.retain(|&id| bank.session(id).is_none_or(|note| note.session.status != SessionStatus::Purged));
    if had_sessions && other.sessions.is_empty() {
        return Ok(());
    }
    let own = bank.projects.entry(other.id).or_insert_with(|| other.clone());
    let sessions: Vec<Id> = other.sessions.into_iter().filter(|session| !own.sessions.contains(session)).collect();
    own.sessions.extend(sessions);
    if other.last_active > own.last_active || other.status == ProjectStatus::Completed {
        (own.status, own.last_active) = (other.status, other.last_active.max(own.last_active));
    }
    Ok(())
}

/// The same thing, said on both machines, is one memory; and if one machine has forgotten it since, so has the other.
pub fn fold_twins(bank: &mut Bank, own: &HashSet<Id>) {
    let mut alike: HashMap<(String, &str), Vec<Memory>> = HashMap::new();
    for Note { memory, .. } in bank.notes().filter(|note| note.memory.retired.is_none()) {
        if !matches!(memory.form, Form::Entry { .. } | Form::Happening | Form::Document | Form::Item { .. }) {
            alike.entry((memory.text.to_lowercase(), memory.label())).or_default().push(memory.clone());
        }
    }
    for mut twins in alike.into_values() {
        twins.sort_by_key(|memory| (memory.learnt, memory.id));
        let Some([first, second]) = twins.last_chunk().filter(|[a, b]| own.contains(&a.id) != own.contains(&b.id))
        else {
            continue;
        };
        match first.forgotten.as_ref().or(second.forgotten.as_ref()).map(|forgotten| forgotten.at) {
            Some(at) if at < second.learnt => {}
            Some(at) => [first.id, second.id].into_iter().for_each(|id| {
                bank.update(id, |memory| {
                    memory.forgotten = memory.forgotten.take().or(Some(Forgetting { at, echoes: Vec::new() }))
                })
            }),
            None => {
                let merged =
                    Retirement { at: second.learnt, how: Outcome::Merged, successor: Some(first.id), source: None };
                bank.update(second.id, |memory| memory.retired = Some(merged));
                bank.update(first.id, |memory| {
                    memory.sources.extend(second.sources.clone());
                    (memory.private, memory.pinned) =
                        (memory.private || second.private, memory.pinned || second.pinned);
                });
            }
        }
    }
}

pub fn merge_personal(own: &mut Personal, other: Personal) {
    // Its summaries and anchor may have been made from what has been purged here.
    let is_clean = own.purged.is_subset(&other.purged);
    own.purged.extend(other.purged);
    let is_new = |feedback: &Feedback| !own.feedback.contains(feedback) && !own.purged.contains(&feedback.memory);
    own.feedback.extend(other.feedback.into_iter().filter(is_new).collect::<Vec<_>>());
    own.summaries.extend(other.summaries.into_iter().filter(|_| is_clean));
    own.policy = own.policy.take().or(other.policy);
    if own.anchor.is_empty() && is_clean {
        own.anchor = other.anchor;
    }
}
