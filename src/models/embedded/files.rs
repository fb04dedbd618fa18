//! Finds a chat model's files, on the hub or on disk, and reads either kind of weights.

use std::collections::BTreeSet;
use std::f32::consts::TAU;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device};
use serde::Deserialize;
use serde_json::Value;
use tokenizers::Tokenizer;

use super::llama::{Llama, Shape};
use super::template::Template;
use crate::models::hub::{OnDownload, Place};

/// Among a repository's GGUF files. Plain Q4_0 is missing on purpose: small models degenerate in it.
const PREFERRED_QUANTISATIONS: [&str; 3] = ["q8_0", "q5_k_m", "q4_k_m"];

pub struct Parts {
    pub llama: Llama,
    pub tokenizer: Tokenizer,
    pub template: Template,
    pub stop_tokens: Vec<u32>,
}

pub fn load(name: &str, on_download: OnDownload) -> Result<Parts> {
    let (place, file) = Place::named(name, on_download)?;
    match file {
        Some(file) => from_gguf(&place, file),
        None => match place.gguf()? {
            Some(file) => from_gguf(&place, &file),
            None => from_safetensors(&place),
        },
    }
}

impl Place {
    /// The GGUF file to use, unless there are safetensors.
    fn gguf(&self) -> Result<Option<String>> {
        let names = match self {
            Self::Folder(folder) => file_names(folder)?,
            Self::Hub(repository) => repository.list()?,
        };
        if names.iter().any(|name| name.ends_with(".safetensors")) {
            return Ok(None);
        }
        let rank = |name: &String| {
            PREFERRED_QUANTISATIONS.iter().position(|kind| name.to_lowercase().contains(kind)).unwrap_or(usize::MAX)
        };
        names
            .into_iter()
            .filter(|name| name.ends_with(".gguf"))
            .min_by_key(rank)
            .map(Some)
            .context("it has neither safetensors nor GGUF weights")
    }

    fn json<T: for<'de> Deserialize<'de>>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(&std::fs::read(self.file(name)?)?).with_context(|| format!("cannot read {name}"))
    }

    fn tokenizer(&self) -> Result<Tokenizer> {
        Tokenizer::from_file(self.file("tokenizer.json")?)
            .map_err(|error| anyhow!("cannot read tokenizer.json: {error}"))
    }
}

fn file_names(folder: &Path) -> Result<Vec<String>> {
    std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    rope_scaling: Value,
    #[serde(default)]
    eos_token_id: Value,
}

fn from_safetensors(place: &Place) -> Result<Parts> {
    let config: Config = place.json("config.json")?;
    ensure!(
        matches!(config.model_type.as_str(), "llama" | "mistral"),
        "it is a {} model, and only the Llama family runs embedded",
        config.model_type
    );
    let (tokenizer, described) = (place.tokenizer()?, place.json::<Value>("tokenizer_config.json")?);
    let token =
        |name: &str| described[name].as_str().or(described[name]["content"].as_str()).unwrap_or_default().to_owned();
    let source = match described["chat_template"].as_str().or(described["chat_template"][0]["template"].as_str()) {
        Some(source) => source.to_owned(),
        None => std::fs::read_to_string(
            place.file("chat_template.jinja").context("it has no chat template; choose an instruct model")?,
        )?,
    };
    let listed = config.eos_token_id.as_array().cloned().unwrap_or_else(|| vec![config.eos_token_id.clone()]);
    let stop_tokens = listed
        .iter()
        .filter_map(|id| Some(id.as_u64()? as u32))
        .chain(tokenizer.token_to_id(&token("eos_token")))
        .collect();
    let files = place.file("model.safetensors").map(|file| vec![file]).or_else(|error| {
        let index: Value = place.json("model.safetensors.index.json").map_err(|_| error)?;
        let shards: BTreeSet<&str> =
            index["weight_map"].as_object().into_iter().flatten().filter_map(|(_, shard)| shard.as_str()).collect();
        shards.into_iter().map(|shard| place.file(shard)).collect()
    })?;
    // SAFETY: nothing rewrites a model's files in place, and the map lasts only while they are read.
    let weights = unsafe { MmapedSafetensors::multi(&files)? };
    let width = config.head_dim.unwrap_or(config.hidden_size / config.num_attention_heads.max(1));
    let shape = Shape {
        layers: config.num_hidden_layers,
        heads: config.num_attention_heads,
        key_value_heads: config.num_key_value_heads.unwrap_or(config.num_attention_heads).max(1),
        context: config.max_position_embeddings,
        norm_epsilon: config.rms_norm_eps,
        rope_frequencies: frequencies(width, config.rope_theta)
            .map(|frequency| stretched(frequency, &config.rope_scaling))
            .collect(),
        rope_interleaved: false,
    };
    let llama = Llama::new(shape, |name| {
        let tensor = weights.load(&safetensors_name(name), &Device::Cpu)?.to_dtype(DType::F32)?;
        // Eight bits take a quarter of the memory and write about twice as fast.
        let packs = tensor.dims2().is_ok_and(|(_, columns)| columns % GgmlDType::Q8_0.block_size() == 0);
        Ok(QTensor::quantize(&tensor, if packs { GgmlDType::Q8_0 } else { GgmlDType::F32 })?)
    })?;
    Ok(Parts {
        llama,
        tokenizer,
        template: Template::new(source, token("bos_token"), token("eos_token"))?,
        stop_tokens,
    })
}

