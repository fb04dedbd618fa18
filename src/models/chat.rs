//! What both kinds of chat model are given.

use serde::Serialize;

use crate::domain::Role;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Turn {
    pub role: Role,
    pub content: String,
}

impl Turn {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

/// What arrives while a model answers.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Reasoning(String),
    /// All the text so far turns out to have been reasoning.
    WasReasoning,
    /// The tokens of the prompt and the reply together, as the server counted them.
    Usage(usize),
    /// The server is busy, and will be tried again in this many seconds.
    Waiting {
        cause: String,
        seconds: u64,
    },
    /// The reply stopped at the server's limit on its length.
    CutShort,
}

/// The prompt does not fit the model's context.
#[derive(Debug, thiserror::Error)]
#[error("{advice}")]
pub struct ContextFull {
    /// The context's size, if the server gave it.
    pub tokens: Option<usize>,
    pub advice: String,
}

/// On the high side for every common tokenizer, since some servers cut a long prompt without a word.
pub fn estimate_tokens(text: &str) -> usize {
    let tenths = |c: char| match c {
        _ if c.is_ascii_alphabetic() || c == ' ' => 3,
        _ if c.is_ascii() => 10,
        _ => 7 * (c.len_utf8() - 1),
    };
    text.chars().map(tenths).sum::<usize>().div_ceil(10)
}
