//! The lists that the browser and the command line both show.

use jiff::Timestamp;
use jiff::civil::Date;

use super::bank::Bank;
use super::note::Note;
use super::tiers;
use crate::domain::{Area, Form, Id, Memory, Moment, Standing};
use crate::text::words::{self, Terms};

/// What `Filter::kind` can be: the three kinds, and the structured forms.
pub const KINDS: [&str; 10] =
    ["fact", "preference", "insight", "task", "event", "entry", "goal", "tally", "doc", "item"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Shelf {
    #[default]
    Current,
    Retired,
    Forgotten,
    /// Written or forgotten by an MCP client, and not yet approved
    Unreviewed,
    All,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub search: String,
    pub kind: Option<String>,
    pub tier: Option<u8>,
    pub area: Option<Area>,
    pub project: Option<Id>,
    /// Of the ledger.
    pub category: Option<String>,
    pub shelf: Shelf,
    /// What was known at the end of that day.
    pub as_of: Option<Date>,
}

impl Filter {
    pub fn moment(&self, today: Date) -> Moment {
        let end =
            |date: Date| Some(date.at(23, 59, 59, 0).to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?.timestamp());
        Moment { instant: self.as_of.and_then(end).unwrap_or(Timestamp::MAX), date: self.as_of.unwrap_or(today) }
    }

    /// Oldest first.
    pub fn list<'a>(&self, bank: &'a Bank, today: Date) -> Vec<&'a Memory> {
        let (now, search) = (self.moment(today), words::fold(&self.search));
        let wanted: Vec<(&str, Terms)> = search.split_whitespace().map(|word| (word, Terms::of(word))).collect();
        let is_found = |note: &Note| {
            let text = if wanted.is_empty() { String::new() } else { words::fold(&note.memory.text) };
            wanted.iter().all(|(word, stem)| text.contains(word) || stem.is_within(&note.terms))
        };
        let is_on_shelf = |memory: &Memory| match (self.shelf, memory.standing(now)) {
            (_, Standing::Unknown) => false,
            (Shelf::Unreviewed, _) => memory.unreviewed_from.is_some(),
            (Shelf::All, _) | (Shelf::Current, Standing::Current) => true,
            (Shelf::Retired, Standing::Retired) | (Shelf::Forgotten, Standing::Forgotten) => true,
            _ => false,
        };
        let passes = |memory: &&Memory| {
            is_on_shelf(memory)
                && self.kind.as_ref().is_none_or(|kind| kind == memory.label() || *kind == memory.kind.to_string())
                && self.tier.is_none_or(|tier| tier == tiers::tier(bank, memory.id))
                && self.area.is_none_or(|area| memory.areas.contains(&area))
                && self.project.is_none_or(|project| memory.project == Some(project))
                && self.category.as_ref().is_none_or(|category| {
                    matches!(memory.form, Form::Entry { .. } | Form::Goal { .. })
                        && category.eq_ignore_ascii_case(memory.category())
                })
        };
        let mut listed: Vec<&Memory> =
            bank.notes().filter(|note| is_found(note)).map(|note| &note.memory).filter(passes).collect();
        listed.sort_by_key(|memory| (memory.learnt, memory.sources.first().map(|source| source.span.start)));
        listed
    }
}

/// Open to-dos and coming events, each with its day. Those with none come last.
pub fn agenda(bank: &Bank, now: Moment) -> Vec<(Option<Date>, &Memory)> {
    let current = bank.notes().map(|note| &note.memory).filter(|memory| memory.holds(now));
    let mut planned: Vec<(Option<Date>, &Memory)> = current
        .filter_map(|memory| match memory.form {
            Form::Task { due } => Some((due, memory)),
            Form::Event { dated } if memory.is_upcoming(now.date) => {
                Some((dated.then_some(memory.held.max(now.date)), memory))
            }
            _ => None,
        })
        .collect();
    planned.sort_by_key(|(day, memory)| (day.is_none(), *day, memory.learnt));
    planned
}

/// Every version in the chain that the memory is part of, oldest first.
pub fn versions(bank: &Bank, id: Id) -> Vec<&Memory> {
    let Some(note) = bank.get(id) else { return Vec::new() };
    let last = |note| bank.latest_version(note, |_| false).memory.id;
    let (end, binned) = (last(note), note.memory.forgotten.is_some());
    let chain = bank.notes().filter(|other| (binned || other.memory.forgotten.is_none()) && last(other) == end);
    let mut chain: Vec<&Memory> = chain.map(|note| &note.memory).collect();
    chain.sort_by_key(|memory| memory.learnt);
    chain
}
