//! The histories of two other terminal clients: `llm logs --json`, and aichat's session files.

use anyhow::{Context, Result};
use serde_json::Value;

use super::conversation::{Conversation, Turn, scalar};
use super::messages;
use crate::domain::Role;
use crate::text::{pattern, times};

pub fn llm_exchange(record: &Value) -> Result<Conversation> {
    // Before 0.20 the time is in UTC without saying so.
    let in_utc = |text: String| {
        times::parse(&format!("{}Z", text.trim_end_matches("+00:00").trim_end_matches('Z')))
            .or_else(|_| times::parse(&text))
    };
    let at = scalar(&record["datetime_utc"]).map(in_utc).transpose().context("`datetime_utc`")?;
    let turn = |(role, key)| {
        Some(Turn { source_id: scalar(&record["id"]), ..Turn::new(role, scalar(&record[key])?, at.clone()) })
    };
    Ok(Conversation {
        format: "llm",
        source_id: scalar(&record["conversation_id"]).or_else(|| scalar(&record["id"])),
        title: scalar(&record["conversation_name"]),
        // Its ids are unique, and a log may begin in the middle of a conversation.
        mark: Some(String::new()),
        turns: [(Role::User, "prompt"), (Role::Assistant, "response")].into_iter().filter_map(turn).collect(),
        ..Conversation::default()
    })
}

pub fn is_aichat(text: &str) -> bool {
    pattern!(r"(?mR)^(?:compressed_)?messages:\s*(?:-|\[\])").is_match(text)
}

pub fn aichat(name: &str, text: &str) -> Result<Conversation> {
    let session: Value = serde_norway::from_str(text).context("this aichat session is not valid YAML")?;
    let mut turns = Vec::new();
    for message in ["compressed_messages", "messages"].into_iter().filter_map(|key| session[key].as_array()).flatten() {
        // A system message is a role's prompt or a summary of the compressed messages, and an object is a tool call.
        if message["role"] != "system" && !message["content"].is_object() {
            turns.push(messages::turn(message)?);
        }
    }
    let stem = name.rsplit(['/', '\\', ' ']).next().and_then(|file| file.split('.').next()).unwrap_or_default();
    // A session that aichat named itself starts with its time.
    let started = stem.get(..15).and_then(|start| times::parse(start).ok());
    Ok(Conversation { format: "aichat", title: Some(stem.to_owned()), started, turns, ..Conversation::default() })
}
