//! One person's sessions, and what should be recalled from them. Its serde form is a line of a case file.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::assistant::Assistant;
use crate::domain::{Id, Provenance, Session};
use crate::memory::recall::Question;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Case {
    pub id: String,
    /// Each as `--set` takes it.
    #[serde(default)]
    pub settings: Vec<String>,
    pub sessions: Vec<Chat>,
    #[serde(default)]
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chat {
    pub id: String,
    pub started: String,
    pub messages: Vec<Said>,
    /// What the gate should decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<bool>,
    /// What should stay in memory from it, where a benchmark says so.
    #[serde(skip)]
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Said {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub role: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub content: String,
}

#[derive(Clone, Debug)]
pub struct Fact {
    pub text: String,
    /// The place in the case of the last session in which it is still of use.
    pub until: usize,
}

/// Any one of its patterns meets a group.
pub type Group = Vec<String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Check {
    pub task: String,
    pub query: String,
    pub now: Option<String>,
    pub budget: Option<usize>,
    /// The ids of the messages that a search should rank first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub present: Vec<Group>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentioned: Vec<Group>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<Group>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gone: Vec<Group>,
    /// What a benchmark has a judge ask of an answer.
    #[serde(skip)]
    pub rubric: Vec<Criterion>,
}

#[derive(Clone, Debug)]
pub struct Criterion {
    pub question: String,
    pub expected: bool,
    /// It checks that something obsolete is left out.
    pub is_forgetting: bool,
}

impl Check {
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        [&self.present, &self.mentioned, &self.absent, &self.gone].into_iter().flatten()
    }
}

impl Said {
    pub fn new(id: String, is_user: bool, content: String) -> Self {
        Self { id: Some(id), role: if is_user { "user" } else { "assistant" }.to_owned(), name: None, content }
    }
}

/// Adds a line to a case file: the sessions up to the question, without what is forgotten or private, and one check.
pub async fn save_case(
    assistant: &Assistant,
    question: &Question,
    expect: &[String],
    reject: &[String],
    file: &Path,
) -> Result<()> {
    let now = question.now.timestamp();
    let sessions = assistant.memory.call(move |memories| {
        let counts = |session: &Session| {
            session.is_listed() && session.provenance != Provenance::DoNotRemember && session.started.timestamp() <= now
        };
        let listed = memories.sessions_where(counts)?;
        let chat = |session: Session| {
            let messages = memories.transcript(session.id, true)?.into_iter().map(|message| Said {
                id: Some(message.id.short()),
                role: message.role.to_string(),
                name: message.name,
                content: message.text,
            });
            let (id, started) = (session.id.short(), session.started.to_string());
            Ok(Chat { id, started, messages: messages.collect(), ..Chat::default() })
        };
        listed.into_iter().map(chat).collect::<Result<Vec<_>>>()
    });
    let groups = |words: &[String]| words.iter().map(|words| vec![format!("words:{words}")]).collect();
    let check = Check {
        task: "remembering".to_owned(),
        query: question.text.clone(),
        now: Some(question.now.to_string()),
        budget: Some(question.budget),
        present: groups(expect),
        absent: groups(reject),
        ..Check::default()
    };
    let case = Case {
        id: format!("miss-{}", Id::random().short()),
        sessions: sessions.await?,
        checks: vec![check],
        settings: Vec::new(),
    };
    let line = serde_json::to_string(&case)?;
    let written =
        std::fs::File::options().create(true).append(true).open(file).and_then(|mut file| writeln!(file, "{line}"));
    written.with_context(|| format!("cannot write to {}", file.display()))
}
