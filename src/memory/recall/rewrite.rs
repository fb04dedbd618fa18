//! The query rewriter: a linear policy that picks one small edit, or none.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rank::Ranked;
use super::{Query, View};
use crate::memory::note::Note;
use crate::memory::profile;
use crate::models::mlp::{argmax, softmax};
use crate::models::reader::{Reader, Sense};
use crate::text::words::{self, Terms};

const SIGNALS: usize = 5;
const KINDS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Keep,
    /// Adds the name of what the question asks for: "car" to "what do I drive?".
    AddSubject,
    AddFromHit,
    AddFromProfile,
    AddFromProject,
    Drop,
}

#[derive(Clone, Debug)]
pub struct Edit {
    kind: Kind,
    words: String,
    /// A constant, how good the first search was, and what is known of this edit.
    signals: [f32; SIGNALS],
}

/// Each kind of edit has its own weights for the signals. All zeros is the uniform policy that training starts from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub weights: [[f32; SIGNALS]; KINDS],
}

impl Policy {
    pub fn shipped() -> &'static Self {
        static POLICY: LazyLock<Policy> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../assets/weights/rewriter.json"))
                .expect("the shipped rewriter is valid")
        });
        &POLICY
    }

    pub fn probabilities(&self, edits: &[Edit]) -> Vec<f32> {
        let logit = |edit: &Edit| {
            self.weights[edit.kind as usize].iter().zip(edit.signals).map(|(weight, signal)| weight * signal).sum()
        };
        softmax(&edits.iter().map(logit).collect::<Vec<f32>>())
    }

    /// Moves the logit of each edit by its gradient.
    pub fn ascend(&mut self, edits: &[Edit], gradients: &[f32], rate: f32) {
        for (edit, gradient) in edits.iter().zip(gradients) {
            self.weights[edit.kind as usize]
                .iter_mut()
                .zip(edit.signals)
                .for_each(|(weight, signal)| *weight += rate * gradient * signal);
        }
    }

    pub fn rewrite(&self, reader: &Reader, query: &Query, view: View, first: &Ranked) -> Result<Option<Query>> {
        let edits = edits(reader, query, view, first);
        edits[argmax(&self.probabilities(&edits))].apply(reader, query)
    }
}

impl Edit {
    /// `None` leaves the query as it is.
    pub fn apply(&self, reader: &Reader, query: &Query) -> Result<Option<Query>> {
        let text = match self.kind {
            Kind::Keep => return Ok(None),
            Kind::Drop => {
                query.text.split_whitespace().filter(|word| *word != self.words).collect::<Vec<_>>().join(" ")
            }
            _ => format!("{} {}", query.text, self.words),
        };
        let (terms, sense) = (Terms::of(&text), Sense { text: reader.embedder.embed(&text)?, ..query.sense.clone() });
        let key = query.key.iter().filter(|term| terms.contains(term)).cloned().collect();
        Ok(Some(Query { text, terms, key, sense, ..query.clone() }))
    }
}

/// Every edit open to the policy; keeping the query comes first.
pub fn edits(reader: &Reader, query: &Query, view: View, first: &Ranked) -> Vec<Edit> {
    let score = |rank: usize| first.notes.get(rank).map_or(0.0, |(score, _)| *score);
    let edit = |kind, words: &str, a: f32, b: f32| Edit {
        kind,
        words: words.to_owned(),
        signals: [1.0, score(0), score(0) - score(1), a, b],
    };
    let closeness =
        |note: &Note| (note.sense.text.cosine(&query.sense.text), note.sense.subject.cosine(&query.sense.subject));
    let (subject, sureness) = reader.name_subject(&query.sense.subject);
    let mut additions = vec![edit(
        Kind::AddSubject,
        subject,
        sureness,
        f32::from(view.known().any(|note| note.memory.subject.as_deref() == Some(subject))),
    )];
    for (own, note) in first.notes.iter().take(3) {
        additions.push(edit(
            Kind::AddFromHit,
            note.memory.about.as_deref().unwrap_or(note.memory.value_or_text()),
            *own,
            closeness(note).1,
        ));
    }
    let traits = view.current().filter(|note| profile::facet(note).is_some() && note.memory.value.is_some());
    if let Some(note) = traits.max_by(|a, b| closeness(a).1.total_cmp(&closeness(b).1)) {
        additions.push(edit(Kind::AddFromProfile, note.memory.value_or_text(), closeness(note).0, closeness(note).1));
    }
    if let Some((own, note)) = first.notes.iter().take(5).find(|(_, note)| note.memory.project.is_some()) {
        let project = note.memory.project.and_then(|id| view.bank.projects.get(&id));
        additions.extend(project.map(|project| edit(Kind::AddFromProject, &project.label, *own, closeness(note).0)));
    }
    additions.retain(|edit| !Terms::of(&edit.words).without(&query.terms).is_empty());
    let content: BTreeSet<&str> =
        query.text.split_whitespace().filter(|word| !words::terms(word).is_empty()).take(8).collect();
    let drops = content.iter().filter(|_| content.len() > 1).map(|word| {
        let terms = Terms::of(word);
        edit(
            Kind::Drop,
            word,
            f32::from(view.known().any(|note| terms.is_within(&note.terms))),
            terms.share_in(&query.key),
        )
    });
    [edit(Kind::Keep, "", 0.0, 0.0)].into_iter().chain(additions).chain(drops).collect()
}
