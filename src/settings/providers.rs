//! Named providers, and which server a key may go to.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Chat, Settings};

/// The name of the model that runs in this process, where a provider's name is expected.
pub const EMBEDDED: &str = "embedded";
/// Assumed of a server that is not known to cut prompts silently, since it will say if it has less.
const USUAL_CONTEXT: usize = 32_768;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Server {
    pub base_url: String,
    pub model: String,
    pub api_key_env: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Provider {
    #[serde(flatten)]
    pub server: Server,
    pub context_tokens: usize,
}

impl Server {
    /// Whether requests to it leave the machine.
    pub fn is_elsewhere(&self) -> bool {
        let Some(url) = self.url() else { return false };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host != "localhost" && !host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// Its host and port as one word, fit to name a provider.
    pub(super) fn host(&self) -> Option<String> {
        self.url().map(|url| url.authority().replace(|c: char| !c.is_alphanumeric(), "-"))
    }

    pub(super) fn is_at(&self, other: &Self) -> bool {
        self.url().map(|url| url.origin()) == other.url().map(|url| url.origin())
    }

    pub(super) fn check(&self, name: &str) -> Result<()> {
        ensure!(
            self.base_url.is_empty() || self.url().is_some_and(|url| matches!(url.scheme(), "http" | "https")),
            "`{name}` must be a web address such as http://localhost:11434/v1"
        );
        ensure!(
            self.url().is_none_or(|url| url.password().is_none()),
            "`{name}` holds a password, which would be shown on the screen; name a variable in api_key_env instead"
        );
        let is_variable = self.api_key_env.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(
            is_variable && crate::text::secrets::find(&self.api_key_env).is_empty(),
            "`{name}` takes the name of an environment variable such as OPENAI_API_KEY, not the key itself"
        );
        Ok(())
    }

    fn url(&self) -> Option<reqwest::Url> {
        reqwest::Url::parse(&self.base_url).ok()
    }
}

impl Settings {
    /// The chat settings for another provider, with its usual model.
    pub fn chat_at(&self, provider: &str) -> Result<Chat> {
        let (provider, server) = (provider.to_owned(), Server::default());
        self.filled_in(Chat { provider, server, context_tokens: 0, ..self.chat.clone() })
    }

    pub(super) fn filled_in(&self, mut chat: Chat) -> Result<Chat> {
        let port = |server: &Server| server.url().map(|url| url.port_or_known_default());
        // An Ollama on another machine, or named by its address, cuts prompts just the same.
        let same_kind = |known: &&Provider| {
            known.server.is_at(&chat.server)
                || (!known.server.is_elsewhere() && port(&known.server) == port(&chat.server))
        };
        let mut context = self.providers.values().find(same_kind).map_or(0, |known| known.context_tokens);
        if !chat.provider.is_empty() && chat.provider != EMBEDDED {
            let names = || self.providers.keys().cloned().collect::<Vec<_>>().join(", ");
            let provider = self.providers.get(&chat.provider).filter(|provider| !provider.server.base_url.is_empty());
            let Provider { server, context_tokens } = provider.with_context(|| {
                format!("there is no provider `{}` with a base_url; choose from {EMBEDDED}, {}", chat.provider, names())
            })?;
            let fill = |own: &mut String, theirs: &String| {
                if own.is_empty() {
                    own.clone_from(theirs);
                }
            };
            fill(&mut chat.server.base_url, &server.base_url);
            fill(&mut chat.server.model, &server.model);
            if chat.server.is_at(server) {
                fill(&mut chat.server.api_key_env, &server.api_key_env);
            }
            context = *context_tokens;
        }
        chat.context_tokens =
            [chat.context_tokens, context].into_iter().find(|&size| size > 0).unwrap_or(USUAL_CONTEXT);
        Ok(chat)
    }
}
