//! Tierce's plain session file: one session a line, with its start time and messages.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;

use crate::domain::{Id, Message, Role, Session, SessionStatus};
use crate::memory::Record;
use crate::text::{secrets, times};

const FORMAT: &str = "sessions";

pub fn parse(line: &Value, masked: &mut usize) -> Result<Record> {
    let listed = line["messages"].as_array().context("it has no list of `messages`")?;
    let started =
        scalar(&line["started"]).or_else(|| scalar(&listed.first()?["at"])).context("it has no `started` time")?;
    let (is_local, started) = (
        started.parse::<Timestamp>().is_err() && started.parse::<DateTime>().is_ok(),
        times::parse(&started).context("`started`")?,
    );
    // A time without an offset is another instant in another zone, but the same session.
    let start = if is_local { started.datetime().to_string() + "Z" } else { started.timestamp().to_string() };
    let source_id = scalar(&line["id"]);
    // Ids such as "s1" recur in unrelated files, so the start time counts too; with no id, so do the opening words.
    let opening = listed
        .first()
        .and_then(|message| content(&message["content"]))
        .filter(|_| source_id.is_none())
        .unwrap_or_default();
    let id =
        Id::default().child(&format!("{FORMAT}\n{}\n{start}\n{opening}", source_id.as_deref().unwrap_or_default()));
    let (mut messages, mut seen) = (Vec::new(), HashMap::<Id, usize>::new());
    for (message, number) in listed.iter().zip(1..) {
        let role = match scalar(&message["role"]).unwrap_or_default().to_lowercase().as_str() {
            "user" | "human" => Role::User,
            "assistant" | "ai" | "bot" | "model" => Role::Assistant,
            "system" | "developer" | "tool" => Role::System,
            other => bail!("message {number} has the role `{other}`, where `user` or `assistant` is needed"),
        };
        let text = message
            .get("content")
            .and_then(content)
            .with_context(|| format!("message {number} has no text `content`"))?;
        let (text, found) = secrets::mask(&text.replace("\r\n", "\n"));
        *masked += found;
        let at = scalar(&message["at"])
            .map(|at| times::parse(&at))
            .transpose()
            .with_context(|| format!("`at` of message {number}"))?;
        // By content and not by place, so that a message mended or inserted later is new and the rest are not.
        let content_id = id.child(&format!("{role}\n{text}"));
        let repeats = seen.entry(content_id).and_modify(|repeats| *repeats += 1).or_default();
        let (name, source_id) = (scalar(&message["name"]), scalar(&message["id"]));
        messages.push(Message {
            id: content_id.child(&repeats.to_string()),
            session: id,
            role,
            text,
            at: at.unwrap_or_else(|| started.clone()),
            name,
            source_id,
        });
    }
    let session = Session {
        source_format: Some(FORMAT.to_owned()),
        source_id,
        ..Session::new(id, started, SessionStatus::Queued)
    };
    Ok(Record::Session { session, messages })
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A string, or a list of parts with `text`, or null.
fn content(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str())).collect::<Vec<_>>().join("\n"))
        }
        Value::Null => Some(String::new()),
        other => scalar(other),
    }
}
