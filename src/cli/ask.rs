//! `tierce ask`: one turn, streamed to standard output.

use std::io::{IsTerminal, Read, Write};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::sync::Notify;

use super::output::{Output, warn};
use super::try_reader;
use crate::assistant::{Assistant, Progress, Utterance};
use crate::domain::{Id, SessionStatus};
use crate::settings::UsageError;
use crate::text::{counted, decode, harmless, secrets, sentences};

pub async fn run(assistant: &Assistant, mut text: String, remember: bool, output: Output) -> Result<()> {
    if text.trim().is_empty() {
        return Err(UsageError("there is nothing to ask; give the message as TEXT".to_owned()).into());
    }
    let mut piped = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin().read_to_end(&mut piped).context("cannot read the piped input")?;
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
    let (session, status) = (Id::random(), if remember { SessionStatus::Queued } else { SessionStatus::Unlearnt });
    let (mut reply, closed) = (String::new(), Notify::new());
    let stop = async {
        tokio::select! {
            () = closed.notified() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let report = |progress| {
        let Progress::Text(piece) = progress else { return };
        reply += &piece;
        let mut out = std::io::stdout();
        if !output.json && out.write_all(harmless(&piece).as_bytes()).and_then(|()| out.flush()).is_err() {
            closed.notify_one();
        }
    };
    let outcome = assistant.reply(Utterance { session, status, text, unmasked: false }, stop, report).await;
    if remember && can_learn {
        super::import::learn_queued(assistant, Some(session), assistant.learns_by_llm()).await?;
    }
    if !reply.is_empty() || outcome.is_ok() {
        output.emit(&json!({"session": session, "reply": reply}), String::new)?;
    }
    outcome
}
