//! One of PerMemBench's users: a folder of `session_*.json`, with gate labels and reference memories, and no questions.

use std::path::Path;

use anyhow::Result;
use jiff::ToSpan;
use serde::Deserialize;
use serde_json::Value;

use crate::eval::case::{Case, Chat, Fact, Said};

#[derive(Deserialize)]
struct Session {
    session_id: u64,
    month: u16,
    #[serde(default)]
    domain: Value,
    #[serde(default)]
    project_id: Value,
    memory_required: Option<bool>,
    #[serde(default)]
    gt_memory: Vec<Reference>,
    dialogue: Vec<Turn>,
}

#[derive(Deserialize)]
struct Reference {
    #[serde(rename = "type")]
    kind: String,
    fact: String,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: String,
}

pub fn case(folder: &Path) -> Result<Case> {
    let mut listed: Vec<Session> = super::sessions(folder)?;
    listed.sort_by_key(|session| session.session_id);
    // A fact about the user is of use to the end, and a project's state until that project's last session.
    let fact = |session: &Session, reference: &Reference| {
        let is_of_project =
            |other: &Session| (&other.domain, &other.project_id) == (&session.domain, &session.project_id);
        let until = match reference.kind.as_str() {
            "ongoing_state" if !session.project_id.is_null() => listed.iter().rposition(is_of_project)?,
            "ongoing_state" | "user_profile" => listed.len() - 1,
            _ => return None,
        };
        Some(Fact { text: reference.fact.clone(), until }).filter(|fact| !fact.text.is_empty())
    };
    let mut sessions = Vec::new();
    // Sessions have only a month's number, so they are spread through that month in order.
    for month in listed.chunk_by(|a, b| a.month == b.month) {
        for (session, place) in month.iter().zip(0..) {
            let first = jiff::civil::date(2023, 12, 1).at(9, 0, 0, 0).saturating_add(i64::from(session.month).months());
            let said = |(turn, place): (&Turn, u32)| {
                Said::new(format!("{}:{place}", session.session_id), turn.role == "user", turn.content.clone())
            };
            sessions.push(Chat {
                id: session.session_id.to_string(),
                started: first.saturating_add((place * 27 * 24 / month.len() as i64).hours()).to_string(),
                messages: session.dialogue.iter().zip(1..).map(said).collect(),
                keep: Some(session.memory_required.unwrap_or(true)),
                facts: session.gt_memory.iter().filter_map(|reference| fact(session, reference)).collect(),
            });
        }
    }
    Ok(Case { id: super::name(folder), settings: Vec::new(), sessions, checks: Vec::new() })
}
