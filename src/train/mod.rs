//! Makes the shipped weights from `assets/training/`. Every draw comes from one seed.

mod augment;
mod comparisons;
mod corpus;
mod reader;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use rand::prelude::*;

use crate::domain::Id;
use crate::memory::heads;
use crate::models::embedder::Embedder;
use crate::models::hub::OnDownload;
use crate::models::reader::{Mark, Reader};

/// In the order in which they depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Stage {
    Reader,
    Heads,
    Rewriter,
}

/// Trains `from` and every later stage, each on the weights that the stage before has just written.
pub fn run(assets: &Path, from: Stage, on_download: &OnDownload) -> Result<()> {
    let (training, weights) = (assets.join("training"), assets.join("weights"));
    let (embedder, seeded) = (Embedder::load(on_download.clone())?, || StdRng::seed_from_u64(3));
    let blocks = corpus::blocks(&training.join("changes"))?;
    if from == Stage::Reader {
        reader::train(&embedder, &corpus::messages(&training)?, &weights.join("reader.safetensors"), &mut seeded())?;
    }
    let reader = Reader::with_weights(embedder, &std::fs::read(weights.join("reader.safetensors"))?)?;
    let blocks = comparisons::read_blocks(&reader, &blocks)?;
    if from <= Stage::Heads {
        let heads =
            comparisons::train_heads(&reader, &blocks, &corpus::blocks(&training.join("episodes"))?, &mut seeded())?;
        std::fs::write(weights.join("heads.json"), serde_json::to_vec(&heads)?)?;
    }
    heads::use_instead(serde_json::from_slice(&std::fs::read(weights.join("heads.json"))?)?)?;
    let policy = comparisons::train_rewriter(&reader, &blocks, &mut seeded())?;
    Ok(std::fs::write(weights.join("rewriter.json"), serde_json::to_vec(&policy)?)?)
}

/// Prints each line of standard input in the training text's markup, with the probability of each act.
pub fn show_labels(reader: &Reader) -> Result<()> {
    for line in std::io::stdin().lines() {
        let (line, mut labelled) = (line?, String::new());
        for clause in reader.read(&line)? {
            let areas: Vec<String> = clause.sense.areas.likely().iter().map(ToString::to_string).collect();
            let (act, subject, mut from) =
                (clause.act(), reader.name_subject(&clause.sense.subject).0, clause.range.start);
            labelled += &format!("[{act} {:.2}:{}:{subject}] ", clause.acts.of(act), areas.join(","));
            for (mark, span) in &clause.marks {
                let label = if *mark == Mark::Thing { String::new() } else { format!("{mark:?}:").to_lowercase() };
                labelled += &format!("{}{{{label}{}}}", &line[from..span.start], &line[span.clone()]);
                from = span.end;
            }
            labelled += &format!("{} ", &line[from..clause.range.end]);
        }
        writeln!(std::io::stdout(), "{}", labelled.trim_end())?;
    }
    Ok(())
}

/// One text in `every`, by its content, so that adding lines moves none across.
fn is_held_out(text: &str, every: u8) -> bool {
    Id::default().child(text).as_bytes()[0].is_multiple_of(every)
}

fn percent(right: &[bool]) -> String {
    format!("{:.1}%", 100.0 * right.iter().filter(|&&right| right).count() as f32 / right.len().max(1) as f32)
}
