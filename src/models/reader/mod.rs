//! The reader cuts a message into clauses and says what each one does, what it is about, and which words matter.

mod introduction;
pub mod labels;
pub mod network;

use std::ops::Range;

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use strum::VariantArray;

pub use self::labels::{Act, Acts, Areas, Mark};
use self::network::{Extent, FEATURES, Network};
use super::embedder::Embedder;
use super::hub::OnDownload;
use super::mlp::{argmax, sigmoid, softmax};
use crate::domain::Vector;
use crate::text::words::Terms;
use crate::text::{pattern, sentences};

const WEIGHTS: &[u8] = include_bytes!("../../../assets/weights/reader.safetensors");
/// The tensors in the weights file that hold the known subjects: their names, a line each, and their vectors.
pub const SUBJECT_NAMES: &str = "subject.names";
pub const SUBJECT_VECTORS: &str = "subject.vectors";
/// How sharply closeness to a known subject turns into probability.
pub const SUBJECT_SHARPNESS: f32 = 20.0;

/// Two words this close name the same thing.
pub const SYNONYM: f32 = 0.64;

/// The logit down to which a cut after a comma is tried.
const DOUBTFUL_CUT: f32 = -3.0;

pub struct Reader {
    pub embedder: Embedder,
    network: Network,
    subjects: Vec<(String, Vector)>,
}

/// What a text means, for comparing it with others.
#[derive(Clone, Debug, PartialEq)]
pub struct Sense {
    pub text: Vector,
    /// Near "car" for both "my Fiesta won't start" and "what do I drive?".
    pub subject: Vector,
    pub areas: Areas,
}

#[derive(Clone, Debug)]
pub struct Clause {
    /// In the bytes of the text that was read, like every range here.
    pub range: Range<usize>,
    pub sentence: Range<usize>,
    pub acts: Acts,
    /// The probability that it is central to who the person is, or to their safety.
    pub central: f32,
    /// Its text vector is that of the whole sentence.
    pub sense: Sense,
    pub marks: Vec<(Mark, Range<usize>)>,
    /// The likeliest thing, for acts that need one when no word was marked outright.
    pub best_thing: Option<Range<usize>>,
}

impl Clause {
    pub fn marked(&self, mark: Mark) -> impl Iterator<Item = Range<usize>> {
        self.marks.iter().filter(move |(own, _)| *own == mark).map(|(_, range)| range.clone())
    }

    pub fn act(&self) -> Act {
        self.acts.likeliest(|_| true)
    }
}

impl Reader {
    pub fn load(on_download: OnDownload) -> Result<Self> {
        Self::with_weights(Embedder::load(on_download)?, WEIGHTS)
    }

    pub fn with_weights(embedder: Embedder, weights: &[u8]) -> Result<Self> {
        let mut tensors = candle_core::safetensors::load_buffer(weights, &Device::Cpu)?;
        let mut take = |name| tensors.remove(name).context("the reader's weights lack their subjects");
        let names = String::from_utf8(take(SUBJECT_NAMES)?.to_vec1()?)?;
        let vectors = take(SUBJECT_VECTORS)?.to_dtype(DType::F32)?.to_vec2::<f32>()?;
        let subjects =
            names.lines().zip(vectors).map(|(name, vector)| (name.to_owned(), Vector::new(&vector))).collect();
        let tensors = tensors.into_iter().map(|(name, tensor)| Ok((name, tensor.to_dtype(DType::F32)?)));
        Ok(Self { embedder, network: Network(tensors.collect::<Result<_>>()?), subjects })
    }

