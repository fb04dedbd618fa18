//! `tierce doctor`. Only damage to the store or its indexes makes it fail.

use anyhow::{Result, ensure};

use super::output::{Output, warn};
use crate::assistant::Assistant;
use crate::memory::{Finding, Severity};
use crate::models::embedder::{self, Embedder};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

pub async fn run(assistant: &Assistant, repair: bool, output: Output) -> Result<()> {
    let is_cached = tokio::task::spawn_blocking(Embedder::is_cached).await?;
    if repair {
        assistant.memory.call(|memories| memories.repair()).await?;
        if is_cached && super::try_reader(assistant).await {
            super::import::index(assistant).await.inspect_err(|error| warn(&format!("{error:#}"))).ok();
        }
    }
    let mut findings = assistant.memory.call(|memories| memories.examine()).await?;
    let (status, detail) = match is_cached {
        true => assistant.reader().await.map_or_else(
            |error| (Severity::Warning, format!("{error:#}")),
            |_| (Severity::Ok, embedder::NAME.to_owned()),
        ),
        false => (Severity::Warning, format!("{} is downloaded at first use", embedder::NAME)),
    };
    findings.push(Finding { check: "embedder", status, detail });
    let chat = &assistant.settings.chat.server;
    let (status, detail) = match tokio::time::timeout(PATIENCE, assistant.model.list()).await {
        _ if chat.base_url.is_empty() => (Severity::Ok, "the embedded model".to_owned()),
        // Some servers take any name, so one that is not listed is no fault.
        Ok(Ok(models)) => {
            let is_listed = chat.model.is_empty() || models.iter().any(|name| name.starts_with(&chat.model));
            let unlisted = if is_listed { String::new() } else { format!(", but does not list {}", chat.model) };
            (if is_listed { Severity::Ok } else { Severity::Warning }, format!("{} answers{unlisted}", chat.base_url))
        }
        Ok(Err(error)) => (Severity::Warning, format!("{error:#}")),
        Err(_) => (Severity::Warning, format!("{} did not answer in {} s", chat.base_url, PATIENCE.as_secs())),
    };
    findings.push(Finding { check: "provider", status, detail });
    findings.iter().try_for_each(|finding| {
        output.emit(finding, || format!("{:8} {:13} {}", finding.status, finding.check, finding.detail))
    })?;
    ensure!(
        findings.iter().all(|finding| finding.status != Severity::Damage),
        "something is damaged. `tierce doctor --repair` mends an index or the catalogue, and `tierce restore` the records"
    );
    Ok(())
}
