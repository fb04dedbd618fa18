//! `tierce config` and `tierce models`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::output::Output;
use crate::assistant::Assistant;
use crate::settings::Settings;
use crate::tui::Keymap;

/// As a config file that would give the same settings. It names keys' variables, and never reads them.
pub fn show(settings: &Settings, config: &Path, data: &Path, output: Output) -> Result<()> {
    let row = json!({"config": config.display().to_string(), "exists": config.exists(), "data": data.display().to_string(), "settings": settings.effective});
    let missing = if config.exists() { "" } else { " (not there yet)" };
    output.emit(&row, || {
        format!("# Config file: {}{missing}\n# Data: {}\n\n{}", config.display(), data.display(), settings.effective)
    })
}

/// The key reference, as Markdown tables.
pub fn keys(settings: &Settings, output: Output) -> Result<()> {
    let keymap = Keymap::load(&settings.keys)?;
    if output.json {
        return keymap.bindings().iter().try_for_each(|binding| output.emit(binding, String::new));
    }
    output.emit(&(), || keymap.reference())
}

pub async fn models(assistant: &Assistant, output: Output) -> Result<()> {
    let models = assistant.model.list().await?;
    output.hint(models.is_empty(), "the server lists no models; load or download one there");
    models.iter().try_for_each(|model| output.emit(&json!({"id": model}), || model.clone()))
}
