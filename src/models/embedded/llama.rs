//! The Llama architecture in candle.
//!
//! candle-transformers has one too, but its key-value cache cannot be wound back. Ours must be: the user state rides with
//! the newest turn only, so each prompt parts from the last one just before its end.

use anyhow::Result;
use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};

pub struct Shape {
    pub layers: usize,
    pub heads: usize,
    pub key_value_heads: usize,
    pub context: usize,
    pub norm_epsilon: f32,
    /// One for each pair of a head's dimensions.
    pub rope_frequencies: Vec<f32>,
    /// GGUF files rotate neighbouring dimensions; safetensors files rotate the two halves.
    pub rope_interleaved: bool,
}

struct Layer {
    attention_norm: Tensor,
    query: QMatMul,
    key: QMatMul,
    value: QMatMul,
    output: QMatMul,
    feed_norm: Tensor,
    gate: QMatMul,
    up: QMatMul,
    down: QMatMul,
    cache: Option<(Tensor, Tensor)>,
}

pub struct Llama {
    pub shape: Shape,
    embedding: QMatMul,
    layers: Vec<Layer>,
    norm: Tensor,
    head: QMatMul,
}

impl Llama {
    /// `tensor` is asked for weights by their GGUF names.
    pub fn new(shape: Shape, mut tensor: impl FnMut(&str) -> Result<QTensor>) -> Result<Self> {
        let mut layers = Vec::new();
        for index in 0..shape.layers {
            let mut part = |name: &str| tensor(&format!("blk.{index}.{name}.weight"));
            layers.push(Layer {
                attention_norm: part("attn_norm")?.dequantize(&Device::Cpu)?,
                query: QMatMul::from_qtensor(part("attn_q")?)?,
                key: QMatMul::from_qtensor(part("attn_k")?)?,
                value: QMatMul::from_qtensor(part("attn_v")?)?,
                output: QMatMul::from_qtensor(part("attn_output")?)?,
                feed_norm: part("ffn_norm")?.dequantize(&Device::Cpu)?,
                gate: QMatMul::from_qtensor(part("ffn_gate")?)?,
                up: QMatMul::from_qtensor(part("ffn_up")?)?,
                down: QMatMul::from_qtensor(part("ffn_down")?)?,
                cache: None,
            });
        }
        let embedding = QMatMul::from_qtensor(tensor("token_embd.weight")?)?;
        // Small models tie the head to the embedding.
        let head = tensor("output.weight").map_or_else(|_| Ok(embedding.clone()), QMatMul::from_qtensor)?;
        Ok(Self { norm: tensor("output_norm.weight")?.dequantize(&Device::Cpu)?, shape, embedding, layers, head })
    }

    /// Reads `tokens` after the first `position` cached ones, dropping any cached beyond, and gives the next token's logits.
    pub fn forward(&mut self, tokens: &[u32], position: usize) -> Result<Vec<f32>> {
        let places = Tensor::from_iter((position..position + tokens.len()).map(|place| place as f32), &Device::Cpu)?;
        let angles = places
            .unsqueeze(1)?
            .broadcast_mul(&Tensor::new(self.shape.rope_frequencies.as_slice(), &Device::Cpu)?.unsqueeze(0)?)?;
        let (rotation, mask) = ((angles.cos()?, angles.sin()?), causal_mask(tokens.len(), position)?);
        let mut state = self.embedding.embedding(&Tensor::new(tokens, &Device::Cpu)?)?;
        for layer in &mut self.layers {
            let normed = rms_norm(&state, &layer.attention_norm, self.shape.norm_epsilon)?;
            state = (state + layer.attend(&normed, &self.shape, &rotation, &mask, position)?)?;
            let normed = rms_norm(&state, &layer.feed_norm, self.shape.norm_epsilon)?;
            state =
                (state + layer.down.forward(&(layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?)?)?;
        }
        let last = rms_norm(&state.narrow(0, tokens.len() - 1, 1)?, &self.norm, self.shape.norm_epsilon)?;
        Ok(self.head.forward(&last)?.flatten_all()?.to_vec1()?)
    }
}

impl Layer {
    fn attend(
        &mut self,
        input: &Tensor,
        shape: &Shape,
        (cos, sin): &(Tensor, Tensor),
        mask: &Tensor,
        position: usize,
    ) -> Result<Tensor> {
        let (length, width, groups) = (input.dim(0)?, 2 * shape.rope_frequencies.len(), shape.key_value_heads);
        let heads = |weights: &QMatMul, count| {
            weights.forward(input)?.reshape((1, length, count, width))?.transpose(1, 2)?.contiguous()
        };
        let rotate =
            |heads: Tensor| if shape.rope_interleaved { rope_i(&heads, cos, sin) } else { rope(&heads, cos, sin) };
        let queries = rotate(heads(&self.query, shape.heads)?)?;
        let (mut keys, mut values) = (rotate(heads(&self.key, groups)?)?, heads(&self.value, groups)?);
        if let Some((old_keys, old_values)) = self.cache.as_ref().filter(|_| position > 0) {
            keys = Tensor::cat(&[&old_keys.narrow(2, 0, position)?, &keys], 2)?.contiguous()?;
            values = Tensor::cat(&[&old_values.narrow(2, 0, position)?, &values], 2)?.contiguous()?;
        }
        // The heads that share keys are stacked as extra rows, which spares a copy of the cache for each.
        let rows = shape.heads / groups * length;
        let scores = (queries.reshape((1, groups, rows, width))?.matmul(&keys.t()?)? / (width as f64).sqrt())?;
        let weights =
            softmax_last_dim(&scores.reshape((shape.heads, length, position + length))?.broadcast_add(mask)?)?;
        let mixed = weights.reshape((1, groups, rows, position + length))?.matmul(&values)?;
        self.cache = Some((keys, values));
        Ok(self.output.forward(
            &mixed.reshape((shape.heads, length, width))?.transpose(0, 1)?.reshape((length, shape.heads * width))?,
        )?)
    }
}

fn causal_mask(length: usize, position: usize) -> candle_core::Result<Tensor> {
    let cells = (0..length).flat_map(|row| {
        (0..position + length).map(move |column| if column > position + row { f32::NEG_INFINITY } else { 0.0 })
    });
    Tensor::from_iter(cells, &Device::Cpu)?.reshape((length, position + length))
}
