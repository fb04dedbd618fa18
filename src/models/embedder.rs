//! all-MiniLM-L6-v2 in rten.
//!
//! The model is int8, whose output depends on the other texts of a batch, so every text runs alone.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use rten::{Model, ModelOptions, NodeId};
use rten_tensor::{NdTensor, Tensor};
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::{OnDownload, Repository};
use crate::domain::{DIMENSIONS, Vector};

pub const NAME: &str = crate::domain::EMBEDDER;
const WEIGHTS: &str = "onnx/model_quantized.onnx";
const MAX_TOKENS: usize = 256;
/// More than the window can hold; it spares the tokenizer the rest of a long paste.
const MAX_BYTES: usize = 16 * MAX_TOKENS;
/// The last layer knows the topic; earlier ones still know the grammar, which the tagger needs.
const OUTPUTS: [&str; LAYERS] = [
    "/encoder/layer.0/output/LayerNorm/Add_1_output_0",
    "/encoder/layer.3/output/LayerNorm/Add_1_output_0",
    "last_hidden_state",
];
pub const LAYERS: usize = 3;
pub const MOST_RECENT: usize = 4096;

pub struct Embedder {
    model: Model,
    tokenizer: Tokenizer,
    inputs: Vec<NodeId>,
    outputs: Vec<NodeId>,
    /// A sentence that the reader has just read is often wanted again: as a message, a memory or a search.
    /// The older half goes when the newer is full.
    recent: Mutex<[HashMap<String, Vector>; 2]>,
}

pub struct Tokens {
    /// Byte offsets; empty for the markers at both ends.
    pub offsets: Vec<(usize, usize)>,
    /// For each layer, one row a token.
    pub layers: Vec<Vec<f32>>,
    pub sentence: Vector,
}

fn mean(rows: &[f32]) -> Vector {
    let mut sum = [0.0; DIMENSIONS];
    for row in rows.chunks_exact(DIMENSIONS) {
        sum.iter_mut().zip(row).for_each(|(total, value)| *total += value);
    }
    Vector::new(&sum)
}

impl Embedder {
    pub fn load(on_download: OnDownload) -> Result<Self> {
        let repository = Repository::new(NAME, on_download);
        let (weights, vocabulary) = (repository.file(WEIGHTS)?, repository.file("tokenizer.json")?);
        let damaged = |path: &std::path::Path| format!("{} is damaged; delete it to download it again", path.display());
        let (model, tokenizer) = rten::thread_pool().run(|| {
            rayon::join(
                || ModelOptions::with_all_ops().prepack_weights(true).load_file(&weights),
                || Tokenizer::from_file(&vocabulary),
            )
        });
        let model = model.with_context(|| damaged(&weights))?;
        let mut tokenizer = tokenizer.map_err(|error| anyhow!(error)).with_context(|| damaged(&vocabulary))?;
        // The file pads and cuts to 128 tokens.
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        let nodes = |names: [&str; 3]| names.iter().map(|name| model.node_id(name)).collect::<Result<Vec<_>, _>>();
        let (inputs, outputs) = (nodes(["input_ids", "attention_mask", "token_type_ids"])?, nodes(OUTPUTS)?);
        Ok(Self { model, tokenizer, inputs, outputs, recent: Mutex::default() })
    }

    pub fn is_cached() -> bool {
        Repository::new(NAME, std::sync::Arc::new(drop)).cached(WEIGHTS).is_some()
    }

    pub fn embed(&self, text: &str) -> Result<Vector> {
        let known = self.recent().iter().find_map(|half| half.get(text).cloned());
        known.map_or_else(|| Ok(self.tokens(text)?.sentence), Ok)
    }

    fn recent(&self) -> MutexGuard<'_, [HashMap<String, Vector>; 2]> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tokens(&self, text: &str) -> Result<Tokens> {
        let encoding = self
            .tokenizer
            .encode(&text[..text.floor_char_boundary(MAX_BYTES)], true)
            .map_err(|error| anyhow!(error))?;
        let shape = [1, encoding.len()];
        let ids = NdTensor::from_data(shape, encoding.get_ids().iter().map(|&id| id as i32).collect::<Vec<_>>());
        let values = [ids, NdTensor::full(shape, 1), NdTensor::zeros(shape)];
        let inputs = self.inputs.iter().copied().zip(values.map(Into::into)).collect();
        let layers = self.model.run(inputs, &self.outputs, None)?.into_iter();
        let layers: Vec<Vec<f32>> =
            layers.map(|layer| Ok(Tensor::<f32>::try_from(layer)?.into_data())).collect::<Result<_>>()?;
        let (sentence, mut recent) = (mean(&layers[LAYERS - 1]), self.recent());
        if recent[0].len() >= MOST_RECENT {
            recent[1] = std::mem::take(&mut recent[0]);
        }
        recent[0].extend((text.len() <= MAX_BYTES).then(|| (text.to_owned(), sentence.clone())));
        Ok(Tokens { offsets: encoding.get_offsets().to_vec(), layers, sentence })
    }
}

/// Maps over every core, on the embedder's own threads so that the two do not compete.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    rten::thread_pool().run(|| items.par_iter().map(&work).collect())
}
