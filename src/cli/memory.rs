//! `tierce memory` and `tierce tune`.

use anyhow::Result;
use jiff::ZonedDateTime;
use serde_json::json;

use super::args::{Ids, MemoryCommand};
use super::output::{Output, confirm, warn};
use super::{keeping, lists, try_reader};
use crate::assistant::Assistant;
use crate::domain::Id;
use crate::memory::{Change, Memories, Purge};
use crate::settings::Settings;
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
    if let MemoryCommand::Forget { ids, purge: true } = command {
        let (ids, those) = assistant
            .memory
            .call(|memories| resolve(memories, ids).and_then(|ids| Ok((ids.clone(), quoted(memories, &ids)?))))
            .await?;
        return keeping::purge(assistant, Purge::Memories(ids), &those, output).await;
    }
    let settings = assistant.settings.clone();
    assistant.memory.call(move |memories| perform(memories, command, &settings, output)).await
}

fn perform(memories: &mut Memories, command: MemoryCommand, settings: &Settings, output: Output) -> Result<()> {
    let now = ZonedDateTime::now();
    let (change, ids) = match command {
        MemoryCommand::List(filter) => return lists::memories(memories.bank()?, filter, output),
        MemoryCommand::Show { id } => return memories.resolve(&id).and_then(|id| lists::detail(memories, id, output)),
        MemoryCommand::Profile => return lists::profile(memories.bank()?, output),
        MemoryCommand::Agenda => return lists::agenda(memories.bank()?, output),
        MemoryCommand::Ledger { per } => return lists::ledger(memories.bank()?, settings, per, output),
        MemoryCommand::Undo => {
            return memories
                .undo()
                .and_then(|label| output.emit(&json!({"undone": label}), || format!("Undone: {label}.")));
        }
        MemoryCommand::Redo => {
            return memories
                .redo()
                .and_then(|label| output.emit(&json!({"redone": label}), || format!("Redone: {label}.")));
        }
        MemoryCommand::Add { text } => {
            return memories.add(&text.join(" "), &now).and_then(|added| show(memories, &[added.id], output));
        }
        MemoryCommand::Edit { id, text } => {
            let id = memories.resolve(&id)?;
            return memories.edit(id, &text.join(" "), &now).and_then(|_| show(memories, &[id], output));
        }
        MemoryCommand::Rate { id, query, irrelevant } => {
            let id = memories.resolve(&id)?;
            return memories
                .give_feedback(id, &query.join(" "), !irrelevant)
                .and_then(|()| show(memories, &[id], output));
        }
        MemoryCommand::Forget { ids, .. } => (Change::Forget, ids),
        MemoryCommand::Retire(ids) => (Change::Retire, ids),
        MemoryCommand::Restore(ids) => (Change::Restore, ids),
        MemoryCommand::Merge(ids) => (Change::Merge, ids),
        MemoryCommand::Approve(ids) => (Change::Approve, ids),
        MemoryCommand::Pin { ids, off } => (Change::Pin(!off), ids),
        MemoryCommand::Private { ids, off } => (Change::Private(!off), ids),
        MemoryCommand::Kind { kind, ids } => (Change::Kind(kind), ids),
        MemoryCommand::Tier { tier, ids } => (Change::Tier(tier.parse().ok()), ids),
    };
    let ids = resolve(memories, ids)?;
    if change == Change::Forget {
        confirm(&format!("Forget {}?", quoted(memories, &ids)?))?;
    }
    memories.apply(change, &ids)?;
    show(memories, &ids, output)
}

fn resolve(memories: &mut Memories, Ids { ids }: Ids) -> Result<Vec<Id>> {
    let mut ids = ids.iter().map(|id| memories.resolve(id)).collect::<Result<Vec<_>>>()?;
    ids.sort();
    ids.dedup();
    Ok(ids)
}

fn quoted(memories: &mut Memories, ids: &[Id]) -> Result<String> {
    Ok(ids.iter().map(|&id| Ok(format!("\"{}\"", memories.get(id)?.text))).collect::<Result<Vec<_>>>()?.join(", "))
}

fn show(memories: &mut Memories, ids: &[Id], output: Output) -> Result<()> {
    let bank = &memories.bank_with(ids)?;
    ids.iter().filter_map(|&id| bank.get(id)).try_for_each(|note| lists::memory(bank, &note.memory, None, output))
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
