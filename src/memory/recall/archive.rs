//! Ranks archived messages by words and vectors together, and by where each stands in its conversation.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Recaller;
use crate::domain::{Id, Message, Provenance, Vector};
use crate::memory::cards::Tag;
use crate::store::Seq;
use crate::text::dates::{Lean, Period};
use crate::text::words::Terms;
use crate::text::{pattern, secrets};

/// Candidates taken from each index, beyond the number asked for.
const CANDIDATES: usize = 100;
const MOST_TERMS: usize = 24;
/// People tell of a thing up to this many days after it happened.
const TOLD_WITHIN_DAYS: i64 = 7;

pub struct Hit {
    pub message: Message,
    /// Without whatever has been forgotten.
    pub text: String,
    pub score: f32,
    pub cosine: f32,
}

/// The query, with dates and speakers' names taken out of its words, since messages seldom hold either.
struct Wanted {
    terms: Terms,
    vector: Option<Vector>,
    speaker: Option<String>,
    periods: Vec<Period>,
    asks_when: bool,
}

/// What the two indexes say of the query.
struct Evidence {
    /// BM25, as a share of the best.
    words: BTreeMap<Seq, f32>,
    cosines: BTreeMap<Seq, f32>,
    /// The mean and deviation of the cosine over the archive. Scores are fused in deviations; fusing ranks did worse than words alone.
    spread: (f32, f32),
    /// For each term, its share of the query's weight and the messages that have it.
    postings: Vec<(f32, HashSet<Seq>)>,
}

impl Evidence {
    fn meaning(&self, seq: Seq) -> f32 {
        self.cosines.get(&seq).map_or(0.0, |cosine| (cosine - self.spread.0) / self.spread.1)
    }

    fn wording(&self, seq: Seq) -> f32 {
        self.words.get(&seq).copied().unwrap_or(0.0)
    }

    /// What a message has to lend to those around it.
    fn strength(&self, seq: Seq) -> f32 {
        (4.0 * self.wording(seq) + self.meaning(seq) - 0.2).max(0.0)
    }

    /// The share of the query that these messages hold between them.
    fn coverage(&self, seqs: &[Seq]) -> f32 {
        self.postings
            .iter()
            .filter(|(_, holders)| seqs.iter().any(|seq| holders.contains(seq)))
            .map(|(weight, _)| weight)
            .sum()
    }
}

