//! `tierce memory` and `tierce tune`.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use jiff::ZonedDateTime;
use serde_json::json;

use super::args::MemoryCommand;
use super::output::{Output, warn};
use super::{lists, try_reader};
use crate::assistant::Assistant;
use crate::memory::Memories;
use crate::text::secrets;

pub async fn run(assistant: &Assistant, command: MemoryCommand, output: Output) -> Result<()> {
    if let MemoryCommand::Add { text } | MemoryCommand::Edit { text, .. } = &command {
        try_reader(assistant).await;
        if !secrets::find(&text.join(" ")).is_empty() {
            warn(
                "this looks like a secret. It is kept as you asked, and marked private so that it never goes to a remote provider",
            );
        }
    }
    assistant.memory.call(move |memories| perform(memories, command, output)).await
}

fn perform(memories: &mut Memories, command: MemoryCommand, output: Output) -> Result<()> {
    let now = ZonedDateTime::now();
    let changed = match command {
        MemoryCommand::List { all } => return lists::memories(memories.bank()?, all, output),
        MemoryCommand::Profile => return lists::profile(memories.bank()?, output),
        MemoryCommand::Undo => {
            return memories
                .undo()
                .and_then(|label| output.emit(&json!({"undone": label}), || format!("Undone: {label}.")));
        }
        MemoryCommand::Add { text } => memories.add(&text.join(" "), &now)?,
        MemoryCommand::Edit { id, text } => {
            memories.resolve(&id).and_then(|id| memories.edit(id, &text.join(" "), &now))?
        }
        MemoryCommand::Forget { id } => {
            let id = memories.resolve(&id)?;
            confirm(&format!("Forget \"{}\"?", memories.get(id)?.text))?;
            memories.forget(id)?
        }
        MemoryCommand::Restore { id } => memories.resolve(&id).and_then(|id| memories.restore(id))?,
        MemoryCommand::Pin { id, off } => memories
            .resolve(&id)
            .and_then(|id| memories.set("pin or unpin a memory", id, |memory| memory.pinned = !off))?,
        MemoryCommand::Rate { id, query, irrelevant } => {
            let id = memories.resolve(&id)?;
            memories.give_feedback(id, &query.join(" "), !irrelevant)?;
            memories.get(id)?
        }
    };
    lists::memory(memories.bank()?, &changed, output)
}

/// Asks only a person at a terminal.
fn confirm(question: &str) -> Result<()> {
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        eprint!("{} [y/N] ", crate::text::harmless(question));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        ensure!(answer.trim().to_lowercase().starts_with('y'), "nothing was forgotten");
    }
    Ok(())
}

pub async fn tune(assistant: &Assistant, output: Output) -> Result<()> {
    assistant.reader().await?;
    let tuning = assistant.memory.call(|memories| memories.tune(&ZonedDateTime::now())).await?;
    output.emit(&tuning, || {
        let verdict =
            if tuning.adopted { "The tuned rewriter is now in use." } else { "It did not win, so nothing changes." };
        format!(
            "Trained on {} questions. Reward on {} held back: {:.3} before, {:.3} after. {verdict}",
            tuning.trained_on, tuning.held_back, tuning.before, tuning.after
        )
    })
}
