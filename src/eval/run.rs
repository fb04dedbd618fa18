//! Takes a case in as `tierce import` would, and asks its checks as `tierce search` and `recall` would.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;

use super::answers::{self, Judge};
use super::case::{Case, Check};
use super::report::{self, Outcome, Report};
use super::{patterns, retention};
use crate::assistant::Assistant;
use crate::memory::recall::Question;
use crate::models::remote::REQUESTS;
use crate::settings::{Engine, Settings};
use crate::text::times;
use crate::transfer::Import;

/// Each mechanism, and the setting that turns it off.
pub const ABLATIONS: [(&str, &str); 9] = [
    ("gate", "gate.strategy=universal"),
    ("episodes", "memory.episodes=false"),
    ("types", "recall.types=false"),
    ("user-state steps", "recall.planning=false"),
    ("ledger", "recall.ledger=false"),
    ("semantic path", "recall.semantic=false"),
    ("profile prior", "recall.profile_prior=false"),
    ("rewriter", "recall.rewriter=false"),
    ("tiers", "tiers.enabled=false"),
];

pub struct Variant {
    pub name: String,
    /// Each as `--set` takes it.
    pub settings: Vec<String>,
}

pub struct Lab<'a> {
    /// Lends its embedder. Its store is never opened.
    pub host: &'a Assistant,
    pub config: &'a Path,
    pub variants: Vec<Variant>,
    /// Measured for the first variant only.
    pub retention: bool,
    pub judge: Option<Judge>,
    /// Told each time that a variant of a case is done.
    pub progress: &'a dyn Fn(),
}

impl Lab<'_> {
    /// One report for each variant.
    pub async fn run(&self, set: &str, cases: &[Case]) -> Result<Vec<Report>> {
        let report =
            |variant: &Variant| Report { set: set.to_owned(), variant: variant.name.clone(), ..Report::default() };
        let mut reports: Vec<Report> = self.variants.iter().map(report).collect();
        for case in cases {
            self.run_case(case, &mut reports).await.with_context(|| format!("{set}, case {}", case.id))?;
        }
        reports.iter_mut().for_each(|report| report.figures = report::figures(&report.outcomes));
        Ok(reports)
    }

    async fn run_case(&self, case: &Case, reports: &mut [Report]) -> Result<()> {
        // Variants that differ only in how they recall share one store.
        let mut stores = BTreeMap::new();
        for (place, (variant, report)) in self.variants.iter().zip(reports).enumerate() {
            let overrides = [&["memory.engine=local".to_owned()], &case.settings[..], &variant.settings].concat();
            let settings = Arc::new(Settings::load(self.config, &overrides)?);
            let (folder, learnt): &mut (_, Option<Vec<Outcome>>) = match stores.entry(learning_settings(&settings)) {
                std::collections::btree_map::Entry::Occupied(known) => known.into_mut(),
                vacant => vacant.or_insert((tempfile::Builder::new().prefix("tierce-eval").tempdir()?, None)),
            };
            let assistant = self.host.elsewhere(folder.path().to_owned(), settings).await?;
            if learnt.is_none() {
                archive(&assistant, case).await?;
                if self.retention && place == 0 {
                    let (case, reader, settings) =
                        (case.clone(), assistant.reader().await?, assistant.settings.clone());
                    let measured =
                        assistant.memory.call(move |memories| retention::measure(memories, &case, &reader, &settings));
                    report.outcomes.extend(measured.await?);
                }
                *learnt = Some(learn(&assistant, case).await?);
            }
            report.outcomes.extend(learnt.iter().flatten().cloned());
            for check in &case.checks {
                report.outcomes.push(self.ask(&assistant, case, check).await?);
            }
            assistant.release().await?;
            (self.progress)();
        }
        Ok(())
    }

    async fn ask(&self, assistant: &Assistant, case: &Case, check: &Check) -> Result<Outcome> {
        let now = check.now.as_deref().map_or_else(|| Ok(ZonedDateTime::now()), times::parse)?;
        let question = assistant.question(check.query.clone(), Vec::new(), now);
        let question = Question { budget: check.budget.unwrap_or(question.budget), ..question };
        let mut outcome = Outcome::new(&case.id, check.query.clone());
        if !check.evidence.is_empty() {
            search(assistant, &question, check, &mut outcome).await?;
        }
        let (rubric, has_patterns) = (answers::rubric(check), check.groups().next().is_some());
        if rubric.is_empty() && !check.evidence.is_empty() {
            return Ok(outcome);
        }
        let (started, calls) = (Instant::now(), REQUESTS.load(Ordering::Relaxed));
        let state = assistant.recall(question.clone(), false).await?;
        outcome.note("ms a recall", started.elapsed().as_secs_f64() * 1e3);
        outcome.note("calls a recall", (REQUESTS.load(Ordering::Relaxed) - calls) as f64);
        outcome.note("context characters", (state.current.chars().count() + state.past.chars().count()) as f64);
        let mut grade = |prefix: &str, (fama, faults): (f64, Vec<String>)| {
            outcome.note(format!("{prefix}fama {}", check.task), 100.0 * fama);
            outcome.note(format!("{prefix}passed"), 100.0 * f64::from(faults.is_empty()));
            outcome.faults.extend(faults);
        };
        if has_patterns {
            grade("", patterns::judge(check, &state.current, &state.past));
        }
        if let Some(judge) = self.judge.as_ref().filter(|_| !rubric.is_empty()) {
            grade("answers: ", judge.judge(&rubric, &assistant.reply_given(&question, state).await?).await?);
        }
        Ok(outcome)
    }
}