fn from_gguf(place: &Place, name: &str) -> Result<Parts> {
    let mut file = File::open(place.file(name)?)?;
    let content = Content::read(&mut file).with_context(|| format!("{name} is not a GGUF file"))?;
    let entry = |key: &str| content.metadata.get(key).with_context(|| format!("{name} has no {key}"));
    let number = |key: &str| anyhow::Ok(entry(key)?.to_u32()? as usize);
    let architecture = entry("general.architecture")?.to_string()?;
    ensure!(architecture == "llama", "it is a {architecture} model, and only the Llama family runs embedded");
    let tokenizer = Tokenizer::from_gguf(&content)
        .or_else(|_| place.tokenizer().context("put the model's tokenizer.json beside it"))?;
    let heads = number("llama.attention.head_count")?.max(1);
    let width = number("llama.rope.dimension_count").unwrap_or(number("llama.embedding_length")? / heads);
    let theta = entry("llama.rope.freq_base").ok().and_then(|theta| theta.to_f32().ok());
    let mut tensor = |name: &str| anyhow::Ok(content.tensor(&mut file, name, &Device::Cpu)?);
    let stretches = tensor("rope_freqs.weight")
        .map_or(Ok(vec![1.0; width / 2]), |stretches| stretches.dequantize(&Device::Cpu)?.to_vec1())?;
    let shape = Shape {
        layers: number("llama.block_count")?,
        heads,
        key_value_heads: number("llama.attention.head_count_kv").unwrap_or(heads).max(1),
        context: number("llama.context_length")?,
        norm_epsilon: entry("llama.attention.layer_norm_rms_epsilon")?.to_f32()?,
        rope_frequencies: frequencies(width, theta)
            .zip(stretches)
            .map(|(frequency, stretch): (f32, f32)| frequency / stretch)
            .collect(),
        rope_interleaved: true,
    };
    let id = |role: &str| number(&format!("tokenizer.ggml.{role}_token_id")).ok().map(|id| id as u32);
    let token = |role| id(role).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default();
    let source = entry("tokenizer.chat_template").context("choose an instruct model")?.to_string()?.clone();
    let (template, stop_tokens) =
        (Template::new(source, token("bos"), token("eos"))?, id("eos").into_iter().chain(id("eot")).collect());
    Ok(Parts { llama: Llama::new(shape, tensor)?, tokenizer, template, stop_tokens })
}

fn frequencies(width: usize, theta: Option<f32>) -> impl Iterator<Item = f32> {
    (0..width / 2).map(move |pair| theta.unwrap_or(10_000.0).powf(-2.0 * pair as f32 / width as f32))
}

/// Llama 3 slows its long wavelengths to reach a longer context.
fn stretched(frequency: f32, scaling: &Value) -> f32 {
    let settings = ["factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"]
        .map(|key| scaling[key].as_f64().map(|value| value as f32));
    let [Some(factor), Some(low), Some(high), Some(context)] = settings else { return frequency };
    let kept = ((context * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0);
    frequency * (kept + (1.0 - kept) / factor)
}

fn safetensors_name(gguf: &str) -> String {
    const NAMES: [(&str, &str); 12] = [
        ("token_embd", "model.embed_tokens"),
        ("output_norm", "model.norm"),
        ("output", "lm_head"),
        ("attn_norm", "input_layernorm"),
        ("attn_q", "self_attn.q_proj"),
        ("attn_k", "self_attn.k_proj"),
        ("attn_v", "self_attn.v_proj"),
        ("attn_output", "self_attn.o_proj"),
        ("ffn_norm", "post_attention_layernorm"),
        ("ffn_gate", "mlp.gate_proj"),
        ("ffn_up", "mlp.up_proj"),
        ("ffn_down", "mlp.down_proj"),
    ];
    let rename = |part| {
        NAMES
            .iter()
            .find(|(name, _)| *name == part)
            .map_or(if part == "blk" { "model.layers" } else { part }, |(_, name)| name)
    };
    gguf.split('.').map(rename).collect::<Vec<_>>().join(".")
}
