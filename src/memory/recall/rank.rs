//! Ranks memories for a query, tier by tier, along the episodic and the semantic path.

use std::collections::HashMap;

use super::state::is_history;
use super::{Line, Query, Section, View};
use crate::domain::{Form, Id, Origin};
use crate::memory::heads::Relation;
use crate::memory::note::Note;
use crate::memory::{heads, tiers};
use crate::models::mlp::sigmoid;
use crate::models::reader::{Act, Acts};
use crate::text::dates::{Lean, Period};
use crate::text::pattern;
use crate::text::words::Terms;

/// A memory this relevant ends the search without asking the next tier.
const SUFFICIENT: f32 = 0.95;
/// A memory this relevant is taken to answer the question, so the archive is not quoted.
const ANSWERS: f32 = 0.93;
pub const MOST_LINES: usize = 8;
/// Weights in log-odds.
const PROFILE_PRIOR: f32 = 0.8;
const SEMANTIC_PATH: f32 = 3.0;
const RARE_WORDS: f32 = 2.5;
const IN_PERIOD: f32 = 1.0;
const RECENCY: f32 = 0.3;
const FEEDBACK: f32 = 2.5;

pub struct Ranked<'a> {
    /// Best first.
    pub notes: Vec<(f32, &'a Note)>,
    terms: Terms,
    /// It asks which, who or where, and not for all that there is.
    asks_for_one: bool,
    pub tier: u8,
    pub sufficient: bool,
}

impl Ranked<'_> {
    /// The score that a memory needs to be shown.
    pub fn floor(&self, personal: f32) -> f32 {
        (0.04 + 0.9 * (1.0 - personal).powi(2)).max(0.25 * self.notes.first().map_or(0.0, |(top, _)| *top))
    }

    pub fn answers(&self) -> bool {
        self.notes.first().is_some_and(|(score, _)| *score >= ANSWERS)
    }
}

pub struct Scorer<'a> {
    query: &'a Query,
    view: View<'a>,
    periods: Vec<Period>,
    /// What each memory gains from the semantic memory that it belongs to, and from the user's feedback.
    lent: HashMap<Id, f32>,
    /// Each term of the query, weighted by how few memories have it.
    rarities: Vec<(&'a String, f32)>,
}

pub fn search<'a>(query: &Query, view: View<'a>, wants_past: bool) -> Ranked<'a> {
    let scorer = Scorer::new(query, view);
    let recent = tiers::recent_sessions(view.bank, view.now.instant, &view.settings.tiers);
    let tier_of = |note: &Note| match note.memory.sources.last() {
        _ if !view.settings.tiers.enabled => tiers::ARCHIVE,
        Some(source) if recent.contains(&source.session) => 1,
        _ => tiers::tier(view.bank, note.memory.id),
    };
    let asks_for_one = pattern!(r"(?i)^\W*(?:wh(?:ich|o|ere)|what['’]?s|what is)").is_match(&query.text)
        && query.acts.of(Act::Recall) > 0.4;
    let mut ranked = Ranked { notes: Vec::new(), terms: query.terms.clone(), asks_for_one, tier: 0, sufficient: false };
    let placed: Vec<(u8, &Note)> = view.known().map(|note| (tier_of(note), note)).collect();
    while ranked.tier < tiers::ARCHIVE && !ranked.sufficient {
        ranked.tier += 1;
        let members = placed.iter().filter(|(tier, note)| *tier == ranked.tier && is_history(note));
        ranked.notes.extend(members.map(|&(_, note)| (scorer.score(note), note)));
        ranked.notes.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Close is not enough: it must hold, and mention all that the question names.
        let settles = |(score, note): &(f32, &Note)| {
            *score >= SUFFICIENT
                && note.memory.holds(view.now)
                && query.key.without(&note.terms).is_empty()
                && query.who.without(&note.terms).is_empty()
        };
        let is_newest = |note: &Note| {
            !placed.iter().any(|(tier, other)| {
                *tier > ranked.tier
                    && other.memory.learnt > note.memory.learnt
                    && other.memory.subject == note.memory.subject
                    && other.memory.holds(view.now)
            })
        };
        ranked.sufficient = !wants_past && ranked.notes.first().is_some_and(|best| settles(best) && is_newest(best.1));
    }
    ranked
}

