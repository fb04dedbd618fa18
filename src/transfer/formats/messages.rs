//! Tierce's session file, and OpenAI's message lists, which are the same without dates.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde_json::Value;

use super::conversation::{Conversation, Turn, content, scalar, time};
use crate::domain::Role;

pub fn session(record: &Value) -> Result<Conversation> {
    let listed = record["messages"].as_array().context("`messages` is not a list")?;
    let turns =
        listed.iter().zip(1..).map(|(message, number)| turn(message).with_context(|| format!("message {number}")));
    let (turns, started) = (turns.collect::<Result<Vec<_>>>()?, time(record, "started")?);
    // A time without an offset is another instant in another zone, but the same session.
    let is_local = |text: &String| text.parse::<Timestamp>().is_err() && text.parse::<DateTime>().is_ok();
    let written = scalar(&record["started"]).or_else(|| scalar(&listed.first()?["at"])).filter(is_local);
    Ok(Conversation {
        format: if started.is_some() || turns.iter().any(|turn| turn.at.is_some()) { "sessions" } else { "openai" },
        source_id: scalar(&record["id"]),
        title: scalar(&record["title"]),
        mark: written.and_then(|text| text.parse::<DateTime>().ok()).map(|local| format!("{local}Z")),
        started,
        turns,
        ..Conversation::default()
    })
}

/// One line of a file that is all one conversation.
pub fn lone(message: &Value) -> Result<Conversation> {
    Ok(Conversation { format: "openai", turns: vec![turn(message)?], ..Conversation::default() })
}

pub fn turn(message: &Value) -> Result<Turn> {
    let role = match scalar(&message["role"]).unwrap_or_default().to_lowercase().as_str() {
        "user" | "human" => Role::User,
        "assistant" | "ai" | "bot" | "model" => Role::Assistant,
        "system" | "developer" | "tool" | "function" => Role::System,
        other => bail!("it has the role `{other}`, where `user` or `assistant` is needed"),
    };
    let written = message.get("content").or(message.get("tool_calls").map(|_| &Value::Null));
    let text = written.and_then(content).context("it has no text `content`")?;
    Ok(Turn {
        name: scalar(&message["name"]),
        source_id: scalar(&message["id"]),
        ..Turn::new(role, text, time(message, "at")?)
    })
}
