//! Settings: the built-in defaults, then the config file, then `--set`.

mod file;
mod layers;
mod providers;

use std::collections::BTreeMap;

use jiff::civil::Weekday;
use serde::{Deserialize, Deserializer, Serialize};

pub use self::file::save_choice;
pub use self::providers::{EMBEDDED, Provider, Server};
use crate::domain::Strategy;

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub chat: Chat,
    pub network: Network,
    pub embedded: Embedded,
    pub memory: Learning,
    pub embedding: Server,
    pub gate: Gate,
    pub recall: Recall,
    pub tiers: Tiers,
    pub backup: Backup,
    pub calendar: Calendar,
    pub interface: Interface,
    pub providers: BTreeMap<String, Provider>,
    /// The user's own keys for an action, by context and action.
    pub keys: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    /// All of the above as it would be written in a file.
    #[serde(skip)]
    pub effective: toml::Table,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    pub provider: String,
    #[serde(flatten)]
    pub server: Server,
    pub context_tokens: usize,
    pub system_prompt: String,
    pub idle_minutes: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Network {
    pub connect_seconds: std::num::NonZeroU32,
    pub silence_seconds: std::num::NonZeroU32,
    pub retries: u8,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Interface {
    pub theme: ThemeName,
    pub mouse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeName {
    Terminal,
    Dark,
    Light,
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
    pub review: bool,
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
    pub in_memory: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Backup {
    pub keep: usize,
    pub every_days: u32,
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

fn weekday<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Weekday, D::Error> {
    let name = String::deserialize(deserializer)?;
    let mut days = Weekday::Monday.cycle_forward().take(7);
    days.find(|day| format!("{day:?}").eq_ignore_ascii_case(&name)).ok_or_else(|| {
        serde::de::Error::custom(format!("`{name}` is no day of the week; give one such as monday or sunday"))
    })
}
