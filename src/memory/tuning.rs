//! Trains the rewriter further on this user's own memories and feedback.

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;
use rand::prelude::*;
use serde::Serialize;

use super::Memories;
use super::note::Note;
use super::recall::grpo::{self, Exercise};
use super::recall::{Policy, Query, View};
use super::sessions::NO_READER;
use crate::domain::{Form, Id};
use crate::models::threads::in_parallel;

const FEWEST_QUESTIONS: usize = 12;
const MOST_QUESTIONS: usize = 900;

#[derive(Debug, Serialize)]
pub struct Tuning {
    pub trained_on: usize,
    pub held_back: usize,
    /// Mean rewards on the held-back questions.
    pub before: f32,
    pub after: f32,
    pub adopted: bool,
}

impl Memories {
    pub fn tune(&mut self, now: &ZonedDateTime) -> Result<Tuning> {
        let reader = self.reader.clone().context(NO_READER)?;
        self.bank_with(&[])?;
        let view = View { bank: &self.bank, settings: &self.settings, now: now.into(), leaves_machine: false };
        let helpful = self
            .bank
            .personal
            .feedback
            .iter()
            .filter(|feedback| feedback.helpful)
            .map(|feedback| (feedback.query.clone(), feedback.memory));
        let invented =
            view.current().flat_map(|note| questions_for(note).into_iter().map(|question| (question, note.memory.id)));
        let mut questions: Vec<(String, Id)> = helpful.chain(invented).take(MOST_QUESTIONS).collect();
        ensure!(
            questions.len() >= FEWEST_QUESTIONS,
            "there is too little to tune on yet ({} questions of {FEWEST_QUESTIONS}); try again when more is remembered",
            questions.len()
        );
        // All the questions about one memory fall on the same side of the split.
        questions.sort_by_key(|(_, memory)| *memory);
        let split = questions.partition_point(|(_, memory)| *memory <= questions[questions.len() / 3].1);
        let exercises = in_parallel(&questions, |(question, memory)| {
            Exercise::new(&reader, &Query::read(Some(&reader), question)?, view, &[*memory])
        })?;
        let (held_back, training) = exercises.split_at(split);
        let current = self.bank.personal.policy.as_ref().unwrap_or_else(|| Policy::shipped());
        let tuned = grpo::train(current, training, &mut StdRng::seed_from_u64(0));
        let (before, after) = (grpo::mean_reward(Some(current), held_back), grpo::mean_reward(Some(&tuned), held_back));
        let tuning =
            Tuning { trained_on: training.len(), held_back: held_back.len(), before, after, adopted: after > before };
        if tuning.adopted {
            self.change(None, |bank, _, _| Ok(bank.personal.policy.replace(tuned)))?;
        }
        Ok(tuning)
    }
}

/// Questions that this memory answers: one by its subject, and one by its own words with the value left out.
fn questions_for(note: &Note) -> Vec<String> {
    let memory = &note.memory;
    if !matches!(memory.form, Form::Statement | Form::Constraint | Form::Happening | Form::Event { .. }) {
        return Vec::new();
    }
    let whose = memory.about.as_ref().map_or("my".to_owned(), |who| format!("{who}'s"));
    let by_subject = memory.subject.as_ref().map(|subject| format!("what is {whose} {subject}?"));
    let gapped = memory
        .value
        .as_ref()
        .filter(|_| note.terms.len() > note.key.len())
        .map(|value| format!("{}?", memory.text.replace(value, "what")));
    by_subject.into_iter().chain(gapped).collect()
}
