//! `tierce search` and `tierce recall`, singly or in a batch.

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use serde::Deserialize;
use serde_json::json;

use super::args::{QueryArgs, TracingArgs};
use super::output::{Output, warn};
use super::{explain, try_reader};
use crate::assistant::Assistant;
use crate::memory::recall::{Question, UserState};
use crate::text::{decode, shorten, times};

#[derive(Deserialize)]
struct Request {
    query: String,
    now: Option<String>,
    budget: Option<usize>,
    #[serde(default)]
    earlier: Vec<String>,
}

pub async fn search(assistant: &Assistant, query: QueryArgs, limit: usize, output: Output) -> Result<()> {
    let answer = async |question: Question| {
        let hits =
            assistant.memory.call(move |memories| memories.search(&question.text, &question.now, limit, false)).await?;
        let rows = hits.iter().map(|hit| {
            let message = &hit.message;
            json!({"source_id": message.source_id, "session": message.session, "text": hit.text, "score": hit.score, "role": message.role, "at": message.at.timestamp()})
        });
        output.emit(&json!({"hits": rows.collect::<Vec<_>>()}), || {
            let lines = hits.iter().map(|hit| {
                format!(
                    "{:5.1}  {}  {:9}  {}",
                    hit.score,
                    hit.message.at.date(),
                    hit.message.role,
                    shorten(&hit.text, 160)
                )
            });
            if hits.is_empty() { "No message matches.".to_owned() } else { lines.collect::<Vec<_>>().join("\n") }
        })
    };
    each_question(assistant, query, None, output, answer).await
}

pub async fn recall(
    assistant: &Assistant,
    query: QueryArgs,
    budget: Option<usize>,
    deep: bool,
    tracing: TracingArgs,
    output: Output,
) -> Result<()> {
    let TracingArgs { explain, why_not, save_case, expect, reject } = tracing;
    let why_not = assistant.memory.call(|memories| why_not.map(|id| memories.resolve(&id)).transpose()).await?;
    let answer = async |question: Question| {
        if let Some(file) = &save_case {
            crate::eval::save_case(assistant, &question, &expect, &reject, file).await?;
            warn(&format!("{} now holds your chats; read it before you share it", file.display()));
        }
        if !explain && why_not.is_none() {
            let state = assistant.recall(question, deep).await?;
            return output.emit(&state, || readable(&state));
        }
        let (state, trace) = assistant.memory.call(move |memories| memories.explain(&question, why_not)).await?;
        if let Some(candidate) = trace.candidates.iter().find(|candidate| Some(candidate.id) == why_not) {
            return output.emit(candidate, || explain::candidate(candidate));
        }
        let mut row = serde_json::to_value(&state)?;
        (row["floor"], row["candidates"]) = (json!(trace.floor), json!(trace.candidates));
        output.emit(&row, || explain::recall(&state, &trace))
    };
    each_question(assistant, query, budget, output, answer).await
}

/// In a batch a bad line gets an `error` object in its place, so that answers stay in step, and the run fails at the end.
async fn each_question(
    assistant: &Assistant,
    query: QueryArgs,
    budget: Option<usize>,
    output: Output,
    answer: impl AsyncFn(Question) -> Result<()>,
) -> Result<()> {
    // A failure comes up again below.
    assistant.memory.post(|memories| _ = memories.warm_up());
    try_reader(assistant).await;
    if assistant
        .memory
        .call(|memories| Ok(memories.embedder_has_changed()? && memories.messages_without_vectors()? > 0))
        .await?
    {
        warn("the embedder has changed, so the archive is searched by words alone until `tierce reindex` has run");
    }
    let question = |request: Request| {
        let now = request
            .now
            .as_deref()
            .map(times::parse)
            .transpose()?
            .or_else(|| query.now.clone())
            .unwrap_or_else(ZonedDateTime::now);
        let question = assistant.question(request.query, request.earlier, now);
        anyhow::Ok(Question { budget: request.budget.or(budget).unwrap_or(question.budget), ..question })
    };
    if !query.batch {
        return answer(question(Request {
            query: query.text.join(" "),
            now: None,
            budget: None,
            earlier: Vec::new(),
        })?)
        .await;
    }
    let mut bad = 0;
    for (line, number) in std::io::BufRead::split(std::io::stdin().lock(), b'\n').zip(1..) {
        let line = line?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        match serde_json::from_str(&decode(&line)).context("it should be like {\"query\": \"…\"}").and_then(question)
        {
            Ok(question) => answer(question).await?,
            Err(error) => {
                bad += 1;
                let error = format!("line {number} of standard input: {error:#}");
                warn(&error);
                output.emit(&json!({"error": error}), String::new)?;
            }
        }
    }
    anyhow::ensure!(bad == 0, "{bad} of the lines could not be read");
    Ok(())
}

fn readable(state: &UserState) -> String {
    let stores: Vec<String> = state.plan.steps.iter().map(|step| step.store.to_string()).collect();
    let mut text = format!(
        "need: {}\nplan: {} (tier {}, {:.0} ms)\n",
        state.plan.need.summary,
        stores.join(", "),
        state.tier,
        state.milliseconds
    );
    for (heading, lines) in
        [("Current", &state.current), ("Past", &state.past)].into_iter().filter(|(_, lines)| !lines.is_empty())
    {
        text += &format!("\n{heading}\n{}\n", textwrap::indent(lines, "  "));
    }
    if state.lines.is_empty() {
        text += "\nNothing remembered bears on this.";
    }
    text.trim_end().to_owned()
}
