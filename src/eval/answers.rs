//! A model's verdict on an answer, one yes-or-no question at a time, as the benchmarks' papers have it.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::json;

use super::case::{Check, Criterion, Group};
use super::patterns::fama;
use crate::models::remote::Remote;
use crate::models::structured::{ask, object, string};
use crate::settings::{Server, Settings};

const PROMPT: &str = include_str!("../../assets/prompts/judge.md");

pub struct Judge(Remote);

#[derive(Deserialize)]
struct Verdict {
    yes: bool,
}

impl Judge {
    pub fn new(settings: &Settings, model: Option<String>) -> Result<Self> {
        let server = &settings.chat.server;
        ensure!(!server.base_url.is_empty(), "--answers needs a provider; set chat.provider or chat.base_url");
        let server = Server { model: model.unwrap_or_else(|| server.model.clone()), ..server.clone() };
        Remote::new(&server, settings.network, "chat").map(Self)
    }

    /// The answer's FAMA, and the questions that it failed.
    pub async fn judge(&self, rubric: &[Criterion], answer: &str) -> Result<(f64, Vec<String>)> {
        let schema = object(json!({"reason": string(200), "yes": {"type": "boolean"}}));
        let mut failed: Vec<&Criterion> = Vec::new();
        for criterion in rubric {
            let input = format!("Reply: {}\n\nQuestion: {}", json!(answer), criterion.question);
            let verdict: Verdict = ask(&self.0, PROMPT, input, &schema).await?;
            failed.extend((verdict.yes != criterion.expected).then_some(criterion));
        }
        let obsolete = rubric.iter().filter(|criterion| criterion.is_forgetting).count();
        let leaked = failed.iter().filter(|criterion| criterion.is_forgetting).count();
        let faults = failed.iter().map(|criterion| format!("the answer failed: {}", criterion.question)).collect();
        Ok((fama(rubric.len() - obsolete, failed.len() - leaked, obsolete, leaked), faults))
    }
}

/// A benchmark's own questions, or else a case file's patterns put as questions.
pub fn rubric(check: &Check) -> Vec<Criterion> {
    let named = |group: &Group| {
        let thing = |pattern: &String| match pattern.split_once(':').unwrap_or_default() {
            ("like", thing) => format!("that the user likes \"{thing}\""),
            ("dislike", thing) => format!("that the user dislikes \"{thing}\""),
            (_, thing) => format!("\"{thing}\""),
        };
        group.iter().map(thing).collect::<Vec<_>>().join(" or ")
    };
    let lists = [
        (&check.present, "state or take account of", true),
        (&check.mentioned, "mention", true),
        (&check.absent, "give as still true", false),
        (&check.gone, "mention", false),
    ];
    let asked = lists.into_iter().flat_map(|(groups, verb, expected)| {
        groups.iter().map(move |group| Criterion {
            question: format!("Does it {verb} {}?", named(group)),
            expected,
            is_forgetting: !expected,
        })
    });
    check.rubric.iter().cloned().chain(asked).collect()
}
