//! Which entries and goals some words mean: a category, an area of life, or just those with the words in them.

use std::collections::BTreeMap;

use anyhow::Result;
use strum::VariantArray;

use super::request::Request;
use crate::domain::{Area, Form, Unit};
use crate::memory::note::Note;
use crate::memory::recall::Query;
use crate::models::reader::{Reader, SYNONYM};
use crate::text::words::Terms;

/// Subjects that are money coming in or put by, which a question about spending must not add up.
const NOT_SPENDING: [&str; 6] = ["income", "salary", "savings", "tips", "sales", "refund"];
const MEALS: [&str; 7] = ["breakfast", "lunch", "dinner", "coffee", "snacks", "takeaway", "groceries"];

pub struct Asked<'q, 'a> {
    pub ledger: &'q [&'a Note],
    pub query: &'q Query,
    pub request: &'q Request,
    pub reader: Option<&'q Reader>,
}

type Labelled<'a> = (String, Vec<&'a Note>);

impl<'a> Asked<'_, 'a> {
    /// `thing` is what the reader marked, with its `terms`; `all` are the terms of the whole question.
    pub fn members(&self, terms: &Terms, all: &Terms, thing: Option<&str>) -> Result<Labelled<'a>> {
        if all.is_empty() {
            return Ok(self.unnamed());
        }
        if let Some(found) = self.in_area(terms).or_else(|| self.in_category(terms, all)) {
            return Ok(found);
        }
        let worded = self.those(|note| is_entry(note) && (terms.is_within(&note.terms) || note.key.shared(terms) > 0));
        let label = thing.map(str::to_owned).or_else(|| worded.first()?.memory.value.clone()).unwrap_or_default();
        if let Some(category) = self.by_meaning(thing, &worded)? {
            let filed = self.those(|note| {
                note.memory.category() == category || worded.iter().any(|own| own.memory.id == note.memory.id)
            });
            return Ok((category.to_owned(), filed));
        }
        Ok(if worded.is_empty() {
            self.in_category(all, all).unwrap_or_else(|| self.nearest())
        } else {
            (label, worded)
        })
    }

    fn those(&self, test: impl Fn(&Note) -> bool) -> Vec<&'a Note> {
        self.ledger.iter().copied().filter(|note| test(note)).collect()
    }

    fn unnamed(&self) -> Labelled<'a> {
        let goals = self.those(|note| matches!(note.memory.form, Form::Goal { .. }) && note.memory.is_live());
        match (&self.request.unit, &goals[..]) {
            (Some(asked), _) => {
                ("logged".to_owned(), self.those(|note| note.unit().is_some_and(|unit| unit.converts_to(asked))))
            }
            (None, [goal]) if self.request.standing => self.whole(goal.memory.category()),
            _ if self.request.income => ("income".to_owned(), self.those(|note| is_money(note) && !is_spending(note))),
            _ => ("spending".to_owned(), self.those(|note| is_spending(note) && is_entry(note))),
        }
    }

    /// A category with its goals. A budget with no entries of its own is one for all spending.
    fn whole(&self, category: &str) -> Labelled<'a> {
        let mut filed = self.those(|note| note.memory.category() == category);
        if !filed.iter().any(|note| is_entry(note)) && category.contains("spending") {
            filed.extend(self.those(|note| is_spending(note) && is_entry(note)));
        }
        (category.to_owned(), filed)
    }

    fn in_area(&self, terms: &Terms) -> Option<Labelled<'a>> {
        let is_named = |area: &&Area| terms.len() == 1 && Terms::of(&area.to_string()) == *terms;
        let area = *Area::VARIANTS
            .iter()
            .find(is_named)
            .filter(|area| !matches!(area, Area::Money | Area::Sleep | Area::Work | Area::Study))?;
        let is_within = |note: &Note| {
            note.sense.areas.of(area) >= 0.3 || (area == Area::Food && MEALS.contains(&note.memory.category()))
        };
        let members = self.those(|note| names(note).shared(terms) > 0 || (is_entry(note) && is_within(note)));
        (!members.is_empty()).then(|| (area.to_string(), members))
    }

    /// The category that the words name best, narrowed by any other word that is some of its entries' own: "thai takeaway".
    fn in_category(&self, terms: &Terms, all: &Terms) -> Option<Labelled<'a>> {
        let mut fits: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for note in self.ledger.iter().filter(|note| self.has_asked_unit(note)) {
            let fit = fits.entry(note.memory.category()).or_default();
            let names = names(note);
            *fit = (fit.0.max(2 * names.shared(terms).min(1) * names.shared(all)), fit.1 + 1);
        }
        let (&category, &(best, _)) = fits.iter().max_by_key(|(_, fit)| **fit).filter(|(_, fit)| fit.0 > 0)?;
        let (label, mut members) = self.whole(category);
        let narrower = members.iter().fold(terms.clone(), |rest, note| rest.without(&names(note)));
        let narrowed: Vec<&Note> = members
            .iter()
            .copied()
            .filter(|note| is_entry(note) && is_money(note) && narrower.is_within(&note.key))
            .collect();
        if let Some(first) = narrowed.first().filter(|_| !self.request.standing && !self.query.things.is_empty()) {
            return Some((first.memory.value.clone().unwrap_or(label), narrowed));
        }
        // "The cat" is more than the category "cat litter".
        let is_partial = !Terms::of(category).is_within(all) && Terms::of(category).shared(terms) > 0;
        let strays = |note: &Note| {
            let is_twin = fits.get(note.memory.category()).is_some_and(|fit| fit.0 == best)
                && Terms::of(note.memory.category()).is_within(all);
            let is_income =
                self.request.income && is_money(note) && !is_spending(note) && NOT_SPENDING.contains(&category);
            note.memory.category() != category
                && is_entry(note)
                && (is_twin || is_income || note.key.shared(terms) > 0 || is_partial && terms.is_within(&note.terms))
        };
        members.extend(self.those(strays));
        Some((self.query.things.first().filter(|_| is_partial).cloned().unwrap_or(label), members))
    }

    /// The category that the thing is a synonym of or, if no entry has the word, that the reader takes it for.
    fn by_meaning(&self, thing: Option<&str>, worded: &[&Note]) -> Result<Option<&'a str>> {
        let Some(reader) = self.reader else { return Ok(None) };
        let mut categories: Vec<&str> =
            self.ledger.iter().filter(|note| self.has_asked_unit(note)).map(|note| note.memory.category()).collect();
        categories.sort_unstable();
        categories.dedup();
        let predicted = reader.name_category(thing, &self.query.sense.subject)?;
        let is_measured =
            |category: &str| worded.iter().all(|note| note.memory.category() == category && !is_money(note));
        if let Some(&category) =
            categories.iter().find(|&&category| predicted.as_deref() == Some(category) && is_measured(category))
        {
            return Ok(Some(category));
        }
        let Some(word) = thing.map(|thing| reader.embedder.embed(thing)).transpose()? else { return Ok(None) };
        // Embedding every category would be slow, and a synonym will have been logged under the same one.
        categories.retain(|&category| {
            predicted.as_deref() == Some(category) || worded.iter().any(|note| note.memory.category() == category)
        });
        for category in categories {
            if is_measured(category) || reader.embedder.embed(category)?.cosine(&word) >= SYNONYM {
                return Ok(Some(category));
            }
        }
        Ok(None)
    }

    /// With no word in common: whatever is in the unit asked for, or else on the same subject.
    fn nearest(&self) -> Labelled<'a> {
        let measured = self.those(|note| self.request.unit.is_some() && self.has_asked_unit(note));
        let closeness = |note: &&&Note| note.sense.subject.cosine(&self.query.sense.subject);
        let closest = self
            .ledger
            .iter()
            .max_by(|a, b| closeness(a).total_cmp(&closeness(b)))
            .filter(|note| closeness(note) >= 0.7);
        match (measured.first(), closest) {
            (Some(first), _) => (first.memory.category().to_owned(), measured),
            (None, closest) => closest.map(|note| self.whole(note.memory.category())).unwrap_or_default(),
        }
    }

    fn has_asked_unit(&self, note: &Note) -> bool {
        note.unit()
            .zip(self.request.unit.as_ref())
            .is_none_or(|(own, asked)| own.converts_to(asked) || *own == Unit::Bare)
    }
}

/// The words that name a note's whole category: its name, what it counts, and the user's word in a tally or goal.
fn names(note: &Note) -> Terms {
    let noun = if let Some(Unit::Count(noun)) = note.unit() { noun.as_str() } else { "" };
    let own = note.memory.value.as_deref().filter(|_| !is_entry(note)).unwrap_or_default();
    Terms::of(&format!("{} {noun} {own}", note.memory.category()))
}

fn is_entry(note: &Note) -> bool {
    matches!(note.memory.form, Form::Entry { .. })
}

fn is_money(note: &Note) -> bool {
    note.unit().is_some_and(Unit::is_money)
}

fn is_spending(note: &Note) -> bool {
    is_money(note) && !NOT_SPENDING.contains(&note.memory.category())
}
