//! Trains the reader's network on the tagged messages.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use candle_core::{D, DType, Device, Tensor, Var};
use candle_nn::ops::log_softmax;
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::prelude::*;
use strum::{EnumCount, VariantArray};

use super::corpus::{Tag, Tagged};
use super::{augment, is_held_out, percent};
use crate::domain::{Area, DIMENSIONS};
use crate::models::embedder::Embedder;
use crate::models::reader::network::{self, ClauseOutputs, Extent, FEATURES, Network, Noise, WordOutputs};
use crate::models::reader::{Act, Mark, SUBJECT_NAMES, SUBJECT_SHARPNESS, SUBJECT_VECTORS};
use crate::models::threads::in_parallel;
use crate::text::sentences;

const EPOCHS: usize = 9;
const BATCH: usize = 64;
const PEAK_RATE: f64 = 2e-3;
/// A subject gets a name in the shipped list once it has been used this often.
const SUBJECT_USES: usize = 4;

struct Sentence {
    features: Vec<f32>,
    marks: Vec<u32>,
    clauses: Vec<(Range<usize>, Tag)>,
}

struct Subjects {
    vectors: BTreeMap<String, Vec<f32>>,
    named: Vec<String>,
    /// The named subjects' vectors, one a row.
    table: Tensor,
}

struct Outputs<'a> {
    words: WordOutputs,
    clauses: ClauseOutputs,
    opens: Vec<f32>,
    marks: Vec<u32>,
    tags: Vec<&'a Tag>,
}

pub fn train(embedder: &Embedder, lines: &[String], out: &Path, rng: &mut StdRng) -> Result<()> {
    let (held_out, kept): (Vec<&String>, Vec<&String>) = lines.iter().partition(|line| is_held_out(line, 25));
    let variations = augment::variations(&kept, rng);
    let mut training = encode(embedder, &kept.into_iter().chain(&variations).collect::<Vec<_>>())?;
    let subjects = Subjects::of(embedder, &training)?;
    let (network, variables) = initialise(rng)?;
    let mut optimiser = AdamW::new(variables, ParamsAdamW { weight_decay: 0.05, ..Default::default() })?;
    let (steps, mut step) = (EPOCHS * training.len().div_ceil(BATCH), 0);
    let held_out = encode(embedder, &held_out)?;
    let mut dropout = SmallRng::from_rng(rng);
    for epoch in 1..=EPOCHS {
        training.shuffle(rng);
        for batch in training.chunks(BATCH) {
            step += 1;
            let progress = step as f64 / steps as f64;
            optimiser.set_learning_rate(PEAK_RATE * (progress / 0.04).min(1.0 - progress));
            let outputs = forward(&network, batch, &mut |tensor| drop_out(&tensor, &mut dropout))?;
            optimiser.backward_step(&loss(&outputs, &subjects)?)?;
        }
        eprintln!("reader, epoch {epoch} of {EPOCHS}: {}", measure(&network, &held_out)?);
    }
    let mut tensors =
        HashMap::from([(SUBJECT_NAMES.to_owned(), Tensor::new(subjects.named.join("\n").as_bytes(), &Device::Cpu)?)]);
    for (name, tensor) in network.0.into_iter().chain([(SUBJECT_VECTORS.to_owned(), subjects.table)]) {
        tensors.insert(name, tensor.to_dtype(DType::F16)?);
    }
    Ok(candle_core::safetensors::save(&tensors, out)?)
}

fn encode(embedder: &Embedder, lines: &[&String]) -> Result<Vec<Sentence>> {
    let encoded = in_parallel(lines, |line| {
        let tagged = Tagged::parse(line)?;
        sentences::split(&tagged.text)
            .into_iter()
            .map(|range| Sentence::new(embedder, &tagged, range))
            .collect::<Result<Vec<_>>>()
    })?;
    Ok(encoded.into_iter().flatten().collect())
}

impl Sentence {
    fn new(embedder: &Embedder, tagged: &Tagged, range: Range<usize>) -> Result<Self> {
        let text = &tagged.text[range.clone()];
        let (words, features) = network::featurise(text, &embedder.tokens(text)?);
        let (mut marks, mut clauses) = (Vec::new(), Vec::<(Range<usize>, Tag)>::new());
        for (index, word) in words.iter().enumerate() {
            let at = range.start + word.start;
            marks
                .push(tagged.marks.iter().find(|(_, span)| span.contains(&at)).map_or(Mark::Plain, |(mark, _)| *mark)
                    as u32);
            let tag = &tagged.tags[tagged.tags.partition_point(|tag| tag.start <= at) - 1];
            match clauses.last_mut() {
                // Where one aside ends and the next begins is of no use to anyone.
                Some((words, open)) if open.start == tag.start || (open.act == Act::Chat && tag.act == Act::Chat) => {
                    words.end += 1
                }
                _ => clauses.push((index..index + 1, tag.clone())),
            }
        }
        Ok(Self { features, marks, clauses })
    }
}

