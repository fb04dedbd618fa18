//! Working documents. Once the user is dictating one, their sentences are its items and not facts of their life.

use std::ops::Range;

use anyhow::Result;

use super::site::{Site, phrase, tidy};
use crate::domain::{Form, Id, Memory};
use crate::memory::learn::{Intent, Proposal, Transcript};
use crate::models::reader::{Act, Clause, Mark};
use crate::text::words::Terms;
use crate::text::{amounts, pattern, sentences, shorten};

const EDITS: [Act; 2] = [Act::Put, Act::Cut];

#[derive(Default)]
pub struct Dictation {
    /// Whether the session has both a document and an edit. One alone is too easily something else.
    expected: bool,
    stage: Stage,
    /// The sentence last dealt with, whose other clauses are passed over.
    taken: Option<(Id, Range<usize>)>,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Closed,
    /// The user has said that they want to work on a document, but not yet which.
    Untitled,
    Open,
}

impl Dictation {
    pub fn of(transcript: &Transcript) -> Self {
        let most = |acts: &[Act]| transcript.substance().map(|(_, clause)| clause.acts.any(acts)).fold(0.0, f32::max);
        let announced = transcript
            .turns
            .iter()
            .any(|turn| turn.clauses.iter().any(|clause| announces(turn.text(&clause.sentence), clause)));
        Self { expected: announced && most(&EDITS) > 0.6, ..Self::default() }
    }

    /// The clause's proposals, or `None` if it is no part of a document.
    pub fn take(&mut self, site: &Site) -> Result<Option<Vec<Proposal>>> {
        let place = (site.turn.message.id, site.clause.sentence.clone());
        if self.taken.as_ref() == Some(&place) {
            return Ok(Some(Vec::new()));
        }
        let rest = Sentence::from(site);
        let edits = rest.share(&EDITS);
        let names_one = site.clause.acts.of(Act::Doc) > 0.4;
        let opens = match self.stage {
            Stage::Closed => announces(rest.text(), site.clause),
            Stage::Untitled => names_one,
            Stage::Open => site.clause.acts.of(Act::Doc) > 0.8 && !rest.quotations().is_empty(),
        };
        if self.expected && opens {
            let title = rest.title().filter(|_| names_one || !rest.quotations().is_empty());
            self.taken = Some(place).filter(|_| edits < 0.3 || !names_one);
            return self.open(site, title).map(Some);
        }
        let mut proposals = Vec::new();
        match self.stage {
            // An edit that names its own document: "put the tent pegs on the packing list".
            Stage::Closed
                if site.clause.acts.any(&EDITS) > 0.6
                    && rest.part().is_some_and(|part| is_document(&part) && !part.contains("do")) =>
            {
                proposals = self.open(site, rest.part())?
            }
            Stage::Closed => return Ok(None),
            _ if site.clause.acts.any(&[Act::Log, Act::Like, Act::Dislike, Act::Need, Act::Forget]) > 0.9 => {
                return Ok(None);
            }
            _ if (rest.share_of_talk() > 0.6 && (rest.text().ends_with('?') || Terms::of(rest.text()).len() < 8))
                || (rest.share(&[Act::Doc]) > 0.5 && rest.content_length() < 4 && rest.quotations().is_empty()) =>
            {
                return Ok(Some(Vec::new()));
            }
            _ if is_sign_off(rest.text()) => return Ok(Some(Vec::new())),
            Stage::Untitled => proposals = self.open(site, rest.title().or_else(|| Some(shorten(rest.text(), 120))))?,
            Stage::Open => {}
        }
        if !self.expected {
            self.stage = Stage::Closed;
        }
        self.taken = Some(place);
        proposals.extend(rest.edits()?);
        Ok(Some(proposals))
    }

    fn open(&mut self, site: &Site, title: Option<String>) -> Result<Vec<Proposal>> {
        self.stage = if title.is_some() { Stage::Open } else { Stage::Untitled };
        let document = |title: String| Memory {
            value: Some(title.clone()),
            about: None,
            subject: None,
            ..site.draft(Form::Document, title, usize::MAX)
        };
        title.map(|title| site.finish(Intent::Open, document(title), 0.95)).into_iter().collect()
    }
}

pub fn is_document(text: &str) -> bool {
    pattern!(r"(?i)\b(?:notes|minutes|agenda|proposal|e-?mail|letter|post|draft|document|doc|report|essay|speech|toast|cv|resume|list|plan|outline|brief|itinerary|memo)\b").is_match(text)
}

fn is_sign_off(sentence: &str) -> bool {
    pattern!(r"(?i)^(?:\w+, )?(?:that(?:['’]s| is| will be) (?:all|it|everything)|that covers|thanks|thank you|i appreciate)\b").is_match(sentence)
}

fn announces(sentence: &str, clause: &Clause) -> bool {
    let wants_work = clause.acts.any(&[Act::Doc, Act::Draft, Act::Put, Act::Cut, Act::Todo, Act::Advice]) > 0.5;
    clause.acts.of(Act::Doc) > 0.85 || (wants_work && is_document(sentence))
}

/// A sentence from one clause on. Items are long, and the reader's cuts inside them mean nothing.
struct Sentence<'a> {
    site: &'a Site<'a>,
    range: Range<usize>,
    clauses: Vec<&'a Clause>,
}

impl<'a> Sentence<'a> {
    fn from(site: &'a Site<'a>) -> Self {
        let range = site.clause.range.start..site.clause.sentence.end;
        Self {
            clauses: site.turn.clauses.iter().filter(|clause| range.contains(&clause.range.start)).collect(),
            site,
            range,
        }
    }

    fn text(&self) -> &str {
        self.site.turn.text(&self.range)
    }

