//! Asking a server for JSON of a given shape, and reading what comes back.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::chat::Turn;
use super::remote::Remote;
use crate::domain::Role;

pub async fn ask<T: DeserializeOwned>(remote: &Remote, prompt: &str, input: String, schema: &Value) -> Result<T> {
    // The schema is in the prompt too, for servers that ignore or refuse it as a format.
    let turns = [
        Turn::new(Role::System, format!("{prompt}Answer with JSON only, in this schema: {schema}")),
        Turn::new(Role::User, input),
    ];
    parse(&remote.structured(&turns, schema).await?)
}

pub fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
    json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false})
}

/// Bounded, like [`list`], because a small model left free never stops.
pub fn string(longest: usize) -> Value {
    json!({"type": "string", "maxLength": longest})
}

pub fn list(items: Value, longest: usize) -> Value {
    json!({"type": "array", "items": items, "maxItems": longest})
}

/// Looks past inline reasoning and a code fence; anything cut short or of another shape is an error.
fn parse<T: DeserializeOwned>(answer: &str) -> Result<T> {
    let answer = answer.rsplit("</think>").next().unwrap_or(answer);
    let start = answer.find('{').context("its answer held no JSON")?;
    let first = serde_json::Deserializer::from_str(&answer[start..]).into_iter().next();
    first.context("its answer held no JSON")?.context("its answer was cut short or of the wrong shape")
}
