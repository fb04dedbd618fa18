//! The reader's network: dilated convolutions over the embedder's word vectors, then heads for words and for clauses.
//!
//! Training and reading share this code. Sentences are packed end to end, so no row is padding.

use std::collections::BTreeMap;
use std::ops::Range;

use candle_core::{Device, Error, Result, Tensor};
use strum::EnumCount;

use super::labels::{Act, Mark};
use crate::domain::{Area, DIMENSIONS};
use crate::models::embedder::{LAYERS, Tokens};
use crate::text::{sentences, words};

const SHAPES: usize = 8;
pub const FEATURES: usize = LAYERS * DIMENSIONS + SHAPES;
const WIDTH: usize = 160;
const CLAUSE_WIDTH: usize = 256;
const DILATIONS: [usize; 4] = [1, 2, 4, 1];
/// A word's outputs: whether it opens a clause, its weight in the clause, and its mark.
const WORD_OUTPUTS: usize = 2 + Mark::COUNT;

/// Every linear layer's name, inputs and outputs.
pub fn layers() -> Vec<(String, usize, usize)> {
    let fixed = [
        ("input", FEATURES, WIDTH),
        ("word", WIDTH, WORD_OUTPUTS),
        ("clause", 3 * WIDTH + DIMENSIONS, CLAUSE_WIDTH),
        ("act", CLAUSE_WIDTH, Act::COUNT + 1),
        ("topic", CLAUSE_WIDTH + DIMENSIONS, Area::COUNT + DIMENSIONS),
    ];
    let convolutions = (0..DILATIONS.len()).map(|index| (format!("convolution{index}"), 3 * WIDTH, WIDTH));
    fixed.into_iter().map(|(name, inputs, outputs)| (name.to_owned(), inputs, outputs)).chain(convolutions).collect()
}

/// A sentence's words, and one row of features for each: its tokens' mean in every layer, and its shape.
pub fn featurise(sentence: &str, tokens: &Tokens) -> (Vec<Range<usize>>, Vec<f32>) {
    let words = words::split(sentence);
    let quotations = sentences::quotations(sentence);
    let mut rows = vec![0.0; words.len() * FEATURES];
    for (index, (word, row)) in words.iter().zip(rows.chunks_exact_mut(FEATURES)).enumerate() {
        let own: Vec<usize> = (0..tokens.offsets.len())
            .filter(|&at| tokens.offsets[at].0 < word.end && word.start < tokens.offsets[at].1)
            .collect();
        for (layer, cells) in tokens.layers.iter().zip(row.chunks_exact_mut(DIMENSIONS)) {
            for token in &own {
                cells
                    .iter_mut()
                    .zip(&layer[token * DIMENSIONS..])
                    .for_each(|(cell, value)| *cell += value / own.len() as f32);
            }
        }
        let text = &sentence[word.clone()];
        let shapes: [bool; SHAPES] = [
            index > 0 && text.starts_with(char::is_uppercase) && !words::is_function_word(&words::fold(text)),
            text.contains(|c: char| c.is_ascii_digit()),
            own.len() > 1,
            quotations.iter().any(|quotation| quotation.contains(&word.start)),
            index == 0,
            index + 1 == words.len(),
            sentence.ends_with('?'),
            sentence.starts_with(char::is_lowercase),
        ];
        row[FEATURES - SHAPES..].copy_from_slice(&shapes.map(|shape| 2.0 * f32::from(shape)));
    }
    (words, rows)
}

/// Dropout while training, and nothing while reading.
pub type Noise<'a> = &'a mut dyn FnMut(Tensor) -> Result<Tensor>;

pub struct Network(pub BTreeMap<String, Tensor>);

pub struct WordOutputs {
    features: Tensor,
    states: Tensor,
    attention: Tensor,
    /// Logits, like all that follow.
    pub opens: Tensor,
    pub marks: Tensor,
}

