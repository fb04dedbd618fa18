//! Read-only listings of the bank.

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::args::FilterArgs;
use super::output::Output;
use crate::domain::{Id, Memory, Per, Standing};
use crate::memory::bank::Bank;
use crate::memory::browse::{self, Filter, Shelf};
use crate::memory::recall::{View, ledger};
use crate::memory::tiers::{self, Priority};
use crate::memory::{Memories, profile};
use crate::settings::Settings;
use crate::text::{counted, one_line};

pub fn memories(bank: &Bank, args: FilterArgs, output: Output) -> Result<()> {
    let project = |name: String| {
        let named = bank.projects.values().find(|project| {
            project.id.starts_with(&name) || project.label.to_lowercase().contains(&name.to_lowercase())
        });
        named
            .map(|project| project.id)
            .with_context(|| format!("there is no project `{name}`; `tierce sessions projects` lists them"))
    };
    let FilterArgs { search, all, standing, kind, tier, area, category, as_of, .. } = args;
    let (shelf, tier) = (if all { Shelf::All } else { standing }, tier.map(|tier| tier as u8));
    let filter = Filter {
        search: search.join(" "),
        project: args.project.map(project).transpose()?,
        kind,
        tier,
        area,
        category,
        shelf,
        as_of,
    };
    let listed = filter.list(bank, ZonedDateTime::now().date());
    let hint = if filter == Filter::default() {
        "nothing is remembered yet; chat with `tierce`, or use `tierce memory add`"
    } else {
        "no memory matches"
    };
    output.hint(listed.is_empty(), hint);
    listed.into_iter().try_for_each(|listed| memory(bank, listed, Some(&filter), output))
}

pub fn memory(bank: &Bank, memory: &Memory, filter: Option<&Filter>, output: Output) -> Result<()> {
    let standing = memory.standing(filter.unwrap_or(&Filter::default()).moment(ZonedDateTime::now().date()));
    output.emit(&row(bank, memory, standing)?, || line(bank, memory, standing))
}

/// With the messages around its source, its versions and the terms of its priority.
pub fn detail(memories: &mut Memories, id: Id, output: Output) -> Result<()> {
    let (memory, now) = (memories.get(id)?, Filter::default().moment(ZonedDateTime::now().date()));
    let source = memory.sources.first();
    let mut around = source.map(|source| memories.transcript(source.session, false)).transpose()?.unwrap_or_default();
    let place =
        around.iter().position(|message| source.is_some_and(|source| source.message == message.id)).unwrap_or(0);
    around = around.into_iter().take(place + 2).skip(place.saturating_sub(1)).collect();
    let bank = memories.bank()?;
    let (mut row, versions) = (row(bank, &memory, memory.standing(now))?, browse::versions(bank, id));
    (row["conversation"], row["versions"]) = (json!(around), json!(versions));
    output.emit(&row, || {
        let said: String = around
            .iter()
            .map(|message| format!("\n  {}: {}", message.role, crate::text::shorten(&message.text, 300)))
            .collect();
        let versions: String = versions
            .iter()
            .map(|version| format!("\n  {} {}", version.held, line(bank, version, version.standing(now))))
            .collect();
        let priority = bank.placements().get(&id).map_or(String::new(), |placement| {
            format!("\n  {}", Priority::of(&memory, placement, jiff::Timestamp::now()))
        });
        format!(
            "{}\n\nSource: {}{said}\n\nVersions{versions}\n\nPriority{priority}",
            line(bank, &memory, memory.standing(now)),
            memory.origin
        )
    })
}

pub fn agenda(bank: &Bank, output: Output) -> Result<()> {
    let planned = browse::agenda(bank, (&ZonedDateTime::now()).into());
    output.hint(planned.is_empty(), "there are no open to-dos or coming events");
    planned.into_iter().try_for_each(|(day, memory)| {
        let mut row = row(bank, memory, Standing::Current)?;
        row["day"] = json!(day);
        output.emit(&row, || {
            format!(
                "{:10}  {}",
                day.map_or(String::new(), |day| day.to_string()),
                line(bank, memory, Standing::Current)
            )
        })
    })
}

pub fn ledger(bank: &Bank, settings: &Settings, per: Option<Per>, output: Output) -> Result<()> {
    let accounts =
        ledger::accounts(View { bank, settings, now: (&ZonedDateTime::now()).into(), leaves_machine: false }, per);
    output.hint(accounts.is_empty(), "nothing is logged yet; say something like \"lunch €12.50\" in a chat");
    accounts.iter().try_for_each(|account| {
        output.emit(account, || {
            let bars = account.totals.iter().map(|(period, total)| {
                let cells = (account.share(total.value) * 24.0).ceil() as usize;
                format!("  {}  {:24}  {total}\n", period.first, "█".repeat(cells))
            });
            let goal = account.goal.as_ref().map_or(String::new(), |goal| format!("  now: {}\n", goal.verdict));
            format!(
                "{}, {} by {}\n{}{goal}",
                account.category,
                counted(account.entries, "entry", "entries"),
                account.per,
                bars.collect::<String>()
            )
        })
    })
}

fn row(bank: &Bank, memory: &Memory, standing: Standing) -> Result<Value> {
    let mut row = serde_json::to_value(memory)?;
    row["tier"] = json!(tiers::tier(bank, memory.id));
    row["standing"] = json!(standing);
    row["priority"] = json!(bank.placements().get(&memory.id).map(|placement| Priority::of(
        memory,
        placement,
        jiff::Timestamp::now()
    )));
    Ok(row)
}

fn line(bank: &Bank, memory: &Memory, standing: Standing) -> String {
    let tags: String = memory.tags(standing).iter().map(|tag| format!("  [{tag}]")).collect();
    format!(
        "{}  {}  {:7}  {}{tags}",
        memory.id.short(),
        tiers::tier(bank, memory.id),
        memory.label(),
        one_line(&memory.text)
    )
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
