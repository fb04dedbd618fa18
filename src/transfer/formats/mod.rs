//! Tells each record's format by its keys, and turns it into Tierce's records.

mod chatgpt;
mod claude;
mod conversation;
mod facts;
mod messages;
mod tools;

use anyhow::{Context, Result, bail, ensure};
use jiff::{ToSpan, ZonedDateTime};
use serde_json::Value;

use self::conversation::Conversation;
pub use self::tools::is_aichat;
use crate::memory::Record;
use crate::store::FORMAT;

pub const EXPORT: &str = "tierce";

pub struct Found {
    pub format: &'static str,
    pub record: Record,
    /// How many were masked in it.
    pub secrets: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("it is in none of the formats that Tierce reads; a session needs a list of `messages`")]
pub struct Unknown;

/// Reads the records of one file.
pub struct Reader {
    /// For what has no date. Each such record is a moment after the last, so that their order holds.
    undated: ZonedDateTime,
    /// A conversation that comes an exchange or a message at a time.
    gathering: Option<Conversation>,
    /// Whose memories a mem0 export holds.
    user: Option<Value>,
}

impl Reader {
    pub fn new(modified: ZonedDateTime) -> Self {
        Self { undated: modified.saturating_sub(1.second()), gathering: None, user: None }
    }

    pub fn record(&mut self, record: Value) -> Result<Vec<Found>> {
        let has = |key: &str| record.get(key).is_some();
        let conversations = match () {
            _ if has("tierce") => return Ok(vec![Found { format: EXPORT, record: exported(record)?, secrets: 0 }]),
            _ if has("messages") => vec![messages::session(&record)?],
            _ if has("mapping") || has("conversation_id") && !has("prompt") || has("current_node") => {
                chatgpt::read(&record)?
            }
            _ if has("chat_messages") => vec![claude::conversation(&record)?],
            _ if has("conversations_memory") || has("project_memories") || has("memory_files") => {
                claude::memories(&record)
            }
            _ if has("prompt") && has("response") => self.gather(tools::llm_exchange(&record)?),
            _ if has("role") && has("content") => self.gather(messages::lone(&record)?),
            _ if has("memory") || record.is_string() => {
                let (theirs, first) = (&record["user_id"], self.user.get_or_insert_with(|| record["user_id"].clone()));
                ensure!(
                    theirs == first,
                    "it is about the user {theirs}, and the file began with {first}; export one user's memories"
                );
                vec![facts::mem0(&record)?]
            }
            _ if has("data_files") || has("export_url") => {
                bail!("this only lists the files of a Claude export; download those, and import their folder")
            }
            _ => bail!(Unknown),
        };
        Ok(self.finished(conversations))
    }

    /// A file that is not JSON.
    pub fn text(&mut self, name: &str, text: &str) -> Result<Vec<Found>> {
        let conversations = if is_aichat(text) { vec![tools::aichat(name, text)?] } else { facts::list(name, text)? };
        Ok(self.finished(conversations))
    }

    pub fn finish(&mut self) -> Result<Vec<Found>> {
        let last = self.gathering.take();
        Ok(self.finished(last.into_iter().map(in_order).collect()))
    }

    /// Gives the conversation before, once a part of another arrives.
    fn gather(&mut self, part: Conversation) -> Vec<Conversation> {
        match &mut self.gathering {
            Some(open) if (open.format, &open.source_id) == (part.format, &part.source_id) => {
                open.turns.extend(part.turns);
                Vec::new()
            }
            open => open.replace(part).into_iter().map(in_order).collect(),
        }
    }

    fn finished(&mut self, conversations: Vec<Conversation>) -> Vec<Found> {
        let finish = |conversation: Conversation| {
            self.undated = self.undated.saturating_add(1.microsecond());
            conversation.into_found(&self.undated)
        };
        conversations.into_iter().filter(|conversation| !conversation.turns.is_empty()).map(finish).collect()
    }
}

fn in_order(mut gathered: Conversation) -> Conversation {
    gathered.turns.sort_by_key(|turn| turn.at.as_ref().map(ZonedDateTime::timestamp));
    gathered
}

fn exported(record: Value) -> Result<Record> {
    let format = &record["tierce"];
    ensure!(
        format.as_u64().is_some_and(|format| format <= FORMAT.into()),
        "it has export format {format}, and this Tierce reads format {FORMAT}; upgrade Tierce"
    );
    serde_json::from_value(record).context("a damaged export record")
}
