//! Group relative policy optimisation of the rewriter. The memories, the embedder and the ranker stay frozen.

use anyhow::Result;
use rand::prelude::*;

use super::rewrite::{self, Edit};
use super::{Policy, Query, View, rank};
use crate::domain::Id;
use crate::models::mlp::{argmax, sample};
use crate::models::reader::Reader;

const GROUP: usize = 8;
const ROUNDS: usize = 40;
/// Steps on each sampled group. From the second on the policy has moved, and the clipping matters.
const REUSES: usize = 3;
const CLIP: f32 = 0.2;
const KL_WEIGHT: f32 = 0.02;
const RATE: f32 = 0.02;

/// One query with its possible edits. Rewards are worked out once, since nothing that they depend on changes.
pub struct Exercise {
    edits: Vec<Edit>,
    rewards: Vec<f32>,
}

impl Exercise {
    /// Half the reward is for the rank of the evidence, and half for the answer being in the state, less a little for each other line.
    pub fn new(reader: &Reader, query: &Query, view: View, evidence: &[Id]) -> Result<Self> {
        let first = rank::search(query, view, false);
        let edits = rewrite::edits(reader, query, view, &first);
        let reward = |edit: &Edit| {
            let rewritten = edit.apply(reader, query)?.map(|query| rank::search(&query, view, false));
            let ranked = rewritten.as_ref().unwrap_or(&first);
            let retrieved = ranked
                .notes
                .iter()
                .position(|(_, note)| evidence.contains(&note.memory.id))
                .map_or(0.0, |rank| 1.0 / (rank + 1) as f32);
            let mut shown: Vec<Id> =
                rank::choose(ranked, view, 1.0, false).into_iter().flat_map(|line| line.memories).collect();
            shown.dedup();
            let answered = f32::from(shown.iter().any(|id| evidence.contains(id)));
            Ok(0.5 * retrieved + 0.5 * answered - 0.005 * shown.len() as f32)
        };
        Ok(Self { rewards: edits.iter().map(reward).collect::<Result<_>>()?, edits })
    }
}

/// The mean reward when the policy takes its likeliest edit, or with `None` when nothing is rewritten.
pub fn mean_reward(policy: Option<&Policy>, exercises: &[Exercise]) -> f32 {
    let reward = |exercise: &Exercise| {
        exercise.rewards[policy.map_or(0, |policy| argmax(&policy.probabilities(&exercise.edits)))]
    };
    exercises.iter().map(reward).sum::<f32>() / exercises.len().max(1) as f32
}

pub fn train(reference: &Policy, exercises: &[Exercise], rng: &mut StdRng) -> Policy {
    let mut policy = reference.clone();
    let mut order: Vec<&Exercise> = exercises.iter().collect();
    for round in 0..ROUNDS {
        order.shuffle(rng);
        for Exercise { edits, rewards } in &order {
            let (sampler, anchor) = (policy.probabilities(edits), reference.probabilities(edits));
            let group: Vec<usize> = (0..GROUP).map(|_| sample(&sampler, rng)).collect();
            let advantages = advantages(&group.iter().map(|&edit| rewards[edit]).collect::<Vec<_>>());
            for _ in 0..REUSES {
                let gradients = gradients(&policy.probabilities(edits), &sampler, &anchor, &group, &advantages);
                policy.ascend(edits, &gradients, RATE * (1.0 - round as f32 / ROUNDS as f32));
            }
        }
    }
    policy
}

/// Each reward against the group's mean, over the group's deviation. The floor keeps a trifling gap from counting as a win.
fn advantages(rewards: &[f32]) -> Vec<f32> {
    let mean = rewards.iter().sum::<f32>() / rewards.len() as f32;
    let deviation = (rewards.iter().map(|reward| (reward - mean).powi(2)).sum::<f32>() / rewards.len() as f32).sqrt();
    rewards.iter().map(|reward| (reward - mean) / (deviation + 0.1)).collect()
}

/// Of the clipped objective less the KL penalty, with respect to each edit's logit.
fn gradients(now: &[f32], sampler: &[f32], anchor: &[f32], group: &[usize], advantages: &[f32]) -> Vec<f32> {
    let log_ratio = |edit: usize| (now[edit].max(1e-9) / anchor[edit].max(1e-9)).ln();
    let divergence: f32 = (0..now.len()).map(|edit| now[edit] * log_ratio(edit)).sum();
    let mut gradients: Vec<f32> =
        (0..now.len()).map(|edit| -KL_WEIGHT * now[edit] * (log_ratio(edit) - divergence)).collect();
    for (&drawn, &advantage) in group.iter().zip(advantages) {
        let ratio = now[drawn] / sampler[drawn];
        let clipped = if advantage > 0.0 { ratio > 1.0 + CLIP } else { ratio < 1.0 - CLIP };
        for (edit, gradient) in gradients.iter_mut().enumerate().filter(|_| !clipped) {
            *gradient += advantage * ratio * (f32::from(edit == drawn) - now[edit]) / group.len() as f32;
        }
    }
    gradients
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_better_draw_is_pushed_up_until_the_clip() {
        let (even, advantages) = ([0.5, 0.5], advantages(&[1.0, 0.0]));
        let fresh = gradients(&even, &even, &even, &[0, 1], &advantages);
        assert!(fresh[0] > 0.0 && fresh[1] < 0.0);
        // Past the clip only the pull back to the reference is left.
        let moved = gradients(&[0.7, 0.3], &even, &even, &[0, 1], &advantages);
        assert!(moved[0] < 0.0 && moved[0] > -0.01, "{moved:?}");
    }
}