/// The lines for the memories that are relevant enough, given how personal the question is.
pub fn choose(ranked: &Ranked, view: View, personal: f32, wants_past: bool) -> Vec<Line> {
    let Some(&(top, _)) = ranked.notes.first() else { return Vec::new() };
    let floor = ranked.floor(personal);
    let best_current =
        ranked.notes.iter().find(|(_, note)| note.memory.holds(view.now)).map_or(0.0, |(score, _)| *score);
    let mut lines = Vec::new();
    let relevant: Vec<(f32, &Note)> =
        ranked.notes.iter().copied().take_while(|(score, _)| *score >= floor).take(MOST_LINES).collect();
    for &(score, note) in &relevant {
        if let Some((_, newer)) = relevant.iter().find(|(_, newer)| outdates(newer, note, ranked, view)) {
            let line = Line::of(note, view, score / 2.0);
            lines.push(Line { section: Section::Past, text: format!("{}; probably since changed", line.text), ..line });
            lines.push(Line::of(newer, view, score));
            continue;
        }
        let holds = note.memory.holds(view.now);
        if holds || wants_past || (personal >= 0.7 && score >= 0.8 * best_current) {
            lines.push(Line::of(note, view, if holds || wants_past { score } else { score / 2.0 }));
        }
        // The question may be closer to how things were put than to how they are put now.
        let latest = view.bank.latest_version(note, |note| note.memory.holds(view.now));
        if !view.shows(latest) || !latest.memory.holds(view.now) {
            continue;
        }
        lines.push(Line::of(latest, view, score));
        if personal >= 0.7 && score >= 0.5 * top {
            // What was said in the same breath is often the other half of the answer.
            let siblings = latest.memory.sources.iter().flat_map(|source| view.bank.citing(source.message));
            let siblings = siblings.filter(|other| {
                view.shows(other)
                    && other.memory.holds(view.now)
                    && other.shares_message_with(latest)
                    && is_prose(other)
            });
            lines.extend(
                siblings
                    .filter(|other| {
                        other.sense.areas.overlap(&latest.sense.areas) > 0.1
                            && !relevant.iter().any(|(_, newer)| outdates(newer, other, ranked, view))
                    })
                    .map(|other| Line::of(other, view, score / 2.0)),
            );
        }
        if wants_past {
            let replaced = view.known().filter(|old| {
                is_history(old)
                    && !old.memory.holds(view.now)
                    && view.bank.latest_version(old, |_| false).memory.id == latest.memory.id
            });
            lines.extend(replaced.map(|old| Line::of(old, view, score)));
        }
    }
    // An older remark that names a value since replaced is itself out of date.
    let replaced: Vec<&Note> = relevant
        .iter()
        .map(|(_, note)| *note)
        .filter(|note| note.memory.retired.is_some() && !note.memory.holds(view.now) && is_prose(note))
        .collect();
    for line in lines.iter_mut().filter(|line| line.section == Section::Fact) {
        let Some(note) =
            line.memories.first().and_then(|&id| view.bank.get(id)).filter(|note| !note.memory.is_guarded())
        else {
            continue;
        };
        let gone = |old: &&Note| {
            old.key.is_within(&note.terms)
                && old.key.len() <= 2
                && old.key.shared(&ranked.terms) == 0
                && old.memory.retired.as_ref().is_some_and(|retired| {
                    retired.at >= note.memory.learnt && retired.successor != Some(note.memory.id)
                })
        };
        if replaced.iter().any(gone) {
            line.section = Section::Past;
        }
    }
    lines
}

