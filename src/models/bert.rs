//! A BERT-family sentence model in candle, for searching the archive with another model than the built-in one.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::{DType, Device, IndexOp, Module, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use super::hub::{OnDownload, Place};

const MAX_TOKENS: usize = 256;

#[derive(Deserialize)]
struct Shape {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: std::num::NonZeroUsize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f64,
}

struct Layer {
    projections: [Linear; 3],
    mixed: (Linear, LayerNorm),
    widened: Linear,
    output: (Linear, LayerNorm),
}

pub struct Bert {
    tokenizer: Tokenizer,
    words: Embedding,
    /// With the first token type already added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    /// The model was trained to sum a text up in its first token, and not in the mean of them all.
    first_token: bool,
}

impl Bert {
    /// `name` is a hub name or a folder.
    pub fn load(name: &str, on_download: OnDownload) -> Result<Self> {
        let (place, _) = Place::named(name, on_download)?;
        let shape: Shape = serde_json::from_slice(&std::fs::read(place.file("config.json")?)?)
            .context("config.json is not a BERT's")?;
        ensure!(
            matches!(&*shape.model_type, "bert" | "roberta" | "xlm-roberta"),
            "it is a {}, not a BERT or RoBERTa",
            shape.model_type
        );
        let mut tokenizer = Tokenizer::from_file(place.file("tokenizer.json")?).map_err(|error| anyhow!(error))?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        let pooling = place.file("1_Pooling/config.json").ok().and_then(|file| std::fs::read(file).ok());
        let pooling: serde_json::Value = serde_json::from_slice(&pooling.unwrap_or_default()).unwrap_or_default();
        let tensors = candle_core::safetensors::load(place.file("model.safetensors")?, &Device::Cpu)?.into_iter();
        let tensors: HashMap<String, Tensor> = tensors
            .map(|(name, tensor)| (name.trim_start_matches("bert.").trim_start_matches("roberta.").to_owned(), tensor))
            .collect();
        let (weights, width) = (VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu), shape.hidden_size);
        let table = |rows, name: &str| weights.get((rows, width), &format!("embeddings.{name}_embeddings.weight"));
        let norm = |name: String| candle_nn::layer_norm(width, shape.layer_norm_eps, weights.pp(name).pp("LayerNorm"));
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let linear = |inputs, outputs, part: &str| candle_nn::linear(inputs, outputs, weights.pp(name(part)));
            let [query, key, value] =
                ["query", "key", "value"].map(|part| linear(width, width, &format!("attention.self.{part}")));
            anyhow::Ok(Layer {
                projections: [query?, key?, value?],
                mixed: (linear(width, width, "attention.output.dense")?, norm(name("attention.output"))?),
                widened: linear(width, shape.intermediate_size, "intermediate.dense")?,
                output: (linear(shape.intermediate_size, width, "output.dense")?, norm(name("output"))?),
            })
        };
        // RoBERTa's positions start after its padding token.
        let first = if shape.model_type == "bert" { 0 } else { 2 };
        let positions = table(shape.max_position_embeddings, "position")?.i(first..)?;
        Ok(Self {
            words: Embedding::new(table(shape.vocab_size, "word")?, width),
            positions: positions.broadcast_add(&table(shape.type_vocab_size, "token_type")?.i(0)?)?,
            norm: norm("embeddings".to_owned())?,
            layers: (0..shape.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: shape.num_attention_heads.get(),
            first_token: pooling["pooling_mode_cls_token"] == true,
            tokenizer,
        })
    }

    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let encoding = self.tokenizer.encode(text, true).map_err(|error| anyhow!(error))?;
        let (ids, length) = (Tensor::new(encoding.get_ids(), &Device::Cpu)?, encoding.len());
        let mut states = self.norm.forward(&(self.words.forward(&ids)? + self.positions.narrow(0, 0, length)?)?)?;
        for layer in &self.layers {
            let by_head = |projection: &Linear| {
                projection.forward(&states)?.reshape((length, self.heads, ()))?.transpose(0, 1)?.contiguous()
            };
            let [query, key, value] = layer.projections.each_ref().map(by_head);
            let (query, key) = (query?, key?);
            let attention =
                candle_nn::ops::softmax_last_dim(&(query.matmul(&key.t()?)? / (query.dim(2)? as f64).sqrt())?)?;
            let attended = attention.matmul(&value?)?.transpose(0, 1)?.reshape((length, ()))?;
            states = layer.mixed.1.forward(&(layer.mixed.0.forward(&attended)? + states)?)?;
            let widened = layer.widened.forward(&states)?.gelu_erf()?;
            states = layer.output.1.forward(&(layer.output.0.forward(&widened)? + states)?)?;
        }
        Ok(if self.first_token { states.i(0)? } else { states.mean(0)? }.to_vec1()?)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::Vector;
    use crate::models::embedder::Embedder;

    #[test]
    fn it_agrees_with_the_same_model_in_int8() {
        let text = "The ferry to the island leaves at seven.";
        let own = Bert::load("sentence-transformers/all-MiniLM-L6-v2", Arc::new(drop)).unwrap().embed(text).unwrap();
        let cosine = Vector::new(&own).cosine(&Embedder::load(Arc::new(drop)).unwrap().embed(text).unwrap());
        assert!(cosine > 0.98, "{cosine}");
    }
}
