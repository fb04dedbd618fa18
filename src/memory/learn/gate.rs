//! Whether a session is learnt from. The gate never decides what is archived, so any bypass can be reversed.

use super::projects::Assignment;
use super::{Proposal, Study};
use crate::domain::{Form, GateDecision, Strategy};
use crate::memory::bank::Bank;
use crate::models::mlp::sigmoid;
use crate::text::{counted, shorten};

/// The reader's confidence at which a session's best statement is as likely worth keeping as not.
const EVEN_ODDS: f32 = 0.7;
/// How many recent sessions the context strategy sees.
const RECENT: usize = 5;
/// The push, in log-odds, of one override on the very same topic. Three outweigh the surest decision.
const OVERRIDE_WEIGHT: f32 = 2.2;

pub fn decide(
    bank: &Bank,
    study: &Study,
    effective: &[&Proposal],
    assignment: Option<&Assignment>,
    strategy: Strategy,
) -> GateDecision {
    let best = effective.iter().copied().max_by(|a, b| a.confidence.total_cmp(&b.confidence));
    let greedy = sigmoid(12.0 * (best.map_or(0.0, |best| best.confidence) - EVEN_ODDS)).clamp(0.03, 0.97);
    let context = greedy.max(follows_recent(bank, study));
    let structure = greedy.max(assignment.map_or(0.0, |assignment| assignment.probability.min(0.97)));
    let mut probability = match strategy {
        Strategy::Greedy => greedy,
        Strategy::Context => context,
        Strategy::Structure => structure,
        Strategy::Universal => 1.0,
    };
    let mut reason = match (assignment.filter(|_| strategy == Strategy::Structure), best) {
        _ if strategy == Strategy::Universal => "every session is kept".to_owned(),
        (Some(new), _) if new.is_new => format!("starts project \"{}\"", new.label),
        (Some(known), _) => {
            let chats = bank.projects.get(&known.project).map_or(0, |project| project.sessions.len());
            format!("continues project \"{}\" ({})", known.label, counted(chats + 1, "chat", "chats"))
        }
        (None, Some(best)) if greedy >= 0.5 => describe(best).to_owned(),
        _ if probability >= 0.5 => "follows on from a recent session that was kept".to_owned(),
        _ => "a one-off: nothing lasting about you, and no project".to_owned(),
    };
    if let Some((keep, said)) = &study.verdict {
        // A model may keep what the heads missed, but not throw away what they are sure of.
        if *keep != (probability >= 0.5) && probability < 0.9 {
            (probability, reason) = (if *keep { 0.7 } else { 0.3 }, shorten(said, 120));
        }
    }
    let lasting = effective.iter().any(|proposal| proposal.confidence > 0.9 && proposal.note.memory.importance > 0.8);
    let taught = sigmoid((probability / (1.0 - probability)).ln() + lessons(bank, study));
    if strategy != Strategy::Universal && !(lasting && taught < 0.5) {
        if (taught >= 0.5) != (probability >= 0.5) {
            reason = format!("you have {} sessions like this before", if taught >= 0.5 { "kept" } else { "skipped" });
        }
        probability = taught;
    }
    let votes = vec![(Strategy::Greedy, greedy), (Strategy::Context, context), (Strategy::Structure, structure)];
    GateDecision { keep: probability >= 0.5, probability, reason, votes, overridden: false, practical: study.practical }
}

/// The user's own overrides, each counting by how close its session's topic is, and not at all for other topics.
pub fn lessons(bank: &Bank, study: &Study) -> f32 {
    let overrides = bank
        .sessions()
        .filter_map(|note| Some((note.session.gate.as_ref().filter(|gate| gate.overridden)?, note.topic.as_ref()?)));
    let pushes = overrides.map(|(gate, topic)| {
        ((topic.cosine(&study.topic) - 0.25) / 0.2).clamp(0.0, 1.0) * if gate.keep { 1.0 } else { -1.0 }
    });
    OVERRIDE_WEIGHT * pushes.sum::<f32>()
}

fn follows_recent(bank: &Bank, study: &Study) -> f32 {
    let earlier = bank
        .sessions_in_order()
        .into_iter()
        .rev()
        .filter(|note| note.session.started.timestamp() < study.at && note.session.id != study.session);
    let kept = earlier.take(RECENT).filter(|note| note.session.gate.as_ref().is_some_and(|gate| gate.keep));
    kept.filter_map(|note| note.topic.as_ref())
        .map(|topic| sigmoid(14.0 * (topic.cosine(&study.topic) - 0.5)).min(0.97))
        .fold(0.0, f32::max)
}

fn describe(proposal: &Proposal) -> &'static str {
    use super::Intent;
    match (proposal.intent, &proposal.note.memory.form) {
        (Intent::Forget, _) => "asks for something to be forgotten",
        (_, Form::Document | Form::Item { .. }) => "works on a document",
        (_, Form::Entry { .. } | Form::Tally) => "logs an amount",
        (_, Form::Goal { .. }) => "sets a goal",
        (Intent::Complete | Intent::Cancel, _) | (_, Form::Task { .. } | Form::Event { .. }) => {
            "changes your to-dos or calendar"
        }
        (Intent::Withdraw, _) | (_, Form::Taste { .. } | Form::Constraint | Form::Instruction) => "states a preference",
        (_, Form::Verbatim) => "is in a language that is kept word for word",
        (_, Form::Happening) => "tells of something that happened to you",
        _ => "states a lasting fact about you",
    }
}
