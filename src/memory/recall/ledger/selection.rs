//! The entries and goals that a question means, in sets that can be added up.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::members::Asked;
use super::request::Request;
use crate::domain::{Form, Id, Quantity, Unit};
use crate::memory::note::Note;
use crate::memory::recall::state::is_history;
use crate::memory::recall::{Query, View};
use crate::models::reader::Reader;
use crate::text::dates::{Lean, Period};
use crate::text::words::Terms;
use crate::text::{amounts, capitalise, pattern};

/// Words that belong to the asking, and name no category.
const ASKING: &str = "much many total spend spending cost pay money expenses average budget goal target limit log logged track far left \
    altogether overall day daily week weekly month monthly year time often long meet able come most least biggest everything amount \
    earn add sum tally";

#[derive(Clone)]
pub struct Entry {
    pub id: Id,
    pub date: Date,
    /// In the selection's unit.
    pub value: Decimal,
    pub category: String,
}

/// Entries that can be added up: one category, one currency or dimension.
pub struct Selection<'a> {
    pub label: String,
    pub unit: Unit,
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Every version that there has been, oldest first.
    pub goals: Vec<&'a Note>,
}

impl<'a> Selection<'a> {
    /// The entries that count, and every version of the goals that stand.
    pub fn candidates(view: View<'a>) -> Vec<&'a Note> {
        let is_candidate = |note: &&Note| match note.memory.form {
            Form::Entry { .. } => note.memory.holds(view.now),
            Form::Goal { .. } => {
                is_history(note)
                    && note
                        .memory
                        .retired
                        .as_ref()
                        .is_none_or(|retired| retired.successor.is_some() || note.memory.holds(view.now))
            }
            Form::Tally => note.memory.holds(view.now),
            _ => false,
        };
        view.known().filter(is_candidate).collect()
    }

    pub fn all(query: &Query, request: &Request, view: View<'a>, reader: Option<&Reader>) -> Result<Vec<Self>> {
        let ledger = Self::candidates(view);
        let asking = Terms::of(ASKING);
        let topical = |text: &str| -> Terms {
            Terms::of(&view.calendar(Lean::Past).strip(text))
                .without(&asking)
                .iter()
                .filter(|term| amounts::unit_named(term).is_none())
                .cloned()
                .collect()
        };
        // Several things are several figures only if a list word parts them.
        let is_list = pattern!(r"(?i)\b(?:and|or|vs|versus|than|compared)\b|,").is_match(&query.text);
        let whole = query.things.join(" ");
        let lists = query.things.iter().flat_map(|thing| pattern!(r"(?i) (?:and|or|vs|versus) |, ").split(thing));
        let mut things: Vec<&str> = if is_list { lists.collect() } else { vec![&whole] };
        things.retain(|thing| !topical(thing).is_empty());
        if things.is_empty() {
            things.push(&query.text);
        }
        let asked = Asked { ledger: &ledger, query, request, reader };
        let mut selections = Vec::new();
        for thing in &things {
            let terms = topical(if things.len() == 1 { &query.text } else { thing });
            let (label, mut members) =
                asked.members(&topical(thing), &terms, Some(*thing).filter(|thing| *thing != query.text))?;
            members.retain(|note| note.memory.amount().is_some());
            selections.extend(Self::by_unit(&label, &members, request));
        }
        selections.dedup_by(|a, b| a.entries.iter().map(|entry| entry.id).eq(b.entries.iter().map(|entry| entry.id)));
        Ok(selections)
    }

    pub fn by_unit(label: &str, members: &[&'a Note], request: &Request) -> Vec<Self> {
        let mut members = members.to_vec();
        members.sort_by_key(|note| (note.memory.held, note.memory.learnt));
        let mut uses: BTreeMap<&Unit, usize> = BTreeMap::new();
        members
            .iter()
            .filter_map(|note| note.memory.amount())
            .for_each(|amount| *uses.entry(&amount.unit).or_default() += 1);
        let mut units: Vec<&Unit> = uses.keys().copied().collect();
        units.sort_by_key(|unit| std::cmp::Reverse(uses[unit]));
        // A number logged before its unit was ever said is in the only unit that the category has.
        let only_unit = units.iter().filter(|unit| ***unit != Unit::Bare).count() == 1 && units.len() == 2;
        let mut selections: Vec<Self> = Vec::new();
        for unit in units.into_iter().filter(|unit| !(only_unit && **unit == Unit::Bare)) {
            let unit = request.unit.as_ref().filter(|asked| asked.converts_to(unit)).unwrap_or(unit);
            if selections.iter().any(|known| known.unit.converts_to(unit)) {
                continue;
            }
            let value = |note: &Note| {
                note.memory.amount().and_then(|amount| {
                    amount.value_in(unit).or((only_unit && amount.unit == Unit::Bare).then_some(amount.value))
                })
            };
            let (goals, entries): (Vec<&Note>, Vec<&Note>) = members
                .iter()
                .filter(|note| value(note).is_some())
                .partition(|note| matches!(note.memory.form, Form::Goal { .. }));
            let entry = |note: &Note| {
                Some(Entry {
                    id: note.memory.id,
                    date: note.memory.held,
                    value: value(note)?,
                    category: note.memory.category().to_owned(),
                })
            };
            selections.push(Self {
                label: capitalise(label),
                unit: unit.clone(),
                entries: entries.into_iter().filter_map(entry).collect(),
                goals,
            });
        }
        let is_asked = |selection: &Self| {
            request.unit.as_ref().map_or(request.money && selection.unit.is_money(), |unit| *unit == selection.unit)
        };
        if selections.iter().any(is_asked) {
            selections.retain(is_asked);
        }
        selections
    }

    pub fn within(&self, period: Period) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| period.contains(entry.date)).collect()
    }

    /// Long runs of minutes are given in hours too.
    pub fn show(&self, value: Decimal) -> String {
        let (quantity, hours) = (Quantity::new(value, self.unit.clone()), Unit::Measure("hours".into()));
        match quantity.value_in(&hours).filter(|in_hours| self.unit != hours && *in_hours >= Decimal::ONE) {
            Some(in_hours) => format!("{quantity} = {}", Quantity::new(in_hours, hours)),
            None => quantity.to_string(),
        }
    }
}
