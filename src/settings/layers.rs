//! Lays the config file and `--set` over the defaults, one checked value at a time so that an error can name it.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use toml::{Table, Value};

use super::{Server, Settings, UsageError};
use crate::text::decode;

pub const DEFAULTS: &str = include_str!("../../config/default.toml");
const PROVIDERS: &str = include_str!("../../config/providers.toml");
const PROVIDER_KEYS: [&str; 4] = ["base_url", "model", "api_key_env", "context_tokens"];

impl Default for Settings {
    fn default() -> Self {
        Self::of(defaults()).expect("the built-in defaults are complete")
    }
}

impl Settings {
    /// A missing file leaves the defaults.
    pub fn load(file: &Path, overrides: &[String]) -> Result<Self> {
        let mut table = defaults();
        let configured = read(file)
            .and_then(|text| apply_file(&mut table, &text.unwrap_or_default()))
            .and_then(|()| Self::of(table.clone()))
            .with_context(|| format!("in {}", file.display()))?;
        let given =
            |name: &str| overrides.iter().any(|assignment| assignment.split('=').next().map(str::trim) == Some(name));
        if given("chat.provider") {
            // The file's server, model and key belong to the file's provider.
            PROVIDER_KEYS.into_iter().for_each(|key| table["chat"][key] = defaults()["chat"][key].clone());
            table["memory"]["model"] = "".into();
        }
        for assignment in overrides {
            let name = assignment.split('=').next().unwrap_or_default();
            apply_override(&mut table, assignment).map_err(|error| UsageError(format!("--set {name}: {error:#}")))?;
        }
        for (section, before) in [("chat", &configured.chat.server), ("embedding", &configured.embedding)] {
            let after: Server = table[section].clone().try_into()?;
            let moved = !before.base_url.is_empty() && !after.base_url.is_empty() && !before.is_at(&after);
            if moved && !given(&format!("{section}.api_key_env")) {
                table[section]["api_key_env"] = "".into();
            }
        }
        Self::of(table).map_err(|error| UsageError(format!("--set: {error:#}")).into())
    }

    fn of(mut table: Table) -> Result<Self> {
        let settings: Self = table.clone().try_into()?;
        let chat = settings.filled_in(settings.chat.clone())?;
        table["chat"] = Value::try_from(&chat)?;
        Ok(Self { chat, effective: table, ..settings })
    }
}

/// The file's text with Unix line ends, however it was saved.
pub fn read(file: &Path) -> Result<Option<String>> {
    match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(decode(&bytes.context("cannot read the file")?).replace("\r\n", "\n").replace('\r', "\n"))),
    }
}

fn defaults() -> Table {
    format!("{DEFAULTS}{PROVIDERS}[keys]").parse().expect("the built-in defaults are TOML")
}

fn apply_file(table: &mut Table, text: &str) -> Result<()> {
    // The line itself is not shown, since a key pasted into it is a common reason for it to be wrong.
    let file: Table = text.parse().map_err(|error: toml::de::Error| {
        let line =
            text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
        anyhow!("line {line}: {}. Mend that line, or delete the file to start from the defaults", error.message())
    })?;
    let mut waiting: Vec<(Vec<String>, Value)> = vec![(Vec::new(), file.into())];
    while let Some((path, value)) = waiting.pop() {
        match value {
            Value::Table(keys) => {
                waiting.extend(keys.into_iter().map(|(key, value)| ([path.clone(), vec![key]].concat(), value)))
            }
            value => set(table, &path, value)?,
        }
    }
    Ok(())
}

fn apply_override(table: &mut Table, assignment: &str) -> Result<()> {
    let (name, text) = assignment.split_once('=').context("write it as KEY=VALUE")?;
    set(table, &name.trim().split('.').map(str::to_owned).collect::<Vec<_>>(), text.trim().trim_matches('"').into())
}

