//! Checks the model's claims against the user's words. Amounts and dates are always parsed from the quote by code.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::civil::Weekday;
use serde::Deserialize;
use strum::VariantArray;

use crate::domain::{Form, Id, Memory, Role};
use crate::memory::learn::extract::{Antecedents, Site};
use crate::memory::learn::{Proposal, Transcript};
use crate::memory::note::Note;
use crate::models::reader::{Act, Acts, Clause, Mark, Reader};
use crate::text::words::Terms;
use crate::text::{amounts, sentences};

/// What the reader is this sure of stands even if the model leaves it out or reads it otherwise.
const LOCALLY_SURE: f32 = 0.8;

#[derive(Deserialize)]
pub struct Claim {
    message: usize,
    quote: String,
    #[serde(default)]
    thing: String,
    #[serde(default)]
    text: String,
    act: String,
    #[serde(default)]
    target: Option<usize>,
}

/// Documents are left to the local engine, which keeps their wording whole.
pub fn acts() -> Vec<String> {
    Act::VARIANTS.iter().filter(|&&act| act.is_remembered() && act < Act::Doc).map(ToString::to_string).collect()
}

pub struct Checker<'a> {
    pub reader: &'a Reader,
    pub transcript: &'a Transcript,
    pub known: &'a [(Id, String)],
    pub week_start: Weekday,
}

