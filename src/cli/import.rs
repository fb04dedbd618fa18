//! `tierce import`: archive first, so that nothing is lost, then learn in time order.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::output::{Output, bar, warn};
use super::try_reader;
use crate::assistant::Assistant;
use crate::domain::{Id, SessionStatus};
use crate::settings::Engine;
use crate::text::counted;
use crate::transfer::{self, Summary};

/// Sessions read in parallel and then committed together.
const SESSIONS_AT_ONCE: usize = 64;
const TEXTS_AT_ONCE: usize = 512;

pub async fn run(assistant: &Assistant, paths: Vec<PathBuf>, output: Output) -> Result<()> {
    for path in &paths {
        let kind =
            std::fs::metadata(path).with_context(|| format!("cannot read {}; check the path", path.display()))?;
        ensure!(!kind.is_dir(), "{} is a folder; name the session files in it", path.display());
    }
    let archiving = assistant.memory.call(move |memories| {
        let mut summary = Summary::default();
        paths.iter().try_for_each(|path| transfer::import(memories, path, &mut summary, |problem| warn(&problem)))?;
        Ok(summary)
    });
    let summary = archiving.await?;
    ensure!(summary.read > 0 || summary.skipped == 0, "no line could be read as a session, so nothing was imported");
    if try_reader(assistant).await {
        while assistant.memory.call(|memories| memories.embed_memories(TEXTS_AT_ONCE)).await? > 0 {}
        // Years of history would cost thousands of calls, so `auto` learns them locally.
        learn_queued(assistant, None, assistant.settings.memory.engine == Engine::Llm).await?;
        let progress = bar(
            "embedding",
            assistant.memory.call(|memories| memories.messages_without_vectors()).await? as u64,
            "{pos}/{len} messages",
        );
        while let done @ 1.. = assistant.memory.call(|memories| memories.embed_messages(TEXTS_AT_ONCE)).await? {
            progress.inc(done as u64);
        }
    }
    assistant.memory.call(|memories| memories.catch_up().and_then(|_| memories.is_building(true))).await?;
    output.emit(&summary, || {
        let stored = summary.stored;
        let mut text = format!(
            "Imported {} and {}",
            counted(stored.sessions, "new session", "new sessions"),
            counted(stored.messages, "new message", "new messages")
        );
        let extras = [
            ("restored", stored.memories, "memory", "memories"),
            ("masked", summary.secrets, "secret", "secrets"),
            ("skipped", summary.skipped, "bad line", "bad lines"),
        ];
        extras
            .into_iter()
            .filter(|extra| extra.1 > 0)
            .for_each(|(verb, count, one, many)| text += &format!("; {verb} {}", counted(count, one, many)));
        text + "."
    })
}

pub async fn learn_queued(assistant: &Assistant, only: Option<Id>, by_llm: bool) -> Result<()> {
    let queued = assistant
        .memory
        .call(move |memories| {
            memories.sessions_where(|session| {
                session.status == SessionStatus::Queued && only.is_none_or(|id| id == session.id)
            })
        })
        .await?;
    let progress = bar("learning", queued.len() as u64, "{pos}/{len} sessions");
    let mut fell_back = Vec::new();
    // The llm engine is told what earlier sessions taught, so it takes them one at a time.
    for sessions in queued.chunks(if by_llm { 1 } else { SESSIONS_AT_ONCE }).map(<[_]>::to_vec) {
        let (count, mut studies) = (sessions.len(), Vec::new());
        for (study, transcript) in assistant.memory.call(move |memories| memories.study(&sessions)).await? {
            studies.push(if by_llm { assistant.improve(study, &transcript).await? } else { study });
        }
        fell_back.extend(
            studies
                .iter()
                .filter(|study| by_llm && study.engine.starts_with("local"))
                .map(|study| study.engine.clone()),
        );
        assistant.memory.call(|memories| memories.learn_unreviewed(studies)).await?;
        progress.inc(count as u64);
    }
    if let Some(last) = fell_back.last() {
        warn(&format!(
            "{} of {} fell back; the last used the {last}",
            fell_back.len(),
            counted(queued.len(), "session", "sessions")
        ));
    }
    if by_llm { assistant.summarise().await } else { Ok(()) }
}
