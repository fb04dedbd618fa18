//! The safety net: the user's own sentences, for what extraction missed.

use std::ops::Range;

use anyhow::Result;

use super::{Hit, Line, Query, Recaller, Section, View};
use crate::domain::{Form, Id, Message, Provenance, Role};
use crate::memory::bank::spans;
use crate::models::reader::Act;
use crate::text::dates::{Calendar, Lean};
use crate::text::words::{self, Terms};
use crate::text::{sentences, shorten};

const HITS_READ: usize = 12;
const MOST_QUOTES: usize = 3;
/// Reading a message costs as much as reading the question.
const MOST_MESSAGES_READ: usize = 5;

pub fn find(recaller: &Recaller, query: &Query, own_session: Option<Id>, personal: f32) -> Result<Vec<Line>> {
    let role = if query.asks_assistant() { Role::Assistant } else { Role::User };
    let hits = recaller.search_archive(&query.text, 3 * HITS_READ, own_session)?;
    let (mut lines, mut bank) = (Vec::new(), std::borrow::Cow::Borrowed(recaller.view.bank));
    let (view, mut read) = (recaller.view, 0);
    let may_be_quoted =
        |session| Some(session) != own_session && view.bank.provenance(session) != Provenance::DoNotRemember;
    for hit in hits.iter().filter(|hit| hit.message.role == role && may_be_quoted(hit.message.session)).take(HITS_READ)
    {
        let shared = query.terms.share_in(&Terms::of(&hit.text));
        if hit.cosine + 0.4 * shared < 0.3 + 0.4 * (1.0 - personal) && !(query.sense.is_blank() && shared > 0.0) {
            continue;
        }
        recaller.look_up_around(&mut bank, &hit.message)?;
        let recaller = &recaller.on(&bank);
        let view = recaller.view;
        // Only a multilingual retriever can find these from a question in another language.
        let verbatim = view.bank.citing(hit.message.id).filter(|note| note.memory.form == Form::Verbatim);
        lines.extend(
            verbatim
                .filter(|note| view.shows(note) && note.memory.holds(view.now))
                .map(|note| Line::of(note, view, hit.cosine)),
        );
        if lines.len() >= MOST_QUOTES || read == MOST_MESSAGES_READ || is_spoken_for(view, &hit.message) {
            continue;
        }
        read += 1;
        let said =
            quotable(recaller, hit)?.into_iter().map(|range| &hit.message.text[range]).collect::<Vec<_>>().join(" ");
        if Terms::of(&said).len() >= 2 {
            let (date, who) = (hit.message.at.date(), hit.message.name.clone().unwrap_or_else(|| role.to_string()));
            let anchored = Calendar { today: date, ..view.calendar(Lean::Past) }.anchor_days(&said);
            let text = format!("On {date} {who} wrote: \"{}\"", shorten(&anchored, 300));
            lines.push(Line {
                order: hit.message.at.timestamp().as_second(),
                ..Line::plain(Section::Quote, text, 0.3 * hit.cosine)
            });
        }
    }
    Ok(lines)
}

/// Whether memories quote every sentence of it.
fn is_spoken_for(view: View, message: &Message) -> bool {
    sentences::own(&message.text).into_iter().all(|part| {
        let last = part.start + message.text[part.clone()].trim_end_matches(['.', '!', ' ']).len();
        let mut cited = view.bank.citing(message.id).flat_map(|note| spans(&note.memory));
        cited.any(|source| source.message == message.id && source.span.start <= part.start && last <= source.span.end)
    })
}

/// The parts of a message that no memory speaks for, and that are neither pretence nor known to be out of date.
fn quotable(recaller: &Recaller, hit: &Hit) -> Result<Vec<Range<usize>>> {
    let (view, message) = (recaller.view, &hit.message);
    let mut parts = sentences::own(&message.text);
    let cited = || view.bank.citing(message.id).flat_map(|note| spans(&note.memory));
    if let Some(reader) = recaller.reader.filter(|_| message.role == Role::User && !words::is_foreign(&message.text)) {
        let clauses = reader.read(&message.text)?;
        let impersonal = |acts: &crate::models::reader::Acts| {
            acts.mass(|act| act.is_question() && act != Act::Advice || matches!(act, Act::Fiction | Act::Chat))
        };
        let quoted = sentences::quotations(&message.text);
        let pasted = |range: &Range<usize>| quoted.iter().any(|quotation| quotation.contains(&range.start));
        let pretends = clauses.iter().any(|clause| clause.acts.of(Act::Fiction) > 0.5);
        parts = clauses
            .into_iter()
            .filter(|clause| {
                !pretends
                    && (impersonal(&clause.acts) < 0.97 || is_personal(&message.text[clause.range.clone()]))
                    && clause.acts.any(&[Act::Recall, Act::Total]) < 0.9
                    && !pasted(&clause.range)
            })
            .map(|clause| clause.range)
            .collect();
    }
    let spoken_for = |range: &Range<usize>| cited().any(|source| source.overlaps(message.id, range));
    parts.retain(|range| !spoken_for(range) && !is_outdated(view, &Terms::of(&message.text[range.clone()])));
    Ok(parts)
}

fn is_personal(clause: &str) -> bool {
    crate::text::pattern!(r"(?i)\b(?:my|our|i am|i['’]?m|i take|she['’]?s|he['’]?s)\b").is_match(clause)
}

/// Whether the words name the value of something retired, forgotten or private, which nothing shown has as well.
fn is_outdated(view: View, terms: &Terms) -> bool {
    let hidden = view
        .bank
        .notes()
        .filter(|note| note.memory.learnt <= view.now.instant && !(view.shows(note) && note.memory.holds(view.now)));
    hidden.filter(|note| note.key.is_within(terms)).any(|note| !view.current().any(|current| current.key == note.key))
}
