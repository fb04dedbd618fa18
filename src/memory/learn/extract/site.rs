//! One clause in its surroundings, and the wording of a memory made from it.

use std::ops::Range;

use anyhow::Result;
use jiff::civil::Weekday;

use crate::domain::{Form, Memory, Moment};
use crate::memory::learn::{Intent, Proposal, Turn};
use crate::memory::note::Note;
use crate::models::reader::{Act, Clause, Mark, Reader, Sense};
use crate::text::dates::{self, Calendar, Lean, Period};
use crate::text::words::{self, Terms};
use crate::text::{one_line, pattern, sentences, shorten};

/// What a pronoun could stand for.
#[derive(Clone, Debug, Default)]
pub struct Antecedents {
    pub thing: Option<String>,
    person: Option<String>,
    /// The last clause of substance, for when no word in it was marked.
    clause: Option<String>,
    /// The sense of the clause that named the thing.
    pub sense: Option<Sense>,
}

impl Antecedents {
    pub fn after(&self, turn: &Turn, clause: &Clause) -> Self {
        let named =
            |mark| clause.marked(mark).map(|range| turn.text(&range)).find(|text| !words::is_anaphor(text)).map(phrase);
        let text = turn.text(&clause.range);
        if clause.acts.of(Act::Chat) > 0.6 {
            return self.clone();
        }
        let thing = named(Mark::Thing);
        Self {
            sense: if thing.is_some() { Some(clause.sense.clone()) } else { self.sense.clone() },
            thing: thing.or_else(|| self.thing.clone()),
            person: named(Mark::Who).or_else(|| self.person.clone()),
            clause: if leading_pronoun(text).is_some() { self.clause.clone() } else { Some(shorten(tidy(text), 70)) },
        }
    }

    /// At a change of subject, "it" can no longer mean the last thing, though "she" may still mean the last person.
    pub fn fade(&mut self) {
        *self = Self { person: self.person.take(), ..Self::default() };
    }
}

pub struct Site<'a> {
    pub reader: &'a Reader,
    pub turn: &'a Turn,
    pub clause: &'a Clause,
    pub antecedents: &'a Antecedents,
    pub week_start: Weekday,
}