fn learning_settings(settings: &Settings) -> String {
    let mut table = settings.effective.clone();
    table["recall"] = settings.recall.archive_vectors.into();
    table["tiers"]["enabled"] = true.into();
    table.to_string()
}

async fn archive(assistant: &Assistant, case: &Case) -> Result<()> {
    let mut file = std::io::BufWriter::new(tempfile::NamedTempFile::new()?);
    // The importer reads no labels.
    case.sessions.iter().try_for_each(|chat| anyhow::Ok(writeln!(file, "{}", serde_json::to_string(chat)?)?))?;
    let file = file.into_inner()?;
    let importing = assistant.memory.call(move |memories| {
        let problem = std::cell::OnceCell::new();
        let warn = |said: &str| _ = problem.set(said.replace(&format!("{}, line", file.path().display()), "session"));
        Import { dry_run: false, warn: &warn, progress: &|_, _| {} }.run(memories, &[file.path().to_owned()])?;
        ensure!(
            problem.get().is_none(),
            "{}",
            problem.get().and_then(|said| said.split(". Skipped").next()).unwrap_or_default()
        );
        Ok(())
    });
    importing.await
}

/// Gives what it cost, and the gate's decision on each labelled session.
async fn learn(assistant: &Assistant, case: &Case) -> Result<Vec<Outcome>> {
    let queued = assistant.memory.call(|memories| memories.queued(usize::MAX)).await?;
    let (started, calls) = (Instant::now(), REQUESTS.load(Ordering::Relaxed));
    assistant.learn_from(&queued, assistant.settings.memory.engine == Engine::Llm, drop).await?;
    assistant.index(drop).await?;
    let (mut costs, count) = (Outcome::new(&case.id, "learning".to_owned()), queued.len().max(1) as f64);
    costs.note("ms a session", started.elapsed().as_secs_f64() * 1e3 / count);
    costs.note("calls a session", (REQUESTS.load(Ordering::Relaxed) - calls) as f64 / count);
    let sessions = assistant.memory.call(|memories| memories.sessions_where(|_| true)).await?;
    let kept: HashMap<String, bool> =
        sessions.into_iter().filter_map(|session| Some((session.source_id?, session.gate?.keep))).collect();
    let decisions = case.sessions.iter().filter_map(|chat| {
        let (should, did) = (chat.keep?, kept.get(&chat.id) == Some(&true));
        let fault = (should != did).then(|| format!("the gate should {} it", if should { "keep" } else { "skip" }));
        Some(Outcome {
            gate: Some((should, did)),
            faults: fault.into_iter().collect(),
            ..Outcome::new(&case.id, format!("session {}", chat.id))
        })
    });
    Ok(decisions.chain([costs]).collect())
}

async fn search(assistant: &Assistant, question: &Question, check: &Check, outcome: &mut Outcome) -> Result<()> {
    let (Question { text, now, .. }, started) = (question.clone(), Instant::now());
    let hits = assistant.memory.call(move |memories| memories.search(&text, &now, 10, false)).await?;
    outcome.note("ms a search", started.elapsed().as_secs_f64() * 1e3);
    let mut missing: std::collections::BTreeSet<&str> = check.evidence.iter().map(String::as_str).collect();
    let relevant = missing.len();
    let found: Vec<bool> =
        hits.iter().map(|hit| hit.message.source_id.as_deref().is_some_and(|id| missing.remove(id))).collect();
    report::ranking(&found, relevant).into_iter().for_each(|(name, figure)| outcome.note(name, figure));
    outcome.faults.extend(missing.into_iter().map(|id| format!("missing message {id}")));
    Ok(())
}
