//! A question as the reader understands it, made self-contained.

use anyhow::Result;

use crate::memory::note::Note;
use crate::models::reader::{Act, Acts, Clause, Mark, Reader, Sense};
use crate::text::dates::Calendar;
use crate::text::words::{self, Terms};
use crate::text::{pattern, sentences};

/// How many earlier messages a run of follow-ups can reach back through.
const FOLLOW_UPS: usize = 4;

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub terms: Terms,
    /// What it asks about, in its own words, and their terms.
    pub things: Vec<String>,
    pub key: Terms,
    pub people: Vec<String>,
    pub who: Terms,
    /// For each act, the highest probability among its clauses.
    pub acts: Acts,
    pub sense: Sense,
}

impl Query {
    pub fn read(reader: Option<&Reader>, text: &str) -> Result<Self> {
        // Attached material is not the question.
        let text = sentences::own(text).into_iter().map(|range| &text[range]).collect::<Vec<_>>().join(" ");
        let clauses = reader.map(|reader| reader.read(&text)).transpose()?.unwrap_or_default();
        let marked = |mark| -> Vec<String> {
            clauses.iter().flat_map(|clause| clause.marked(mark)).map(|range| text[range].to_owned()).collect()
        };
        let (things, people) = (marked(Mark::Thing), marked(Mark::Who));
        let asks = |clause: &Clause| clause.acts.mass(Act::is_question) + 0.5 * clause.acts.mass(Act::is_remembered);
        let mut sense = clauses
            .iter()
            .max_by(|a, b| asks(a).total_cmp(&asks(b)))
            .map_or_else(Sense::blank, |main| main.sense.clone());
        sense.areas = clauses
            .iter()
            .filter(|clause| asks(clause) > 0.3)
            .fold(sense.areas, |areas, clause| areas.union(&clause.sense.areas));
        if let Some(reader) = reader.filter(|_| clauses.iter().any(|clause| clause.sentence.len() < text.len())) {
            sense.text = reader.embedder.embed(&text)?;
        }
        let strongest = |acts: Acts, clause: &Clause| {
            Acts(
                clause
                    .acts
                    .0
                    .iter()
                    .enumerate()
                    .map(|(act, own)| own.max(acts.0.get(act).copied().unwrap_or(0.0)))
                    .collect(),
            )
        };
        let acts = clauses.iter().fold(Acts::default(), strongest);
        Ok(Self {
            terms: Terms::of(&text),
            key: Terms::of(&things.join(" ")),
            who: Terms::of(&people.join(" ")),
            things,
            people,
            acts,
            sense,
            text,
        })
    }

    /// Resolves "and in May?", "what about lunch?" and "where does she work?" from the messages before.
    pub fn in_conversation(
        reader: Option<&Reader>,
        text: &str,
        earlier: &[String],
        calendar: Calendar,
    ) -> Result<Self> {
        let query = Self::read(reader, text)?;
        let Some((last, before)) = earlier[earlier.len().saturating_sub(FOLLOW_UPS)..].split_last() else {
            return Ok(query);
        };
        let undated = calendar.strip(&query.text);
        let opener = pattern!(r"(?i)^\W*(?:(?:ok|okay|thanks|so)\W+)?(?:(?:and )?(?:what|how) about|and|same for)\b(?: (?:on|for|my|the))*").find(&undated);
        let rest = Terms::of(&undated[opener.map_or(0, |opener| opener.end())..]);
        let dates = calendar.find(&query.text);
        let is_ellipsis = (opener.is_some() && rest.len() <= 2) || (rest.is_empty() && !dates.is_empty());
        let pronoun = pattern!(r"(?i)\b(?:(he|she|him|her|his|they|them|their)|it|that)\b")
            .captures(&query.text)
            .filter(|_| query.terms.len() <= 4 && query.who.is_empty());
        if !is_ellipsis && pronoun.is_none() {
            return Ok(query);
        }
        let previous = Self::in_conversation(reader, last, before, calendar)?;
        let mut resolved = if dates.is_empty() { previous.text.clone() } else { calendar.strip(&previous.text) };
        match pronoun.filter(|_| !is_ellipsis) {
            Some(pronoun) => {
                let people = previous.people.iter().filter(|_| pronoun.get(1).is_some());
                let Some(meant) =
                    people.chain(&previous.things).chain(&previous.people).find(|phrase| !words::is_anaphor(phrase))
                else {
                    return Ok(query);
                };
                resolved = query.text.clone();
                resolved.replace_range(pronoun.get_match().range(), meant);
            }
            None => {
                let new_thing =
                    undated[opener.map_or(0, |opener| opener.end())..].trim_matches(|c: char| !c.is_alphanumeric());
                match previous.things.first().or(previous.people.first()) {
                    _ if rest.is_empty() => {}
                    Some(thing) => resolved = resolved.replacen(thing, new_thing, 1),
                    None => resolved = format!("{} for {new_thing}", resolved.trim_end_matches('?')),
                }
                for date in dates {
                    let said = &query.text[date.range.clone()];
                    let lead = query.text[..date.range.start]
                        .split_whitespace()
                        .next_back()
                        .filter(|word| matches!(*word, "in" | "on" | "since"));
                    let lead = lead.unwrap_or(if said.contains(' ') || date.period.days() == 1 { "" } else { "in" });
                    resolved =
                        crate::text::one_line(&format!("{} {lead} {said}", resolved.trim_end_matches(['?', ' '])));
                }
            }
        }
        Self::read(reader, &resolved)
    }

    /// A search for whatever a statement is about.
    pub fn about(note: &Note, topic: &Terms) -> Self {
        Self {
            text: note.memory.text.clone(),
            terms: topic.clone(),
            things: Vec::new(),
            key: topic.clone(),
            people: Vec::new(),
            who: note.who.clone(),
            acts: Acts::only(Act::Recall),
            sense: note.sense.clone(),
        }
    }

    pub fn asks_when(&self) -> bool {
        pattern!(r"(?i)\b(?:when|whens|what (?:date|day|time)|how long (?:ago|until|till))\b").is_match(&self.text)
    }

    /// Whether it asks what the assistant said, as opposed to what the user did.
    pub fn asks_assistant(&self) -> bool {
        pattern!(r"(?i)\b(?:did you (?:say|tell|suggest|recommend|give|mention|write)|you (?:said|told|suggested|recommended|gave|mentioned|wrote))\b").is_match(&self.text)
    }
}
