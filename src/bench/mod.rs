//! The benchmarks that `benches/run` runs. They are ignored tests so that they can reach what is private. They print
//! figures, and assert nothing about speed.

mod corpus;
mod models;
mod process;
mod scale;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use crate::models::hub::Repository;
use crate::models::reader::Reader;

fn target() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

fn cache(name: &str) -> PathBuf {
    std::fs::create_dir_all(target().join("bench")).unwrap();
    target().join("bench").join(name)
}

/// A new one has embedded nothing yet.
fn reader() -> Arc<Reader> {
    Arc::new(Reader::load(Arc::new(drop)).unwrap())
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    std::hint::black_box(work());
    started.elapsed().as_secs_f64() * 1e3
}

fn percentile(times: &[f64], share: f64) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

fn median(times: impl IntoIterator<Item = f64>) -> f64 {
    percentile(&times.into_iter().collect::<Vec<_>>(), 0.5)
}

/// Runs a command of `benches/peer.py`, and gives the times that it lists.
fn peer(command: &str, threads: usize) -> Vec<f64> {
    let model = Repository::new(crate::domain::EMBEDDER, Arc::new(drop));
    let output = Command::new(cache("venv/bin/python"))
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peer.py"), command])
        .args([
            corpus::peer_folder(),
            model.file("onnx/model_quantized.onnx").unwrap(),
            model.file("tokenizer.json").unwrap(),
        ])
        .env("PEER_THREADS", threads.to_string())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
    printed[format!("{command}_ms")].as_array().into_iter().flatten().filter_map(Value::as_f64).collect()
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
