//! How async-openai reaches a server. Its own configuration would send `OPENAI_API_KEY` to any host, and its own
//! transport would retry unseen and lose the status of an error that it cannot parse, so both are replaced.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use secrecy::SecretString;

use crate::settings::{Network, Server};

/// Bounds on any one answer, whatever it holds: a stream of empty chunks or keep-alives has no text to count.
const MOST_BYTES: usize = 100_000_000;
const MOST_BYTES_A_LINE: usize = 4_000_000;
const LONGEST_ANSWER: Duration = Duration::from_secs(2 * 3600);
pub const ENDLESS: &str = "a reply that does not end";

#[derive(Clone)]
pub struct Transport {
    pub base_url: String,
    headers: HeaderMap,
    key: SecretString,
    http: reqwest::Client,
    /// Each client has its own. async-openai keeps only the outermost words of an error in a stream.
    was_cut_off: Arc<AtomicBool>,
}

/// An error status, or a whole body where a stream was expected.
#[derive(Debug, thiserror::Error)]
#[error("status {status}")]
pub struct Unexpected {
    pub status: u16,
    pub retry_after: Option<u64>,
    pub body: String,
}

impl Transport {
    pub fn new(server: &Server, network: Network) -> Result<Self> {
        let (mut headers, mut key) = (HeaderMap::new(), String::new());
        if !server.api_key_env.is_empty() {
            let name = &server.api_key_env;
            key = std::env::var(name).unwrap_or_default().trim().to_owned();
            ensure!(!key.is_empty(), "the variable {name} is not set; export your key for {} in it", server.base_url);
            let mut value = HeaderValue::from_str(&format!("Bearer {key}"))
                .with_context(|| format!("{name} holds characters that no key has"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
            if server.base_url.starts_with("https://api.anthropic.com/") {
                // Its list of models is not part of its OpenAI-compatible layer.
                let mut native = HeaderValue::from_str(&key)?;
                native.set_sensitive(true);
                headers.insert("x-api-key", native);
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            }
        }
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(network.connect_seconds.get().into()))
            .read_timeout(Duration::from_secs(network.silence_seconds.get().into()))
            .timeout(LONGEST_ANSWER)
            // A redirect could take the conversation to a server that the user never chose.
            .redirect(reqwest::redirect::Policy::none())
            // Idle connections would outlive the runtime that opened them.
            .pool_max_idle_per_host(0)
            .build()?;
        Ok(Self {
            base_url: server.base_url.trim_end_matches('/').to_owned(),
            headers,
            key: key.into(),
            http,
            was_cut_off: Arc::default(),
        })
    }

    pub fn client(&self, expects_stream: bool) -> Client<Self> {
        let config = Self { was_cut_off: Arc::default(), ..self.clone() };
        let Self { http, was_cut_off, .. } = config.clone();
        let send = move |request: HttpRequestFactory| {
            let (http, was_cut_off) = (http.clone(), was_cut_off.clone());
            async move {
                let response = bounded(http.execute(request.build().await?).await?, expects_stream, was_cut_off);
                let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
                let is_whole =
                    ["application/json", "text/html"].iter().any(|kind| header(CONTENT_TYPE).starts_with(kind));
                if response.status().is_success() && !(expects_stream && is_whole) {
                    return Ok(response);
                }
                let (status, retry_after) = (response.status().as_u16(), header(RETRY_AFTER).parse().ok());
                Err(OpenAIError::Boxed(Box::new(Unexpected { status, retry_after, body: response.text().await? })))
            }
        };
        Client::build(self.http.clone(), config).with_http_service(tower::service_fn(send))
    }

    pub fn was_cut_off(&self) -> bool {
        self.was_cut_off.load(Ordering::Relaxed)
    }
}

fn bounded(response: reqwest::Response, is_stream: bool, was_cut_off: Arc<AtomicBool>) -> reqwest::Response {
    let (status, headers, mut total, mut line) = (response.status(), response.headers().clone(), 0, 0);
    let pieces = response.bytes_stream().map(move |piece| -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let piece = piece?;
        total += piece.len();
        line = piece.iter().rposition(|&byte| byte == b'\n').map_or(line + piece.len(), |end| piece.len() - end);
        let is_endless = total > MOST_BYTES || is_stream && line > MOST_BYTES_A_LINE;
        was_cut_off.fetch_or(is_endless, Ordering::Relaxed);
        if is_endless { Err(ENDLESS.into()) } else { Ok(piece) }
    });
    let mut response = http::Response::new(reqwest::Body::wrap_stream(pieces));
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response.into()
}

impl Config for Transport {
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