impl Subjects {
    fn of(embedder: &Embedder, sentences: &[Sentence]) -> Result<Self> {
        let mut uses: BTreeMap<&String, usize> = BTreeMap::new();
        for subject in
            sentences.iter().flat_map(|sentence| &sentence.clauses).filter_map(|(_, tag)| tag.subject.as_ref())
        {
            *uses.entry(subject).or_default() += 1;
        }
        let vectors = uses.keys().map(|&name| Ok((name.clone(), embedder.embed(name)?.values().collect())));
        let vectors: BTreeMap<String, Vec<f32>> = vectors.collect::<Result<_>>()?;
        let named: Vec<String> =
            uses.into_iter().filter(|(_, uses)| *uses >= SUBJECT_USES).map(|(name, _)| name.clone()).collect();
        let rows = named.iter().flat_map(|name| vectors[name].iter().copied());
        let table = Tensor::from_iter(rows, &Device::Cpu)?.reshape((named.len(), DIMENSIONS))?;
        Ok(Self { vectors, named, table })
    }

    /// Pulls each clause toward its subject's name, and away from the other named subjects.
    fn loss(&self, predicted: &Tensor, tags: &[&Tag]) -> Result<Tensor> {
        let (rows, targets): (Vec<u32>, Vec<&Vec<f32>>) = tags
            .iter()
            .enumerate()
            .filter_map(|(row, tag)| Some((row as u32, self.vectors.get(tag.subject.as_ref()?)?)))
            .unzip();
        if rows.is_empty() {
            return Ok(Tensor::new(0f32, &Device::Cpu)?);
        }
        let targets = Tensor::from_iter(targets.into_iter().flatten().copied(), &Device::Cpu)?
            .reshape((rows.len(), DIMENSIONS))?;
        let predicted = predicted.index_select(&Tensor::new(rows, &Device::Cpu)?, 0)?;
        let closeness = (&predicted * targets)?.sum_keepdim(1)?;
        let logits =
            (Tensor::cat(&[&closeness, &predicted.matmul(&self.table.t()?)?], 1)? * f64::from(SUBJECT_SHARPNESS))?;
        let contrast = log_softmax(&logits, 1)?.narrow(1, 0, 1)?.mean_all()?;
        Ok(((contrast * -0.3)? - (closeness.mean_all()? * 2.0)?)?)
    }
}

/// Candle's own initialisers cannot be seeded on a CPU.
fn initialise(rng: &mut StdRng) -> Result<(Network, Vec<Var>)> {
    let mut variables = BTreeMap::new();
    for (name, inputs, outputs) in network::layers() {
        let bound = (1.5 / inputs as f32).sqrt();
        let weights = (0..inputs * outputs).map(|_| rng.random_range(-bound..bound)).collect();
        variables.insert(format!("{name}.weight"), Var::from_vec(weights, (inputs, outputs), &Device::Cpu)?);
        variables.insert(format!("{name}.bias"), Var::zeros(outputs, DType::F32, &Device::Cpu)?);
    }
    let network =
        Network(variables.iter().map(|(name, variable)| (name.clone(), variable.as_tensor().clone())).collect());
    Ok((network, variables.into_values().collect()))
}

fn drop_out(tensor: &Tensor, rng: &mut SmallRng) -> candle_core::Result<Tensor> {
    const DROPPED: u8 = 48;
    let mut draws = vec![0; tensor.elem_count()];
    rng.fill_bytes(&mut draws);
    let mask =
        draws.into_iter().map(|draw| f32::from(draw >= DROPPED) * 256.0 / (256.0 - f32::from(DROPPED))).collect();
    tensor * Tensor::from_vec(mask, tensor.shape(), &Device::Cpu)?
}