impl Site<'_> {
    pub fn text(&self) -> &str {
        self.turn.text(&self.clause.range)
    }

    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = &str> {
        self.clause.marked(mark).map(|range| self.turn.text(&range))
    }

    /// The marked things or else the likeliest one, with pronouns resolved.
    pub fn things(&self) -> Vec<String> {
        let mut ranges: Vec<Range<usize>> = self.clause.marked(Mark::Thing).collect();
        if ranges.is_empty() {
            ranges.extend(self.clause.best_thing.clone());
        }
        ranges.iter_mut().for_each(|range| *range = self.whole_name(range.clone()));
        // Two runs are one thing, marked patchily, unless a list word parts them.
        ranges.dedup_by(|next, kept| {
            let between = self.turn.text(&(kept.end.min(next.start)..next.start));
            let joined = between.split_whitespace().count() <= 2
                && !pattern!(r"(?i)[,;&+]|\b(?:and|or|but|then|plus)\b").is_match(between);
            if joined {
                kept.end = kept.end.max(next.end);
            }
            joined
        });
        let resolve = |text: &str| {
            let agrees = |thing: &String| {
                !text.eq_ignore_ascii_case("them") || pattern!(r"s\b| and ").is_match(thing.trim_start_matches("his "))
            };
            if words::is_anaphor(text) && self.antecedents.thing.as_ref().is_some_and(agrees) {
                self.antecedents.thing.clone()
            } else {
                Some(phrase(text))
            }
        };
        ranges
            .iter()
            .filter_map(|range| resolve(self.turn.text(range)))
            .filter(|thing| !Terms::of(thing).is_empty())
            .collect()
    }

    /// A span that starts or stops inside a title or a name, widened to all of it.
    fn whole_name(&self, span: Range<usize>) -> Range<usize> {
        let names = pattern!(
            r#"\*[^*]+\*|\b\p{Lu}[\w'’.-]+(?:,? (?:(?:of|the|on|in|to|a|de|del|van|von|&) ){0,2}\p{Lu}[\w'’.-]+)+|\w+(?:-\w+)+"#
        );
        let (start, text) = (self.clause.range.start, self.text());
        let found = names
            .find_iter(text)
            .map(|name| name.range())
            .filter(|name| !text[name.clone()].contains(" I'"))
            .chain(sentences::quotations(text));
        let touching = found
            .map(|name| start + name.start..start + name.end)
            .filter(|name| name.start < span.end && span.start < name.end);
        touching.fold(span.clone(), |span, name| span.start.min(name.start)..span.end.max(name.end))
    }

    /// Whom the clause is about, if not the user.
    pub fn about(&self) -> Option<String> {
        let before = self.turn.text(&(self.clause.sentence.start..self.clause.range.start));
        let named_before =
            || pattern!(r"\p{Ll} (\p{Lu}\p{Ll}{2,})").captures_iter(before).last().map(|name| name[1].to_owned());
        let named_thing =
            || self.antecedents.thing.clone().filter(|thing| pattern!(r"^(?:\p{Lu}|my |our )").is_match(thing));
        let person = || {
            self.antecedents
                .person
                .clone()
                .or_else(named_before)
                .or_else(named_thing)
                .or_else(|| self.antecedents.thing.clone())
        };
        match self.marked(Mark::Who).next() {
            Some(who) if words::is_anaphor(who) => person(),
            Some(who) => Some(phrase(who)).filter(|who| !Terms::of(who).is_empty()),
            None => leading_pronoun(self.text()).filter(|&personal| personal).and_then(|_| person()),
        }
    }

    pub fn calendar(&self, lean: Lean) -> Calendar {
        Calendar { today: self.turn.message.at.date(), week_start: self.week_start, lean }
    }

    /// The last date in the clause that is not marked as old, or else one in an aside of the same sentence.
    pub fn when(&self, lean: Lean) -> Option<Period> {
        let asides =
            self.turn.clauses.iter().filter(|other| other.sentence == self.clause.sentence && other.act() == Act::Chat);
        [self.clause].into_iter().chain(asides).find_map(|clause| {
            let text = self.turn.text(&clause.range);
            let superseded = |start: usize| {
                clause.marked(Mark::Old).any(|old| old.contains(&(clause.range.start + start)))
                    || pattern!(r"(?i)\b(?:not|instead of|rather than|from) (?:on |the )?$").is_match(&text[..start])
            };
            let mut mentions = self.calendar(lean).find(text);
            if mentions.len() > 1 {
                mentions.retain(|mention| !superseded(mention.range.start));
            }
            // A day says more than the month or week around it.
            mentions.into_iter().map(|mention| mention.period).rev().min_by_key(|period| period.days())
        })
    }

    /// The way that dates in this clause most likely point.
    pub fn lean(&self) -> Lean {
        let planned = self.clause.acts.any(&[Act::Event, Act::Move, Act::Todo, Act::Goal]) > 0.4
            || pattern!(r"(?i)\b(?:will|going to|gonna|booked|planning|due|until|till|for (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*)\b").is_match(self.text());
        let over = pattern!(r"(?i)\b(?:\w{3,}ed|was|were|had|went|got|found|since|as of|ago)\b")
            .is_match(&self.text().replace("married", ""));
        if planned || !over { Lean::Future } else { Lean::Past }
    }

    /// The clause made fit to stand alone: no filler, no replaced value, absolute dates, and what its pronoun stands for.
    pub fn wording(&self) -> String {
        let mut text = self.text().to_owned();
        let has_new_value = self.clause.marked(Mark::Thing).next().is_some();
        for old in self.clause.marked(Mark::Old).filter(|_| has_new_value).collect::<Vec<_>>().into_iter().rev() {
            let (start, end) = (old.start - self.clause.range.start, old.end - self.clause.range.start);
            let lead = pattern!(r"(?i),? ?\b(?:from|instead of|rather than|than|not|over|in place of|to replace) (?:(?:the|my|our|an?) )?$").find(&text[..start]);
            if let Some(lead) = lead.map(|lead| lead.start()) {
                text.replace_range(lead..end, "");
            }
        }
        // In a rule such as "no meetings on friday", the day is every such day.
        let timeless =
            self.clause.acts.any(&[Act::Need, Act::Instruct, Act::Insight, Act::Like, Act::Dislike, Act::Goal]) > 0.5;
        let text =
            one_line(&if timeless { tidy(&text).to_owned() } else { self.calendar(self.lean()).anchor(tidy(&text)) });
        match self.referent().filter(|referent| !Terms::of(referent).is_within(&Terms::of(&text))) {
            Some(referent) => format!("{referent}: {text}"),
            None => text,
        }
    }

    fn referent(&self) -> Option<String> {
        let points_back = self.marked(Mark::Thing).any(words::is_anaphor);
        let Antecedents { thing, clause, .. } = self.antecedents;
        match leading_pronoun(self.text()) {
            _ if self.marked(Mark::Who).next().is_some_and(words::is_anaphor) => {
                self.about().or_else(|| clause.clone())
            }
            Some(true) => self.about().or_else(|| clause.clone()),
            Some(false) => thing.clone().or_else(|| clause.clone()),
            None => thing.clone().filter(|_| points_back),
        }
    }

    /// A memory with all that the clause says of itself. `ordinal` tells apart several from one clause.
    pub fn draft(&self, form: Form, text: String, ordinal: usize) -> Memory {
        let message = &self.turn.message;
        let id = message.id.child(&format!("{} {ordinal}", self.clause.range.start));
        let mut memory = Memory::new(id, form, text, Moment::from(&message.at));
        let hedged = pattern!(
            r"(?i)\b(?:maybe|might|probably|perhaps|possibly|i think|thinking|considering|not sure|hopefully|apparently|tempted)\b"
        );
        let (subject, sureness) = self.reader.name_subject(&self.clause.sense.subject);
        memory.subject = (sureness > 0.12).then(|| subject.to_owned());
        memory.value = self.marked(Mark::Thing).next().and(self.things().into_iter().next());
        memory.about = self.about();
        if pattern!(r"(?i)^(?:my name(?: is|['’]?s)|call me) ").is_match(tidy(self.text())) {
            (memory.subject, memory.about) = (Some("name".to_owned()), None);
        }
        memory.areas = self.clause.sense.areas.likely();
        memory.certainty = if hedged.is_match(self.text()) { 0.6 } else { 1.0 };
        memory.importance = match memory.form {
            Form::Instruction => 0.9,
            Form::Constraint => 0.75 + 0.25 * self.clause.central,
            Form::Entry { .. } | Form::Item { .. } => 0.15,
            Form::Happening => 0.35 + 0.4 * self.clause.central,
            _ => 0.5 + 0.5 * self.clause.central,
        };
        memory.sources = vec![self.turn.source(self.clause.range.clone())];
        memory
    }

    pub fn finish(&self, intent: Intent, memory: Memory, confidence: f32) -> Result<Proposal> {
        let mut sense =
            Sense { text: self.reader.embedder.embed(&dates::without_iso(&memory.text))?, ..self.clause.sense.clone() };
        // "I can't stand it now" says nothing of its field; the clause that named "it" did.
        if let Some(earlier) =
            self.antecedents.sense.as_ref().filter(|_| self.marked(Mark::Thing).any(words::is_anaphor))
        {
            sense =
                Sense { text: sense.text, subject: earlier.subject.clone(), areas: earlier.areas.union(&sense.areas) };
        }
        let outranked = pattern!(r"(?i)\b(?:than|instead of) ([^,;.!]+)")
            .captures(self.text())
            .filter(|_| matches!(memory.form, Form::Taste { .. }));
        let old = self.marked(Mark::Old).map(phrase).chain(outranked.map(|found| phrase(&found[1]))).collect();
        Ok(Proposal {
            intent,
            note: Note::new(Memory { areas: sense.areas.likely(), ..memory }, sense),
            acts: self.clause.acts.clone(),
            confidence,
            old,
            target: None,
            around: Terms::of(
                self.turn.text(&(0..self.turn.message.text.floor_char_boundary(600).max(self.clause.sentence.end))),
            ),
        })
    }
}

