//! Read-only listings of the bank.

use anyhow::Result;
use jiff::ZonedDateTime;
use serde_json::json;

use super::args::SessionsCommand;
use super::output::Output;
use crate::domain::{Memory, Moment, SessionStatus, Standing};
use crate::memory::bank::Bank;
use crate::memory::profile;
use crate::memory::tiers::{self, Priority};
use crate::text::{counted, one_line};

pub fn sessions(bank: &Bank, command: &SessionsCommand, output: Output) -> Result<()> {
    if matches!(command, SessionsCommand::Projects) {
        return projects(bank, output);
    }
    output.hint(bank.sessions.is_empty(), "no sessions yet; run `tierce` to chat");
    for session in bank.sessions_in_order().into_iter().map(|note| &note.session) {
        let undecided = match session.status {
            SessionStatus::Open => "waiting for your review",
            SessionStatus::Queued => "waiting to be learnt from",
            _ => "asked without --remember",
        };
        let (keep, reason) = session.gate.as_ref().map_or((false, undecided), |gate| (gate.keep, &gate.reason));
        let (probability, overridden) = (
            session.gate.as_ref().map(|gate| gate.probability),
            session.gate.as_ref().is_some_and(|gate| gate.overridden),
        );
        let row = json!({
            "id": session.id, "source_id": session.source_id, "started": session.started.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(), "project": session.project,
            "gate": {"keep": keep, "reason": reason, "probability": probability, "overridden": overridden},
        });
        let verdict = probability.map_or("         ".to_owned(), |probability| {
            format!("{} {probability:.2}", if keep { "KEEP" } else { "SKIP" })
        });
        let by_user = if overridden { " (overridden by you)" } else { "" };
        output.emit(&row, || {
            format!(
                "{}  {}  {verdict}  {reason}{by_user}",
                session.id.short(),
                session.started.strftime("%Y-%m-%d %H:%M")
            )
        })?;
    }
    Ok(())
}

fn projects(bank: &Bank, output: Output) -> Result<()> {
    output.hint(bank.projects.is_empty(), "no projects yet");
    for project in bank.projects.values() {
        let mut state: Vec<&Memory> =
            bank.live().map(|note| &note.memory).filter(|memory| memory.project == Some(project.id)).collect();
        state.sort_by_key(|memory| memory.learnt);
        let state: Vec<&str> = state.into_iter().map(|memory| memory.text.as_str()).collect();
        let row = json!({"id": project.id, "label": project.label, "status": project.status, "sessions": project.sessions, "state": state});
        let lines: String = state.iter().map(|text| format!("\n  {text}")).collect();
        output.emit(&row, || {
            format!(
                "{} ({}, {}){lines}",
                project.label,
                project.status,
                counted(project.sessions.len(), "session", "sessions")
            )
        })?;
    }
    Ok(())
}

pub fn memories(bank: &Bank, all: bool, output: Output) -> Result<()> {
    let listed = bank.listed(ZonedDateTime::now().date(), all);
    output.hint(listed.is_empty(), "nothing is remembered yet; chat with `tierce`, or use `tierce memory add`");
    listed.into_iter().try_for_each(|listed| memory(bank, listed, output))
}

pub fn memory(bank: &Bank, memory: &Memory, output: Output) -> Result<()> {
    let now = ZonedDateTime::now();
    let (tier, standing) =
        (tiers::tier(bank, memory.id), memory.standing(Moment { instant: jiff::Timestamp::MAX, date: now.date() }));
    let mut row = serde_json::to_value(memory)?;
    row["tier"] = json!(tier);
    row["standing"] = json!(standing);
    row["priority"] =
        json!(bank.placements.get(&memory.id).map(|placement| Priority::of(memory, placement, now.timestamp())));
    let suffix = if standing == Standing::Current { String::new() } else { format!("  [{standing}]") };
    output.emit(&row, || {
        format!("{}  {tier}  {:7}  {}{suffix}", memory.id.short(), memory.label(), one_line(&memory.text))
    })
}

pub fn profile(bank: &Bank, output: Output) -> Result<()> {
    let profile = profile::of(bank, (&ZonedDateTime::now()).into());
    let semantic: Vec<_> = bank.semantic().iter().map(|semantic| (semantic.text(bank), &semantic.members)).collect();
    let row = json!({"profile": profile, "semantic": semantic.iter().map(|(text, members)| json!({"text": text, "members": members})).collect::<Vec<_>>()});
    output.emit(&row, || {
        let lines: String = profile
            .summary
            .iter()
            .chain(profile.lines.iter().map(|line| &line.text))
            .map(|text| format!("\n  {text}"))
            .collect();
        format!(
            "Profile{lines}\n\nSemantic memories{}",
            semantic.iter().map(|(text, _)| format!("\n  {text}")).collect::<String>()
        )
    })
}
