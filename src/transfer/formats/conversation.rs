//! A conversation as any format gives it, and the ids by which it is known again.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use serde_json::Value;

use super::Found;
use crate::domain::{Id, Message, Provenance, Role, Session, SessionStatus};
use crate::memory::Record;
use crate::text::{one_line, secrets, times};

#[derive(Default)]
pub struct Conversation {
    pub format: &'static str,
    pub source_id: Option<String>,
    pub title: Option<String>,
    pub started: Option<ZonedDateTime>,
    /// What tells it from another with the same `source_id`, if not its start time.
    pub mark: Option<String>,
    pub provenance: Provenance,
    pub turns: Vec<Turn>,
}

pub struct Turn {
    pub role: Role,
    pub text: String,
    pub at: Option<ZonedDateTime>,
    pub name: Option<String>,
    pub source_id: Option<String>,
}

impl Turn {
    pub fn new(role: Role, text: String, at: Option<ZonedDateTime>) -> Self {
        Self { role, text, at, name: None, source_id: None }
    }
}

impl Conversation {
    /// One ready-made memory. It is known by its text, so it is stored once however often it comes.
    pub fn saved(format: &'static str, text: &str, at: Option<ZonedDateTime>) -> Self {
        let turns = Some(one_line(text)).filter(|text| !text.is_empty()).map(|text| Turn::new(Role::System, text, at));
        Self {
            format,
            mark: Some(String::new()),
            provenance: Provenance::Saved,
            turns: turns.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn into_found(self, undated: &ZonedDateTime) -> Found {
        let Self { format, source_id, title, started, mark, mut provenance, turns } = self;
        let dated = started.or_else(|| turns.iter().find_map(|turn| turn.at.clone()));
        if dated.is_none() && provenance == Provenance::Chat {
            provenance = Provenance::Undated;
        }
        // Ids such as "s1" recur in unrelated files, so the start counts too, and failing either, the opening words.
        let start = mark.or(dated.as_ref().map(|time| time.timestamp().to_string())).unwrap_or_default();
        let opening = turns
            .iter()
            .skip_while(|turn| turn.role == Role::System && turns.len() > 1)
            .take(if dated.is_some() { 1 } else { 2 });
        let opening: String = opening
            .filter(|_| source_id.is_none() || dated.is_none())
            .map(|turn| secrets::mask(&turn.text).0)
            .collect();
        let id =
            Id::default().child(&format!("{format}\n{}\n{start}\n{opening}", source_id.as_deref().unwrap_or_default()));
        let started = dated.unwrap_or_else(|| undated.clone());
        let (mut masked, mut seen, mut last) = (0, HashMap::<Id, usize>::new(), started.clone());
        let message = |Turn { role, text, at, name, source_id }: Turn| {
            let (text, found) = secrets::mask(&text.replace("\r\n", "\n"));
            // By content and not by place, so that a message mended or inserted later is new and the rest are not.
            // llm's log may give a conversation in pieces, across which repeats cannot be counted.
            let exchange = source_id.as_deref().filter(|_| format == "llm").unwrap_or_default();
            let content = id.child(&format!("{role}{exchange}\n{text}"));
            let repeats = seen.entry(content).and_modify(|repeats| *repeats += 1).or_default();
            (masked, last) = (masked + found, at.unwrap_or_else(|| last.clone()));
            Message {
                id: content.child(&repeats.to_string()),
                session: id,
                role,
                text,
                at: last.clone(),
                name,
                source_id,
            }
        };
        let messages = turns.into_iter().map(message).collect();
        let status =
            if provenance == Provenance::DoNotRemember { SessionStatus::Unlearnt } else { SessionStatus::Queued };
        let title = title.map(|title| secrets::mask(&one_line(&title)).0);
        let session = Session {
            source_format: Some(format.to_owned()),
            source_id,
            title,
            provenance,
            ..Session::new(id, started, status)
        };
        Found { format, record: Record::Session { session, messages }, secrets: masked }
    }
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn time(record: &Value, key: &str) -> Result<Option<ZonedDateTime>> {
    let written = scalar(&record[key]).filter(|text| !matches!(text.as_str(), "0" | "0.0"));
    written.map(|text| times::parse(&text)).transpose().with_context(|| format!("`{key}`"))
}

/// A string, or a list of parts with `text`, or null.
pub fn content(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str())).collect::<Vec<_>>().join("\n"))
        }
        Value::Null => Some(String::new()),
        other => scalar(other),
    }
}

/// The nodes from the root down to `leaf`, in a tree that may be damaged into a cycle.
pub fn branch<'a>(leaf: &'a str, node: impl Fn(&str) -> Option<&'a Value>, parent: &str) -> Vec<&'a Value> {
    let mut seen = HashSet::new();
    let ids = std::iter::successors(Some(leaf), |id| node(id)?[parent].as_str());
    let mut nodes: Vec<&Value> = ids.take_while(|id| seen.insert(*id)).filter_map(&node).collect();
    nodes.reverse();
    nodes
}
