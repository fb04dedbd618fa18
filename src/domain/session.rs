use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use super::Id;

/// Twice what the largest contexts hold.
pub const MOST_MESSAGE_BYTES: usize = 8_000_000;

#[derive(Debug, thiserror::Error)]
#[error("a message may have at most 8 MB, which is more than any model reads; send or import it in parts")]
pub struct TooLong;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: Id,
    pub session: Id,
    pub role: Role,
    pub text: String,
    /// In the writer's own time zone, against which "yesterday" resolves.
    #[serde(with = "local_time")]
    pub at: ZonedDateTime,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
}

impl Message {
    pub fn new(session: Id, role: Role, text: String, at: ZonedDateTime) -> Self {
        Self { id: Id::random(), session, role, text, at, name: None, source_id: None }
    }

    pub fn ensure_fits(&self) -> Result<(), TooLong> {
        if self.text.len() > MOST_MESSAGE_BYTES { Err(TooLong) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: Id,
    #[serde(with = "local_time")]
    pub started: ZonedDateTime,
    pub status: SessionStatus,
    /// The file format that an imported session came in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_format: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateDecision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Id>,
    /// How many of its messages have been learnt from. None is learnt from twice.
    #[serde(default)]
    pub learnt: usize,
    /// It was reviewed before the llm engine had answered, whose proposals are still to be offered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_llm: bool,
    /// The user's name for it, or the one that it was imported with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Provenance::is_chat")]
    pub provenance: Provenance,
}

/// What a session's messages are worth as evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    #[default]
    Chat,
    /// A chat whose file gave no dates. It may be old, so it overrides nothing that was said in a dated one.
    Undated,
    /// A chat that the user had told another product not to remember. Only their own searches find it.
    DoNotRemember,
    /// No chat, but one memory from another product or a list, kept as a message so that it is learnt in its turn.
    Saved,
}

impl Provenance {
    fn is_chat(&self) -> bool {
        *self == Self::Chat
    }
}

impl Session {
    pub fn new(id: Id, started: ZonedDateTime, status: SessionStatus) -> Self {
        Self {
            id,
            started,
            status,
            source_format: None,
            source_id: None,
            gate: None,
            project: None,
            learnt: 0,
            awaits_llm: false,
            title: None,
            provenance: Provenance::Chat,
        }
    }

    /// Whether it is a conversation that the user can open.
    pub fn is_listed(&self) -> bool {
        self.status != SessionStatus::Purged && self.provenance != Provenance::Saved
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionStatus {
    /// A chat that the user has not reviewed yet.
    Open,
    /// Archived, and to be learnt from without a review as soon as the embedder is there.
    Queued,
    /// Archived and not to be learnt from, as a plain `ask` is.
    Unlearnt,
    Done,
    /// A tombstone without text, which keeps a deleted session from being imported again.
    Purged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    Greedy,
    Context,
    Structure,
    Universal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateDecision {
    pub keep: bool,
    /// The gate's belief that the session is worth learning from.
    pub probability: f32,
    pub reason: String,
    /// What each strategy gave.
    #[serde(default)]
    pub votes: Vec<(Strategy, f32)>,
    /// The user reversed the gate, and `keep` is their word.
    #[serde(default)]
    pub overridden: bool,
    /// It asked for practical help, which may turn out to be the start of a project.
    #[serde(default)]
    pub practical: bool,
}

/// The user's verdict on a memory that was recalled for a query, which `tierce tune` learns from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub query: String,
    pub memory: Id,
    pub helpful: bool,
    pub at: Timestamp,
}

/// RFC 9557 text that still opens after a zone's rules change or its name is dropped from the system.
mod local_time {
    use jiff::fmt::temporal::Pieces;
    use jiff::tz::TimeZone;
    use jiff::{Timestamp, ZonedDateTime};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &ZonedDateTime, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(time)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ZonedDateTime, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().or_else(|_| {
            let instant: Timestamp = text.parse().map_err(D::Error::custom)?;
            let offset = Pieces::parse(&text).map_err(D::Error::custom)?.to_numeric_offset();
            Ok(instant.to_zoned_datetime(offset.map_or(TimeZone::UTC, TimeZone::fixed)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_in_an_unknown_zone_keeps_its_local_clock() {
        let json =
            format!(r#"{{"id":"{}","started":"2026-03-01T23:30:00+05:30[Lost/Zone]","status":"done"}}"#, Id::random());
        let session: Session = serde_json::from_str(&json).unwrap();
        assert_eq!(session.started.datetime().to_string(), "2026-03-01T23:30:00");
    }
}
