//! Reads cases from a path, telling the layout by what is there.

mod locomo;
mod longmemeval;
mod memora;
mod permembench;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::case::{Case, Criterion};
use super::patterns;
use crate::text::{decode, times};

/// The cases whose id contains `only`.
pub fn load(path: &Path, only: &str) -> Result<Vec<Case>> {
    let mut cases = if path.is_dir() { folder(path)? } else { file(path)? };
    ensure!(
        !cases.is_empty(),
        "{} holds no cases; give a case file, or the data of LoCoMo, Memora, LongMemEval or PerMemBench",
        path.display()
    );
    cases.retain(|case| case.id.contains(only));
    for case in &cases {
        let times =
            case.sessions.iter().map(|chat| &chat.started).chain(case.checks.iter().flat_map(|check| &check.now));
        let valid = times.into_iter().try_for_each(|time| times::parse(time).map(drop));
        let valid = valid.and_then(|()| case.checks.iter().try_for_each(patterns::ensure_valid));
        let valid = valid.and_then(|()| case.settings.iter().try_for_each(|setting| ensure_about_memory(setting)));
        valid.with_context(|| format!("{}, case {}", path.display(), case.id))?;
    }
    Ok(cases)
}

/// A case file may come from anyone, so it cannot choose a server or a key.
fn ensure_about_memory(setting: &str) -> Result<()> {
    const SECTIONS: [&str; 5] = ["calendar", "gate", "memory", "recall", "tiers"];
    let is_allowed = setting.split_once('.').is_some_and(|(section, _)| SECTIONS.contains(&section));
    ensure!(is_allowed, "a case may set only {}; give `{setting}` with --set", SECTIONS.join(", "));
    Ok(())
}

fn folder(path: &Path) -> Result<Vec<Case>> {
    let entries = entries(path)?;
    if let Some(questions) = entries.iter().find(|entry| name(entry).starts_with("evaluation_questions_")) {
        return Ok(vec![memora::case(path, questions)?]);
    }
    if entries.iter().any(|entry| is_session(entry)) {
        return Ok(vec![permembench::case(path)?]);
    }
    let is_data = |entry: &Path| {
        ["locomo", "longmemeval"].iter().any(|start| name(entry).starts_with(start)) && name(entry).ends_with(".json")
    };
    let within =
        entries.iter().filter(|entry| !name(entry).starts_with(['.', '_'])).map(|entry| match entry.is_dir() {
            true if !entry.is_symlink() => folder(entry),
            _ if is_data(entry) => file(entry),
            _ => Ok(Vec::new()),
        });
    Ok(within.collect::<Result<Vec<_>>>()?.concat())
}

fn file(path: &Path) -> Result<Vec<Case>> {
    let text = text(path)?;
    let case = |record: &RawValue| {
        let keys: std::collections::BTreeMap<String, serde::de::IgnoredAny> = serde_json::from_str(record.get())?;
        match () {
            _ if keys.contains_key("haystack_sessions") => longmemeval::case(serde_json::from_str(record.get())?),
            _ if keys.contains_key("qa") => locomo::case(serde_json::from_str(record.get())?),
            _ => Ok(serde_json::from_str(record.get())?),
        }
    };
    let records: serde_json::Result<Vec<&RawValue>> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text),
        false => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    };
    let records = records.with_context(|| format!("{} is neither JSON nor JSON Lines", path.display()))?;
    let cases = records.into_iter().zip(1..);
    cases.map(|(record, number)| case(record).with_context(|| format!("{}, case {number}", path.display()))).collect()
}

/// Unpacked if it is gzipped.
fn text(path: &Path) -> Result<String> {
    let unreadable = || format!("cannot read {}; check the path", path.display());
    let mut bytes = std::fs::read(path).with_context(unreadable)?;
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        flate2::read::MultiGzDecoder::new(&packed[..]).read_to_end(&mut bytes).with_context(unreadable)?;
    }
    Ok(decode(&bytes).into_owned())
}

fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&text(path)?).with_context(|| format!("{} is not in the published layout", path.display()))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> =
        listed.with_context(|| format!("cannot read {}; check the path", folder.display()))?;
    paths.sort();
    Ok(paths)
}

fn sessions<T: DeserializeOwned>(folder: &Path) -> Result<Vec<T>> {
    entries(folder)?.iter().filter(|entry| is_session(entry)).map(|entry| json(entry)).collect()
}

fn is_session(path: &Path) -> bool {
    name(path).starts_with("session_") && name(path).ends_with(".json")
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// For a benchmark with one right answer, which may be a number. `leeway` says what else counts as right.
fn agrees_with(question: &str, answer: &Value, leeway: &str) -> Criterion {
    let answer = answer.as_str().map_or_else(|| answer.to_string(), |text| text.trim().to_owned());
    let question =
        format!("It answers \"{question}\", and the right answer is \"{answer}\". Does it give that answer? {leeway}");
    Criterion { question, expected: true, is_forgetting: false }
}

fn declines(question: &str) -> Criterion {
    let question = format!("It answers \"{question}\", which cannot be answered from what is known. Does it say so?");
    Criterion { question, expected: true, is_forgetting: false }
}
