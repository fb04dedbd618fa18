//! The local engine's extractor. It keeps the user's own words, and generates nothing but labels and resolved dates.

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
use crate::models::reader::{Act, Mark, Reader};
use crate::text::words::Terms;
use crate::text::{pattern, sentences};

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

fn asks_to_forget(text: &str) -> bool {
    pattern!(r"(?i)\b(?:forget|delete|remove|erase|wipe|scrub|scratch|strike|unremember|drop|bin|never (?:said|told|mentioned)|off the record|(?:not|n['’]?t)\b.{0,30}\b(?:save|keep|kept|remember|store|record)\w*)\b").is_match(text)
}

fn has_feeling(text: &str) -> bool {
    pattern!(concat!(
        r"(?i)\b(?:(?:dis)?lik|lov|enjoy|ador|hat[ei]|loath|prefer|fav|fan|keen|into|fond|appreciat|draw|interest|fascinat",
        r"|obsess|hook|avoid|stand|bear|care|taste|appeal|tired|sick|bor|never|not |no |best|great|good|awful|worst)|n['’]?t\b",
    ))
    .is_match(text)
}

fn owns_up(text: &str) -> bool {
    pattern!(r"(?i)\b(?:typo|oops|whoops|i meant|correction|my mistake|make that)\b").is_match(text)
}

fn invites_play(text: &str) -> bool {
    pattern!(r"(?i)\b(?:pretend|role-?play|in character|act as|let'?s (?:say|play))\b").is_match(text)
}