pub struct ClauseOutputs {
    pub acts: Tensor,
    pub central: Tensor,
    pub areas: Tensor,
    /// A direction in the embedder's space, near the name of the clause's subject.
    pub subject: Tensor,
}

/// A clause and its sentence, as rows of the packed words.
pub struct Extent {
    pub clause: Range<usize>,
    pub sentence: Range<usize>,
}

impl Network {
    pub fn words(&self, features: Tensor, sentences: &[Range<usize>], noise: Noise) -> Result<WordOutputs> {
        let rows = features.dim(0)?;
        let mut states = noise(self.linear("input", &features)?.relu()?)?;
        for (index, dilation) in DILATIONS.into_iter().enumerate() {
            // A neighbour outside the sentence is the extra row of zeros.
            let neighbours = sentences.iter().flat_map(|sentence| {
                sentence.clone().flat_map(move |row| {
                    [row.wrapping_sub(dilation), row, row + dilation]
                        .map(|at| if sentence.contains(&at) { at } else { rows } as u32)
                })
            });
            let windows =
                states.pad_with_zeros(0, 0, 1)?.index_select(&Tensor::from_iter(neighbours, &Device::Cpu)?, 0)?;
            let update = self.linear(&format!("convolution{index}"), &windows.reshape((rows, 3 * WIDTH))?)?.relu()?;
            states = (states + noise(update)?)?;
        }
        let outputs = self.linear("word", &states)?;
        Ok(WordOutputs {
            attention: (outputs.narrow(1, 1, 1)?.tanh()? * 3.0)?.exp()?,
            opens: outputs.narrow(1, 0, 1)?,
            marks: outputs.narrow(1, 2, Mark::COUNT)?,
            features,
            states,
        })
    }

    pub fn clauses(&self, words: &WordOutputs, extents: &[Extent], noise: Noise) -> Result<ClauseOutputs> {
        let rows = words.states.dim(0)?;
        let averaging = |pick: fn(&Extent) -> &Range<usize>| {
            let mut weights = vec![0.0; extents.len() * rows];
            for (range, row) in extents.iter().map(pick).zip(weights.chunks_exact_mut(rows)) {
                row[range.clone()].fill(1.0 / range.len() as f32);
            }
            Tensor::from_vec(weights, (extents.len(), rows), &Device::Cpu)
        };
        let (clause, sentence) = (averaging(|extent| &extent.clause)?, averaging(|extent| &extent.sentence)?);
        let attended = clause
            .matmul(&words.states.broadcast_mul(&words.attention)?)?
            .broadcast_div(&clause.matmul(&words.attention)?)?;
        let meaning = clause.matmul(&words.features.narrow(1, (LAYERS - 1) * DIMENSIONS, DIMENSIONS)?.contiguous()?)?;
        let pooled =
            Tensor::cat(&[&attended, &clause.matmul(&words.states)?, &sentence.matmul(&words.states)?, &meaning], 1)?;
        let hidden = self.linear("clause", &noise(pooled)?)?.relu()?;
        let hidden = noise(hidden)?;
        let acts = self.linear("act", &hidden)?;
        let topic = self.linear("topic", &Tensor::cat(&[&hidden, &meaning], 1)?)?;
        let subject = (topic.narrow(1, Area::COUNT, DIMENSIONS)? + meaning)?;
        Ok(ClauseOutputs {
            central: acts.narrow(1, Act::COUNT, 1)?,
            acts: acts.narrow(1, 0, Act::COUNT)?,
            areas: topic.narrow(1, 0, Area::COUNT)?,
            subject: subject.broadcast_div(&(subject.sqr()?.sum_keepdim(1)? + 1e-6)?.sqrt()?)?,
        })
    }

    fn linear(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let part = |part: &str| {
            self.0.get(&format!("{name}.{part}")).ok_or_else(|| Error::msg(format!("the reader has no {name}.{part}")))
        };
        input.matmul(part("weight")?)?.broadcast_add(part("bias")?)
    }
}
