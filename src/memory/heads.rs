//! Three small trained heads that each compare two texts, and the features that they are given.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::learn::Turn;
use super::note::Note;
use super::recall::Query;
use crate::domain::{Form, Vector};
use crate::models::mlp::Mlp;
use crate::models::reader::{Act, Acts, Areas, Sense};
use crate::text::pattern;
use crate::text::words::{self, Terms};

#[derive(Serialize, Deserialize)]
pub struct Heads {
    /// How a later statement bears on an earlier one.
    pub relation: Mlp,
    /// Whether a memory matters to a query.
    pub relevance: Mlp,
    /// Whether a message continues the one before.
    pub continuity: Mlp,
}

static HEADS: OnceLock<Heads> = OnceLock::new();

pub fn shipped() -> &'static Heads {
    HEADS.get_or_init(|| {
        serde_json::from_str(include_str!("../../assets/weights/heads.json")).expect("the shipped heads are valid")
    })
}

/// For training the rewriter against heads that are newer than this binary.
pub fn use_instead(heads: Heads) -> anyhow::Result<()> {
    HEADS.set(heads).map_err(|_| anyhow::anyhow!("the shipped heads are already in use"))
}

/// The relation head's classes, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Coexists,
    Repeats,
    Replaces,
}

impl Heads {
    pub fn relation(&self, old: &Note, new: &Note, acts: &Acts, relation: Relation) -> f32 {
        self.relation.probabilities(&relation_features(old, new, acts))[relation as usize]
    }

    pub fn relevance(&self, query: &Query, note: &Note) -> f32 {
        self.relevance.probabilities(&relevance_features(query, note))[1]
    }

    pub fn continuity(&self, before: &Turn, turn: &Turn) -> f32 {
        self.continuity.probabilities(&continuity_features(before, turn))[1]
    }
}

/// Whether the newer tells of a change in the older's subject, of which a person usually has one at a time.
pub fn is_news_of(older: &Note, newer: &Note) -> bool {
    const SINGLE: [&str; 16] = [
        "home town",
        "employer",
        "job",
        "boss",
        "salary",
        "rent",
        "school",
        "childcare",
        "car",
        "phone",
        "phone network",
        "bank",
        "gym",
        "commute",
        "energy supplier",
        "internet provider",
    ];
    let is_single = older.memory.subject == newer.memory.subject
        && older.memory.subject.as_deref().is_some_and(|subject| SINGLE.contains(&subject));
    // "My manager Ana" is about the user's manager as much as about Ana.
    let is_own = newer.who.is_empty() && (older.who.is_empty() || older.memory.subject.as_deref() == Some("boss"));
    is_single && is_own && marks_change(&newer.memory.text) && older.key.shared(&newer.key) == 0
}

pub fn marks_change(text: &str) -> bool {
    pattern!(r"(?i)\b(?:now|new|instead|switch\w*|mov(?:ed?|ing)|swap\w*|chang\w*|replac\w*|back (?:on|to|with)|any ?more|no longer|after all|as of|these days)\b").is_match(text)
}

pub fn relation_features(old: &Note, new: &Note, acts: &Acts) -> Vec<f32> {
    let marks_addition = pattern!(r"(?i)\b(?:also|another|second|too|as well|extra)\b");
    let mut features = closeness(&old.sense, &new.sense, &old.terms, &new.terms);
    features.extend(people(&old.who, &old.terms, &new.who, &new.terms));
    features.extend([
        old.key.share_in(&new.terms),
        new.key.share_in(&old.terms),
        old.key.likeness(&new.key),
        f32::from(new.key.is_empty()),
        f32::from(marks_change(&new.memory.text)),
        f32::from(marks_addition.is_match(&new.memory.text)),
        f32::from(old.memory.subject.is_some() && old.memory.subject == new.memory.subject),
        f32::from(matches!(old.memory.form, Form::Task { .. })),
        f32::from(matches!(old.memory.form, Form::Event { .. })),
        f32::from(matches!(old.memory.form, Form::Happening)),
        acts.of(Act::Change),
        acts.any(&[Act::Ended, Act::Former]),
        acts.any(&[Act::Fact, Act::Need, Act::Like, Act::Dislike]),
        acts.any(&[Act::Done, Act::Finish]),
        acts.any(&[Act::Cancel, Act::Move]),
        acts.any(&[Act::Progress, Act::Project]),
        acts.any(&[Act::Todo, Act::Event]),
    ]);
    features
}

