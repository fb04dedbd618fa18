//! Exact arithmetic over the entries that a question means. Code computes; the model only phrases.

mod accounts;
mod figures;
mod goals;
mod members;
mod request;
mod selection;

use anyhow::Result;
use jiff::civil::Date;

pub use self::accounts::{Account, accounts};
use self::request::Request;
use self::selection::Selection;
use super::{Line, Query, Section, View};
use crate::domain::{Form, Per};
use crate::models::reader::Reader;
use crate::text::dates::Period;
use crate::text::words::Terms;

/// The days whose entries the figures for a question can cover.
pub fn days_needed(query: &Query, view: View) -> Vec<Period> {
    let request = Request::of(&query.text, view);
    let rates =
        view.current().filter_map(|note| if let Form::Goal { per, .. } = note.memory.form { Some(per) } else { None });
    let rates: Option<Vec<Per>> = rates.collect();
    let since = |first| vec![Period { first, last: Date::MAX }];
    // A question of standing that names no goal's category gets totals, and those are of everything.
    let is_named = |note: &&crate::memory::note::Note| {
        matches!(note.memory.form, Form::Goal { .. }) && Terms::of(note.memory.category()).is_within(&query.terms)
    };
    match rates.and_then(|rates| rates.into_iter().max()) {
        _ if !request.periods.is_empty() => request.periods,
        Some(per) if request.standing && request.by_period.is_none() && view.current().any(|note| is_named(&note)) => {
            let around = |per| Period::around(view.now.date, per, view.settings.calendar.week_start).first;
            since(around(per).min(around(Per::Week)))
        }
        _ => since(Date::MIN),
    }
}

pub fn figures(query: &Query, view: View, reader: Option<&Reader>) -> Result<Vec<Line>> {
    let request = Request::of(&query.text, view);
    let selections = Selection::all(query, &request, view, reader)?;
    let mut lines = Vec::new();
    for selection in &selections {
        if request.standing && !selection.goals.is_empty() {
            lines.extend(goals::standing(selection, &request, view));
        } else {
            lines.extend(figures::asked_for(selection, &request, view));
        }
    }
    lines.extend(figures::comparison(&selections, &request, view));
    if lines.is_empty() {
        lines.push(Line::plain(Section::Notice, "The ledger has no entries for that.".to_owned(), 1.0));
    }
    lines.iter_mut().zip(0..).for_each(|(line, order)| line.order = order);
    Ok(lines)
}
