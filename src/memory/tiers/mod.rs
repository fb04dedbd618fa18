//! Three tiers by priority. Eviction only ever demotes.

mod priority;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

pub use self::priority::Priority;
use super::bank::Bank;
use super::note::Note;
use crate::domain::{Id, Memory, Placement, Vector};
use crate::settings;

pub const ARCHIVE: u8 = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct TierFill {
    pub key_memories: usize,
    pub buffer: usize,
    pub archived_memories: usize,
    pub sessions: usize,
    pub messages: usize,
    /// How far the profile has moved since Tiers 1 and 2 were last rescored.
    pub drift: f32,
}

/// A memory not placed yet was learnt a moment ago, and counts as Tier 1.
pub fn tier(bank: &Bank, id: Id) -> u8 {
    bank.placements().get(&id).map_or(1, |placement| placement.tier)
}

pub fn drift(bank: &Bank) -> f32 {
    bank.profile_vector()
        .map_or(0.0, |profile| (1.0 - profile.cosine(&Vector::from_bytes(&bank.personal.anchor))).max(0.0))
}

/// The latest sessions, whose memories are searched with Tier 1 whatever their priority.
pub fn recent_sessions(bank: &Bank, now: Timestamp, settings: &settings::Tiers) -> BTreeSet<Id> {
    let begun = bank
        .sessions_in_order()
        .into_iter()
        .rev()
        .filter(|note| note.session.is_listed() && note.session.started.timestamp() <= now);
    begun.take(settings.sessions).map(|note| note.session.id).collect()
}

pub fn fill(bank: &Bank, messages: usize, settings: &settings::Tiers) -> TierFill {
    let count = |wanted| {
        bank.notes().filter(|note| note.memory.forgotten.is_none() && tier(bank, note.memory.id) == wanted).count()
    };
    let sessions = bank.sessions().filter(|note| note.session.is_listed()).take(settings.sessions).count();
    TierFill {
        key_memories: count(1),
        buffer: count(2),
        archived_memories: count(ARCHIVE) + bank.unloaded(),
        sessions,
        messages,
        drift: drift(bank),
    }
}

/// Places new memories, counts a use for those in `used`, and lets them compete with Tiers 1 and 2 for room.
///
/// Nothing else in Tier 3 is scored, and the active tiers are compared with the profile again only once it has drifted.
pub fn rebalance(bank: &mut Bank, used: &[Id], now: Timestamp, settings: &settings::Tiers) {
    let profile = bank.profile_vector().cloned();
    let drifted = drift(bank) >= settings.drift;
    if let Some(profile) = profile.as_ref().filter(|_| drifted) {
        bank.personal.anchor = profile.as_bytes().to_vec();
    }
    let contends = |note: &&Note| {
        let Memory { id, pinned, changed, .. } = note.memory;
        let was_touched = bank.placements().get(&id).is_some_and(|placement| changed >= Some(placement.last_used));
        tier(bank, id) < ARCHIVE || pinned || was_touched || used.contains(&id)
    };
    let score = |note: &Note| {
        let (id, affinity) =
            (note.memory.id, || profile.as_ref().map_or(0.0, |profile| profile.cosine(&note.sense.text).max(0.0)));
        let mut placement = bank.placements().get(&id).cloned().unwrap_or_else(|| Placement {
            tier: 1,
            affinity: affinity(),
            uses: 0,
            last_used: note.memory.learnt,
            moved: None,
        });
        if (drifted || placement.tier == ARCHIVE) && !note.sense.is_blank() {
            placement.affinity = affinity();
        }
        if used.contains(&id) {
            (placement.uses, placement.last_used) = (placement.uses.saturating_add(1), now);
        }
        let rank = if note.memory.is_live() { Priority::of(&note.memory, &placement, now).total } else { f32::MIN };
        (rank, id, placement)
    };
    let mut ranked: Vec<_> = bank.notes().filter(contends).map(score).collect();
    let chosen = |id: Id| bank.get(id).and_then(|note| note.memory.chosen_tier.or(note.memory.pinned.then_some(1)));
    ranked.sort_by(|a, b| chosen(b.1).is_some().cmp(&chosen(a.1).is_some()).then(b.0.total_cmp(&a.0)));
    let (mut room, mut placed) = ([settings.key_memories, settings.buffer], Vec::new());
    for (rank, id, placement) in ranked {
        let first_with_room = || room.iter().zip(1..).find(|(room, _)| **room > 0).map_or(ARCHIVE, |(_, tier)| tier);
        let tier =
            if rank == f32::MIN { ARCHIVE } else { chosen(id).unwrap_or_else(first_with_room).clamp(1, ARCHIVE) };
        room.get_mut(usize::from(tier) - 1).into_iter().for_each(|room| *room = room.saturating_sub(1));
        let moved = if tier != placement.tier && bank.placements().contains_key(&id) {
            Some((now, placement.tier))
        } else {
            placement.moved
        };
        placed.push((id, Placement { tier, moved, ..placement }));
    }
    placed.into_iter().for_each(|(id, placement)| bank.place(id, placement));
}
