//! A session as the reader has read it, cut into episodes.

use std::ops::Range;

use anyhow::Result;

use crate::domain::{Message, Role, Source, Vector};
use crate::memory::heads;
use crate::models::reader::{Act, Clause, Reader};
use crate::text::words;

/// Cutting an episode too early loses what a pronoun refers to, so a doubtful message continues.
const CONTINUES: f32 = 0.35;

#[derive(Clone, Debug)]
pub struct Turn {
    pub message: Message,
    /// Only the user's words are read: nothing else is evidence.
    pub clauses: Vec<Clause>,
    /// In a language that the reader was not trained on.
    pub foreign: bool,
}

pub struct Transcript {
    pub turns: Vec<Turn>,
    /// Runs of turns on one subject.
    pub episodes: Vec<Range<usize>>,
}

impl Turn {
    pub fn read(reader: &Reader, message: Message) -> Result<Self> {
        let clauses = if message.role == Role::User { reader.read(&message.text)? } else { Vec::new() };
        let own: Vec<&str> = clauses.iter().map(|clause| &message.text[clause.range.clone()]).collect();
        Ok(Self { foreign: words::is_foreign(&own.join(" ")), clauses, message })
    }

    /// The clauses that are more than small talk.
    pub fn substance(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|clause| clause.acts.of(Act::Chat) < 0.5)
    }

    pub fn vector(&self) -> Option<Vector> {
        Vector::blend(self.clauses.iter().map(|clause| (&clause.sense.text, clause.range.len() as f32)))
    }

    pub fn text(&self, range: &Range<usize>) -> &str {
        &self.message.text[range.clone()]
    }

    pub fn source(&self, span: Range<usize>) -> Source {
        Source::of(&self.message, span)
    }
}

impl Transcript {
    pub fn new(turns: Vec<Turn>, cut_episodes: bool) -> Self {
        let spoken: Vec<usize> = (0..turns.len()).filter(|&index| !turns[index].clauses.is_empty()).collect();
        let changes_subject =
            |pair: &&[usize]| cut_episodes && heads::shipped().continuity(&turns[pair[0]], &turns[pair[1]]) < CONTINUES;
        let cuts = spoken.windows(2).filter(changes_subject).map(|pair| pair[1]);
        let bounds: Vec<usize> = [0].into_iter().chain(cuts).chain([turns.len()]).collect();
        Self { episodes: bounds.windows(2).map(|pair| pair[0]..pair[1]).collect(), turns }
    }

    /// The first words of substance in each episode.
    pub fn openings(&self) -> Vec<String> {
        let opening = |episode: &Range<usize>| {
            let mut clauses = self.turns[episode.clone()]
                .iter()
                .flat_map(|turn| turn.substance().map(|clause| turn.text(&clause.range)));
            crate::text::shorten(clauses.next().unwrap_or("small talk"), 40)
        };
        self.episodes.iter().map(opening).collect()
    }

    /// Each clause of substance, with its turn.
    pub fn substance(&self) -> impl Iterator<Item = (&Turn, &Clause)> {
        self.turns.iter().flat_map(|turn| turn.substance().map(move |clause| (turn, clause)))
    }

    /// What the session is about. Pure small talk is close to nothing.
    pub fn topic(&self) -> Vector {
        Vector::blend(self.substance().map(|(_, clause)| (&clause.sense.text, clause.range.len() as f32)))
            .unwrap_or_else(|| Vector::new(&[0.0]))
    }
}
