//! Exact arithmetic over the entries that a question means. Code computes; the model only phrases.

mod accounts;
mod figures;
mod goals;
mod members;
mod request;
mod selection;

use anyhow::Result;

pub use self::accounts::{Account, accounts};
use self::request::Request;
use self::selection::Selection;
use super::{Line, Query, Section, View};
use crate::models::reader::Reader;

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
