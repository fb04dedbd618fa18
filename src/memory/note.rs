//! A memory together with what is derived from it for comparison.

use crate::domain::{DIMENSIONS, Form, Memory, Unit, Vector};
use crate::models::reader::{Areas, Sense};
use crate::text::dates::without_iso;
use crate::text::words::Terms;

#[derive(Clone, Debug)]
pub struct Note {
    pub memory: Memory,
    /// Blank until the embedder has seen it.
    pub sense: Sense,
    pub terms: Terms,
    /// The terms of its value.
    pub key: Terms,
    /// The terms of whom it is about; none for the user.
    pub who: Terms,
}

impl Note {
    pub fn new(memory: Memory, sense: Sense) -> Self {
        let of = |text: &Option<String>| text.as_deref().map(Terms::of).unwrap_or_default();
        // An entry's text is only its category and amount, but "at the market" in its quote should find it.
        let quote = memory
            .sources
            .first()
            .filter(|_| matches!(memory.form, Form::Entry { .. }))
            .map_or("", |source| &source.quote);
        let terms = Terms::of(&without_iso(&format!("{} {quote}", memory.text)));
        Self { terms, key: of(&memory.value), who: of(&memory.about), memory, sense }
    }

    pub fn key_or_terms(&self) -> &Terms {
        if self.key.is_empty() { &self.terms } else { &self.key }
    }

    /// Whomever either is about, the other mentions: "my GP" may be marked as a person in only one of them.
    pub fn is_of_same_person(&self, other: &Self) -> bool {
        let mentions = |a: &Self, b: &Self| a.who.is_empty() || a.who.shared(&b.terms) > 0;
        mentions(self, other) && mentions(other, self)
    }

    pub fn shares_message_with(&self, other: &Self) -> bool {
        self.memory.sources.iter().any(|own| other.memory.sources.iter().any(|theirs| own.message == theirs.message))
    }

    pub fn unit(&self) -> Option<&Unit> {
        self.memory.amount().map(|amount| &amount.unit)
    }
}

impl Sense {
    /// Close to nothing.
    pub fn blank() -> Self {
        Self::from_bytes(&[])
    }

    pub fn is_blank(&self) -> bool {
        self.text.as_bytes().is_empty()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [self.text.as_bytes(), self.subject.as_bytes(), &self.areas.0].concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (vectors, areas) = bytes.split_at_checked(2 * DIMENSIONS).unwrap_or_default();
        let (text, subject) = vectors.split_at(vectors.len() / 2);
        Self {
            text: Vector::from_bytes(text),
            subject: Vector::from_bytes(subject),
            areas: Areas(areas.try_into().unwrap_or_default()),
        }
    }
}
