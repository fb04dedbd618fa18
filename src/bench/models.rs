//! The embedder beside onnxruntime, the embedded chat model beside llama.cpp, and the cost of a frame.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use super::{cores, corpus, median, milliseconds, peer, reader, target};
use crate::domain::Role;
use crate::models::chat::Turn;
use crate::models::embedded::{Embedded, FALLBACK_MODEL};
use crate::models::hub::OnDownload;
use crate::settings;

#[test]
#[ignore = "a benchmark"]
fn embedder() {
    let (reader, threads) = (reader(), cores());
    let own = median(corpus::questions().iter().map(|text| milliseconds(|| reader.embedder.tokens(text).unwrap())));
    let theirs = median(peer("embed", threads));
    println!("\nembedder on {threads} threads: {own:.2} ms; onnxruntime {theirs:.2} ms; {:.2}×", own / theirs);
}

#[test]
#[ignore = "a benchmark"]
fn embedded_chat() {
    let settings = settings::Embedded { temperature: 0.0, repetition_penalty: 1.1, max_reply_tokens: 64 };
    let mut model = Embedded::load(FALLBACK_MODEL, &settings, &(Arc::new(drop) as OnDownload)).unwrap();
    let prompt = format!("{} Now tell me a very long story.", corpus::questions()[..24].join(" "));
    let (started, mut steps) = (Instant::now(), Vec::new());
    let note = |text: &str| {
        steps.push((text.is_empty(), started.elapsed().as_secs_f64()));
        ControlFlow::Continue(())
    };
    model.reply(&[Turn::new(Role::User, prompt)], note).unwrap();
    let reading = steps.iter().take_while(|(is_silent, _)| *is_silent).count();
    let (read_by, written) = (steps[reading - 1].1, steps.len() - reading);
    let (reads, writes) =
        ((model.tokens_read - written) as f64 / read_by, written as f64 / (started.elapsed().as_secs_f64() - read_by));
    println!("\nembedded chat, {FALLBACK_MODEL}: reads {reads:.0} and writes {writes:.1} tokens/s");
    // The test against a real server writes the same weights to this file.
    let mut theirs = std::process::Command::new("llama-bench");
    theirs.arg("-m").arg(target().join("tmp/tiny.gguf")).args([
        "-p",
        "256",
        "-n",
        "64",
        "-r",
        "1",
        "-t",
        &cores().to_string(),
    ]);
    match theirs.output().ok().filter(|output| output.status.success()) {
        Some(output) => println!("{}", String::from_utf8_lossy(&output.stdout)),
        None => println!("llama.cpp is not measured: put llama-bench on PATH, and run the real_server test first"),
    }
}

#[test]
#[ignore = "a benchmark"]
fn typing() {
    for streams in [false, true] {
        let [empty, screenful, long] =
            [0, 40, 5000].map(|messages| median(crate::tui::tests::frame_times(messages, streams)));
        let state = if streams { "while streaming" } else { "at rest" };
        println!(
            "\na frame {state}: {empty:.3} ms empty, {screenful:.3} ms with 40 messages, {long:.3} ms with 5,000; {:.2}×",
            long / empty
        );
    }
}
