//! Trains the three comparing heads and the rewriter, on text that the reader has never been trained on.

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use rand::prelude::*;

use super::{is_held_out, percent};
use crate::domain::{Id, Message, Role};
use crate::memory::bank::Bank;
use crate::memory::heads::{self, Heads, Relation};
use crate::memory::learn::{Proposal, Turn, extract};
use crate::memory::note::Note;
use crate::memory::recall::grpo::{self, Exercise};
use crate::memory::recall::{Policy, Query, View};
use crate::models::mlp::{Example, Mlp, argmax};
use crate::models::reader::Reader;
use crate::models::threads::in_parallel;
use crate::settings::Settings;

type Lines = Vec<(String, String)>;

/// How many other blocks stand in for the rest of a person's memories.
const STRANGERS: usize = 40;
/// Two blocks this close in subject may really answer each other, so neither is the other's negative.
const SAME_SUBJECT: f32 = 0.7;

pub struct Block {
    was: Proposal,
    later: Vec<(Relation, Proposal)>,
    asks: Vec<Query>,
    held_out: bool,
}

fn today() -> ZonedDateTime {
    jiff::Timestamp::constant(1_780_000_000, 0).to_zoned_datetime(jiff::tz::TimeZone::UTC)
}

pub fn read_blocks(reader: &Reader, blocks: &[Lines]) -> Result<Vec<Block>> {
    let read = |text: &str| {
        let mut proposal = extract::on_request(reader, text, &today(), jiff::civil::Weekday::Monday)?
            .context("a statement is empty")?;
        proposal.note.memory.id = Id::default().child(text);
        anyhow::Ok(proposal)
    };
    in_parallel(blocks, |lines| {
        let keyed =
            |wanted: &'static str| lines.iter().filter(move |(key, _)| key == wanted).map(|(_, text)| text.as_str());
        let was = keyed("was").next().context("a block has no `was`")?;
        let relations = [("also", Relation::Coexists), ("same", Relation::Repeats), ("now", Relation::Replaces)];
        let later =
            relations.into_iter().flat_map(|(key, relation)| keyed(key).map(move |text| Ok((relation, read(text)?))));
        let asks = keyed("ask").map(|text| Query::read(Some(reader), text));
        Ok(Block {
            was: read(was)?,
            later: later.collect::<Result<_>>()?,
            asks: asks.collect::<Result<_>>()?,
            held_out: is_held_out(was, 6),
        })
    })
}

impl Block {
    fn notes(&self, relation: Relation) -> impl Iterator<Item = &Note> {
        self.later.iter().filter(move |(own, _)| *own == relation).map(|(_, proposal)| &proposal.note)
    }

    fn strangers<'a>(&self, blocks: &'a [Block], rng: &mut StdRng) -> Vec<&'a Note> {
        let own: Vec<&Note> = self.notes(Relation::Replaces).chain([&self.was.note]).collect();
        let differs =
            |other: &&Note| own.iter().all(|own| own.sense.subject.cosine(&other.sense.subject) < SAME_SUBJECT);
        blocks.sample(rng, STRANGERS).map(|block| &block.was.note).filter(differs).collect()
    }
}

pub fn train_heads(reader: &Reader, blocks: &[Block], conversations: &[Lines], rng: &mut StdRng) -> Result<Heads> {
    let (mut relations, mut relevances) = (Vec::new(), Vec::new());
    for block in blocks {
        let mut strangers = block.strangers(blocks, rng);
        for (relation, later) in &block.later {
            let example = |old: &Note, relation: Relation| {
                (
                    block.held_out,
                    Example {
                        features: heads::relation_features(old, &later.note, &later.acts),
                        class: relation as usize,
                    },
                )
            };
            relations.push(example(&block.was.note, *relation));
            if *relation == Relation::Replaces {
                relations.extend(
                    hardest(&mut strangers, |old| old.sense.subject.cosine(&later.note.sense.subject))
                        .map(|old| example(old, Relation::Coexists)),
                );
            }
        }
        for query in &block.asks {
            let example = |note: &Note, class| {
                (block.held_out, Example { features: heads::relevance_features(query, note), class })
            };
            relevances.extend(
                block
                    .notes(Relation::Replaces)
                    .chain(block.notes(Relation::Repeats))
                    .chain([&block.was.note])
                    .map(|note| example(note, 1)),
            );
            relevances.extend(block.notes(Relation::Coexists).map(|note| example(note, 0)));
            relevances.extend(
                hardest(&mut strangers, |note| note.sense.text.cosine(&query.sense.text)).map(|note| example(note, 0)),
            );
        }
    }
    let continuities = continuity_examples(reader, conversations)?;
    report_cosine_threshold(&continuities);
    Ok(Heads {
        relation: fit("relation", relations, 3, rng),
        relevance: fit("relevance", relevances, 2, rng),
        continuity: fit("continuity", continuities, 2, rng),
    })
}

