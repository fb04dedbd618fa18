//! One of Memora's personas: `conversations/session_*.json` and `evaluation_questions_*.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::Value;

use crate::eval::case::{Case, Chat, Check, Criterion, Said};

#[derive(Deserialize)]
struct Session {
    session_id: u64,
    session_type: String,
    date: Date,
    conversation: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    speaker: String,
    message: String,
    #[serde(default)]
    share_memory: bool,
}

#[derive(Deserialize)]
struct Questions {
    questions: BTreeMap<String, Vec<Asked>>,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    question_date: Date,
    #[serde(default)]
    memory_evidence: Value,
    evaluation: Evaluation,
}

#[derive(Deserialize)]
struct Evaluation {
    evaluation_questions: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    evaluation_question: String,
    expected_answer: String,
    evaluation_type: String,
}

pub fn case(folder: &Path, questions: &Path) -> Result<Case> {
    let mut listed: Vec<Session> = super::sessions(&folder.join("conversations"))?;
    listed.sort_by_key(|session| session.session_id);
    let (mut sessions, mut telling) = (Vec::new(), BTreeMap::<u64, Vec<String>>::new());
    // Sessions have a day and no time, so they are spread through it in order.
    for day in listed.chunk_by(|a, b| a.date == b.date) {
        for (session, place) in day.iter().zip(0..) {
            let said = |(turn, place): (&Turn, u32)| {
                let id = format!("{}:{place}", session.session_id);
                telling.entry(session.session_id).or_default().extend(turn.share_memory.then(|| id.clone()));
                Said::new(id, turn.speaker.starts_with("user"), turn.message.clone())
            };
            sessions.push(Chat {
                id: session.session_id.to_string(),
                started: session.date.at(8, 0, 0, 0).saturating_add((5 * place.min(180)).minutes()).to_string(),
                messages: session.conversation.iter().zip(1..).map(said).collect(),
                keep: Some(session.session_type != "no_memory"),
                facts: Vec::new(),
            });
        }
    }
    let check = |task: &String, asked: &Asked| Check {
        task: task.clone(),
        query: asked.question.clone(),
        now: Some(asked.question_date.at(23, 59, 59, 0).to_string()),
        evidence: cited(&asked.memory_evidence).iter().filter_map(|id| telling.get(id)).flatten().cloned().collect(),
        rubric: asked.evaluation.evaluation_questions.iter().map(criterion).collect(),
        ..Check::default()
    };
    let Questions { questions } = super::json(questions)?;
    let checks = questions.iter().flat_map(|(task, all)| all.iter().map(|asked| check(task, asked))).collect();
    let id = format!("{}/{}", super::name(folder.parent().unwrap_or(folder)), super::name(folder));
    Ok(Case { id, settings: Vec::new(), sessions, checks })
}

fn criterion(test: &Test) -> Criterion {
    Criterion {
        question: test.evaluation_question.clone(),
        expected: test.expected_answer.eq_ignore_ascii_case("yes"),
        is_forgetting: test.evaluation_type == "forgetting_absence",
    }
}

/// The sessions named anywhere in a question's evidence, whose shape differs from one kind of question to the next.
fn cited(evidence: &Value) -> BTreeSet<u64> {
    let history = evidence["session_history"].as_array().into_iter().flatten();
    let own = history.chain([&evidence["session_id"]]).filter_map(Value::as_u64);
    let within = evidence
        .as_array()
        .into_iter()
        .flatten()
        .chain(evidence.as_object().into_iter().flat_map(|fields| fields.values()));
    own.chain(within.flat_map(cited)).collect()
}