/// That both answer one question is evidence which learning did not have: a doubtful replacement is then likely enough.
fn outdates(newer: &Note, older: &Note, ranked: &Ranked, view: View) -> bool {
    let both_hold = [newer, older].iter().all(|note| {
        note.memory.holds(view.now)
            && matches!(note.memory.form, Form::Statement | Form::Happening | Form::Event { .. })
    });
    if !both_hold
        || newer.memory.learnt <= older.memory.learnt
        || older.memory.is_guarded()
        || (newer.memory.origin <= Origin::Imported && newer.memory.origin < older.memory.origin)
        || !heads::marks_change(&newer.memory.text)
    {
        return false;
    }
    // Each has most of the question's words, and they give different values.
    let named = |note: &Note| ranked.terms.without(&note.who).shared(&note.terms) * 2 > ranked.terms.len();
    let are_rivals = ranked.asks_for_one
        && named(older)
        && named(newer)
        && !older.key_or_terms().without(&newer.terms).is_empty()
        && older.memory.form == Form::Statement
        && newer.memory.form == Form::Statement;
    if are_rivals || heads::is_news_of(older, newer) {
        return true;
    }
    let doubt = if older.memory.importance > 0.85 { 0.5 } else { 0.25 };
    let doubt = doubt * if older.sense.subject.cosine(&newer.sense.subject) > 0.6 { 0.4 } else { 1.0 };
    older.is_of_same_person(newer)
        && heads::shipped().relation(older, newer, &Acts::only(Act::Change), Relation::Replaces) > doubt
}

fn is_prose(note: &Note) -> bool {
    !matches!(note.memory.form, Form::Entry { .. } | Form::Item { .. } | Form::Task { .. } | Form::Tally)
}

impl<'a> Scorer<'a> {
    pub fn new(query: &'a Query, view: View<'a>) -> Self {
        let mut lent: HashMap<Id, f32> = HashMap::new();
        for semantic in view.bank.semantic().iter().filter(|_| view.settings.recall.semantic) {
            let named = Terms::of(&semantic.title).shared(&query.terms) > 0;
            let gain =
                SEMANTIC_PATH * (semantic.vector.cosine(&query.sense.text) - 0.25 + 0.25 * f32::from(named)).max(0.0);
            lent.extend(semantic.members.iter().map(|&member| (member, gain)));
        }
        for feedback in &view.bank.personal.feedback {
            let likeness = Terms::of(&feedback.query).likeness(&query.terms);
            *lent.entry(feedback.memory).or_default() +=
                FEEDBACK * (0.1 + likeness) * if feedback.helpful { 1.0 } else { -1.0 };
        }
        let holders =
            |term: &String| view.known().filter(|note| is_prose(note) && note.terms.contains(term)).take(20).count();
        let rarities = query
            .terms
            .iter()
            .map(|term| (term, 1.0 / (holders(term).max(1) as f32).sqrt() / query.terms.len() as f32))
            .collect();
        Self { periods: view.calendar(Lean::Past).periods(&query.text), query, view, lent, rarities }
    }

    pub fn score(&self, note: &Note) -> f32 {
        let by_words = || self.query.terms.share_in(&note.terms).sqrt() * 0.9;
        self.terms(note).map_or_else(by_words, |terms| sigmoid(terms.into_iter().map(|(_, term)| term).sum()))
    }

    /// In log-odds. `None` if either has not been read, so that shared words are all there is to go by.
    pub fn terms(&self, note: &Note) -> Option<[(&'static str, f32); 7]> {
        let (query, memory) = (self.query, &note.memory);
        if query.sense.is_blank() || note.sense.is_blank() || memory.form == Form::Verbatim {
            return None;
        }
        let relevance = heads::shipped().relevance(query, note).clamp(1e-4, 0.999);
        let profile = self.view.bank.profile_vector().filter(|_| self.view.settings.recall.profile_prior);
        let age_years = (self.view.now.instant.duration_since(memory.learnt).as_secs_f32() / 3.15e7).min(2.0);
        let rarity = self.rarities.iter().filter(|(term, _)| note.terms.contains(term)).map(|(_, rarity)| rarity);
        // These have stores of their own, and would crowd out the rest.
        let is_typed = matches!(memory.form, Form::Entry { .. } | Form::Item { .. } | Form::Tally);
        Some([
            ("relevance", (relevance / (1.0 - relevance)).ln()),
            ("semantic", self.lent.get(&memory.id).copied().unwrap_or(0.0)),
            ("profile", profile.map_or(0.0, |profile| PROFILE_PRIOR * (profile.cosine(&note.sense.text) - 0.3))),
            ("words", RARE_WORDS * rarity.sum::<f32>()),
            ("period", IN_PERIOD * f32::from(self.periods.iter().any(|period| period.contains(memory.held)))),
            ("age", -RECENCY * age_years),
            ("form", if is_typed { -1.5 } else { 0.0 }),
        ])
    }
}
