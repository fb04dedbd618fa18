//! `tierce import`, `reindex` and the demo's history: archive first, so that nothing is lost, then learn in time order.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::{ToSpan, ZonedDateTime};
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::output::{Output, bar, download_bar, warn};
use super::try_reader;
use crate::assistant::Assistant;
use crate::domain::Session;
use crate::settings::{Engine, Settings};
use crate::text::counted;
use crate::transfer::{Import, Summary};

pub async fn run(assistant: &Assistant, paths: Vec<PathBuf>, dry_run: bool, output: Output) -> Result<()> {
    if !dry_run {
        super::tidy(assistant).await;
    }
    let summary = import(assistant, paths, dry_run).await?;
    output.emit(&summary, || {
        let (stored, formats) = (summary.stored, summary.formats.iter().copied().collect::<Vec<_>>().join(", "));
        let mut text = format!(
            "{} {} and {}",
            if dry_run { "Would import" } else { "Imported" },
            counted(stored.sessions, "new session", "new sessions"),
            counted(stored.messages, "new message", "new messages")
        );
        let extras = [
            ("with", stored.memories, "saved memory", "saved memories"),
            ("masked", summary.secrets, "secret", "secrets"),
            ("skipped", summary.skipped, "bad record", "bad records"),
        ];
        for (verb, count, one, many) in extras.into_iter().filter(|extra| extra.1 > 0) {
            text += &format!("; {verb} {}", counted(count, one, many));
        }
        if formats.is_empty() { text + "." } else { format!("{text} ({formats}).") }
    })
}

pub async fn reindex(assistant: &Assistant, output: Output) -> Result<()> {
    assistant.load_models().await?;
    let messages = index(assistant).await?;
    output.emit(&json!({"messages": messages}), || format!("Embedded {}.", counted(messages, "message", "messages")))
}

/// A throwaway store with the invented history in `assets/demo.jsonl`, shifted so that it ends today.
pub async fn demo(settings: &Settings) -> Result<TempDir> {
    #[derive(Deserialize)]
    struct Chat {
        days_ago: i64,
        time: jiff::civil::Time,
        turns: Vec<String>,
    }
    let (folder, now) = (tempfile::Builder::new().prefix("tierce-demo").tempdir()?, ZonedDateTime::now());
    let mut file = tempfile::NamedTempFile::new()?;
    for line in include_str!("../../assets/demo.jsonl").lines() {
        let Chat { days_ago, time, turns } = serde_json::from_str(line)?;
        let started = now.date().checked_sub(days_ago.days())?.to_datetime(time).min(now.datetime());
        let messages = turns
            .iter()
            .zip(["user", "assistant"].iter().cycle())
            .map(|(text, role)| json!({"role": role, "content": text}));
        writeln!(file, "{}", json!({"started": started, "messages": messages.collect::<Vec<_>>()}))?;
    }
    let mut settings = settings.clone();
    settings.memory.engine = Engine::Local;
    let assistant = Assistant::new(folder.path().to_owned(), Arc::new(settings), download_bar());
    import(&assistant, vec![file.path().to_owned()], false).await?;
    assistant.release().await.map(|()| folder)
}

async fn import(assistant: &Assistant, paths: Vec<PathBuf>, dry_run: bool) -> Result<Summary> {
    let archiving = assistant.memory.call(move |memories| {
        let reading = bar("reading", 0, "{decimal_bytes}/{decimal_total_bytes}");
        let progress = |bytes, total| {
            reading.set_length(total);
            reading.inc(bytes)
        };
        Import { dry_run, warn: &|problem| reading.suspend(|| warn(problem)), progress: &progress }
            .run(memories, &paths)
    });
    let summary = archiving.await?;
    ensure!(summary.read > 0 || summary.skipped == 0, "no record could be read, so nothing was imported");
    if summary.read == 0 {
        warn("nothing to import was found there. A list of facts is read only if it is named, and not from a folder");
    }
    if dry_run {
        return Ok(summary);
    }
    // So that words can be searched for while the rest is going on. A failure comes up again below.
    assistant.memory.call(|memories| memories.index_words()).await.ok();
    if try_reader(assistant).await {
        let queued = assistant.memory.call(|memories| memories.queued(usize::MAX)).await?;
        // Years of history would cost thousands of calls, so `auto` learns them locally.
        learn(assistant, &queued, assistant.settings.memory.engine == Engine::Llm).await?;
    }
    if let Err(error) = index(assistant).await {
        warn(&format!("{error:#}. All is stored; `tierce reindex` finishes the indexes"));
    }
    Ok(summary)
}

/// Returns how many messages it embedded.
pub async fn index(assistant: &Assistant) -> Result<usize> {
    let waiting = assistant.memory.call(|memories| memories.messages_without_vectors()).await?;
    let progress = bar("embedding", waiting as u64, "{pos}/{len} messages");
    assistant.index(|done| progress.inc(done as u64)).await.map(|()| progress.position() as usize)
}

pub async fn learn(assistant: &Assistant, sessions: &[Session], by_llm: bool) -> Result<()> {
    let progress = bar("learning", sessions.len() as u64, "{pos}/{len} sessions");
    let fell_back = assistant.learn_from(sessions, by_llm, |done| progress.inc(done as u64)).await?;
    if let Some(last) = fell_back.last() {
        let all = counted(sessions.len(), "session", "sessions");
        warn(&format!("{} of {all} fell back; the last used the {last}", fell_back.len()));
    }
    Ok(())
}
