//! The store as JSON Lines that restore it, as Markdown to read, or its ledger as CSV.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use jiff::ZonedDateTime;
use serde::Serialize;

use crate::domain::{Form, Session, Unit};
use crate::memory::browse::{Filter, Shelf};
use crate::memory::{Memories, Record};
use crate::store::FORMAT;
use crate::text::{capitalise, harmless, one_line};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    /// Everything, in a form that import restores
    Jsonl,
    /// Memories and chats to read, without what has been forgotten
    Markdown,
    /// The ledger's entries
    Csv,
}

#[derive(Serialize)]
struct Line {
    /// The format's version, on every line so that any part of an export can be imported.
    tierce: u32,
    #[serde(flatten)]
    record: Record,
}

pub fn export(memories: &mut Memories, format: Format, mut out: impl Write) -> Result<()> {
    match format {
        // JSON leaves the C1 controls as they are, and some terminals obey them.
        Format::Jsonl => memories
            .export(|record| Ok(writeln!(out, "{}", crate::text::json_line(&Line { tierce: FORMAT, record })?)?))?,
        Format::Markdown => markdown(memories, &mut out)?,
        Format::Csv => out.write_all(&ledger(memories)?)?,
    }
    Ok(out.flush()?)
}

fn markdown(memories: &mut Memories, out: &mut impl Write) -> Result<()> {
    let (today, bank) = (ZonedDateTime::now().date(), memories.bank()?);
    for (heading, shelf) in [("Memories", Shelf::Current), ("No longer true", Shelf::Retired)] {
        let mut by_area: BTreeMap<String, String> = BTreeMap::new();
        for memory in (Filter { shelf, ..Filter::default() }).list(bank, today) {
            let area = memory.areas.first().map_or("other".to_owned(), ToString::to_string);
            *by_area.entry(area).or_default() +=
                &format!("- {} *({}, {})*\n", one_line(&memory.text), memory.label(), memory.held);
        }
        writeln!(out, "# {heading}\n")?;
        by_area.iter().try_for_each(|(area, lines)| writeln!(out, "## {}\n\n{}", capitalise(area), harmless(lines)))?;
    }
    writeln!(out, "# Chats")?;
    for session in memories.sessions_where(Session::is_listed)? {
        let title = harmless(session.title.as_deref().unwrap_or_default());
        writeln!(out, "\n## {}", format!("{} {title}", session.started.strftime("%Y-%m-%d %H:%M")).trim())?;
        for message in memories.transcript(session.id, false)? {
            // Quoted, so that a heading or an open code fence in one message stays in it.
            let quoted = textwrap::indent(&harmless(&message.text), "> ");
            writeln!(out, "\n**{}**\n\n{quoted}", capitalise(&message.role.to_string()))?;
        }
    }
    Ok(())
}

fn ledger(memories: &mut Memories) -> Result<Vec<u8>> {
    let mut rows = csv::Writer::from_writer(Vec::new());
    rows.write_record(["date", "category", "item", "amount", "unit", "said", "id"])?;
    let mut listed = Filter::default().list(memories.bank()?, ZonedDateTime::now().date());
    listed.sort_by_key(|memory| memory.held);
    for memory in listed {
        let Form::Entry { amount } = &memory.form else { continue };
        let unit = match &amount.unit {
            Unit::Money(name) | Unit::Measure(name) | Unit::Count(name) => name,
            Unit::Bare => "",
        };
        let said = memory.sources.first().map_or(&memory.text, |source| &source.quote);
        let [category, item, unit, said] =
            [memory.category(), memory.value.as_deref().unwrap_or_default(), unit, said].map(inert);
        rows.write_record([
            memory.held.to_string(),
            category,
            item,
            amount.value.to_string(),
            unit,
            said,
            memory.id.to_string(),
        ])?;
    }
    Ok(rows.into_inner()?)
}

/// A spreadsheet runs a cell that starts like a formula, and where semicolons part cells, one could start after any.
fn inert(text: &str) -> String {
    crate::text::pattern!(r#"(^|;)([\s"]*[=+\-@＝＋－＠])"#)
        .replace_all(&one_line(&harmless(text)), "$1'$2")
        .into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_can_become_a_formula() {
        assert_eq!(
            ["=SUM(A1)", "\t@x", "a;-2+3", "well-made"].map(super::inert),
            ["'=SUM(A1)", "'@x", "a;'-2+3", "well-made"]
        );
    }
}
