//! The tiny model as a GGUF file, behind a real `llama-server`. `.ci/run` runs this where it can install one.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use candle_core::quantized::gguf_file::{self, Value as Entry};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device};
use serde_json::Value;

use crate::home::Home;

const RENAMED: [(&str, &str); 12] = [
    ("model.layers", "blk"),
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

#[test]
#[ignore = "needs llama-server on the path"]
fn it_chats_lists_its_model_and_does_no_harm_as_an_extractor() -> anyhow::Result<()> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let home = Home::new(&format!("[chat]\nprovider = 'llama-server'\nbase_url = 'http://127.0.0.1:{port}/v1'"));
    let model = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tiny.gguf");
    convert(&model)?;
    let mut server = Command::new("llama-server");
    server
        .args(["--host", "127.0.0.1", "--port", &port, "--ctx-size", "2048", "--n-predict", "200", "--model"])
        .arg(&model);
    let _server = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    let is_up = |_: &u16| {
        std::thread::sleep(Duration::from_millis(200));
        home.run(&["models"], "").status.success()
    };
    (0..300).find(is_up).expect("the server starts");

    home.json(&["ask", "--remember", "My dog is called Biscuit."]);
    let memories = home.memories();
    assert!(!memories.is_empty() && memories.iter().all(|memory| memory.contains("Biscuit")), "{memories:?}");
    let too_long = home.run(&["ask", "sum up"], &"many words ".repeat(1500));
    assert!(String::from_utf8(too_long.stderr)?.contains("context is full"));
    Ok(())
}

fn convert(to: &Path) -> anyhow::Result<()> {
    let hub = hf_hub::HFClientSync::from_inner(hf_hub::HFClient::builder().build()?)?;
    let file = |name| hub.model("HuggingFaceTB", "SmolLM2-135M-Instruct").download_file().filename(name).send();
    let json = |name| anyhow::Ok(serde_json::from_slice::<Value>(&std::fs::read(file(name)?)?)?);
    let (config, tokenizer, chat) = (json("config.json")?, json("tokenizer.json")?, json("tokenizer_config.json")?);
    let text = |value: &Value| Entry::String(value.as_str().unwrap().to_owned());
    let whole = |key: &str| Entry::U32(config[key].as_u64().unwrap() as u32);
    let real = |key: &str| Entry::F32(config[key].as_f64().unwrap() as f32);
    let mut tokens: Vec<(&String, &Value)> = tokenizer["model"]["vocab"].as_object().unwrap().iter().collect();
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let is_control = |id: &Value| tokenizer["added_tokens"].as_array().unwrap().iter().any(|added| added["id"] == *id);
    let entries = [
        ("general.architecture", text(&config["model_type"])),
        ("llama.block_count", whole("num_hidden_layers")),
        ("llama.context_length", whole("max_position_embeddings")),
        ("llama.embedding_length", whole("hidden_size")),
        ("llama.feed_forward_length", whole("intermediate_size")),
        ("llama.attention.head_count", whole("num_attention_heads")),
        ("llama.attention.head_count_kv", whole("num_key_value_heads")),
        ("llama.attention.layer_norm_rms_epsilon", real("rms_norm_eps")),
        ("llama.rope.freq_base", real("rope_theta")),
        ("tokenizer.chat_template", text(&chat["chat_template"])),
        ("tokenizer.ggml.model", text(&"gpt2".into())),
        ("tokenizer.ggml.pre", text(&"smollm".into())),
        (
            "tokenizer.ggml.tokens",
            Entry::Array(tokens.iter().map(|(token, _)| Entry::String(token.to_string())).collect()),
        ),
        (
            "tokenizer.ggml.token_type",
            Entry::Array(tokens.iter().map(|(_, id)| Entry::I32(if is_control(id) { 3 } else { 1 })).collect()),
        ),
        (
            "tokenizer.ggml.merges",
            Entry::Array(tokenizer["model"]["merges"].as_array().unwrap().iter().map(text).collect()),
        ),
        ("tokenizer.ggml.bos_token_id", whole("bos_token_id")),
        ("tokenizer.ggml.eos_token_id", whole("eos_token_id")),
    ];
    let head = (config["hidden_size"].as_u64().unwrap() / config["num_attention_heads"].as_u64().unwrap()) as usize;
    let mut tensors = Vec::new();
    for (name, tensor) in candle_core::safetensors::load(file("model.safetensors")?, &Device::Cpu)? {
        let (name, mut tensor) =
            (RENAMED.iter().fold(name, |name, (from, to)| name.replace(from, to)), tensor.to_dtype(DType::F32)?);
        if name.contains("attn_q") || name.contains("attn_k") {
            // GGUF rotates neighbouring rows of a head, and safetensors its two halves.
            tensor = tensor.reshape(((), 2, head / 2, tensor.dim(1)?))?.transpose(1, 2)?.reshape(tensor.shape())?;
        }
        tensors.push((
            name,
            QTensor::quantize(&tensor, if tensor.rank() == 1 { GgmlDType::F32 } else { GgmlDType::Q8_0 })?,
        ));
    }
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let entries: Vec<_> = entries.iter().map(|(key, entry)| (*key, entry)).collect();
    Ok(gguf_file::write(&mut std::io::BufWriter::new(std::fs::File::create(to)?), &entries, &tensors)?)
}
