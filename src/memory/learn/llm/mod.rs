//! The llm engine's half of learning: at most three calls a session, and nothing believed that cannot be checked.

mod summaries;
mod verify;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

pub use self::summaries::Unsummarised;
use self::verify::Claim;
use super::{Study, Transcript, projects};
use crate::domain::{Id, Message, Role};
use crate::memory::bank::Bank;
use crate::memory::note::Note;
use crate::models::reader::Reader;
use crate::models::remote::Remote;
use crate::models::structured::{ask, list, object, string};
use crate::settings::Settings;
use crate::text::words::Terms;
use crate::text::{counted, sentences, shorten};

const GATE: &str = concat!(
    include_str!("../../../../assets/prompts/gate.md"),
    include_str!("../../../../assets/prompts/project_note.md")
);
const DECOMPOSE: &str = concat!(
    include_str!("../../../../assets/prompts/decomposition.md"),
    include_str!("../../../../assets/prompts/consolidation.md")
);
const RELATED_MEMORIES: usize = 8;

/// What the model is told of the bank. It is plain data, so the calls need not hold the store.
pub struct Brief {
    projects: Vec<String>,
    known: Vec<(Id, String)>,
    /// The session's messages, without what is forgotten or may not leave the machine.
    texts: Vec<String>,
}

#[derive(Deserialize)]
struct Verdict {
    keep: bool,
    reason: String,
    #[serde(default)]
    project: String,
}

#[derive(Deserialize)]
struct Claims {
    memories: Vec<Claim>,
}

impl Brief {
    pub fn of(bank: &Bank, study: &Study, messages: &[Message], settings: &Settings) -> Self {
        let leaves_machine = settings.chat.server.is_elsewhere();
        let closeness = |note: &Note| {
            let by_subject =
                study.proposals.iter().map(|proposal| proposal.note.sense.subject.cosine(&note.sense.subject) - 0.3);
            by_subject.fold(note.sense.text.cosine(&study.topic), f32::max)
        };
        let shareable =
            bank.live().filter(|note| !(note.memory.private && leaves_machine) && note.memory.learnt <= study.at);
        let mut related: Vec<(f32, &Note)> =
            shareable.map(|note| (closeness(note), note)).filter(|(closeness, _)| *closeness > 0.3).collect();
        related.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self {
            texts: messages.iter().map(|message| bank.redacted(message, leaves_machine)).collect(),
            projects: projects::ongoing(bank, study.at, settings.gate.quiet_days)
                .map(|project| project.label.clone())
                .collect(),
            known: related
                .into_iter()
                .take(RELATED_MEMORIES)
                .map(|(_, note)| (note.memory.id, crate::text::one_line(&note.memory.text)))
                .collect(),
        }
    }
}

/// The local study, improved by the model where its answers check out and untouched where they do not.
pub async fn improve(
    remote: &Remote,
    reader: &Reader,
    brief: &Brief,
    transcript: &Transcript,
    mut study: Study,
    settings: &Settings,
) -> Study {
    let remote = remote.counting();
    let outcome = consult(&remote, reader, brief, transcript, &study, settings).await;
    let calls = counted(remote.calls(), "call", "calls");
    study.engine = match &outcome {
        Ok(_) => format!("llm engine, {calls}"),
        Err(error) => format!("local engine, since the llm engine failed after {calls}: {error:#}"),
    };
    match outcome {
        Ok(improved) => Study { engine: study.engine, ..improved },
        Err(_) => study,
    }
}

async fn consult(
    remote: &Remote,
    reader: &Reader,
    brief: &Brief,
    transcript: &Transcript,
    local: &Study,
    settings: &Settings,
) -> Result<Study> {
    let (mut study, chat) = (local.clone(), render(transcript, &brief.texts));
    let schema = object(json!({"reason": string(120), "keep": {"type": "boolean"}, "project": string(40)}));
    let verdict: Verdict =
        ask(remote, GATE, format!("Ongoing projects: {}\n\n{chat}", json!(brief.projects)), &schema).await?;
    let grounded = brief.projects.contains(&verdict.project) || Terms::of(&verdict.project).shared(&study.terms) > 0;
    study.project_label = Some(verdict.project).filter(|_| grounded && verdict.keep);
    study.verdict = Some((verdict.keep, verdict.reason));
    if verdict.keep || !study.proposals.is_empty() {
        let number = json!({"type": "integer"});
        let claim = json!({"message": number, "quote": string(200), "thing": string(80), "text": string(200), "act": {"type": "string", "enum": verify::acts()}, "target": number});
        let schema = object(json!({"memories": list(object(claim), (3 * transcript.turns.len() / 2).clamp(3, 40))}));
        let known: String =
            brief.known.iter().zip(1..).map(|((_, text), number)| format!("{number}. {text}\n")).collect();
        let claims: Claims = ask(remote, DECOMPOSE, format!("Known memories:\n{known}\n{chat}"), &schema).await?;
        let checker =
            verify::Checker { reader, transcript, known: &brief.known, week_start: settings.calendar.week_start };
        study.proposals = checker.merge(&claims.memories, &local.proposals, local.from)?;
    }
    Ok(study)
}

/// The user's own sentences, numbered, with just enough of each reply to explain a short answer.
fn render(transcript: &Transcript, texts: &[String]) -> String {
    let mut text = String::new();
    for (episode, number) in transcript.episodes.iter().zip(1..) {
        text += &format!("Episode {number}\n");
        for index in episode.clone() {
            let own: Vec<&str> = sentences::own(&texts[index]).into_iter().map(|range| &texts[index][range]).collect();
            text += &match transcript.turns[index].message.role {
                Role::User => format!("[{}] user: {}\n", index + 1, own.join(" ")),
                _ => format!("assistant: {}\n", shorten(own.last().copied().unwrap_or_default(), 160)),
            };
        }
    }
    text
}
