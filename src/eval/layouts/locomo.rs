//! LoCoMo's `locomo10.json`: dialogues between two people, with questions and the turns that answer them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use jiff::civil::DateTime;
use serde::Deserialize;
use serde_json::Value;

use crate::eval::case::{Case, Chat, Check, Said};
use crate::text::pattern;

/// Questions with a false premise, which published figures leave out.
const ADVERSARIAL: u8 = 5;

#[derive(Deserialize)]
pub struct Dialogue {
    sample_id: String,
    conversation: BTreeMap<String, Value>,
    qa: Vec<Asked>,
}

#[derive(Deserialize)]
struct Turn {
    speaker: String,
    dia_id: String,
    text: String,
    blip_caption: Option<String>,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    answer: Value,
    #[serde(default)]
    evidence: Vec<String>,
    category: u8,
}

pub fn case(Dialogue { sample_id, conversation, qa }: Dialogue) -> Result<Case> {
    // There are more dates than sessions.
    let numbers: BTreeSet<u32> =
        conversation.keys().filter_map(|key| key.strip_prefix("session_")?.parse().ok()).collect();
    let chat = |number: u32| {
        let id = format!("session_{number}");
        let date = conversation.get(&format!("{id}_date_time")).and_then(Value::as_str).unwrap_or_default();
        let started = DateTime::strptime("%I:%M %p on %d %B, %Y", date).with_context(|| format!("the date of {id}"))?;
        let said = |Turn { speaker, dia_id, text, blip_caption }: Turn| {
            let photo = blip_caption.map_or(String::new(), |caption| format!(" [photo: {caption}]"));
            Said { name: Some(speaker), ..Said::new(dia_id, true, text + &photo) }
        };
        let messages = Vec::<Turn>::deserialize(&conversation[&id])?.into_iter().map(said).collect();
        Ok(Chat { id, started: started.to_string(), messages, ..Chat::default() })
    };
    let sessions: Vec<Chat> = numbers.into_iter().map(chat).collect::<Result<_>>()?;
    let known: BTreeSet<&String> = sessions.iter().flat_map(|chat| &chat.messages).flat_map(|said| &said.id).collect();
    let check = |asked: Asked| {
        // A few ids are run together, padded or mistyped.
        let listed = asked.evidence.join(" ");
        let ids = pattern!(r"D:?0*(\d+):0*(\d+)").captures_iter(&listed).map(|id| format!("D{}:{}", &id[1], &id[2]));
        let leeway = "Other words for the same thing, date or period will do.";
        Check {
            task: format!("category {}", asked.category),
            evidence: ids.filter(|id| known.contains(id)).collect(),
            rubric: vec![super::agrees_with(&asked.question, &asked.answer, leeway)],
            now: sessions.last().and_then(|chat| Some(format!("{}T23:59:59", chat.started.get(..10)?))),
            query: asked.question,
            ..Check::default()
        }
    };
    let checks = qa.into_iter().filter(|asked| asked.category != ADVERSARIAL).map(check).collect();
    Ok(Case { id: sample_id, settings: Vec::new(), checks, sessions })
}
