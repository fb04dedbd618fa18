//! Claude's export: conversations, which may branch, and its memories, which are prose.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::conversation::{Conversation, Turn, branch, scalar, time};
use super::facts;
use crate::domain::Role;
use crate::text::sentences;

const FORMAT: &str = "claude";

pub fn conversation(record: &Value) -> Result<Conversation> {
    let mut messages: Vec<&Value> =
        record["chat_messages"].as_array().context("`chat_messages` is not a list")?.iter().collect();
    // Nothing marks the current branch, so it is taken to be the one with the newest message.
    let newest =
        messages.iter().max_by_key(|message| time(message, "created_at").ok().flatten().map(|at| at.timestamp()));
    if let Some(leaf) = newest
        .filter(|message| message["parent_message_uuid"].is_string())
        .and_then(|&message| message["uuid"].as_str())
    {
        let by_id: HashMap<&str, &Value> =
            messages.iter().filter_map(|&message| Some((message["uuid"].as_str()?, message))).collect();
        messages = branch(leaf, |id| by_id.get(id).copied(), "parent_message_uuid");
    }
    let mut turns = Vec::new();
    for message in messages {
        let blocks = list(&message["content"])
            .filter(|block| block["type"] == "text")
            .filter_map(|block| scalar(&block["text"]));
        let mut parts: Vec<String> = blocks.collect();
        if parts.is_empty() {
            parts.extend(scalar(&message["text"]));
        }
        if !parts.is_empty() {
            // Attached material is searchable, and never taken for the user's own words.
            parts.extend(
                list(&message["attachments"])
                    .filter_map(|file| scalar(&file["extracted_content"]))
                    .map(|text| sentences::fenced(&text)),
            );
            let role = match scalar(&message["sender"]).unwrap_or_default().to_lowercase().as_str() {
                "human" | "user" => Role::User,
                "assistant" => Role::Assistant,
                other => bail!("a message of this Claude conversation has the `sender` `{other}`"),
            };
            turns.push(Turn {
                source_id: scalar(&message["uuid"]),
                ..Turn::new(role, parts.join("\n\n"), time(message, "created_at")?)
            });
        }
    }
    let (source_id, title, started) = (scalar(&record["uuid"]), scalar(&record["name"]), time(record, "created_at")?);
    Ok(Conversation { format: FORMAT, source_id, title, started, turns, ..Conversation::default() })
}

pub fn memories(record: &Value) -> Vec<Conversation> {
    let projects = record["project_memories"].as_object().into_iter().flat_map(|projects| projects.values());
    let prose = [&record["conversations_memory"]]
        .into_iter()
        .chain(projects)
        .chain(list(&record["memory_files"]).map(|file| &file["content"]));
    prose.filter_map(Value::as_str).flat_map(|prose| facts::saved(FORMAT, prose, None)).collect()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
