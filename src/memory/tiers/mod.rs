//! Three tiers by priority. Eviction only ever demotes.

mod priority;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

pub use self::priority::Priority;
use super::bank::Bank;
use super::note::Note;
use crate::domain::{Id, Placement, Vector};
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
    bank.placements.get(&id).map_or(1, |placement| placement.tier)
}

pub fn drift(bank: &Bank) -> f32 {
    bank.profile_vector()
        .map_or(0.0, |profile| (1.0 - profile.cosine(&Vector::from_bytes(&bank.personal.anchor))).max(0.0))
}

/// The latest sessions, whose memories are searched with Tier 1 whatever their priority.
pub fn recent_sessions(bank: &Bank, now: Timestamp, settings: &settings::Tiers) -> BTreeSet<Id> {
    let begun = bank.sessions_in_order().into_iter().rev().filter(|note| note.session.started.timestamp() <= now);
    begun.take(settings.sessions).map(|note| note.session.id).collect()
}

pub fn fill(bank: &Bank, messages: usize, settings: &settings::Tiers) -> TierFill {
    let count = |wanted| {
        bank.notes().filter(|note| note.memory.forgotten.is_none() && tier(bank, note.memory.id) == wanted).count()
    };
    let sessions = bank.sessions.len().min(settings.sessions);
    TierFill {
        key_memories: count(1),
        buffer: count(2),
        archived_memories: count(ARCHIVE),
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
    let contends =
        |note: &&Note| tier(bank, note.memory.id) < ARCHIVE || note.memory.pinned || used.contains(&note.memory.id);
    let score = |note: &Note| {
        let (id, affinity) =
            (note.memory.id, || profile.as_ref().map_or(0.0, |profile| profile.cosine(&note.sense.text).max(0.0)));
        let mut placement = bank.placements.get(&id).cloned().unwrap_or_else(|| Placement {
            tier: 1,
            affinity: affinity(),
            uses: 0,
            last_used: note.memory.learnt,
        });
        if drifted || placement.tier == ARCHIVE {
            placement.affinity = affinity();
        }
        if used.contains(&id) {
            (placement.uses, placement.last_used) = (placement.uses.saturating_add(1), now);
        }
        let rank = if note.memory.is_live() {
            Priority::of(&note.memory, &placement, now).total + f32::from(note.memory.pinned)
        } else {
            f32::MIN
        };
        (rank, id, placement)
    };
    let mut ranked: Vec<_> = bank.notes().filter(contends).map(score).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (place, (rank, id, placement)) in ranked.into_iter().enumerate() {
        let tier = match place {
            _ if rank == f32::MIN => ARCHIVE,
            _ if place < settings.key_memories || rank > 1.0 => 1,
            _ if place - settings.key_memories < settings.buffer => 2,
            _ => ARCHIVE,
        };
        bank.placements.insert(id, Placement { tier, ..placement });
    }
}
