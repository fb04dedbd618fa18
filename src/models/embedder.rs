//! Text to vectors, with all-MiniLM-L6-v2.
//!
//! The model is int8, whose output depends on the other texts of a batch, so every text runs alone.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::{OnDownload, Repository};
use super::minilm::MiniLm;
use super::threads::in_a_burst;
use crate::domain::{DIMENSIONS, Vector};

pub const NAME: &str = crate::domain::EMBEDDER;
const WEIGHTS: &str = "onnx/model_quantized.onnx";
const MAX_TOKENS: usize = 256;
/// More than the window can hold; it spares the tokenizer the rest of a long paste.
const MAX_BYTES: usize = 16 * MAX_TOKENS;
/// The last layer knows the topic; earlier ones still know the grammar, which the tagger needs.
const KEPT_BLOCKS: [usize; LAYERS] = [0, 3, 5];
pub const LAYERS: usize = 3;
pub const MOST_RECENT: usize = 4096;

pub struct Embedder {
    model: MiniLm,
    tokenizer: Tokenizer,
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
        let (model, tokenizer) =
            in_a_burst(|| Ok(rayon::join(|| MiniLm::load(&weights), || Tokenizer::from_file(&vocabulary))))?;
        let model = model.with_context(|| damaged(&weights))?;
        let mut tokenizer = tokenizer.map_err(|error| anyhow!(error)).with_context(|| damaged(&vocabulary))?;
        // The file pads and cuts to 128 tokens.
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        Ok(Self { model, tokenizer, recent: Mutex::default() })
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
        let layers = in_a_burst(|| self.model.states(encoding.get_ids(), &KEPT_BLOCKS))?;
        let (sentence, mut recent) = (mean(&layers[LAYERS - 1]), self.recent());
        if recent[0].len() >= MOST_RECENT {
            recent[1] = std::mem::take(&mut recent[0]);
        }
        recent[0].extend((text.len() <= MAX_BYTES).then(|| (text.to_owned(), sentence.clone())));
        Ok(Tokens { offsets: encoding.get_offsets().to_vec(), layers, sentence })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rten_tensor::{NdTensor, Tensor};

    use super::*;

    /// Stored vectors and the trained weights both rest on what the graph gives.
    #[test]
    fn it_gives_exactly_what_the_onnx_graph_does() {
        let own = Embedder::load(Arc::new(drop)).unwrap();
        let file = Repository::new(NAME, Arc::new(drop)).file(WEIGHTS).unwrap();
        let graph = rten::ModelOptions::with_all_ops().load_file(file).unwrap();
        let nodes = |names: [&str; 3]| names.map(|name| graph.node_id(name).unwrap());
        let block = |index| format!("/encoder/layer.{index}/output/LayerNorm/Add_1_output_0");
        let outputs = nodes([&block(0), &block(3), "last_hidden_state"]);
        for text in
            ["", "My dog is called Biscuit", "Ça coûte 12 € 한국어 🐝", &"The ferry leaves at seven. ".repeat(60)]
        {
            let ids: Vec<i32> =
                own.tokenizer.encode(text, true).unwrap().get_ids().iter().map(|&id| id as i32).collect();
            let shape = [1, ids.len()];
            let values = [NdTensor::from_data(shape, ids), NdTensor::full(shape, 1), NdTensor::zeros(shape)];
            let inputs =
                nodes(["input_ids", "attention_mask", "token_type_ids"]).into_iter().zip(values.map(Into::into));
            let theirs = graph.run(inputs.collect(), &outputs, None).unwrap().into_iter();
            let theirs: Vec<_> = theirs.map(|layer| Tensor::<f32>::try_from(layer).unwrap().into_data()).collect();
            assert!(own.tokens(text).unwrap().layers == theirs, "{text}");
        }
    }

    #[test]
    fn a_damaged_file_is_an_error() {
        let whole = std::fs::read(Repository::new(NAME, Arc::new(drop)).file(WEIGHTS).unwrap()).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [&whole[..whole.len() / 2], b"<html>Not found</html>", b""] {
            std::fs::write(&file, bytes).unwrap();
            assert!(MiniLm::load(file.path()).is_err());
        }
    }
}
