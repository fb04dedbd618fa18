//! `tierce doctor`. Only damage to the store or its indexes makes it fail.

use anyhow::{Result, ensure};

use super::output::Output;
use crate::assistant::Assistant;
use crate::memory::{Finding, Severity};
use crate::models::embedder::{self, Embedder};
use crate::models::remote::Remote;

pub async fn run(assistant: &Assistant, repair: bool, output: Output) -> Result<()> {
    if repair {
        assistant.memory.call(|memories| memories.rebuild_indexes()).await?;
    }
    let mut findings = assistant.memory.call(|memories| memories.examine()).await?;
    findings.push(match tokio::task::spawn_blocking(Embedder::is_cached).await? {
        true => Finding { check: "embedder", status: Severity::Ok, detail: embedder::NAME.to_owned() },
        false => Finding {
            check: "embedder",
            status: Severity::Warning,
            detail: format!("{} is downloaded at first use", embedder::NAME),
        },
    });
    let chat = &assistant.settings.chat.server;
    let (status, detail) = match Remote::new(chat, assistant.settings.network, "chat") {
        _ if chat.base_url.is_empty() => (Severity::Ok, "the embedded model".to_owned()),
        Ok(_) => (Severity::Ok, format!("{}, not contacted; `tierce models` tries it", chat.base_url)),
        Err(error) => (Severity::Warning, format!("{error:#}")),
    };
    findings.push(Finding { check: "provider", status, detail });
    findings.iter().try_for_each(|finding| {
        output.emit(finding, || format!("{:8} {:13} {}", finding.status, finding.check, finding.detail))
    })?;
    ensure!(findings.iter().all(|finding| finding.status != Severity::Damage), "the store is damaged; see above");
    Ok(())
}