impl Recaller<'_> {
    /// The newest messages of `own_session`, which it is asked in, may be left out.
    pub fn search_archive(&self, text: &str, limit: usize, own_session: Option<Id>) -> Result<Vec<Hit>> {
        self.store.index_words_outside(self.txn, own_session)?;
        let (wanted, depth) = (self.wanted(text)?, limit.min(10_000) + CANDIDATES);
        let evidence = self.evidence(&wanted, depth)?;
        let mut hits = Vec::new();
        for (session, seeds) in self.candidates(&wanted, &evidence, depth)? {
            if self.view.leaves_machine && self.view.bank.provenance(session) == Provenance::DoNotRemember {
                continue;
            }
            let turns = self.store.turns(self.txn, session)?;
            let of_session = 0.2 * turns.iter().map(|&seq| evidence.strength(seq)).fold(0.0, f32::max)
                + 0.9 * evidence.coverage(&turns);
            let mut asked_before = false;
            for (place, &seq) in turns.iter().enumerate() {
                // Without vectors to rank them, messages that merely stand near a match are noise.
                let reach = if wanted.vector.is_some() { 2 } else { 0 };
                let near_seed = turns[place.saturating_sub(reach)..turns.len().min(place + reach + 1)]
                    .iter()
                    .any(|seq| seeds.contains(seq));
                let message = if near_seed || seeds.is_empty() { self.store.message(self.txn, seq)? } else { None };
                let follows_question = std::mem::replace(
                    &mut asked_before,
                    message.as_ref().is_some_and(|message| message.text.contains('?')),
                );
                let Some(message) = message.filter(|message| message.at.timestamp() <= self.view.now.instant) else {
                    continue;
                };
                let Some(text) = self.remaining_text(&message, &wanted) else { continue };
                let lent = |offset: isize| {
                    place
                        .checked_add_signed(offset)
                        .and_then(|place| turns.get(place))
                        .map_or(0.0, |&seq| evidence.strength(seq))
                };
                let own = 1.4 * evidence.wording(seq) + 0.55 * evidence.meaning(seq);
                // The answer to a matching question, and the same speaker's turns on either side.
                let around = 0.2 * lent(-1) * f32::from(follows_question)
                    + 0.1 * (lent(-2) + lent(2))
                    + 2.0 * evidence.coverage(&turns[place.saturating_sub(2)..turns.len().min(place + 2)]);
                let score = own + around + of_session + prior(&message, place, &wanted);
                hits.push(Hit { cosine: evidence.cosines.get(&seq).copied().unwrap_or(0.0), message, text, score });
            }
        }
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(limit);
        Ok(hits)
    }

    fn wanted(&self, query: &str) -> Result<Wanted> {
        let calendar = self.view.calendar(Lean::Past);
        let (mut text, mut terms) = (calendar.strip(query), Terms::of(&calendar.strip(query)));
        let mut names = BTreeSet::new();
        let count = self.store.message_count(self.txn)?;
        for seq in (0..count).step_by((count as usize / 64) | 1) {
            names.extend(
                self.store
                    .message(self.txn, seq)?
                    .and_then(|message| message.name)
                    .filter(|name| Terms::of(name).is_within(&terms)),
            );
        }
        for name in &names {
            // People write "my dog", not "Mira's dog".
            let (subject, owner) = if names.len() == 1 { ("I", "my") } else { ("we", "our") };
            text = text.replace(&format!("{name}'s"), owner).replace(name, subject);
            terms = terms.without(&Terms::of(name));
        }
        let retriever = self.retriever.filter(|_| !query.trim().is_empty());
        let length = self.store.embedder(self.txn)?.1;
        Ok(Wanted {
            terms: if terms.is_empty() { Terms::of(query) } else { terms },
            // With an embedding server down, words still find most of it.
            vector: retriever
                .and_then(|retriever| retriever.embed(&[&secrets::mask(&text).0]).ok()?.pop())
                .filter(|vector| vector.as_bytes().len() == length),
            speaker: names.first().cloned().filter(|_| names.len() == 1),
            periods: calendar
                .periods(query)
                .into_iter()
                .map(|period| Period { last: period.last.saturating_add(TOLD_WITHIN_DAYS.days()), ..period })
                .collect(),
            asks_when: pattern!(r"(?i)^\W*(?:when|how long)\b").is_match(query),
        })
    }

    fn evidence(&self, wanted: &Wanted, depth: usize) -> Result<Evidence> {
        let terms: Vec<&str> = wanted.terms.iter().map(String::as_str).take(MOST_TERMS).collect();
        let words = self.store.matching(self.txn, &terms, 2 * depth)?;
        let best = words.first().map_or(1.0, |(_, score)| *score);
        let mut postings = Vec::new();
        for term in terms {
            let holders = self.store.matching(self.txn, &[term], 1000)?;
            postings
                .extend(holders.first().map(|(_, weight)| (*weight, holders.iter().map(|(seq, _)| *seq).collect())));
        }
        let total: f32 = postings.iter().map(|(weight, _)| weight).sum();
        postings.iter_mut().for_each(|(weight, _)| *weight /= total);
        let (mut cosines, mut sample) = (BTreeMap::new(), vec![0.0, 0.2]);
        if let Some(vector) = &wanted.vector {
            cosines = self.store.nearest(self.txn, vector)?;
            let count = self.store.vector_count(self.txn)?;
            for seq in (0..count).step_by((count as usize / 256) | 1) {
                sample.extend(self.store.similarity(self.txn, seq, vector)?);
            }
            for &(seq, _) in &words {
                cosines.extend(self.store.similarity(self.txn, seq, vector)?.map(|cosine| (seq, cosine)));
            }
        }
        let mean = sample.iter().sum::<f32>() / sample.len() as f32;
        let deviation = (sample.iter().map(|cosine| (cosine - mean).powi(2)).sum::<f32>() / sample.len() as f32).sqrt();
        Ok(Evidence {
            words: words.into_iter().map(|(seq, score)| (seq, score / best)).collect(),
            cosines,
            spread: (mean, deviation.max(0.05)),
            postings,
        })
    }

    /// The best messages by session. A session from the very days asked about is a candidate whole, shown by an empty set.
    fn candidates(&self, wanted: &Wanted, evidence: &Evidence, depth: usize) -> Result<BTreeMap<Id, BTreeSet<Seq>>> {
        let mut seeds: Vec<Seq> = evidence
            .words
            .keys()
            .chain(evidence.cosines.keys())
            .copied()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        seeds.sort_by_cached_key(|&seq| -(1000.0 * (4.0 * evidence.wording(seq) + evidence.meaning(seq))) as i32);
        let mut sessions: BTreeMap<Id, BTreeSet<Seq>> = BTreeMap::new();
        let mut taken = 0;
        for seq in seeds {
            let Some(message) =
                self.store.message(self.txn, seq)?.filter(|message| message.at.timestamp() <= self.view.now.instant)
            else {
                continue;
            };
            sessions.entry(message.session).or_default().insert(seq);
            taken += 1;
            if taken == depth {
                break;
            }
        }
        let mut dated = BTreeSet::new();
        for period in &wanted.periods {
            // The catalogue goes by the instant, and a session's day by its own time zone.
            let instant = |date: Date| Some(date.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp().as_microsecond());
            let (first, last) = (period.first.saturating_sub(1.day()), period.last.saturating_add(2.days()));
            let around = instant(first).unwrap_or(i64::MIN)..=instant(last).unwrap_or(i64::MAX);
            for id in self.archive().tagged_within(Tag::Session, around, 200)? {
                let session = self.store.tables.sessions.get(self.txn, id)?;
                dated.extend(session.filter(|session| period.contains(session.started.date())).map(|_| id));
            }
        }
        sessions.extend(dated.into_iter().take(12).map(|id| (id, BTreeSet::new())));
        Ok(sessions)
    }

    /// The message without its forgotten parts, or `None` if only they made it match.
    fn remaining_text(&self, message: &Message, wanted: &Wanted) -> Option<String> {
        Some(self.view.bank.redacted(message, self.view.leaves_machine))
            .filter(|text| *text == message.text || Terms::of(text).shared(&wanted.terms) > 0)
    }
}

/// How likely a message is to hold an answer, whatever its words: news comes early, at length, dated, and not as a question.
fn prior(message: &Message, place: usize, wanted: &Wanted) -> f32 {
    let dated = pattern!(r"(?i)(?-u:\b)(?:yesterday|today|tomorrow|ago|recently|(?:last|next|this) (?:night|week|weekend|month|year|[a-z]+day))(?-u:\b)").is_match(&message.text);
    let signals = [
        (2.5, wanted.speaker.is_some() && wanted.speaker == message.name),
        (4.0, wanted.periods.iter().any(|period| period.contains(message.at.date()))),
        (if wanted.asks_when { 1.8 } else { 0.5 }, dated),
        (-0.6, message.text.trim_end().ends_with('?')),
    ];
    let length = 0.4 * (1.0 + message.text.len().min(400) as f32 / 11.0).ln();
    signals.into_iter().map(|(weight, holds)| weight * f32::from(holds)).sum::<f32>()
        + length
        + 1.2 / (1.0 + place as f32 / 3.0)
}
