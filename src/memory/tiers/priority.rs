use jiff::Timestamp;
use serde::Serialize;

use crate::domain::{Memory, Placement};

/// The days in which an unused memory's recency halves. Each use adds as many again.
const HALF_LIFE_DAYS: f32 = 30.0;

/// A memory's claim to a high tier, term by term. The terms are already weighted, and add up to at most 1.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Priority {
    pub importance: f32,
    pub profile: f32,
    pub usage: f32,
    pub recency: f32,
    pub total: f32,
}

impl Priority {
    pub fn of(memory: &Memory, placement: &Placement, now: Timestamp) -> Self {
        let uses = placement.uses as f32;
        let idle_days = (now.duration_since(placement.last_used).as_secs_f32() / 86_400.0).max(0.0);
        let (importance, profile) = (0.45 * memory.importance, 0.15 * placement.affinity);
        let (usage, recency) =
            (0.2 * uses / (uses + 3.0), 0.2 * 0.5f32.powf(idle_days / (HALF_LIFE_DAYS * (1.0 + uses))));
        Self { importance, profile, usage, recency, total: importance + profile + usage + recency }
    }
}

impl std::fmt::Display for Priority {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { importance, profile, usage, recency, total } = self;
        write!(
            f,
            "{total:.2} = importance {importance:.2} + profile {profile:.2} + use {usage:.2} + recency {recency:.2}"
        )
    }
}
