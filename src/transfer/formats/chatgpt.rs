//! ChatGPT's export: each conversation is a tree, of which one branch is current.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::conversation::{Conversation, Turn, branch, content, scalar, time};
use super::facts;
use crate::domain::{Provenance, Role};
use crate::text::pattern;

const FORMAT: &str = "chatgpt";

/// The conversation, followed by the memories that ChatGPT saved or was given in it.
pub fn read(record: &Value) -> Result<Vec<Conversation>> {
    let nodes = record["mapping"].as_object().context("this ChatGPT conversation has no `mapping` of messages")?;
    let parents: HashSet<&str> = nodes.values().filter_map(|node| node["parent"].as_str()).collect();
    let written = |id: &&str| nodes[*id]["message"]["create_time"].as_f64().unwrap_or(0.0);
    let newest_leaf = || {
        nodes
            .keys()
            .map(String::as_str)
            .filter(|id| !parents.contains(id))
            .max_by(|a, b| written(a).total_cmp(&written(b)))
    };
    let leaf =
        record["current_node"].as_str().filter(|id| nodes.contains_key(*id)).or_else(newest_leaf).unwrap_or_default();
    let (started, remembers) = (time(record, "create_time")?, record["is_do_not_remember"] != true);
    let (mut turns, mut saved) = (Vec::new(), Vec::new());
    for message in branch(leaf, |id| nodes.get(id), "parent").into_iter().map(|node| &node["message"]) {
        let (body, at) = (&message["content"], time(message, "create_time")?);
        let text = content(&body["parts"]).or_else(|| scalar(&body["text"])).unwrap_or_default();
        let text = pattern!(r"\x{e200}[^\x{e201}]*\x{e201}|[\x{e203}\x{e204}\x{e206}]")
            .replace_all(&text, "")
            .trim()
            .to_owned();
        let is_spoken = matches!(body["content_type"].as_str(), Some("text" | "multimodal_text"))
            && message["metadata"]["is_visually_hidden_from_conversation"] != true
            && message["recipient"].as_str().is_none_or(|recipient| recipient == "all");
        let role = match message["author"]["role"].as_str().map(|role| role.trim().to_lowercase()).as_deref() {
            Some("user") => Role::User,
            Some("assistant") => Role::Assistant,
            None if is_spoken && !text.is_empty() => {
                bail!("a message of this ChatGPT conversation has no `author.role`")
            }
            _ => Role::System,
        };
        let is_memory = message["recipient"] == "bio" && !pattern!(r"(?i)^forget\b").is_match(&text);
        let given = ["user_profile", "model_set_context"].into_iter().filter_map(|key| body[key].as_str());
        for prose in given.map(without_preamble).chain(is_memory.then_some(text.as_str())).filter(|_| remembers) {
            saved.extend(facts::saved(FORMAT, prose, at.as_ref().or(started.as_ref())));
        }
        if is_spoken && role != Role::System && !text.is_empty() {
            turns.push(Turn { source_id: scalar(&message["id"]), ..Turn::new(role, text, at) });
        }
    }
    let conversation = Conversation {
        format: FORMAT,
        source_id: scalar(&record["conversation_id"]).or_else(|| scalar(&record["id"])),
        title: scalar(&record["title"]),
        provenance: if remembers { Provenance::Chat } else { Provenance::DoNotRemember },
        mark: None,
        started,
        turns,
    };
    Ok([conversation].into_iter().chain(saved).collect())
}

/// The user's own words stand in a code fence, after directions meant for the model.
fn without_preamble(profile: &str) -> &str {
    profile.split("```").nth(1).unwrap_or(profile)
}
