//! The llm engine's half of recall: the model says what is needed, plans the queries, and picks the state. Code still
//! searches and computes, so the model can leave lines out but never write one.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::plan::{Need, Step};
use super::{Plan, Question, Section, Target, UserState};
use crate::models::remote::Remote;
use crate::models::structured::{ask, list, object, string};
use crate::text::shorten;

const MOST_STEPS: usize = 4;

#[derive(Deserialize)]
struct Planned {
    need: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Chosen {
    keep: Vec<usize>,
}

/// The model's steps, followed by the local ones so that a poor plan loses nothing.
pub async fn plan(remote: &Remote, question: &Question, local: &Plan) -> Result<Plan> {
    let stores = ["memories", "past", "preferences", "tasks", "events", "ledger", "documents", "profile", "archive"];
    let step = object(json!({"store": {"type": "string", "enum": stores}, "query": string(160)}));
    let schema = object(json!({"need": string(80), "steps": list(step, MOST_STEPS)}));
    let earlier: String =
        question.earlier.iter().rev().take(3).rev().map(|text| format!("Earlier: {}\n", shorten(text, 300))).collect();
    let input = format!("{earlier}Latest: {}", shorten(&question.text, 1000));
    let planned: Planned = ask(remote, include_str!("../../../assets/prompts/plan.md"), input, &schema).await?;
    let personal = if planned.steps.is_empty() { local.need.personal } else { local.need.personal.max(0.7) };
    let mut steps: Vec<Step> = planned
        .steps
        .into_iter()
        .take(MOST_STEPS)
        .filter(|step| !local.steps.contains(step))
        .chain(local.steps.clone())
        .collect();
    steps.sort_by_key(|step| step.store);
    let wants_ideas = local.need.wants_ideas
        || steps.iter().any(|step| step.store == Target::Preferences && !local.steps.contains(step));
    Ok(Plan { need: Need { summary: shorten(&planned.need, 80), personal, wants_ideas, ..local.need.clone() }, steps })
}

/// Drops the ranked lines that the model finds beside the point. Figures, lists and sure matches always stay.
pub async fn choose(remote: &Remote, question: &Question, mut state: UserState) -> Result<UserState> {
    state.engine = "llm".to_owned();
    let optional: Vec<usize> = (0..state.lines.len())
        .filter(|&index| state.lines[index].score < 0.9 && state.lines[index].section != Section::Notice)
        .collect();
    if optional.is_empty() {
        return Ok(state);
    }
    let notes: String =
        optional.iter().zip(1..).map(|(&index, number)| format!("{number}. {}\n", state.lines[index].text)).collect();
    let schema = object(json!({"keep": list(json!({"type": "integer"}), optional.len())}));
    let input = format!("{notes}\nLatest: {}", shorten(&question.text, 1000));
    let chosen: Chosen = ask(remote, include_str!("../../../assets/prompts/state.md"), input, &schema).await?;
    anyhow::ensure!(
        chosen.keep.iter().all(|number| (1..=optional.len()).contains(number)),
        "it cited a note that does not exist"
    );
    for (place, index) in optional.into_iter().enumerate().rev() {
        if !chosen.keep.contains(&(place + 1)) {
            state.lines.remove(index);
        }
    }
    state.settle(question.budget);
    Ok(state)
}
