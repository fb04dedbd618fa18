//! `tierce backup`, `restore` and `purge`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{Output, confirm, warn};
use super::{import, try_reader};
use crate::assistant::Assistant;
use crate::memory::{Purge, Purged};
use crate::text::counted;

pub async fn back_up(assistant: &Assistant, file: Option<PathBuf>, list: bool, output: Output) -> Result<()> {
    if list {
        let backups = assistant.memory.call(|memories| Ok(memories.backups())).await?;
        output.hint(backups.is_empty(), "there are no backups in the data folder yet; `tierce backup` makes one");
        return backups.iter().try_for_each(|backup| {
            let at = backup.at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
            output.emit(backup, || format!("{at}  {:9}  {}", backup.occasion, backup.path.display()))
        });
    }
    let path = assistant.memory.call(|memories| memories.back_up(file)).await?.display().to_string();
    output.emit(&json!({"path": path}), || format!("Backed up to {path}."))
}

pub async fn restore(assistant: &Assistant, file: Option<PathBuf>, output: Output) -> Result<()> {
    let file = assistant.memory.call(|memories| file.map_or_else(|| Ok(memories.latest_backup()?.path), Ok)).await?;
    let from = file.display().to_string();
    confirm(&format!("Replace the store with {from}?"))?;
    let replaced = assistant.memory.call(move |memories| memories.restore(&file)).await?;
    let replaced = replaced.map(|path| path.display().to_string());
    catch_up(assistant).await;
    output.emit(&json!({"restored": from, "replaced": replaced}), || {
        let kept = replaced.as_ref().map_or(String::new(), |path| format!("\nThe store as it was is kept in {path}."));
        format!("Restored {from}.{kept}")
    })
}

/// `those` names what goes, for the question.
pub async fn purge(assistant: &Assistant, what: Purge, those: &str, output: Output) -> Result<()> {
    confirm(&format!("Erase {those} from the disk and the automatic backups? This cannot be undone."))?;
    let is_everything = what == Purge::Everything;
    if !is_everything {
        try_reader(assistant).await;
    }
    let purged = assistant.memory.call(move |memories| memories.purge(&what)).await?;
    if !is_everything {
        catch_up(assistant).await;
    }
    left_behind(&purged);
    output.emit(&purged, || {
        let erased = if is_everything { those.to_owned() } else { purged.describe() };
        format!("Erased {erased}. Tierce cannot erase what a provider was sent, or your own backups and exports.")
    })
}

fn left_behind(purged: &Purged) {
    if !purged.related.is_empty() {
        let ids: Vec<String> = purged.related.iter().take(10).map(|id| id.short()).collect();
        let those = counted(purged.related.len(), "other memory names", "other memories name");
        warn(&format!(
            "{those} the same thing; to erase that too, run `tierce memory forget --purge {}`",
            ids.join(" ")
        ));
    }
    if purged.mentions > 0 {
        warn(&format!(
            "a key word of it is in {} other messages, too many to be about this alone, so it was left there. \
             To erase those too, `/forget` the word in the chat, and then run `tierce purge --bin`",
            purged.mentions
        ));
    }
}

/// The records are safe whatever comes of this.
async fn catch_up(assistant: &Assistant) {
    if let Err(error) = import::index(assistant).await {
        warn(&format!("{error:#}. The indexes catch up later"));
    }
}
