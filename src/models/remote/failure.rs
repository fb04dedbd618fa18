//! What went wrong at a server, whichever way it was reported, and what the user can do about it.

use std::time::Duration;

use anyhow::anyhow;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::transport::{ENDLESS, Transport, Unexpected};
use crate::models::chat::ContextFull;
use crate::text::{pattern, secrets, shorten};

/// A server that asks for a longer wait than this is reported and not waited for.
const LONGEST_WAIT: u64 = 60;

#[derive(Debug)]
pub enum Failure {
    Unreachable(String),
    Silent,
    BrokeOff,
    Endless,
    Answered(Unexpected),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Key,
    Credit,
    Model,
    Address,
    Context,
    Busy,
    Other,
}

impl From<OpenAIError> for Failure {
    fn from(error: OpenAIError) -> Self {
        match error {
            _ if !matches!(error, OpenAIError::JSONDeserialize(..)) && format!("{error:?}").contains(ENDLESS) => {
                Self::Endless
            }
            OpenAIError::Reqwest(error) if error.is_timeout() && !error.is_connect() => Self::Silent,
            OpenAIError::Reqwest(error) if error.is_connect() => {
                Self::Unreachable(anyhow!(error).root_cause().to_string())
            }
            OpenAIError::Boxed(error) => error.downcast().map_or(Self::BrokeOff, |answer| Self::Answered(*answer)),
            OpenAIError::JSONDeserialize(_, body) => Self::under_success(body),
            _ => Self::BrokeOff,
        }
    }
}

impl Failure {
    pub fn under_success(body: String) -> Self {
        Self::Answered(Unexpected { status: 200, retry_after: None, body })
    }

    /// An error inside a successful response or a chunk of one.
    pub fn within(body: &Value) -> Result<(), Self> {
        match [&body["error"], &body["x_groq"]["error"], &body["choices"][0]["error"]]
            .into_iter()
            .find(|error| !error.is_null())
        {
            Some(error) => Err(Self::under_success(serde_json::json!({"error": error}).to_string())),
            None => Ok(()),
        }
    }

    /// Whether the server turned down the request for something that it names.
    pub fn objects_to(&self, words: &[&str]) -> bool {
        matches!(self, Self::Answered(answer) if matches!(answer.status, 400 | 422 | 500 | 501)
            && cause(answer) != Cause::Context
            && words.iter().any(|word| answer.body.to_lowercase().contains(word)))
    }

    /// How long to wait before trying again, and why, if that may help.
    pub fn wait(&self, tries: u8) -> Option<(Duration, String)> {
        let Self::Answered(answer) = self else { return None };
        let seconds = answer.retry_after.unwrap_or(1 << tries.min(5));
        let why =
            if answer.status == 429 { "rate limited".to_owned() } else { format!("server error {}", answer.status) };
        (cause(answer) == Cause::Busy && seconds <= LONGEST_WAIT).then(|| (Duration::from_secs(seconds), why))
    }

    /// `section` is the one of the settings that names this server.
    pub fn explain(self, transport: &Transport, section: &str) -> anyhow::Error {
        let address = &transport.base_url;
        let answer = match self {
            Self::Unreachable(cause) => {
                return anyhow!("cannot reach {address}: {cause}. Start the server, or correct {section}.base_url");
            }
            Self::Silent => return anyhow!("{address} has gone silent. Try again, or raise network.silence_seconds"),
            Self::BrokeOff => return anyhow!("the reply from {address} broke off before it was complete. Try again"),
            Self::Endless => {
                return anyhow!("{address} sent {ENDLESS}, so it was cut off. Try again, or another model");
            }
            Self::Answered(answer) => answer,
        };
        let cause = cause(&answer);
        let remedy = match cause {
            Cause::Key => format!("Put a valid key in the variable that {section}.api_key_env names"),
            Cause::Credit => "The account is out of credit; add some, or switch provider".to_owned(),
            Cause::Model => format!("Set {section}.model to one that it has; `tierce models` lists them"),
            Cause::Address => format!("Check that {section}.base_url is the API's address, which usually ends in /v1"),
            Cause::Context => {
                "The model's context is full; shorten the message, or give the server a larger one".to_owned()
            }
            Cause::Busy => {
                answer.retry_after.map_or("Try again shortly".to_owned(), |seconds| format!("Try again in {seconds} s"))
            }
            Cause::Other => format!("Try again, or check {section}.model and the server's log"),
        };
        // Servers repeat the key in their errors.
        let (key, said) = (transport.api_key().expose_secret(), message(&answer.body));
        let said = secrets::mask(&if key.is_empty() { said } else { said.replace(key, secrets::MASK) }).0;
        let status = if answer.status == 200 { String::new() } else { format!(" {}", answer.status) };
        let advice = format!("{address} answered{status}: {}. {remedy}", shorten(said.trim_end_matches('.'), 300));
        if cause != Cause::Context {
            return anyhow!(advice);
        }
        let size = pattern!(r#"(?:"n_ctx": ?|context (?:length|size) (?:is|of) (?:only )?)([0-9]{3,8})"#)
            .captures(&answer.body);
        ContextFull { tokens: size.and_then(|size| size[1].parse().ok()), advice }.into()
    }
}

fn cause(answer: &Unexpected) -> Cause {
    let body = answer.body.to_lowercase();
    let says = |words: &regex::Regex| words.is_match(&body);
    // Under HTTP 200 the real status is in the body.
    let coded = pattern!(r#""code": ?([45][0-9]{2})\b"#).captures(&body).and_then(|code| code[1].parse().ok());
    match coded.filter(|_| answer.status == 200).unwrap_or(answer.status) {
        _ if says(pattern!(r"context[_ ](?:length|size|window)|prompt is too long|input token count")) => {
            Cause::Context
        }
        402 => Cause::Credit,
        _ if says(pattern!(r"insufficient[_ ](?:quota|balance|credits)|credit balance")) => Cause::Credit,
        401 => Cause::Key,
        403 if says(pattern!(r"key|auth|token|credential")) => Cause::Key,
        _ if says(pattern!(r"api[_ ]key[_ ](?:not valid|invalid)|(?:invalid|valid|incorrect)[_ ]api[_ ]key")) => {
            Cause::Key
        }
        429 | 408 | 502..=504 | 529 => Cause::Busy,
        _ if says(pattern!(
            r"model.{0,80}(?:not[_ ]found|not exist|not a valid)|(?:invalid|unknown|valid|no) models?\b"
        )) =>
        {
            Cause::Model
        }
        404 if body.contains("model") => Cause::Model,
        300..=308 | 404 | 405 => Cause::Address,
        200 if says(pattern!(r"<html|unexpected endpoint")) => Cause::Address,
        500 => Cause::Busy,
        _ => Cause::Other,
    }
}

fn message(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let whole = parsed.get(0).unwrap_or(&parsed);
    let said = [&whole["error"]["message"], &whole["error"], &whole["message"], &whole["detail"]]
        .into_iter()
        .find_map(Value::as_str);
    said.or(Some(body.trim()).filter(|body| !body.is_empty())).unwrap_or("nothing").to_owned()
}
