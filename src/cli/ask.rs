//! `tierce ask`: one turn, streamed to standard output.

use std::io::{IsTerminal, Read, Write};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::Notify;

use super::output::{Output, warn};
use super::try_reader;
use crate::assistant::{Assistant, Progress, Thread, Utterance};
use crate::domain::{Id, MOST_MESSAGE_BYTES, Provenance, SessionStatus, TooLong};
use crate::models::chat::Piece;
use crate::settings::UsageError;
use crate::text::{counted, decode, harmless, secrets, sentences};

pub async fn run(assistant: &Assistant, mut text: String, remember: bool, resume: bool, output: Output) -> Result<()> {
    if text.trim().is_empty() {
        return Err(UsageError("there is nothing to ask; give the message as TEXT".to_owned()).into());
    }
    let mut piped = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin()
            .take(MOST_MESSAGE_BYTES as u64 + 1)
            .read_to_end(&mut piped)
            .context("cannot read the piped input")?;
        anyhow::ensure!(piped.len() <= MOST_MESSAGE_BYTES, TooLong);
    }
    if !piped.trim_ascii().is_empty() {
        text = format!("{text}\n\n{}", sentences::fenced(&decode(&piped)));
    }
    if let found @ 1.. = secrets::find(&text).len() {
        warn(&format!("masked {} before storing and sending", counted(found, "secret", "secrets")));
    }
    let can_learn = try_reader(assistant).await;
    // An error here comes again from the reply, once the message is on disk.
    assistant.model.prepare().await.ok().and_then(|ready| ready.notice).inspect(|notice| warn(notice));
    let last = if resume { Some(assistant.memory.call(|memories| memories.latest_session()).await?) } else { None };
    let status = match last.as_ref().map(|last| (last.status, last.provenance)) {
        Some((status, _)) if !remember => status,
        Some((_, Provenance::DoNotRemember)) => SessionStatus::Unlearnt,
        _ if remember => SessionStatus::Queued,
        _ => SessionStatus::Unlearnt,
    };
    let session = last.map_or_else(Id::random, |last| last.id);
    let (mut reply, mut waited, closed) = (String::new(), 0, Notify::new());
    let stop = async {
        tokio::select! {
            () = closed.notified() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let report = |progress| {
        let piece = match progress {
            Progress::Piece(Piece::Text(piece)) if reply.is_empty() => piece.trim_start().to_owned(),
            Progress::Piece(Piece::Text(piece)) => piece,
            Progress::Piece(Piece::WasReasoning) if output.json => return reply.clear(),
            Progress::Piece(Piece::CutShort) => return warn("the reply reached the server's limit on its length"),
            Progress::Piece(Piece::Waiting { cause, seconds })
                if std::mem::replace(&mut waited, seconds) <= seconds =>
            {
                return warn(&format!("{cause}; trying again in {seconds} s"));
            }
            Progress::Prompted(prompt) if prompt.given.left_out > 0 => {
                return warn(&format!(
                    "the first {} did not fit the context",
                    counted(prompt.given.left_out, "message", "messages")
                ));
            }
            _ => return,
        };
        reply += &piece;
        let mut out = std::io::stdout();
        if !output.json && out.write_all(harmless(&piece).as_bytes()).and_then(|()| out.flush()).is_err() {
            closed.notify_one();
        }
    };
    let outcome = assistant
        .reply(
            Utterance { thread: Thread { session, status: Some(status) }, text: Some(text), unmasked: false },
            stop,
            report,
        )
        .await;
    let saved = assistant.memory.call(move |memories| memories.session(session)).await.ok();
    if let Some(session) = saved.filter(|session| remember && can_learn && session.status == SessionStatus::Queued) {
        super::import::learn(assistant, &[session], assistant.learns_by_llm()).await?;
    }
    if !reply.is_empty() || outcome.is_ok() {
        output.emit(&json!({"session": session, "reply": reply}), String::new)?;
    }
    outcome?;
    super::tidy(assistant).await;
    Ok(())
}
