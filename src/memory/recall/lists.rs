//! Questions that want a whole list, not the best few.

use super::state::is_history;
use super::{Line, Query, Section, View};
use crate::domain::{Area, Form, Kind, Origin};
use crate::memory::note::Note;
use crate::memory::{heads, profile};
use crate::models::reader::Act;
use crate::text::dates::{Lean, Period};

pub fn tasks(query: &Query, view: View) -> Vec<Line> {
    let open = view.current().filter(|note| matches!(note.memory.form, Form::Task { .. }));
    let line = |note: &Note| Line::of(note, view, 1.0 + recency(note, view) + query.key.share_in(&note.terms));
    or_notice(open.map(line).collect(), "The to-do list is empty.")
}

pub fn events(query: &Query, view: View) -> Vec<Line> {
    let periods = view.calendar(Lean::Future).periods(&query.text);
    let wanted = |note: &&Note| match note.memory.form {
        Form::Event { dated: true } if !periods.is_empty() => {
            let runs = Period { first: note.memory.held, last: note.memory.expires.unwrap_or(note.memory.held) };
            periods.iter().any(|period| period.first <= runs.last && runs.first <= period.last)
        }
        // With no date it cannot be seen to pass, so it is listed only while it is fresh.
        Form::Event { dated: false } => (view.now.date - note.memory.held).get_days() <= 30,
        Form::Task { due: Some(due) } => periods.iter().any(|period| period.contains(due)),
        _ => note.memory.is_upcoming(view.now.date),
    };
    let line = |note: &Note| Line {
        order: i64::from((note.memory.held - view.now.date).get_days()),
        ..Line::of(note, view, 1.0 + recency(note, view))
    };
    or_notice(view.current().filter(wanted).map(line).collect(), "No events are known for that time.")
}

/// The best-matching document with all its current items.
pub fn document(query: &Query, view: View) -> Vec<Line> {
    let items = |document: &Note| {
        let id = document.memory.id;
        view.current().filter(move |note| matches!(note.memory.form, Form::Item { document, .. } if document == id))
    };
    let fit = |document: &Note| {
        let best_item = items(document).map(|item| query.key.share_in(&item.terms)).fold(0.0, f32::max);
        document.terms.share_in(&query.terms)
            + query.terms.share_in(&document.terms)
            + document.sense.text.cosine(&query.sense.text)
            + best_item / 2.0
    };
    let scored = view.current().filter(|note| note.memory.form == Form::Document).map(|note| (fit(note), note));
    let Some((_, document)) = scored.filter(|(fit, _)| *fit >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)) else {
        return Vec::new();
    };
    let title = Line {
        text: format!("Document \"{}\":", document.memory.text),
        order: i64::MIN,
        ..Line::of(document, view, 2.0)
    };
    [title].into_iter().chain(items(document).map(|item| Line::of(item, view, 1.5))).collect()
}

pub fn portrait(view: View) -> Vec<Line> {
    let members = profile::members(view.bank)
        .into_iter()
        .map(|(_, note)| note)
        .filter(|note| view.shows(note) && note.memory.holds(view.now));
    members.map(|note| Line::of(note, view, 1.0 + note.memory.importance)).collect()
}

/// Constraints and insights in the areas that a request touches and, if it wants ideas, every taste in its field.
pub fn preferences(query: &Query, view: View, wants_ideas: bool) -> Vec<Line> {
    let asked = &query.sense.areas;
    let field = asked.likely().into_iter().find(|&area| area != Area::General);
    let bears = |note: &Note| {
        let (shared, relevance) = (asked.overlap(&note.sense.areas), heads::shipped().relevance(query, note));
        let in_field = field.map_or(0.0, |field| note.sense.areas.of(field)).max(shared);
        match note.memory.form {
            Form::Constraint if shared >= if wants_ideas { 0.12 } else { 0.3 } => Some(1.5 + relevance),
            Form::Taste { .. } if wants_ideas && in_field >= 0.06 => Some(0.5 + in_field / 2.0 + relevance / 2.0),
            Form::Taste { .. } | Form::Statement
                if note.memory.kind != Kind::Fact && note.memory.origin != Origin::Derived && shared >= 0.5 =>
            {
                Some(0.3 + relevance)
            }
            _ => None,
        }
    };
    let mut lines: Vec<Line> = view.current().filter_map(|note| Some(Line::of(note, view, bears(note)?))).collect();
    if query.acts.of(Act::Tastes) >= 0.25 {
        // How the tastes came to be is part of the answer, but the first to go when room is short.
        let dropped =
            view.known().filter(|note| !note.memory.holds(view.now) && is_history(note) && bears(note).is_some());
        lines.extend(dropped.map(|note| Line::of(note, view, 0.1 * recency(note, view))));
    }
    lines
}

/// From 0 to 0.1: only a tie-break.
fn recency(note: &Note, view: View) -> f32 {
    0.1 / (1.0 + view.now.instant.duration_since(note.memory.learnt).as_secs_f32() / 2.6e6)
}

fn or_notice(lines: Vec<Line>, notice: &str) -> Vec<Line> {
    if lines.is_empty() { vec![Line::plain(Section::Notice, notice.to_owned(), 1.0)] } else { lines }
}
