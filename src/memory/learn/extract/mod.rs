//! The local engine's extractor. It keeps the user's own words, and generates nothing but labels and resolved dates.

mod acts;
mod amounts;
mod changes;
mod documents;
mod site;
mod statements;

use anyhow::Result;
use jiff::ZonedDateTime;
use jiff::civil::Weekday;

pub use self::site::{Antecedents, Site};
use super::{Intent, Proposal, Transcript, Turn};
use crate::domain::{Form, Id, Message, Role};
use crate::memory::note::Note;
use crate::models::reader::{Act, Reader};
use crate::text::words::Terms;
use crate::text::{pattern, secrets, sentences};

/// Below this a clause is not even offered in the review. What may be an entry or a finished task, if the
/// bank has something to match it, is put at exactly this.
pub const WORTH_OFFERING: f32 = 0.2;

/// Proposals from the turns numbered `from` on; earlier turns are only context.
pub fn propose(reader: &Reader, transcript: &Transcript, from: usize, week_start: Weekday) -> Result<Vec<Proposal>> {
    let mut documents = documents::Dictation::of(transcript);
    let (mut proposals, mut antecedents) = (Vec::new(), Antecedents::default());
    for episode in &transcript.episodes {
        antecedents.fade();
        let mut pretending = false;
        for index in episode.clone() {
            let (turn, before) = (&transcript.turns[index], index.checked_sub(1).map(|index| &transcript.turns[index]));
            for clause in &turn.clauses {
                let site = Site { reader, turn, clause, antecedents: &antecedents, week_start };
                let mut found = match documents.take(&site)? {
                    Some(items) => items,
                    None if turn.foreign => statements::verbatim(&site)?,
                    None if is_quoted(&site) => Vec::new(),
                    None => {
                        let opened = amounts::tally(&site)?;
                        let mut found = from_clause(&site, before)?;
                        found.retain(|proposal| opened.is_none() || proposal.note.memory.amount().is_some());
                        opened.into_iter().chain(found).collect()
                    }
                };
                // With the secret masked there is nothing left to remember.
                found.retain(|proposal| !proposal.note.memory.text.contains(secrets::MASK));
                // Inside a role-play or a story, even a plain statement is probably in character.
                found
                    .iter_mut()
                    .filter(|_| pretending)
                    .for_each(|proposal| proposal.confidence = proposal.confidence.powi(2) * 0.75);
                proposals.extend(
                    found.into_iter().filter(|proposal| index >= from && proposal.confidence >= WORTH_OFFERING),
                );
                pretending |= clause.acts.of(Act::Fiction) > 0.8 && invites_play(&turn.message.text);
                antecedents = antecedents.after(turn, clause);
            }
        }
    }
    Ok(proposals)
}

fn invites_play(text: &str) -> bool {
    pattern!(r"(?i)\b(?:pretend|role-?play|in character|act as|let'?s (?:say|play))\b").is_match(text)
}

/// Whatever the text says, as a memory: for what the user asks outright to have remembered.
pub fn on_request(reader: &Reader, text: &str, at: &ZonedDateTime, week_start: Weekday) -> Result<Option<Proposal>> {
    let Some(clause) = reader.read_whole(text)? else { return Ok(None) };
    let message = Message::new(Id::default(), Role::User, text.to_owned(), at.clone());
    let turn = Turn { message, clauses: vec![clause], foreign: crate::text::words::is_foreign(text) };
    let site = Site { reader, turn: &turn, clause: &turn.clauses[0], antecedents: &Antecedents::default(), week_start };
    let found = if turn.foreign { statements::verbatim(&site)? } else { site.propose(site.likeliest_act())? };
    let mut proposal = match found.into_iter().next() {
        Some(proposal) => proposal,
        None => site.finish(Intent::Add, site.draft(Form::Statement, site.wording(), 0), 1.0)?,
    };
    let Note { mut memory, sense, .. } = proposal.note;
    memory.sources.clear();
    proposal.note = Note::new(memory, sense);
    Ok(Some(proposal))
}

