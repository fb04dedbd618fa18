//! PerMemBench's retention rate: the share of its useful life that a reference memory spends in Tiers 1 and 2.

use std::collections::HashMap;

use anyhow::Result;

use super::case::Case;
use super::report::Outcome;
use crate::domain::{Id, Session, Strategy, Vector};
use crate::memory::bank::Bank;
use crate::memory::note::Note;
use crate::memory::{Memories, tiers};
use crate::models::reader::Reader;
use crate::settings::Settings;

const BUDGETS: [usize; 2] = [100, 200];
const CHECKPOINTS: usize = 20;
/// A memory this close to a reference memory is taken to hold it. The paper asks a model.
const HOLDS: f32 = 0.5;

struct Reference {
    name: String,
    session: Id,
    /// Without it, any memory from the session will do.
    meaning: Option<Vector>,
    /// The places of the sessions after which it is looked for.
    checkpoints: Vec<usize>,
}

/// The case's sessions must be archived and not yet learnt from. Nothing is written.
pub fn measure(memories: &mut Memories, case: &Case, reader: &Reader, settings: &Settings) -> Result<Vec<Outcome>> {
    let sessions = memories.queued(usize::MAX)?;
    let labels: HashMap<&str, bool> =
        case.sessions.iter().filter_map(|chat| Some((chat.id.as_str(), chat.keep?))).collect();
    let label = |session: &Session| labels.get(session.source_id.as_deref()?).copied();
    let references = references(case, &sessions, reader)?;
    if references.is_empty() {
        return Ok(Vec::new());
    }
    let studies: Vec<_> = memories.study(&sessions)?.into_iter().map(|(study, _)| study).collect();
    let mut outcomes: Vec<Outcome> =
        references.iter().map(|reference| Outcome::new(&case.id, reference.name.clone())).collect();
    let gates = [Strategy::Greedy, Strategy::Context, Strategy::Structure, Strategy::Universal].map(Some);
    for (budget, gate) in
        BUDGETS.into_iter().flat_map(|budget| gates.into_iter().chain([None]).map(move |gate| (budget, gate)))
    {
        let mut settings = settings.clone();
        settings.gate.strategy = gate.unwrap_or(Strategy::Universal);
        settings.tiers.key_memories = settings.tiers.key_memories.min(budget);
        settings.tiers.buffer = budget - settings.tiers.key_memories;
        let verdicts = sessions.iter().map(|session| label(session).filter(|_| gate.is_none()));
        let (mut place, mut seen) = (0, vec![Vec::new(); references.len()]);
        memories.rehearse(studies.iter().cloned().zip(verdicts).collect(), &settings, |bank| {
            let due = references.iter().zip(&mut seen).filter(|(reference, _)| reference.checkpoints.contains(&place));
            due.for_each(|(reference, seen)| seen.extend(is_held(reference, bank)));
            place += 1;
        })?;
        let name = format!("retention@{budget} {}", gate.map_or("oracle".to_owned(), |gate| gate.to_string()));
        for (outcome, seen) in outcomes.iter_mut().zip(seen).filter(|(_, seen)| !seen.is_empty()) {
            outcome.note(&name, 100.0 * seen.iter().filter(|held| **held).count() as f64 / seen.len() as f64);
        }
    }
    Ok(outcomes)
}

/// A benchmark's facts or, where there are none, each session that should be kept.
fn references(case: &Case, sessions: &[Session], reader: &Reader) -> Result<Vec<Reference>> {
    let places: HashMap<&str, usize> =
        sessions.iter().zip(0..).filter_map(|(session, place)| Some((session.source_id.as_deref()?, place))).collect();
    let (has_facts, mut references) = (case.sessions.iter().any(|chat| !chat.facts.is_empty()), Vec::new());
    for (chat, &first) in case.sessions.iter().filter_map(|chat| Some((chat, places.get(chat.id.as_str())?))) {
        let reference = |name: &str, meaning, last: usize| {
            let steps = last.saturating_sub(first);
            let samples = steps.min(CHECKPOINTS - 1);
            let checkpoints =
                (0..=samples).map(|sample| first + (2 * sample * steps + samples) / (2 * samples).max(1)).collect();
            Reference { name: format!("retention of {name}"), session: sessions[first].id, meaning, checkpoints }
        };
        for fact in &chat.facts {
            let last = places.get(case.sessions[fact.until].id.as_str()).copied().unwrap_or(first);
            references.push(reference(&fact.text, Some(reader.embedder.embed(&fact.text)?), last));
        }
        references
            .extend((!has_facts && chat.keep == Some(true)).then(|| reference(&chat.id, None, sessions.len() - 1)));
    }
    Ok(references)
}

/// `None` once a session's memories have all been retired or forgotten, which ends its useful life.
fn is_held(reference: &Reference, bank: &Bank) -> Option<bool> {
    let is_active = |note: &Note| note.memory.is_live() && tiers::tier(bank, note.memory.id) < tiers::ARCHIVE;
    if let Some(meaning) = &reference.meaning {
        return Some(bank.notes().any(|note| is_active(note) && note.sense.text.cosine(meaning) >= HOLDS));
    }
    let is_own =
        |note: &&Note| crate::memory::bank::spans(&note.memory).any(|source| source.session == reference.session);
    let own: Vec<&Note> = bank.notes().filter(is_own).collect();
    (own.is_empty() || own.iter().any(|note| note.memory.is_live())).then(|| own.into_iter().any(is_active))
}