    /// The clauses of the writer's own sentences; pasted material is passed over.
    pub fn read(&self, text: &str) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        for mut sentence in sentences::own(text) {
            if let Some((name, rest)) = self.introduction(text, &sentence)? {
                clauses.push(name);
                sentence = rest;
            }
            clauses.extend(self.read_sentence(text, sentence, true)?);
        }
        Ok(clauses)
    }

    /// The text as a single clause, or `None` if it has no words.
    pub fn read_whole(&self, text: &str) -> Result<Option<Clause>> {
        Ok(self.read_sentence(text, 0..text.floor_char_boundary(1500), false)?.pop())
    }

    /// The known subject that a subject vector stands for, and how surely.
    pub fn name_subject(&self, subject: &Vector) -> (&str, f32) {
        let logits: Vec<f32> =
            self.subjects.iter().map(|(_, known)| SUBJECT_SHARPNESS * known.cosine(subject)).collect();
        let best = argmax(&logits);
        self.subjects.get(best).map_or(("", 0.0), |(name, _)| (name, softmax(&logits)[best]))
    }

    /// The known subject that is the same word or a synonym of it: "fuel" for "petrol", and nothing for "diesel filters".
    pub fn usual_name(&self, word: &str) -> Result<Option<String>> {
        let (terms, vector) = (Terms::of(word), self.embedder.embed(word)?);
        let closeness =
            |(name, known): &(String, Vector)| if Terms::of(name) == terms { 1.0 } else { known.cosine(&vector) };
        let nearest = self.subjects.iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b)));
        Ok(nearest.filter(|subject| closeness(subject) >= SYNONYM).map(|(name, _)| name.clone()))
    }

    /// The usual name of a ledger category: the user's own word if that is a known subject, else the predicted one.
    pub fn name_category(&self, word: Option<&str>, predicted: &Vector) -> Result<Option<String>> {
        let terms = word.map(Terms::of).unwrap_or_default();
        if let Some((name, _)) = self.subjects.iter().find(|(name, _)| !terms.is_empty() && Terms::of(name) == terms) {
            return Ok(Some(name.clone()));
        }
        let own = word.map(|word| self.embedder.embed(word)).transpose()?;
        let blended = Vector::blend([(predicted, 1.0)].into_iter().chain(own.iter().map(|own| (own, 0.3))));
        let (name, sureness) = self.name_subject(blended.as_ref().unwrap_or(predicted));
        Ok((sureness > 0.2).then(|| name.to_owned()))
    }

    fn read_sentence(&self, text: &str, sentence: Range<usize>, cut: bool) -> Result<Vec<Clause>> {
        let tokens = self.embedder.tokens(&text[sentence.clone()])?;
        let (words, features) = network::featurise(&text[sentence.clone()], &tokens);
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let all = 0..words.len();
        let features = Tensor::from_vec(features, (words.len(), FEATURES), &Device::Cpu)?;
        let outputs = self.network.words(features, std::slice::from_ref(&all), &mut Ok)?;
        let opens = outputs.opens.flatten_all()?.to_vec1::<f32>()?;
        let marks: Vec<Vec<f32>> = outputs.marks.to_vec2::<f32>()?.iter().map(|logits| softmax(logits)).collect();
        let label = |starts: &[usize]| {
            let ends = starts.iter().skip(1).copied().chain([all.end]);
            let extents: Vec<Extent> = starts
                .iter()
                .zip(ends)
                .map(|(&start, end)| Extent { clause: start..end, sentence: all.clone() })
                .collect();
            self.network.clauses(&outputs, &extents, &mut Ok).map(|heads| (extents, heads))
        };
        // A doubtful cut after a comma is made only if it parts a question from something worth keeping.
        let needed =
            |word: usize| if &text[sentence.clone()][words[word - 1].clone()] == "," { DOUBTFUL_CUT } else { 0.0 };
        let may_open = |word: usize| {
            opens[word] > needed(word) && !parts_subject_from_verb(&text[sentence.clone()], words[word].start)
        };
        let tried: Vec<usize> = all.clone().filter(|&word| word == 0 || (cut && may_open(word))).collect();
        let (mut extents, mut heads) = label(&tried)?;
        let likeliest: Vec<Act> =
            heads.acts.to_vec2::<f32>()?.iter().map(|logits| Act::VARIANTS[argmax(logits)]).collect();
        let parts = |a: Act, b: Act| (a.is_question() && b.is_remembered()) || (a.is_remembered() && b.is_question());
        let stands =
            |index: &usize| *index == 0 || opens[tried[*index]] > 0.0 || parts(likeliest[index - 1], likeliest[*index]);
        let starts: Vec<usize> = (0..tried.len()).filter(stands).map(|index| tried[index]).collect();
        if starts != tried {
            (extents, heads) = label(&starts)?;
        }
        let [acts, central, areas, subjects] =
            [heads.acts, heads.central, heads.areas, heads.subject].map(|head| head.to_vec2::<f32>());
        let (acts, central, areas, subjects) = (acts?, central?, areas?, subjects?);
        let bytes =
            |run: Range<usize>| sentence.start + words[run.start].start..sentence.start + words[run.end - 1].end;
        let vector = tokens.sentence.clone();
        let clauses = extents.into_iter().enumerate().map(|(index, Extent { clause, .. })| Clause {
            range: bytes(clause.clone()),
            sentence: sentence.clone(),
            acts: Acts(softmax(&acts[index])),
            central: sigmoid(central[index][0]),
            sense: Sense {
                text: vector.clone(),
                subject: Vector::new(&subjects[index]),
                areas: Areas(std::array::from_fn(|area| (255.0 * sigmoid(areas[index][area])) as u8)),
            },
            marks: marked_runs(&marks, clause.clone()).into_iter().map(|(mark, run)| (mark, bytes(run))).collect(),
            best_thing: best_thing(&marks, clause).map(bytes),
        });
        Ok(clauses.collect())
    }
}

/// As a cut would in "my sister Amal | is vegan".
fn parts_subject_from_verb(sentence: &str, at: usize) -> bool {
    pattern!(r"^(?:is|are|has) ").is_match(&sentence[at..])
        && pattern!(r"^(?i:my|our) \w+(?: \p{Lu}\w+)? $").is_match(&sentence[..at])
}

fn marked_runs(marks: &[Vec<f32>], clause: Range<usize>) -> Vec<(Mark, Range<usize>)> {
    let mut runs: Vec<(Mark, Range<usize>)> = Vec::new();
    for word in clause {
        match (Mark::VARIANTS[argmax(&marks[word])], runs.last_mut()) {
            (Mark::Plain, _) => {}
            (mark, Some((open, run))) if *open == mark && run.end == word => run.end += 1,
            (mark, _) => runs.push((mark, word..word + 1)),
        }
    }
    runs
}

fn best_thing(marks: &[Vec<f32>], clause: Range<usize>) -> Option<Range<usize>> {
    let thing = |word: usize| marks[word][Mark::Thing as usize];
    let peak = clause.clone().max_by(|&a, &b| thing(a).total_cmp(&thing(b))).filter(|&peak| thing(peak) > 0.05)?;
    let near = |word: &usize| thing(*word) > 0.4 * thing(peak);
    Some((clause.start..=peak).rev().take_while(near).last()?..(peak..clause.end).take_while(near).last()? + 1)
}
