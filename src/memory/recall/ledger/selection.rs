//! Which entries and goals a question means: by the user's word, by the usual name for it, or by area of life.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::request::Request;
use crate::domain::{Area, Form, Id, Quantity, Unit};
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
/// Subjects that are money coming in or put by, which a question about spending must not add up.
const NOT_SPENDING: [&str; 6] = ["income", "salary", "savings", "tips", "sales", "refund"];

const MEALS: [&str; 7] = ["breakfast", "lunch", "dinner", "coffee", "snacks", "takeaway", "groceries"];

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
    pub fn all(query: &Query, request: &Request, view: View<'a>, reader: Option<&Reader>) -> Result<Vec<Self>> {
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
            _ => false,
        };
        let ledger: Vec<&Note> = view.known().filter(is_candidate).collect();
        let asking = Terms::of(ASKING);
        let topical = |text: &str| -> Terms {
            Terms::of(&view.calendar(Lean::Past).strip(text))
                .without(&asking)
                .iter()
                .filter(|term| amounts::unit_named(term).is_none())
                .cloned()
                .collect()
        };
        let lists = query.things.iter().flat_map(|thing| pattern!(r"(?i) (?:and|or|vs|versus) |, ").split(thing));
        let mut things: Vec<&str> = lists.filter(|thing| !topical(thing).is_empty()).collect();
        if things.is_empty() {
            things.push(&query.text);
        }
        let mut selections = Vec::new();
        for thing in &things {
            let (terms, marked) = (topical(thing), *thing != query.text);
            let name = reader
                .map(|reader| reader.name_category(marked.then_some(*thing), &query.sense.subject))
                .transpose()?
                .flatten();
            let (label, members) = members(&ledger, &terms, name.filter(|_| !terms.is_empty()), query, request);
            selections.extend(Self::by_unit(label.as_deref().unwrap_or(thing), &members, request));
        }
        selections.dedup_by(|a, b| a.label == b.label && a.unit == b.unit);
        Ok(selections)
    }

    fn by_unit(label: &str, members: &[&'a Note], request: &Request) -> Vec<Self> {
        let mut members = members.to_vec();
        members.sort_by_key(|note| (note.memory.held, note.memory.learnt));
        let mut uses: BTreeMap<&Unit, usize> = BTreeMap::new();
        members.iter().filter_map(|note| amount(note)).for_each(|amount| *uses.entry(&amount.unit).or_default() += 1);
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
                amount(note).and_then(|amount| {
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

pub fn amount(note: &Note) -> Option<&Quantity> {
    match &note.memory.form {
        Form::Entry { amount } | Form::Goal { amount, .. } => Some(amount),
        _ => None,
    }
}

/// The entries and goals meant, and a better label for them than the question's own words.
fn members<'a>(
    ledger: &[&'a Note],
    terms: &Terms,
    name: Option<String>,
    query: &Query,
    request: &Request,
) -> (Option<String>, Vec<&'a Note>) {
    let those =
        |test: &dyn Fn(&Note) -> bool| -> Vec<&'a Note> { ledger.iter().copied().filter(|note| test(note)).collect() };
    let is_money = |note: &Note| amount(note).is_some_and(|amount| amount.unit.is_money());
    let is_spending = |note: &Note| is_money(note) && !NOT_SPENDING.contains(&note.memory.category());
    let is_entry = |note: &Note| matches!(note.memory.form, Form::Entry { .. });
    if terms.is_empty() {
        return match &request.unit {
            Some(unit) => (
                Some("logged".to_owned()),
                those(&|note| amount(note).is_some_and(|amount| amount.unit.converts_to(unit))),
            ),
            None if request.standing && those(&|note| !is_entry(note)).len() == 1 => {
                let goal = those(&|note| !is_entry(note))[0];
                members(ledger, &Terms::of(goal.memory.category()), goal.memory.subject.clone(), query, request)
            }
            None if request.income => (Some("income".to_owned()), those(&|note| is_money(note) && !is_spending(note))),
            None => (Some("spending".to_owned()), those(&|note| is_spending(note) && is_entry(note))),
        };
    }
    let noun = |note: &Note| {
        amount(note).map_or(Terms::default(), |amount| {
            if let Unit::Count(noun) = &amount.unit { Terms::of(noun) } else { Terms::default() }
        })
    };
    let by_word = |note: &Note| {
        note.key.shared(terms) + Terms::of(note.memory.category()).shared(terms) + noun(note).shared(terms) > 0
    };
    let named_area = terms.iter().find_map(|term| {
        <Area as strum::VariantArray>::VARIANTS
            .iter()
            .copied()
            .find(|area| terms.len() == 1 && Terms::of(&area.to_string()).contains(term))
    });
    if let Some(area) = named_area.filter(|area| !matches!(area, Area::Money | Area::Sleep | Area::Work | Area::Study))
    {
        let in_area = those(&|note| {
            by_word(note)
                || (is_entry(note)
                    && (note.sense.areas.of(area) >= 0.3
                        || (area == Area::Food && MEALS.contains(&note.memory.category()))))
        });
        if !in_area.is_empty() {
            return (Some(area.to_string()), in_area);
        }
    }
    // The user's own words for a category bring in whatever else is filed with them, if that is what they mostly are.
    let worded = those(&by_word);
    let usual = worded
        .iter()
        .filter_map(|note| note.memory.subject.clone())
        .max_by_key(|subject| worded.iter().filter(|note| note.memory.subject.as_ref() == Some(subject)).count());
    let is_filed = |note: &Note, subject: &Option<String>| subject.is_some() && note.memory.subject == *subject;
    let name = name
        .filter(|name| {
            worded.is_empty() || usual.as_ref().is_none_or(|usual| usual == name) || Terms::of(name).is_within(terms)
        })
        .or(usual);
    let direct = those(&|note| {
        by_word(note)
            || (request.income && is_money(note) && !is_spending(note))
            || is_filed(note, &name)
            || (is_entry(note) && terms.is_within(&note.terms))
    });
    let dimension = |note: &Note| amount(note).and_then(|amount| amount.unit.dimension());
    let asked = request.unit.as_ref().and_then(Unit::dimension);
    // An entry that names no category ("4 miles today") goes with those in its dimension, and one that is filed under a rare name goes with those that it resembles.
    let goes_with = |note: &Note| match dimension(note) {
        Some(own) => {
            note.memory.value.is_none()
                && (asked == Some(own) || direct.iter().any(|known| dimension(known) == Some(own)))
        }
        None => {
            let is_rare = ledger.iter().filter(|other| other.memory.category() == note.memory.category()).count() < 3;
            let names_itself =
                Terms::of(note.memory.category()).is_within(&note.key) || MEALS.contains(&note.memory.category());
            is_rare
                && !names_itself
                && is_money(note)
                && direct.iter().any(|known| {
                    is_money(known)
                        && (known.sense.subject.cosine(&note.sense.subject) >= 0.72
                            || (!is_entry(known) && known.sense.areas.cosine(&note.sense.areas) >= 0.85))
                })
        }
    };
    let found = those(&|note| direct.iter().any(|known| known.memory.id == note.memory.id) || goes_with(note));
    if found.iter().any(|note| is_entry(note)) {
        // The user's own word reads better than a usual name that they never used.
        let own = worded.iter().find(|note| note.key.is_within(terms)).and_then(|note| note.memory.value.clone());
        return (own.or(name).or_else(|| found.first().map(|note| note.memory.category().to_owned())), found);
    }
    // A budget for a whole area has its entries under other names.
    let measured = those(&|note| asked.is_some() && dimension(note) == asked);
    let close = those(&|note| note.sense.subject.cosine(&query.sense.subject) >= 0.75);
    let in_goals_area = those(&|note| {
        is_spending(note)
            && is_entry(note)
            && found.iter().any(|goal| {
                is_money(goal) && goal.memory.subject.as_deref().is_none_or(|subject| subject.contains("spending"))
            })
    });
    let rest = [measured, close, in_goals_area]
        .into_iter()
        .find(|notes| notes.iter().any(|note| is_entry(note)))
        .unwrap_or_default();
    let mut all: Vec<&Note> = found.into_iter().chain(rest).collect();
    all.sort_by_key(|note| note.memory.id);
    all.dedup_by_key(|note| note.memory.id);
    (all.first().map(|note| note.memory.category().to_owned()), all)
}