/// The two closest, and two from further down.
fn hardest<'a>(notes: &mut [&'a Note], closeness: impl Fn(&Note) -> f32) -> impl Iterator<Item = &'a Note> {
    notes.sort_by(|a, b| closeness(b).total_cmp(&closeness(a)));
    [0, 1, 6, 20].map(|rank| notes.get(rank).copied()).into_iter().flatten()
}

fn continuity_examples(reader: &Reader, conversations: &[Lines]) -> Result<Vec<(bool, Example)>> {
    let examples = in_parallel(conversations, |lines| {
        let message = |text: &String| Message {
            id: Id::default(),
            session: Id::default(),
            role: Role::User,
            text: text.clone(),
            at: today(),
            name: None,
            source_id: None,
        };
        let turns = lines.iter().map(|(_, text)| Turn::read(reader, message(text))).collect::<Result<Vec<_>>>()?;
        let example = |(pair, (key, _)): (&[Turn], &(String, String))| Example {
            features: heads::continuity_features(&pair[0], &pair[1]),
            class: usize::from(key == "+"),
        };
        Ok(turns
            .windows(2)
            .zip(&lines[1..])
            .map(|pair| (is_held_out(&lines[0].1, 4), example(pair)))
            .collect::<Vec<_>>())
    })?;
    Ok(examples.into_iter().flatten().collect())
}

/// The baseline for the continuity head: the best threshold on its first feature, the cosine of the two messages.
fn report_cosine_threshold(examples: &[(bool, Example)]) {
    let right = |threshold: f32, held_out: bool| -> Vec<bool> {
        examples
            .iter()
            .filter(|(own, _)| *own == held_out)
            .map(|(_, example)| (example.features[0] >= threshold) == (example.class == 1))
            .collect()
    };
    let best = (0..100)
        .map(|step| step as f32 / 100.0)
        .max_by_key(|&threshold| right(threshold, false).into_iter().filter(|&right| right).count());
    eprintln!(
        "continuity by a cosine threshold: {} on the held-out pairs",
        percent(&right(best.unwrap_or_default(), true))
    );
}

fn fit(name: &str, examples: Vec<(bool, Example)>, classes: usize, rng: &mut StdRng) -> Mlp {
    let (held_out, training): (Vec<_>, Vec<_>) = examples.into_iter().partition(|(held_out, _)| *held_out);
    let head = Mlp::fit(&training.into_iter().map(|(_, example)| example).collect::<Vec<_>>(), classes, rng);
    let right: Vec<bool> =
        held_out.iter().map(|(_, example)| argmax(&head.probabilities(&example.features)) == example.class).collect();
    eprintln!("{name} head: {} on {} held-out pairs", percent(&right), right.len());
    head
}

/// Each question is asked of a bank that holds its block's answer among look-alikes and strangers.
pub fn train_rewriter(reader: &Reader, blocks: &[Block], rng: &mut StdRng) -> Result<Policy> {
    let settings = Settings::default();
    let cases: Vec<_> = blocks
        .iter()
        .flat_map(|block| block.asks.iter().map(move |query| (block, query)))
        .map(|(block, query)| (block, query, block.strangers(blocks, rng)))
        .collect();
    let exercises = in_parallel(&cases, |(block, query, strangers)| {
        let (answer, mut bank) = (block.notes(Relation::Replaces).next().unwrap_or(&block.was.note), Bank::default());
        block
            .notes(Relation::Coexists)
            .chain(strangers.iter().copied())
            .chain([answer])
            .for_each(|note| bank.put(note.clone()));
        let view = View { bank: &bank, settings: &settings, now: (&today()).into(), leaves_machine: false };
        Ok((block.held_out, Exercise::new(reader, query, view, &[answer.memory.id])?))
    })?;
    let (held_out, training): (Vec<_>, Vec<_>) = exercises.into_iter().partition(|(held_out, _)| *held_out);
    let [held_out, training] =
        [held_out, training].map(|part| part.into_iter().map(|(_, exercise)| exercise).collect::<Vec<_>>());
    let policy = grpo::train(&Policy::default(), &training, rng);
    let (without, with) = (grpo::mean_reward(None, &held_out), grpo::mean_reward(Some(&policy), &held_out));
    eprintln!(
        "rewriter: mean reward {with:.3} on {} held-out questions, against {without:.3} with no rewriting",
        held_out.len()
    );
    Ok(policy)
}