    fn share(&self, acts: &[Act]) -> f32 {
        self.weighted(|clause| clause.acts.any(acts))
    }

    fn share_of_talk(&self) -> f32 {
        self.weighted(|clause| clause.acts.mass(|act| act == Act::Chat || act.is_question()))
    }

    fn weighted(&self, score: impl Fn(&Clause) -> f32) -> f32 {
        self.clauses.iter().map(|clause| score(clause) * clause.range.len() as f32).sum::<f32>()
            / self.range.len() as f32
    }

    /// From the first marked word to the last.
    fn span(&self, mark: Mark) -> Option<Range<usize>> {
        self.clauses.iter().flat_map(|clause| clause.marked(mark)).reduce(|first, last| first.start..last.end)
    }

    fn content_length(&self) -> usize {
        self.span(Mark::Thing).map_or(0, |span| Terms::of(self.site.turn.text(&span)).len())
    }

    /// Those that are not merely the name of a part.
    fn quotations(&self) -> Vec<String> {
        let text = self.text();
        let names_part = |range: &Range<usize>| {
            pattern!(r"(?i)\b(?:to|from|in|under|update|for) (?:the|my) $").is_match(&text[..range.start])
                && text[range.clone()].split_whitespace().count() <= 2
        };
        sentences::quotations(text)
            .into_iter()
            .filter(|range| !names_part(range))
            .map(|range| phrase(&text[range]))
            .collect()
    }

    fn title(&self) -> Option<String> {
        let marked = || self.span(Mark::Thing).map(|span| phrase(self.site.turn.text(&span)));
        let kind_alone = pattern!(
            r"(?i)^(?:(?:a|an|the|my|some|new|project|meeting|social|media|notes?|proposal|e-?mail|post|document|draft|content|information|details) ?)+$"
        );
        self.quotations()
            .into_iter()
            .max_by_key(String::len)
            .or_else(marked)
            .filter(|title| !kind_alone.is_match(title) && !Terms::of(title).is_empty())
    }

    fn part(&self) -> Option<String> {
        self.clauses
            .iter()
            .flat_map(|clause| clause.marked(Mark::Part))
            .next()
            .map(|span| phrase(self.site.turn.text(&span)).to_lowercase().replace('_', " "))
    }

    fn edits(&self) -> Result<Vec<Proposal>> {
        let (text, part, quoted) = (self.text(), self.part(), self.quotations());
        let unquoted = sentences::quotations(text).first().map_or(text, |quotation| &text[..quotation.start]);
        let commands = pattern!(r"(?i)^(?:\W*\w+\W){0,9}?\W*(?:add|put|stick|append|insert|to include|also include)\b")
            .is_match(unquoted)
            && (!quoted.is_empty() || !pattern!(r"(?i)^(?:the|our|we|it)\b").is_match(text));
        let revises = pattern!(
            r"(?i)\b(?:chang|updat|set|revert|revis|rais|increas|decreas|lower|reduc|adjust|correct|now|make)\w*\b"
        )
        .is_match(unquoted);
        let removes = pattern!(r"(?i)^(?:\W*\w+\W){0,7}?\W*(?:remove|delete|take out|cut|scrap)\b").is_match(unquoted)
            && !pattern!(r"(?i)^(?:the|our|we) ").is_match(text);
        // After a colon, all that follows is the content.
        let listed = text.split_once(": ").filter(|(lead, _)| lead.len() < 70).map(|(_, content)| phrase(content));
        let marked =
            || listed.clone().or_else(|| self.span(Mark::Thing).map(|span| phrase(self.site.turn.text(&span))));
        let content = if quoted.is_empty() { marked().into_iter().collect() } else { quoted.clone() };
        let labelled = |item: &str| part.as_ref().map_or(item.to_owned(), |part| format!("{part}: {item}"));
        let (intent, items) = match self.new_figure().filter(|_| {
            revises && quoted.is_empty() && (self.content_length() <= 6 || Terms::of(text).len() <= 12) && !commands
        }) {
            Some(figure) => (Intent::Set, vec![labelled(&figure)]),
            None if removes || self.share(&[Act::Cut]) > self.share(&[Act::Put]).max(0.5) => (Intent::Cut, content),
            None if commands && !content.is_empty() => {
                (Intent::Add, content.iter().map(|item| labelled(item)).collect())
            }
            None if self.span(Mark::Old).is_some() && revises => {
                (Intent::Set, content.last().map(|item| labelled(item)).into_iter().collect())
            }
            // Dictated content is kept whole, since a span that fell short would lose part of it.
            None if self.content_length() > 0 || Terms::of(text).len() > 5 => {
                (Intent::Add, vec![tidy(text).to_owned()])
            }
            None => (Intent::Add, Vec::new()),
        };
        let item = |(ordinal, item): (usize, String)| {
            let mut memory = self.site.draft(Form::Item { document: Id::default(), part: part.clone() }, item, ordinal);
            (memory.value, memory.about, memory.subject) = (None, None, None);
            memory.sources = vec![self.site.turn.source(self.range.clone())];
            self.site.finish(intent, memory, 0.95)
        };
        items.into_iter().enumerate().map(item).collect()
    }

    /// The amount after "to" or "now", as typed, or else the only one.
    fn new_figure(&self) -> Option<String> {
        let text = self.text();
        let found = amounts::find(text);
        let led = found
            .iter()
            .find(|amount| pattern!(r"(?i)\b(?:to|now|be|is|at) (?:be )?$").is_match(&text[..amount.range.start]));
        led.or(found.first().filter(|_| found.len() == 1)).map(|amount| text[amount.range.clone()].to_owned())
    }
}
