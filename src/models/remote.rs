//! Any OpenAI-compatible server, through async-openai. Replies are read as loose JSON, since servers differ in the details.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::chat::Turn;
use crate::settings;
use crate::text::shorten;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A local server may take minutes to load a model before it says anything.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// Stands in for async-openai's own configuration, which sends `OPENAI_API_KEY` to whatever host it is given.
#[derive(Clone)]
struct Server {
    base_url: String,
    headers: HeaderMap,
    key: SecretString,
}

impl Config for Server {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base_url)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        &self.base_url
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}

#[derive(Clone)]
pub struct Remote {
    client: Client<Server>,
    model: String,
    /// How many ways of asking for JSON this server has refused so far.
    refused_formats: Arc<AtomicUsize>,
    calls: Arc<AtomicUsize>,
}

impl Remote {
    pub fn new(chat: &settings::Chat, model: &str) -> Result<Self> {
        let (mut headers, mut key) = (HeaderMap::new(), String::new());
        if !chat.api_key_env.is_empty() {
            let name = &chat.api_key_env;
            key = std::env::var(name).unwrap_or_default().trim().to_owned();
            ensure!(
                !key.is_empty(),
                "the variable {name}, which chat.api_key_env names, is not set; export your key in it"
            );
            let mut value = HeaderValue::from_str(&format!("Bearer {key}"))
                .with_context(|| format!("{name} holds characters that no key has"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        // No idle connections: they would outlive the runtime that opened them.
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(0)
            .build()?;
        let server = Server { base_url: chat.base_url.trim_end_matches('/').to_owned(), headers, key: key.into() };
        Ok(Self {
            client: Client::build(http, server),
            model: model.to_owned(),
            refused_formats: Arc::default(),
            calls: Arc::default(),
        })
    }

    /// Hands over each piece of the reply as it arrives.
    pub async fn stream(&self, turns: &[Turn], mut on_text: impl FnMut(&str)) -> Result<()> {
        let request = json!({"model": self.model, "messages": turns, "stream": true});
        let mut chunks =
            self.client.chat().create_stream_byot::<_, Value>(request).await.map_err(|error| self.explain(error))?;
        let mut finished = false;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|error| self.explain(error))?;
            self.check(&chunk)?;
            let choice = &chunk["choices"][0];
            choice["delta"]["content"].as_str().into_iter().for_each(&mut on_text);
            finished |= choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty());
        }
        ensure!(
            finished,
            "{} closed the connection before the reply was complete; send the message again",
            self.address()
        );
        Ok(())
    }

    /// One answer in the shape of `schema`. Steps down to plain JSON mode, then to no format, where the server refuses.
    pub async fn structured(&self, turns: &[Turn], schema: &Value) -> Result<String> {
        let formats = [
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}}),
            json!({"type": "json_object"}),
        ];
        loop {
            let format = formats.get(self.refused_formats.load(Ordering::Relaxed));
            let mut request = json!({"model": self.model, "messages": turns});
            if let Some(format) = format {
                request["response_format"] = format.clone();
            }
            self.calls.fetch_add(1, Ordering::Relaxed);
            match self.client.chat().create_byot::<_, Value>(request).await {
                Err(error) if format.is_some() && is_refusal(&error) => {
                    self.refused_formats.fetch_add(1, Ordering::Relaxed);
                }
                Err(error) => return Err(self.explain(error)),
                Ok(reply) => {
                    self.check(&reply)?;
                    let message = &reply["choices"][0]["message"];
                    // LM Studio can leave the answer among the reasoning.
                    let mut texts =
                        ["content", "reasoning_content"].into_iter().filter_map(|field| message[field].as_str());
                    return Ok(texts.find(|text| !text.trim().is_empty()).unwrap_or_default().to_owned());
                }
            }
        }
    }

    /// A handle on the same server whose count of calls starts at nought.
    pub fn counting(&self) -> Self {
        Self { calls: Arc::default(), ..self.clone() }
    }

    pub fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }

    fn address(&self) -> &str {
        &self.client.config().base_url
    }

    /// Some servers report an error inside a successful response.
    fn check(&self, body: &Value) -> Result<()> {
        match &body["error"] {
            Value::Null => Ok(()),
            error => bail!(
                "{} reported: {}",
                self.address(),
                self.quote(&error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned))
            ),
        }
    }

    fn explain(&self, error: OpenAIError) -> anyhow::Error {
        let address = self.address();
        match error {
            OpenAIError::Reqwest(error) => {
                let cause = anyhow!(error).root_cause().to_string();
                anyhow!("cannot reach {address}: {cause}. Start the server, or correct chat.base_url")
            }
            OpenAIError::ApiError(response) => {
                let remedy = match response.status_code.as_u16() {
                    401 | 403 => "Check the key in the variable that chat.api_key_env names",
                    402 | 429 => "Check your credit and rate limit, then try again",
                    404 => "Check chat.model, and that chat.base_url has the right path, usually /v1",
                    400..500 => "Check chat.model, or end this session if it has grown too long",
                    _ => "Try again, or look at the server's log",
                };
                anyhow!(
                    "{address} answered {}: {}. {remedy}",
                    response.status_code,
                    self.quote(&response.api_error.message)
                )
            }
            OpenAIError::JSONDeserialize(_, body) => {
                anyhow!(
                    "{address} answered: {}. Check chat.base_url, chat.model and chat.api_key_env",
                    self.quote(&body)
                )
            }
            other => anyhow!(
                "the reply from {address} broke off: {}. Send the message again",
                self.quote(&other.to_string())
            ),
        }
    }

    /// A server's words, which sometimes repeat the key.
    fn quote(&self, text: &str) -> String {
        let key = self.client.config().key.expose_secret();
        shorten(if key.is_empty() { text.to_owned() } else { text.replace(key, "[key]") }.trim_end_matches('.'), 300)
    }
}

fn is_refusal(error: &OpenAIError) -> bool {
    match error {
        OpenAIError::ApiError(response) => {
            matches!(response.status_code.as_u16(), 400 | 422 | 501) && !response.api_error.message.contains("context")
        }
        // An error body in a form that async-openai cannot read loses its status.
        OpenAIError::JSONDeserialize(_, body) => {
            ["format", "schema", "json_object"].iter().any(|word| body.contains(word))
        }
        _ => false,
    }
}

/// Whether requests to this address leave the machine.
pub fn is_elsewhere(base_url: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(base_url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host != "localhost" && !host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}