pub fn relevance_features(query: &Query, note: &Note) -> Vec<f32> {
    let mut features = closeness(&query.sense, &note.sense, &query.terms, &note.terms);
    features.extend(people(&query.who, &query.terms, &note.who, &note.terms));
    features.extend([
        query.key.share_in(&note.terms),
        note.key.share_in(&query.terms),
        query.acts.any(&[Act::Suggest, Act::Advice]),
        f32::from(matches!(note.memory.form, Form::Constraint)),
        f32::from(matches!(note.memory.form, Form::Taste { .. })),
        f32::from(matches!(note.memory.form, Form::Event { .. }) && query.asks_when()),
    ]);
    features
}

pub fn continuity_features(before: &Turn, turn: &Turn) -> Vec<f32> {
    let text = words::fold(&turn.message.text);
    let areas = |turn: &Turn| turn.substance().fold(Areas::default(), |areas, clause| areas.union(&clause.sense.areas));
    let subject = |turn: &Turn| Vector::blend(turn.substance().map(|clause| (&clause.sense.subject, 1.0)));
    let cosine = |a: Option<Vector>, b: Option<Vector>| a.zip(b).map_or(0.0, |(a, b)| 2.0 * a.cosine(&b));
    let terms = Terms::of(&text);
    vec![
        cosine(before.vector(), turn.vector()),
        cosine(subject(before), subject(turn)),
        areas(before).overlap(&areas(turn)),
        areas(before).cosine(&areas(turn)),
        terms.shared(&Terms::of(&before.message.text)).min(2) as f32 / 2.0,
        (terms.len() as f32 / 6.0).min(1.5),
        f32::from(turn.substance().next().is_none()),
        f32::from(before.substance().next().is_none()),
        turn.clauses.first().map_or(0.0, |clause| clause.acts.any(&[Act::Answer, Act::Fix])),
        f32::from(pattern!(r"\b(?:it|its|that|thats|those|them|they|he|hes|she|shes|him|her|there|one|instead|then)\b").is_match(&text)),
        f32::from(pattern!(r"\b(?:btw|by the way|unrelated|anyway|separately|different|another (?:thing|question|note)|random|while im here|new topic|also)\b").is_match(&text)),
        f32::from(pattern!(r"^(?:and|but|so|ok|okay|yes|yeah|yep|no|nope|thanks|what about|what if|sorry|actually)\b").is_match(&text)),
        f32::from(pattern!(r"\b(?:my|our) ").is_match(&text)),
        f32::from(pattern!(r"\bthe ").is_match(&text)),
    ]
}

fn closeness(a: &Sense, b: &Sense, a_terms: &Terms, b_terms: &Terms) -> Vec<f32> {
    let cosines =
        [a.text.cosine(&b.text), a.subject.cosine(&b.subject), a.text.cosine(&b.subject), a.subject.cosine(&b.text)];
    let others = [
        a.areas.overlap(&b.areas),
        a.areas.cosine(&b.areas),
        a_terms.shared(b_terms).min(3) as f32 / 2.0,
        a_terms.share_in(b_terms),
        b_terms.share_in(a_terms),
    ];
    // Centred and spread, which plain gradient descent needs.
    cosines.map(|cosine| 4.0 * (cosine - 0.4)).into_iter().chain(others).collect()
}

/// Whether each side is about someone else, and whether the other side mentions that someone.
fn people(a_who: &Terms, a_terms: &Terms, b_who: &Terms, b_terms: &Terms) -> [f32; 3] {
    let unmentioned = |who: &Terms, terms: &Terms| f32::from(!who.is_empty() && who.shared(terms) == 0);
    [
        f32::from(a_who.shared(b_terms) + b_who.shared(a_terms) > 0),
        unmentioned(a_who, b_terms),
        unmentioned(b_who, a_terms),
    ]
}