/// A note that the user asked about something, for a session that they want kept although it states nothing.
pub fn interest(reader: &Reader, transcript: &Transcript, week_start: Weekday) -> Result<Option<Proposal>> {
    let Some((turn, clause)) = transcript.substance().find(|(_, clause)| clause.act().is_question()) else {
        return Ok(None);
    };
    let site = Site { reader, turn, clause, antecedents: &Antecedents::default(), week_start };
    let mut memory = site.draft(Form::Happening, format!("Asked: {}", site.text()), usize::MAX);
    memory.importance = 0.3;
    site.finish(Intent::Add, memory, 0.0).map(Some)
}

fn from_clause(site: &Site, before: Option<&Turn>) -> Result<Vec<Proposal>> {
    let acts = &site.clause.acts;
    let is_terse = Terms::of(site.text()).len() <= 2 && site.allows(Act::Fix);
    if is_terse && acts::owns_up(&site.turn.message.text) {
        return Ok(site
            .propose(Act::Fix)?
            .into_iter()
            .map(|fix| Proposal { confidence: fix.confidence.max(0.8), ..fix })
            .collect());
    }
    if site.clause.act() == Act::Answer {
        return statements::answer(site, before);
    }
    // The grammar is surer than the reader when a report is wrapped in other talk.
    if crate::text::amounts::is_reported(site.text()) && acts.of(Act::Fiction) < 0.8 && acts.of(Act::Fix) < 0.5 {
        let act = if pattern!(r"(?i)\bnot \W?[0-9]").is_match(site.turn.text(&site.clause.sentence)) {
            Act::Fix
        } else {
            Act::Log
        };
        return Ok(site
            .propose(act)?
            .into_iter()
            .map(|entry| Proposal { confidence: entry.confidence.max(0.85), ..entry })
            .collect());
    }
    let mut proposals = if acts.mass(|act| site.allows(act)) < WORTH_OFFERING {
        Vec::new()
    } else if let Some(halves) = changes::split(site)? {
        halves
    } else {
        site.propose(site.likeliest_act())?
    };
    let has_figure =
        proposals.iter().any(|proposal| matches!(proposal.note.memory.form, Form::Entry { .. } | Form::Goal { .. }));
    let wonders = acts.any(&[Act::Fiction, Act::Total, Act::Goal, Act::Todo, Act::Event]) > 0.5
        || pattern!(r"(?i)\b(?:if|would|should|could|per|each|every)\b").is_match(site.text());
    let asks_to_count = pattern!(r"(?i)\b(?:for|on|to) the (?:\w+ )?tally\b").is_match(site.text());
    if !has_figure
        && (!wonders || asks_to_count)
        && site.allows(Act::Log)
        && (acts.of(Act::Log) > 0.001
            || crate::text::amounts::find(site.text()).iter().any(|amount| amount.quantity.unit.is_money()))
    {
        proposals
            .extend(site.propose(Act::Log)?.into_iter().map(|entry| Proposal { confidence: WORTH_OFFERING, ..entry }));
    }
    let looks_back = pattern!(r"(?i)\b(?:\w{3,}ed|done|finally|able|sent|paid|bought|got|took|rang|went|gone|back)\b")
        .is_match(site.text());
    let is_plain = |proposal: &Proposal| {
        proposal.intent == Intent::Add && !matches!(proposal.note.memory.form, Form::Task { .. } | Form::Event { .. })
    };
    let not_yet = pattern!(r"(?i)\b(?:not|never|need|must|should|still|yet|if)\b|n['’]?t\b|\?").is_match(site.text());
    if looks_back && !not_yet && !wonders && proposals.iter().all(is_plain) && (acts.of(Act::Done) > 0.002) {
        let memory = site.draft(Form::Happening, site.wording(), usize::MAX - 1);
        proposals.push(site.finish(Intent::Complete, memory, WORTH_OFFERING)?);
    }
    Ok(proposals)
}

/// Someone else's words, or words that are only mentioned.
fn is_quoted(site: &Site) -> bool {
    let range = &site.clause.range;
    let quotations = sentences::quotations(&site.turn.message.text);
    quotations.iter().any(|quotation| quotation.start <= range.start + 1 && range.end <= quotation.end + 1)
}
