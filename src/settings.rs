//! Settings: the built-in defaults, then the config file, then `--set`.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use jiff::civil::Weekday;
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

use crate::domain::Strategy;
use crate::text::decode;

const DEFAULTS: &str = include_str!("../config/default.toml");

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub chat: Chat,
    pub embedded: Embedded,
    pub memory: Learning,
    pub gate: Gate,
    pub recall: Recall,
    pub tiers: Tiers,
    pub calendar: Calendar,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Chat {
    pub base_url: String,
    pub model: String,
    pub api_key_env: String,
    pub idle_minutes: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Embedded {
    pub temperature: f32,
    pub repetition_penalty: f32,
    pub max_reply_tokens: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Learning {
    pub engine: Engine,
    pub model: String,
    pub episodes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Auto,
    Local,
    Llm,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Gate {
    pub strategy: Strategy,
    pub quiet_days: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Recall {
    pub budget: usize,
    pub llm_seconds: u32,
    pub planning: bool,
    pub types: bool,
    pub ledger: bool,
    pub semantic: bool,
    pub profile_prior: bool,
    pub rewriter: bool,
    pub archive: bool,
    pub archive_vectors: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Tiers {
    pub enabled: bool,
    pub sessions: usize,
    pub key_memories: usize,
    pub buffer: usize,
    pub drift: f32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Calendar {
    #[serde(deserialize_with = "weekday")]
    pub week_start: Weekday,
}

/// A mistake on the command line, as opposed to one in a file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

impl Default for Settings {
    fn default() -> Self {
        defaults().try_into().expect("the built-in defaults are complete")
    }
}

impl Settings {
    /// A missing file leaves the defaults.
    pub fn load(file: &Path, overrides: &[String]) -> Result<Self> {
        let mut table = defaults();
        match std::fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            read => apply_file(&mut table, &read.with_context(|| format!("cannot read {}", file.display()))?)
                .with_context(|| format!("in {}", file.display()))?,
        }
        let configured: Self = table.clone().try_into()?;
        for assignment in overrides {
            apply_override(&mut table, assignment)
                .map_err(|error| UsageError(format!("--set {assignment}: {error:#}")))?;
        }
        let mut settings: Self = table.try_into()?;
        let key_given = overrides.iter().any(|assignment| assignment.trim_start().starts_with("chat.api_key_env"));
        let origin = |chat: &Chat| reqwest::Url::parse(&chat.base_url).ok().map(|url| url.origin());
        if !key_given && !configured.chat.base_url.is_empty() && origin(&configured.chat) != origin(&settings.chat) {
            // The file's key belongs to the file's server.
            settings.chat.api_key_env.clear();
        }
        Ok(settings)
    }

    /// A config file with every default shown as a comment, and the choice of provider set.
    pub fn commented_file(chat: &Chat) -> String {
        let chosen = [("base_url", &chat.base_url), ("model", &chat.model), ("api_key_env", &chat.api_key_env)];
        let mut section = "";
        let lines = DEFAULTS.lines().map(|line| {
            if line.starts_with('[') {
                section = line;
            }
            let key = line.split(" = ").next().unwrap_or_default();
            match chosen.iter().find(|(name, _)| section == "[chat]" && *name == key) {
                Some((_, value)) => format!("{key} = {}\n", Value::from(value.as_str())),
                None if line.starts_with(char::is_alphabetic) => format!("# {line}\n"),
                None => format!("{line}\n"),
            }
        });
        lines.collect()
    }
}

fn defaults() -> Table {
    DEFAULTS.parse().expect("the built-in defaults are TOML")
}

fn apply_file(table: &mut Table, bytes: &[u8]) -> Result<()> {
    let text = decode(bytes).replace("\r\n", "\n").replace('\r', "\n");
    let file: Table = text
        .parse()
        .map_err(|error| anyhow!("{error}Mend that line, or delete the file to start from the defaults"))?;
    for (section, keys) in file {
        match keys {
            Value::Table(keys) => {
                keys.into_iter().try_for_each(|(key, value)| set(table, &format!("{section}.{key}"), |_| Ok(value)))?
            }
            value => set(table, &section, |_| Ok(value))?,
        }
    }
    Ok(())
}

fn apply_override(table: &mut Table, assignment: &str) -> Result<()> {
    let (name, text) = assignment.split_once('=').context("write it as KEY=VALUE")?;
    let text = text.trim();
    set(table, name.trim(), |default| match default {
        Value::String(_) => Ok(text.trim_matches('"').into()),
        Value::Boolean(_) => text.parse().map(Value::Boolean).context("give true or false"),
        _ => text.parse().context("give a number"),
    })
}

fn set(table: &mut Table, name: &str, value: impl FnOnce(&Value) -> Result<Value>) -> Result<()> {
    let slot = name.split_once('.').and_then(|(section, key)| table.get_mut(section)?.get_mut(key));
    let Some(slot) = slot else { bail!("there is no setting `{name}`; did you mean `{}`?", nearest_name(name)) };
    *slot = value(slot)?;
    let settings: Settings =
        table.clone().try_into().map_err(|error: toml::de::Error| anyhow!("`{name}`: {}", error.message()))?;
    let url = &settings.chat.base_url;
    if !url.is_empty() && !reqwest::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        bail!("`{name}` must be a web address such as http://localhost:11434/v1");
    }
    if !settings.chat.api_key_env.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        bail!("`{name}` takes the name of an environment variable such as OPENAI_API_KEY, not the key itself");
    }
    Ok(())
}

fn nearest_name(name: &str) -> String {
    let table = defaults();
    let names = table
        .iter()
        .flat_map(|(section, keys)| keys.as_table().into_iter().flat_map(Table::keys).map(move |key| (section, key)));
    let distance =
        |section, key| strsim::levenshtein(name, &format!("{section}.{key}")).min(strsim::levenshtein(name, key));
    names
        .min_by_key(|&(section, key)| distance(section, key))
        .map_or_else(String::new, |(section, key)| format!("{section}.{key}"))
}

fn weekday<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Weekday, D::Error> {
    let name = String::deserialize(deserializer)?;
    let mut days = Weekday::Monday.cycle_forward().take(7);
    days.find(|day| format!("{day:?}").eq_ignore_ascii_case(&name)).ok_or_else(|| {
        serde::de::Error::custom(format!("`{name}` is no day of the week; give one such as monday or sunday"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &[u8], overrides: &[&str]) -> Result<Settings> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("config.toml");
        std::fs::write(&path, file)?;
        Settings::load(&path, &overrides.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn a_key_stays_with_its_server() {
        let file = b"[chat]\nbase_url = 'https://one.example/v1'\napi_key_env = 'ONE_KEY'";
        assert_eq!(load(file, &["chat.base_url=https://one.example/v2"]).unwrap().chat.api_key_env, "ONE_KEY");
        assert_eq!(load(file, &["chat.base_url=https://two.example/v1"]).unwrap().chat.api_key_env, "");
    }

    #[test]
    fn mistakes_name_the_setting_and_the_remedy() {
        let error = |file: &[u8], overrides| format!("{:#}", load(file, overrides).unwrap_err());
        assert!(error(b"[gate]\nstratgy = 'greedy'", &[]).contains("did you mean `gate.strategy`"));
        assert!(error(b"", &["memory.engine=cloud"]).contains("`auto`"));
        assert!(error(b"[chat\n", &[]).contains("line 1"));
    }

    #[test]
    fn the_written_file_reads_back_however_it_is_saved() {
        let chat = Chat { base_url: "http://localhost:1/v1".into(), model: "m\"7".into(), ..Settings::default().chat };
        let text = Settings::commented_file(&chat);
        let utf16: Vec<u8> =
            format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(load(text.as_bytes(), &[]).unwrap().chat, chat);
        assert_eq!(load(&utf16, &[]).unwrap().chat, chat);
    }
}
