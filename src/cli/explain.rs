//! How a recall's trace and a session's learning are put to a person.

use serde_json::{Value, json};

use crate::memory::learn::{Review, ReviewItem};
use crate::memory::recall::{Candidate, Trace, UserState};
use crate::text::shorten;

/// Of the candidates that were dropped, a person is shown this many. `--json` has them all.
const DROPPED_SHOWN: usize = 15;

pub fn recall(state: &UserState, trace: &Trace) -> String {
    let need = &state.plan.need;
    let mut text = format!("need: {} (personal {:.2})\nplan:\n", need.summary, need.personal);
    text.extend(state.plan.steps.iter().map(|step| format!("  {:12} {}\n", step.store, step.query)));
    text += &format!("rewrite: {}\n", state.rewrite.as_deref().unwrap_or("none"));
    text += &format!("searched to tier {}; a memory needed {:.2}\n\nCandidates\n", state.tier, trace.floor);
    let mut dropped = 0;
    for listed in &trace.candidates {
        dropped += usize::from(!listed.shown);
        if listed.shown || dropped <= DROPPED_SHOWN {
            text += &textwrap::indent(&candidate(listed), "  ");
            text.push('\n');
        }
    }
    if dropped > DROPPED_SHOWN {
        text += &format!("  … and {} more that scored lower; --json lists them\n", dropped - DROPPED_SHOWN);
    }
    text += "\nGiven\n";
    text.extend(state.lines.iter().map(|line| format!("  {:10} {}\n", line.section, line.text)));
    text.trim_end().to_owned()
}

pub fn candidate(Candidate { id, text, tier, score, terms, shown, reason }: &Candidate) -> String {
    let terms: Vec<String> = terms.iter().map(|(name, term)| format!("{name} {term:+.2}")).collect();
    let terms = if terms.is_empty() { "by shared words alone".to_owned() } else { terms.join("  ") };
    let fate = if *shown { "shown" } else { "dropped" };
    format!("{score:.2}  {}  tier {tier}  {}\n      {terms}\n      {fate}: {reason}", id.short(), shorten(text, 90))
}

pub fn review_row(review: &Review) -> Value {
    let (gate, study) = (&review.decision, &review.study);
    let change = |item: &ReviewItem| {
        let (proposal, quote) = (&item.proposal, item.proposal.note.memory.sources.first().map(|source| &source.quote));
        json!({"text": item.describe().1, "accepted": item.accepted, "confidence": proposal.confidence, "quote": quote, "effects": item.effects})
    };
    let votes: serde_json::Map<String, Value> =
        gate.votes.iter().map(|(strategy, vote)| (strategy.to_string(), json!(vote))).collect();
    json!({
        "id": study.session, "engine": study.engine, "episodes": study.episodes,
        "gate": {"keep": gate.keep, "reason": gate.reason, "probability": gate.probability, "votes": votes},
        "changes": review.items.iter().map(change).collect::<Vec<_>>(),
    })
}

/// With `in_full`, also the votes, the episodes, and what each change rests on.
pub fn review(review: &Review, in_full: bool) -> String {
    let gate = &review.decision;
    let mut text = format!("{} {:.2}  {}", if gate.keep { "KEEP" } else { "SKIP" }, gate.probability, gate.reason);
    if in_full {
        let votes: Vec<String> = gate.votes.iter().map(|(strategy, vote)| format!("{strategy} {vote:.2}")).collect();
        text += &format!("\nvotes: {}\nepisodes: {}", votes.join(", "), review.study.episodes.join(" | "));
    }
    for (item, number) in review.items.iter().zip(1..) {
        let ((sign, change), proposal) = (item.describe(), &item.proposal);
        text += &format!("\n{number:3} [{}] {sign} {change}", if item.accepted { 'x' } else { ' ' });
        if let Some(source) = proposal.note.memory.sources.first().filter(|_| in_full) {
            let sure = if item.applied { String::new() } else { format!(", {:.2} sure", proposal.confidence) };
            text += &format!("\n          {}{sure}, from \"{}\"", item.label(), shorten(&source.quote, 80));
        }
    }
    text
}
