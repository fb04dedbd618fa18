//! Writes the user's choice of model into their config file, leaving the rest of it as it is.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, value};

use super::layers::{self, DEFAULTS};
use super::{Chat, Server, Settings};

/// A new file shows every default as a comment.
pub fn save_choice(file: &Path, chat: &Chat) -> Result<()> {
    let write = || {
        let current = Settings::load(file, &[])?.chat;
        let mut document: DocumentMut = layers::read(file)?.unwrap_or_else(commented_defaults).parse()?;
        let is_another = current.provider != chat.provider || current.server.base_url != chat.server.base_url;
        if is_another {
            document.get_mut("memory").and_then(Item::as_table_like_mut).and_then(|keys| keys.remove("model"));
        }
        // A server that had no name is given one, so that it can be chosen again.
        if let Some(name) = current.server.host().filter(|_| is_another && current.provider.is_empty()) {
            let Server { base_url, model, api_key_env } = &current.server;
            let mut provider =
                toml_edit::Table::from_iter([("base_url", base_url), ("model", model), ("api_key_env", api_key_env)]);
            provider.insert("context_tokens", value(current.context_tokens as i64));
            let providers = document
                .entry("providers")
                .or_insert(toml_edit::table())
                .as_table_like_mut()
                .context("no [providers]")?;
            providers.insert(&name, provider.into());
        }
        let keys = document.entry("chat").or_insert(toml_edit::table()).as_table_like_mut().context("no [chat]")?;
        if is_another {
            ["base_url", "api_key_env", "context_tokens"].into_iter().for_each(|key| drop(keys.remove(key)));
            if chat.provider.is_empty() {
                keys.insert("base_url", value(&chat.server.base_url));
                keys.insert("api_key_env", value(&chat.server.api_key_env));
            }
        }
        for (key, text) in [("provider", &chat.provider), ("model", &chat.server.model)] {
            *keys.entry(key).or_insert(Item::None) = value(text);
        }
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        anyhow::Ok(std::fs::write(file, document.to_string())?)
    };
    write().with_context(|| format!("cannot write {}; give another place with --config", file.display()))
}

fn commented_defaults() -> String {
    let mut section = "";
    let lines = DEFAULTS.lines().map(|line| {
        if line.starts_with('[') {
            section = line;
        }
        let is_choice = section == "[chat]" && (line.starts_with("provider ") || line.starts_with("model "));
        format!("{}{line}\n", if line.starts_with(char::is_alphabetic) && !is_choice { "# " } else { "" })
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_reads_back_and_the_rest_of_the_file_survives() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config.toml");
        let own =
            "\u{feff}# mine\r\n[chat]\r\nbase_url = 'http://one.example'\r\napi_key_env = 'ONE'\r\nidle_minutes = 5";
        std::fs::write(&file, own.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        let mut chat = Settings::load(&file, &[]).unwrap().chat_at("ollama").unwrap();
        chat.server.model = "m\"7".into();
        save_choice(&file, &chat).unwrap();
        assert_eq!(Settings::load(&file, &[]).unwrap().chat, chat);
        assert_eq!(Settings::load(&file, &[]).unwrap().chat_at("one-example").unwrap().server.api_key_env, "ONE");
        assert!(chat.idle_minutes == 5 && std::fs::read_to_string(&file).unwrap().starts_with("# mine"));
    }
}