impl Checker<'_> {
    /// One invented claim discredits them all. Messages before `from` have been learnt from already.
    pub fn merge(&self, claims: &[Claim], local: &[Proposal], from: usize) -> Result<Vec<Proposal>> {
        ensure!(
            !claims.is_empty() || local.iter().all(|proposal| proposal.confidence < LOCALLY_SURE),
            "its answer was empty"
        );
        let mut claimed: Vec<Proposal> = Vec::new();
        for claim in claims {
            let proposals = self.check(claim)?.into_iter().filter(|_| claim.message > from);
            claimed.extend(
                proposals
                    .filter(|new| claimed.iter().all(|known| known.note.memory.id != new.note.memory.id))
                    .collect::<Vec<_>>(),
            );
        }
        let agrees = |theirs: &Proposal, ours: &Proposal| {
            let same_form =
                std::mem::discriminant(&theirs.note.memory.form) == std::mem::discriminant(&ours.note.memory.form);
            same_form && theirs.intent == ours.intent && ours.note.key_or_terms().without(&theirs.note.terms).is_empty()
        };
        claimed.retain(|theirs| {
            local.iter().all(|ours| ours.confidence < LOCALLY_SURE || !theirs.overlaps(ours) || agrees(theirs, ours))
        });
        let mut merged: Vec<Proposal> =
            local.iter().filter(|ours| !claimed.iter().any(|theirs| theirs.overlaps(ours))).cloned().collect();
        merged.iter_mut().filter(|ours| ours.confidence < LOCALLY_SURE).for_each(|ours| ours.confidence *= 0.6);
        merged.extend(claimed);
        let place = |proposal: &Proposal| {
            let source = proposal.note.memory.sources.first()?;
            Some((self.transcript.turns.iter().position(|turn| turn.message.id == source.message), source.span.start))
        };
        merged.sort_by_key(place);
        Ok(merged)
    }

    fn check(&self, claim: &Claim) -> Result<Vec<Proposal>> {
        let turn =
            self.transcript.turns.get(claim.message.wrapping_sub(1)).filter(|turn| turn.message.role == Role::User);
        let turn = turn.context("it cited a message that the user did not write")?;
        let own = sentences::own(&turn.message.text);
        let is_own = |range: &Range<usize>| {
            [range.start, range.end - 1].iter().all(|at| own.iter().any(|sentence| sentence.contains(at)))
        };
        let range = find(&turn.message.text, &claim.quote)
            .filter(is_own)
            .context("it quoted words that the user did not type")?;
        let act = claim
            .act
            .parse::<Act>()
            .ok()
            .filter(|_| acts().contains(&claim.act))
            .context("it used an unknown kind of memory")?;
        let target = claim
            .target
            .filter(|&number| number > 0)
            .map(|number| self.known.get(number - 1).context("it cited a memory that does not exist"));
        let figures =
            |text: &str| amounts::find(text).into_iter().map(|amount| amount.quantity.value).collect::<Vec<_>>();
        let typed = figures(&turn.message.text);
        ensure!(
            figures(&claim.text).iter().all(|figure| typed.contains(figure)),
            "it gave an amount that the user did not type"
        );
        ensure!(
            !matches!(act, Act::Log | Act::Fix) || !figures(turn.text(&range)).is_empty(),
            "it logged an entry with no amount"
        );

        let read: Vec<&Clause> = turn
            .clauses
            .iter()
            .filter(|clause| clause.range.start < range.end && range.start < clause.range.end)
            .collect();
        let doubt = read.iter().map(|clause| 1.0 - clause.acts.mass(Act::is_remembered)).fold(1.0, f32::min);
        let main = read
            .iter()
            .max_by(|a, b| a.acts.of(act).total_cmp(&b.acts.of(act)))
            .context("it quoted words that the user did not type")?;
        let inside = |span: &Range<usize>| range.start <= span.start && span.end <= range.end;
        let mut marks: Vec<_> =
            read.iter().flat_map(|clause| clause.marks.clone()).filter(|(_, span)| inside(span)).collect();
        if let Some(thing) =
            find(turn.text(&range), &claim.thing).map(|thing| range.start + thing.start..range.start + thing.end)
        {
            marks.retain(|(mark, span)| {
                *mark != Mark::Thing && (*mark != Mark::Old || span.end <= thing.start || thing.end <= span.start)
            });
            marks.push((Mark::Thing, thing));
        }
        marks.sort_by_key(|(_, span)| span.start);
        let clause = Clause { range, acts: Acts::only(act), marks, best_thing: None, ..(*main).clone() };
        let site = Site {
            reader: self.reader,
            turn,
            clause: &clause,
            antecedents: &Antecedents::default(),
            week_start: self.week_start,
        };
        // Where the reader is all but certain of a mere question, or of no request to forget, the claim is only offered.
        let confidence =
            if turn.foreign || (doubt < 0.9 && (act != Act::Forget || main.acts.of(act) > 0.05)) { 0.85 } else { 0.3 };
        let target = target.transpose()?.map(|(id, _)| *id).filter(|_| act != Act::Forget);
        site.propose(act)?
            .into_iter()
            .map(|proposal| Ok(Proposal { confidence, target, ..self.reword(&site, proposal, &claim.text)? }))
            .collect()
    }

    /// The model's sentence replaces the user's clause only if it keeps the key words and adds next to none.
    fn reword(&self, site: &Site, proposal: Proposal, text: &str) -> Result<Proposal> {
        let said: Vec<&str> = self
            .transcript
            .turns
            .iter()
            .filter(|turn| turn.message.role == Role::User)
            .map(|turn| turn.message.text.as_str())
            .collect();
        let (terms, Note { memory, .. }) = (Terms::of(text), &proposal.note);
        let added = terms.without(&Terms::of(&format!("{} user named called", said.join(" "))));
        let new_name = text
            .split_whitespace()
            .skip(1)
            .any(|word| word.starts_with(char::is_uppercase) && Terms::of(word).shared(&added) > 0);
        let is_prose = matches!(memory.form, Form::Statement | Form::Constraint | Form::Happening | Form::Instruction);
        if !is_prose || new_name || added.len() * 3 > terms.len() || !proposal.note.key_or_terms().is_within(&terms) {
            return Ok(proposal);
        }
        site.finish(
            proposal.intent,
            Memory { text: site.calendar(site.lean()).anchor(text.trim().trim_end_matches('.')), ..memory.clone() },
            proposal.confidence,
        )
    }
}

/// Models change case, spacing and curly quotes when they copy.
fn find(text: &str, quote: &str) -> Option<Range<usize>> {
    let words: Vec<String> = quote
        .trim_matches(|c: char| c.is_whitespace() || "\".".contains(c))
        .split_whitespace()
        .map(regex::escape)
        .collect();
    let pattern = format!("(?i){}", words.join(r"\s+").replace('’', "'").replace('\'', "['’]"));
    regex::Regex::new(&pattern).ok()?.find(text).map(|found| found.range()).filter(|range| !range.is_empty())
}