fn set(table: &mut Table, path: &[String], value: Value) -> Result<()> {
    let (name, known) = (path.join("."), defaults());
    let like = match path {
        [section, _, key] if section == "providers" && PROVIDER_KEYS.contains(&key.as_str()) => {
            known["chat"].get(key).cloned()
        }
        [section, _, _] if section == "keys" => Some(Value::Array(Vec::new())),
        [section, key] if section != "providers" => known.get(section).and_then(|keys| keys.get(key)).cloned(),
        _ => None,
    };
    let (Some(like), Some((key, sections))) = (like, path.split_last()) else {
        ensure!(
            !name.ends_with("key"),
            "there is no setting `{name}`; export the key, and name its variable in api_key_env"
        );
        ensure!(!name.starts_with("providers."), "`{name}`: a provider has only {}", PROVIDER_KEYS.join(", "));
        bail!("there is no setting `{name}`; did you mean `{}`?", nearest_name(&known, &name))
    };
    let mut keys = &mut *table;
    for section in sections {
        keys = keys.entry(section).or_insert(Table::new().into()).as_table_mut().context("it is not a section")?;
    }
    keys.insert(key.clone(), converted(value, &like, &name).with_context(|| format!("`{name}`"))?);
    let settings: Settings =
        table.clone().try_into().map_err(|error: toml::de::Error| anyhow!("`{name}`: {}", error.message()))?;
    let providers = settings.providers.values().map(|provider| &provider.server);
    providers.chain([&settings.chat.server, &settings.embedding]).try_for_each(|server| server.check(&name))
}

/// Text stands for a number, a switch or a list, and a choice among names may be in any case.
fn converted(value: Value, like: &Value, name: &str) -> Result<Value> {
    let Value::String(text) = value else { return Ok(value) };
    let is_choice = ["memory.engine", "gate.strategy", "interface.theme"].contains(&name);
    match like {
        Value::String(_) if is_choice => Ok(text.trim().to_lowercase().into()),
        Value::String(_) => Ok(text.trim().into()),
        Value::Array(_) => Ok(text.split_whitespace().collect::<Vec<_>>().into()),
        Value::Boolean(_) => text.trim().to_lowercase().parse().map(Value::Boolean).ok().context("give true or false"),
        _ => text.trim().parse().ok().context("give a number"),
    }
}

fn nearest_name(known: &Table, name: &str) -> String {
    let names = known
        .iter()
        .flat_map(|(section, keys)| keys.as_table().into_iter().flat_map(Table::keys).map(move |key| (section, key)));
    let distance =
        |section, key| strsim::levenshtein(name, &format!("{section}.{key}")).min(strsim::levenshtein(name, key));
    names
        .min_by_key(|&(section, key)| distance(section, key))
        .map_or_else(String::new, |(section, key)| format!("{section}.{key}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &str, overrides: &[&str]) -> Result<Settings> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("config.toml");
        std::fs::write(&path, file)?;
        Settings::load(&path, &overrides.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn a_key_stays_with_its_server() {
        let key = |file, change| load(file, &[change]).unwrap().chat.server.api_key_env;
        let own = "[chat]\nbase_url = 'https://one.example/v1'\napi_key_env = 'ONE_KEY'";
        assert_eq!(key(own, "chat.base_url=https://one.example/v2"), "ONE_KEY");
        assert_eq!(key(own, "chat.base_url=https://two.example/v1"), "");
        assert_eq!(key(own, "chat.provider=groq"), "GROQ_API_KEY");
        assert_eq!(key("chat.provider = 'openai'", "chat.base_url=https://two.example/v1"), "");
    }

    #[test]
    fn ollama_is_known_by_its_port() {
        let context = |change| load("", &[change]).unwrap().chat.context_tokens;
        assert_eq!(context("chat.base_url=http://attic.example:11434/v1"), 4096);
        assert_eq!(context("chat.base_url=https://other.example/v1"), 32_768);
    }

    #[test]
    fn mistakes_name_the_setting_and_the_remedy_but_never_a_key() {
        let error = |file, overrides| format!("{:#}", load(file, overrides).unwrap_err());
        assert!(error("[gate]\nstratgy = 'greedy'", &[]).contains("did you mean `gate.strategy`"));
        assert!(error("", &["memory.engine=cloud"]).contains("`auto`"));
        assert!(error("chat.provider = 'olama'", &[]).contains("ollama"));
        let unquoted = error("[chat]\napi_key_env = sk-tangerine\n", &[]);
        assert!(unquoted.contains("line 2") && !unquoted.contains("tangerine"), "{unquoted}");
        assert!(!error("", &["chat.api_key_env=sk-tangerine"]).contains("tangerine"));
    }
}
