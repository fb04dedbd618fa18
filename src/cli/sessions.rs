//! `tierce sessions`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::args::SessionsCommand;
use super::output::{Output, confirm};
use super::{explain, keeping};
use crate::assistant::Assistant;
use crate::domain::{Memory, Provenance, SessionStatus};
use crate::memory::bank::Bank;
use crate::memory::learn::Review;
use crate::memory::{Purge, SessionSummary};
use crate::text::counted;

pub async fn run(assistant: &Assistant, command: SessionsCommand, output: Output) -> Result<()> {
    let memory = &assistant.memory;
    let resolve = |id: String| memory.call(move |memories| memories.resolve_session(&id));
    match command {
        SessionsCommand::List { search } => {
            let summaries = memory.call(move |memories| memories.summaries(&search)).await?;
            output.hint(summaries.is_empty(), "no sessions to list; run `tierce` to chat");
            summaries.iter().rev().try_for_each(|summary| session(summary, output))
        }
        SessionsCommand::Projects => memory.call(move |memories| projects(memories.bank()?, output)).await,
        SessionsCommand::Show { id } => {
            let id = resolve(id).await?;
            let messages = memory.call(move |memories| memories.transcript(id, false)).await?;
            messages.iter().try_for_each(|message| {
                output.emit(message, || {
                    format!(
                        "{}, {}\n{}\n",
                        message.role,
                        message.at.strftime("%Y-%m-%d %H:%M"),
                        textwrap::indent(&message.text, "  ")
                    )
                })
            })
        }
        SessionsCommand::Rename { id, title } => {
            let (id, title) = (resolve(id).await?, title.join(" "));
            let summaries = memory
                .call(move |memories| memories.rename_session(id, &title).and_then(|()| memories.summaries("")))
                .await?;
            summaries.iter().filter(|summary| summary.session.id == id).try_for_each(|summary| session(summary, output))
        }
        SessionsCommand::Explain { id } => show_review(&assistant.reopen(resolve(id).await?).await?, true, output),
        SessionsCommand::Replay { id } => show_review(&assistant.replay(resolve(id).await?).await?, true, output),
        SessionsCommand::Delete { id, purge: true } => {
            let those = "this session and the memories that rest on it alone";
            keeping::purge(assistant, Purge::Session(resolve(id).await?), those, output).await
        }
        SessionsCommand::Delete { id, purge: false } => {
            let id = resolve(id).await?;
            let binned = memory.call(move |memories| Ok(memories.bank_around(id)?.taught_only_by(id).count())).await?;
            let those = counted(binned, "memory", "memories");
            confirm(&format!("Delete this session's messages for good, and move {those} to the bin?"))?;
            memory.call(move |memories| memories.delete_session(id)).await?;
            output.emit(&json!({"id": id, "forgotten": binned}), || format!("Deleted; {those} in the bin."))
        }
        SessionsCommand::Review { id, accept, flip, toggle } => {
            let mut review = assistant.reopen(resolve(id).await?).await?;
            if flip {
                review.flip();
            }
            for number in &toggle {
                ensure!(number.get() <= review.items.len(), "the review has no change number {number}");
                review.toggle(number.get() - 1);
            }
            if accept || flip || !toggle.is_empty() {
                let accepted = review.clone();
                memory.call(move |memories| memories.accept(&accepted, false)).await?;
            }
            show_review(&review, false, output)
        }
    }
}

fn session(SessionSummary { session, title, messages }: &SessionSummary, output: Output) -> Result<()> {
    let undecided = match session.status {
        SessionStatus::Open => "waiting for your review",
        SessionStatus::Queued => "waiting to be learnt from",
        _ if session.provenance == Provenance::DoNotRemember => "marked as not to be remembered",
        _ => "asked without --remember",
    };
    let gate = session.gate.as_ref();
    let (keep, reason) = gate.map_or((false, undecided), |gate| (gate.keep, &gate.reason));
    let (probability, overridden) = (gate.map(|gate| gate.probability), gate.is_some_and(|gate| gate.overridden));
    let row = json!({
        "id": session.id, "source_id": session.source_id, "project": session.project, "title": title, "messages": messages,
        "started": session.started.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        "gate": {"keep": keep, "reason": reason, "probability": probability, "overridden": overridden},
    });
    let verdict = probability
        .map_or(String::new(), |probability| format!("{} {probability:.2}", if keep { "KEEP" } else { "SKIP" }));
    let (started, by_user) =
        (session.started.strftime("%Y-%m-%d %H:%M"), if overridden { ", overridden by you" } else { "" });
    output.emit(&row, || {
        format!(
            "{}  {started}  {verdict:9}  {}  ({reason}{by_user})",
            session.id.short(),
            crate::text::shorten(title, 40)
        )
    })
}

fn show_review(review: &Review, in_full: bool, output: Output) -> Result<()> {
    output.emit(&explain::review_row(review), || explain::review(review, in_full))
}

fn projects(bank: &Bank, output: Output) -> Result<()> {
    output.hint(bank.projects.is_empty(), "no projects yet");
    for project in bank.projects.values() {
        let mut state: Vec<&Memory> =
            bank.live().map(|note| &note.memory).filter(|memory| memory.project == Some(project.id)).collect();
        state.sort_by_key(|memory| memory.learnt);
        let state: Vec<&str> = state.into_iter().map(|memory| memory.text.as_str()).collect();
        let row = json!({"id": project.id, "label": project.label, "status": project.status, "sessions": project.sessions, "state": state});
        let lines: String = state.iter().map(|text| format!("\n  {text}")).collect();
        output.emit(&row, || {
            format!(
                "{} ({}, {}){lines}",
                project.label,
                project.status,
                counted(project.sessions.len(), "session", "sessions")
            )
        })?;
    }
    Ok(())
}
