//! LongMemEval's files, in which each question has a history of its own.

use anyhow::{Context, Result, ensure};
use jiff::civil::DateTime;
use serde::Deserialize;
use serde_json::Value;

use crate::eval::case::{Case, Chat, Check, Said};
use crate::text::pattern;

#[derive(Deserialize)]
pub struct Asked {
    question_id: String,
    question_type: String,
    question: String,
    answer: Value,
    question_date: String,
    haystack_dates: Vec<String>,
    haystack_sessions: Vec<Vec<Turn>>,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: String,
    #[serde(default)]
    has_answer: bool,
}

pub fn case(asked: Asked) -> Result<Case> {
    ensure!(asked.haystack_dates.len() == asked.haystack_sessions.len(), "its dates and sessions differ in number");
    let (mut sessions, mut evidence, mut now) = (Vec::new(), Vec::new(), time(&asked.question_date)?);
    // Its own session ids repeat, and give away which hold the answer.
    for ((turns, date), number) in asked.haystack_sessions.into_iter().zip(&asked.haystack_dates).zip(1..) {
        let said = |(turn, place): (Turn, u32)| {
            let id = format!("{number}:{place}");
            evidence.extend(turn.has_answer.then(|| id.clone()));
            Said::new(id, turn.role == "user", turn.content)
        };
        let (started, messages) = (time(date)?, turns.into_iter().zip(1..).map(said).collect::<Vec<_>>());
        // Evidence can be dated later on the day of the question.
        now = now.max(started);
        let chat = Chat { id: number.to_string(), started: started.to_string(), messages, ..Chat::default() };
        sessions.extend(Some(chat).filter(|chat| !chat.messages.is_empty()));
    }
    let leeway = match asked.question_type.as_str() {
        "temporal-reasoning" => "A count of days, weeks or months may be off by one.",
        "knowledge-update" => "It may name older values too, if this one is its answer.",
        "single-session-preference" => "That is a rubric; using what is known of the user rightly is enough.",
        _ => "An equivalent will do, but only a part of it will not.",
    };
    let (criterion, evidence) = match asked.question_id.ends_with("_abs") {
        true => (super::declines(&asked.question), Vec::new()),
        false => (super::agrees_with(&asked.question, &asked.answer, leeway), evidence),
    };
    let (task, query, now) = (asked.question_type, asked.question, Some(now.to_string()));
    let check = Check { task, query, now, evidence, rubric: vec![criterion], ..Check::default() };
    Ok(Case { id: asked.question_id, settings: Vec::new(), sessions, checks: vec![check] })
}

fn time(text: &str) -> Result<DateTime> {
    let without_weekday = pattern!(r" \(\w+\)").replace(text, "");
    DateTime::strptime("%Y/%m/%d %H:%M", &*without_weekday).with_context(|| format!("the date `{text}`"))
}