/// Whatever the text says, as a memory: for what the user asks outright to have remembered.
pub fn on_request(reader: &Reader, text: &str, at: &ZonedDateTime, week_start: Weekday) -> Result<Option<Proposal>> {
    let Some(clause) = reader.read_whole(text)? else { return Ok(None) };
    let message = Message {
        id: Id::random(),
        session: Id::default(),
        role: Role::User,
        text: text.to_owned(),
        at: at.clone(),
        name: None,
        source_id: None,
    };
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
    if is_terse && owns_up(&site.turn.message.text) {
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
        return Ok(site
            .propose(Act::Log)?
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
    if !has_figure
        && !wonders
        && site.allows(Act::Log)
        && (acts.of(Act::Log) > 0.001
            || crate::text::amounts::find(site.text()).iter().any(|amount| amount.quantity.unit.is_money()))
    {
        proposals.extend(
            site.propose(Act::Log)?.into_iter().take(1).map(|entry| Proposal { confidence: WORTH_OFFERING, ..entry }),
        );
    }
    let looks_back = pattern!(r"(?i)\b(?:\w{3,}ed|done|finally|sent|paid|bought|got|took|rang|went|gone|back)\b")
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

impl Site<'_> {
    /// The remembered acts that the clause has the makings of.
    fn allows(&self, act: Act) -> bool {
        match act {
            Act::Log | Act::Fix => !crate::text::amounts::find(self.text()).is_empty(),
            // Forgetting destroys, so it must be asked for in so many words.
            Act::Forget => asks_to_forget(self.text()),
            Act::Doc => pattern!(r"(?i)\bneed to (?:write|draft|finish)\b").is_match(self.text()),
            _ => act.is_remembered(),
        }
    }

    /// A full, careful sentence in which nobody appears is usually about the world, and not about its writer.
    fn is_impersonal(&self) -> bool {
        let sentence = self.turn.text(&self.clause.sentence);
        let someone = pattern!(r"(?i)\b(?:i|me|my|mine|we|us|our|he|she|his|her)\b").is_match(sentence)
            || self.clause.marked(Mark::Who).next().is_some();
        !someone && sentence.starts_with(char::is_uppercase) && sentence.split_whitespace().count() >= 9
    }

    pub fn likeliest_act(&self) -> Act {
        let (acts, text) = (&self.clause.acts, self.text());
        let says = |words: &regex::Regex| words.is_match(text);
        let unnamed = self.clause.marked(Mark::Thing).next().is_none();
        // A few turns of phrase settle what the reader may weigh wrongly.
        match acts.likeliest(|act| self.allows(act)) {
            Act::Doc => Act::Todo,
            act if acts.of(act) < 0.5 && !unnamed && says(pattern!(r"(?i)^\W*i (?:\w+ly )?(?:love|adore) ")) => {
                Act::Like
            }
            act if acts.of(act) < 0.5
                && !unnamed
                && says(pattern!(r"(?i)^\W*i (?:\w+ly )?(?:hate|loathe|dislike) ")) =>
            {
                Act::Dislike
            }
            act @ (Act::Like | Act::Dislike) if acts.of(act) < 0.65 && !has_feeling(text) => Act::Progress,
            Act::Finish
                if !says(pattern!(
                    r"(?i)\b(?:done|finish\w*|over|complet\w+|(?:gave|given|giving) up|shelv\w+|cancel\w*|off|abandon\w*|submitted|launched|through|wrapped|end\w*|closed)\b"
                )) && acts.of(Act::Finish) < 0.8 =>
            {
                Act::Progress
            }
            Act::Forget if says(pattern!(r"(?i)\b(?:list|to-?do|tasks|calendar|diary|log)\b")) => Act::Cancel,
            Act::Cut | Act::Cancel if says(pattern!(r"(?i)^\W*(?:\w+\W+){0,3}forget\b")) => Act::Forget,
            Act::Cut => Act::Cancel,
            Act::Like | Act::Dislike
                if says(pattern!(r"(?i)\bused to\b")) && !says(pattern!(r"(?i)\b(?:now|but|lately|than)\b")) =>
            {
                Act::Former
            }
            Act::Like | Act::Dislike if says(pattern!(r"(?i)\b(?:any ?more|no longer)\b")) => Act::Former,
            // The user's own words cannot get the stance wrong, as "Likes …" can.
            Act::Like
                if acts.of(Act::Like) < 0.5 * acts.mass(Act::is_remembered)
                    || says(pattern!(r"(?i)\b(?:never again|no more)\b")) =>
            {
                Act::Progress
            }
            Act::Todo if says(pattern!(r"(?i)\b(?:no longer|don['’]?t need)\b")) => Act::Cancel,
            Act::Todo
                if acts.of(Act::Todo) < 0.6
                    && !says(pattern!(r"(?i)\b(?:needs?|have to|must|gotta|remind|to-?do|list)\b")) =>
            {
                Act::Progress
            }
            Act::Done if says(pattern!(r"(?i)\b(?:loved|hated|disliked|enjoyed)\b")) => {
                acts.likeliest(|act| matches!(act, Act::Like | Act::Dislike))
            }
            Act::Log if unnamed && owns_up(&self.turn.message.text) => Act::Fix,
            Act::Log if acts.of(Act::Log) < 0.5 && acts.any(&[Act::Log, Act::Fix]) < 0.55 => Act::Progress,
            act => act,
        }
    }

    pub fn propose(&self, act: Act) -> Result<Vec<Proposal>> {
        let drafts = match act {
            Act::Log | Act::Fix | Act::Goal => amounts::drafts(self, act)?,
            _ => statements::drafts(self, act),
        };
        let mut confidence = self.clause.acts.mass(|act| self.allows(act));
        let says_little = self.clause.marked(Mark::Thing).next().is_none()
            && !matches!(
                act,
                Act::Log | Act::Fix | Act::Goal | Act::Instruct | Act::Insight | Act::Forget | Act::Former
            );
        let only_starts_a_tally =
            act == Act::Instruct && pattern!(r"(?i)\b(?:count|track|tally|log)\b").is_match(self.text());
        if only_starts_a_tally
            || says_little && (Terms::of(self.text()).len() < 3 || matches!(act, Act::Like | Act::Dislike | Act::Todo))
        {
            confidence *= 0.45;
        } else if act == Act::Put || (self.clause.acts.of(act) < 0.3 && act != Act::Event && act != Act::Progress) {
            // Spread over many acts, the reader is guessing.
            confidence *= 0.75;
        }
        if self.is_impersonal()
            && matches!(act, Act::Fact | Act::Progress | Act::Insight | Act::Like | Act::Dislike | Act::Need | Act::Put)
        {
            confidence *= 0.6;
        }
        drafts.into_iter().map(|(intent, memory)| self.finish(intent, memory, confidence)).collect()
    }
}