/// `Some(true)` for "he" or "she", `Some(false)` for "it" or "that".
fn leading_pronoun(clause: &str) -> Option<bool> {
    let clause = words::fold(tidy(clause));
    let found =
        pattern!(r"^(?:(he|hes|she|shes|his|her|they|theyre|who)|it|its|thats|that is|which)\b").captures(&clause)?;
    Some(found.get(1).is_some())
}

/// Without the connectives and fillers at either end.
pub fn tidy(clause: &str) -> &str {
    let lead = pattern!(
        r"(?i)^(?:[\s,;:.!–—-]+|(?:and|but|so|also|oh|yeah|yes|yep|nope|ok|okay|btw|well|plus|because|cos|as|since|anyway|actually|honestly|though|right|fyi|remember(?: that)?)\b)*"
    );
    let tail = pattern!(r"(?i)(?:[\s,;:.!–—-]+|\b(?:btw|by the way|lol|tho|though|haha|fyi|and|but|so))*$");
    let clause = &clause[lead.find(clause).map_or(0, |lead| lead.end())..];
    &clause[..tail.find(clause).map_or(clause.len(), |tail| tail.start())]
}

/// A marked span without stray marks, quotes or a possessive ending.
pub fn phrase(span: &str) -> String {
    let bare = span.trim_matches(|c: char| c.is_whitespace() || "\"'‘’“”*_,.;:!?–—-".contains(c));
    let bare = bare.strip_suffix("'s").or_else(|| bare.strip_suffix("’s")).unwrap_or(bare);
    one_line(&pattern!(r"^(?:and|or|about|of|with|them|it) ").replace(&bare.replace(['*', '"', '“', '”'], ""), ""))
}
