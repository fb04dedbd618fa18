//! The whole ledger, category by category, for a person to look through.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Serialize;

use super::figures::{buckets, is_level, sum};
use super::goals::Goal;
use super::request::Request;
use super::selection::Selection;
use crate::domain::{Per, Quantity};
use crate::memory::note::Note;
use crate::memory::recall::View;
use crate::text::dates::Period;

const BARS: usize = 12;

/// One category in one currency or dimension.
#[derive(Clone, Debug, Serialize)]
pub struct Account {
    pub category: String,
    pub entries: usize,
    pub per: Per,
    /// The latest periods up to today, each with its total or, for a level such as weight, its last reading.
    pub totals: Vec<(Period, Quantity)>,
    pub goal: Option<Gauge>,
}

/// Standing against a goal in its present period.
#[derive(Clone, Debug, Serialize)]
pub struct Gauge {
    pub reached: Decimal,
    pub target: Decimal,
    pub verdict: String,
}

impl Account {
    /// The length of a bar, from 0 to 1.
    pub fn share(&self, value: Decimal) -> f64 {
        share(value, self.totals.iter().map(|(_, total)| total.value).max().unwrap_or_default())
    }
}

impl Gauge {
    pub fn share(&self) -> f64 {
        share(self.reached, self.target)
    }
}

fn share(part: Decimal, whole: Decimal) -> f64 {
    part.checked_div(whole).and_then(|share| share.to_f64()).unwrap_or(0.0).clamp(0.0, 1.0)
}

/// The most used first. With no `per`, each account is broken down by its goal's period, or else by week.
pub fn accounts(view: View, per: Option<Per>) -> Vec<Account> {
    let mut categories: BTreeMap<&str, Vec<&Note>> = BTreeMap::new();
    Selection::candidates(view)
        .into_iter()
        .for_each(|note| categories.entry(note.memory.category()).or_default().push(note));
    let (request, today) = (Request::of("", view), view.now.date);
    let account = |selection: Selection| {
        let goal = Goal::in_force(&selection, Period::day(today));
        let per = per.or(goal.as_ref().and_then(|goal| goal.per)).unwrap_or(Per::Week);
        let around = |date, per| Period::around(date, per, view.settings.calendar.week_start);
        let everything =
            Period { first: selection.entries.first().map_or(today, |first| first.date.min(today)), last: today };
        let amount = |period| match selection.within(period) {
            entries if is_level(&selection) => entries.last().map_or(Decimal::ZERO, |last| last.value),
            entries => sum(&entries),
        };
        let periods = buckets(Period { first: around(everything.first, per).first, ..everything }, per, view);
        let latest = &periods[periods.len().saturating_sub(BARS)..];
        Account {
            totals: latest
                .iter()
                .map(|&period| (period, Quantity::new(amount(period), selection.unit.clone())))
                .collect(),
            goal: goal.map(|goal| {
                let period = goal.per.map_or(everything, |per| around(today, per));
                Gauge {
                    reached: amount(period),
                    target: goal.target,
                    verdict: goal.verdict(&selection, &selection.within(period)),
                }
            }),
            entries: selection.entries.len(),
            category: selection.label.clone(),
            per,
        }
    };
    let mut accounts: Vec<Account> = categories
        .iter()
        .flat_map(|(category, notes)| Selection::by_unit(category, notes, &request))
        .map(account)
        .collect();
    accounts.sort_by_key(|account| std::cmp::Reverse(account.entries));
    accounts
}