fn forward<'a>(network: &Network, batch: &'a [Sentence], noise: Noise) -> Result<Outputs<'a>> {
    let (mut features, mut marks, mut sentences, mut extents, mut tags) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for sentence in batch {
        let rows = marks.len()..marks.len() + sentence.marks.len();
        features.extend_from_slice(&sentence.features);
        marks.extend_from_slice(&sentence.marks);
        for (words, tag) in &sentence.clauses {
            extents.push(Extent { clause: rows.start + words.start..rows.start + words.end, sentence: rows.clone() });
            tags.push(tag);
        }
        sentences.push(rows);
    }
    let mut opens = vec![0.0; marks.len()];
    extents.iter().for_each(|extent| opens[extent.clause.start] = 1.0);
    let features = noise(Tensor::from_vec(features, (marks.len(), FEATURES), &Device::Cpu)?)?;
    let words = network.words(features, &sentences, noise)?;
    Ok(Outputs { clauses: network.clauses(&words, &extents, noise)?, words, opens, marks, tags })
}

fn loss(outputs: &Outputs, subjects: &Subjects) -> Result<Tensor> {
    let Outputs { words, clauses, tags, .. } = outputs;
    let column = |values: Vec<f32>| Tensor::new(values, &Device::Cpu)?.unsqueeze(1);
    let acts = Tensor::from_iter(tags.iter().map(|tag| tag.act as u32), &Device::Cpu)?;
    let act_logs = log_softmax(&clauses.acts, 1)?;
    // Smoothing keeps the probabilities honest on wording that was never seen.
    let act = ((candle_nn::loss::nll(&act_logs, &acts)? * 0.97)? - (act_logs.mean_all()? * 0.03)?)?;
    let marks = candle_nn::loss::cross_entropy(&words.marks, &Tensor::new(outputs.marks.as_slice(), &Device::Cpu)?)?;
    let opens = binary_loss(&words.opens, &column(outputs.opens.clone())?)?.mean_all()?;
    let central =
        binary_loss(&clauses.central, &column(tags.iter().map(|tag| f32::from(tag.central)).collect())?)?.mean_all()?;
    let areas = tags.iter().flat_map(|tag| Area::VARIANTS.iter().map(|area| f32::from(tag.areas.contains(area))));
    let areas = Tensor::from_iter(areas, &Device::Cpu)?.reshape((tags.len(), Area::COUNT))?;
    let labelled = column(tags.iter().map(|tag| f32::from(!tag.areas.is_empty())).collect())?;
    let areas = binary_loss(&clauses.areas, &areas)?.broadcast_mul(&labelled)?.mean_all()?;
    Ok((act
        + (marks * 3.0)?
        + (opens * 5.0)?
        + (central * 0.5)?
        + (areas * 12.0)?
        + subjects.loss(&clauses.subject, tags)?)?)
}

/// Binary cross-entropy in the form that does not overflow.
fn binary_loss(logits: &Tensor, targets: &Tensor) -> Result<Tensor> {
    Ok((logits.relu()? - (logits * targets)? + (logits.abs()?.neg()?.exp()? + 1.0)?.log()?)?)
}

fn measure(network: &Network, held_out: &[Sentence]) -> Result<String> {
    let (mut acts, mut worth, mut areas, mut marks, mut opens) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for batch in held_out.chunks(BATCH) {
        let outputs = forward(network, batch, &mut Ok)?;
        let best = |logits: &Tensor| logits.argmax(D::Minus1)?.to_vec1::<u32>();
        for ((act, area), tag) in
            best(&outputs.clauses.acts)?.into_iter().zip(best(&outputs.clauses.areas)?).zip(&outputs.tags)
        {
            acts.push(act == tag.act as u32);
            worth.push(Act::VARIANTS[act as usize].is_remembered() == tag.act.is_remembered());
            areas.extend((!tag.areas.is_empty()).then(|| tag.areas.contains(&Area::VARIANTS[area as usize])));
        }
        let marked = best(&outputs.words.marks)?.into_iter().zip(outputs.marks).filter(|pair| *pair != (0, 0));
        marks.extend(marked.map(|(said, truth)| said == truth));
        let cuts = outputs.words.opens.flatten_all()?.to_vec1::<f32>()?.into_iter().zip(outputs.opens);
        opens.extend(
            cuts.filter(|(said, truth)| *said > 0.0 || *truth > 0.0).map(|(said, truth)| (said > 0.0) == (truth > 0.0)),
        );
    }
    let [act, worth, area, mark, open] = [&acts, &worth, &areas, &marks, &opens].map(|right| percent(right));
    Ok(format!(
        "on {} held-out clauses: act {act}, worth keeping {worth}, area {area}, marked words {mark}, clause starts {open}",
        acts.len()
    ))
}
