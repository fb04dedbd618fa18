//! The llm engine's wording for semantic memories and the profile, in one call.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use crate::domain::Id;
use crate::memory::bank::Bank;
use crate::memory::profile;
use crate::models::remote::Remote;
use crate::models::structured::{ask, list, object, string};
use crate::text::words::Terms;

const PROMPT: &str = concat!(
    include_str!("../../../../assets/prompts/aggregation.md"),
    include_str!("../../../../assets/prompts/profile.md")
);
const MOST_GROUPS: usize = 5;
const MOST_NOTES: usize = 25;

/// The groups whose members have changed since they were last summarised, each with its members' text.
pub struct Unsummarised {
    groups: Vec<(Id, String)>,
    profile: Option<(Id, String)>,
}

#[derive(Deserialize)]
struct Answer {
    summaries: Vec<String>,
    profile: String,
}

impl Unsummarised {
    pub fn of(bank: &Bank) -> Self {
        let text = |id: Id, members: &[Id]| {
            let shareable = members.iter().filter_map(|&id| bank.get(id)).filter(|note| !note.memory.private);
            let notes: Vec<&str> = shareable.take(MOST_NOTES).map(|note| note.memory.text.as_str()).collect();
            (notes.len() > 1 && !bank.personal.summaries.contains_key(&id)).then(|| (id, notes.join("; ")))
        };
        let portrait: Vec<Id> = profile::members(bank).into_iter().map(|(_, note)| note.memory.id).collect();
        let groups = bank.semantic().iter().filter_map(|semantic| text(semantic.id, &semantic.members));
        Self { groups: groups.take(MOST_GROUPS).collect(), profile: text(profile::id(bank), &portrait) }
    }

    /// Only summaries made mostly of their members' words are returned. The others stay plain lists.
    pub async fn summarise(self, remote: &Remote) -> Result<Vec<(Id, String)>> {
        if self.groups.is_empty() && self.profile.is_none() {
            return Ok(Vec::new());
        }
        let groups: String =
            self.groups.iter().zip(1..).map(|((_, notes), number)| format!("{number}. {notes}\n")).collect();
        let input = format!("{groups}\nProfile: {}", self.profile.as_ref().map_or("", |(_, notes)| notes));
        let schema = object(json!({"summaries": list(string(300), MOST_GROUPS), "profile": string(400)}));
        let answer: Answer = ask(remote, PROMPT, input, &schema).await?;
        let written = self.groups.into_iter().zip(answer.summaries).chain(self.profile.zip(Some(answer.profile)));
        let faithful = written
            .filter(|((_, notes), summary)| Terms::of(summary).share_in(&Terms::of(&format!("user {notes}"))) >= 0.75);
        Ok(faithful.map(|((id, _), summary)| (id, summary)).collect())
    }
}
