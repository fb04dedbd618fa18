//! What grows with the store: recall, saving, ending a session, and the vector index.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rand::prelude::*;

use super::corpus::{self, LARGEST, SIZES};
use super::{cache, cores, median, milliseconds, peer, percentile, reader};
use crate::domain::{Id, Message, Role, SessionStatus};
use crate::memory::Memories;
use crate::memory::recall::Question;
use crate::models::retriever::Retriever;
use crate::settings::Settings;
use crate::store::{DEFAULT_SPACE, Store, space_folder};

fn open(data: &Path, change: impl FnOnce(&mut Settings)) -> Memories {
    let (mut settings, reader) = (Settings::default(), reader());
    change(&mut settings);
    let mut memories = Memories::new(space_folder(data, DEFAULT_SPACE), Arc::new(settings));
    memories.set_retriever(Retriever::BuiltIn(reader.clone()));
    memories.set_reader(reader);
    memories
}

/// With `reopens`, the store is closed between questions, as it is in a chat with pauses.
fn recall_times(mut memories: Memories, reopens: bool) -> Vec<f64> {
    let mut ask = |text: String| {
        let question = Question {
            text,
            earlier: Vec::new(),
            now: corpus::now(),
            budget: 3000,
            session: None,
            leaves_machine: false,
        };
        reopens.then(|| memories.release());
        milliseconds(|| memories.recall(&question, None).unwrap())
    };
    let mut rng = StdRng::seed_from_u64(7);
    (0..20).for_each(|_| _ = ask(format!("so {}", corpus::phrase("question", &mut rng))));
    corpus::questions().into_iter().map(ask).collect()
}

#[test]
#[ignore = "a benchmark"]
fn recall() {
    let folders = SIZES.map(corpus::data_folder);
    let reader = reader();
    let floor = median(corpus::questions().iter().map(|text| milliseconds(|| reader.embedder.tokens(text).unwrap())));
    println!("\nembedding the question alone: {floor:.2} ms");
    for (size, data) in SIZES.into_iter().zip(&folders) {
        let times = recall_times(open(data, |_| {}), false);
        let (middle, late) = (percentile(&times, 0.5), percentile(&times, 0.95));
        let reopened = median(recall_times(open(data, |_| {}), true));
        println!(
            "recall at {size}: {middle:.2} ms, p95 {late:.2} ms, {:.1}× embedding; after a pause {reopened:.2} ms",
            middle / floor
        );
    }
}

#[test]
#[ignore = "a benchmark"]
fn mem0() {
    if !cache("peer/mem0").exists() {
        peer("load", 1);
    }
    for threads in BTreeSet::from([1, cores()]) {
        let times = peer("search", threads);
        println!(
            "\nmem0 search at {LARGEST}, {threads} threads: {:.2} ms, p95 {:.2} ms",
            percentile(&times, 0.5),
            percentile(&times, 0.95)
        );
    }
    println!("mem0 from start to first search: {:.0} ms", median((0..3).map(|_| milliseconds(|| peer("first", 1)))));
}

#[test]
#[ignore = "a benchmark"]
fn tiers() {
    for size in SIZES {
        let mut memories = open(&corpus::data_folder(size), |_| {});
        let [tiered, flat] =
            memories.ranking_times(&reader(), &corpus::questions(), &corpus::now()).unwrap().map(median);
        println!(
            "\nsearch of {size} memories: tiered {tiered:.2} ms, flat {flat:.2} ms, {:.0}%",
            100.0 * tiered / flat
        );
    }
}

#[test]
#[ignore = "a benchmark"]
fn writing() {
    for size in SIZES {
        // On a copy, so that the next run meets the same store.
        let copy = cache("copy");
        std::fs::remove_dir_all(&copy).ok();
        assert!(
            std::process::Command::new("cp")
                .arg("-r")
                .args([&corpus::data_folder(size), &copy])
                .status()
                .unwrap()
                .success()
        );
        assert!(std::process::Command::new("sync").status().unwrap().success());
        let (mut memories, mut rng) = (open(&copy, |_| {}), StdRng::seed_from_u64(u64::MAX - 1));
        let (mut saving, mut ending) = (Vec::new(), Vec::new());
        for _ in 0..20 {
            let id = Id::random();
            for role in [Role::User, Role::Assistant].repeat(4) {
                let text =
                    if role == Role::User { corpus::statement(&mut rng) } else { corpus::phrase("reply", &mut rng) };
                let message = Message::new(id, role, text, corpus::now());
                saving.push(milliseconds(|| memories.record(&message, SessionStatus::Open, None).unwrap()));
            }
            ending.push(milliseconds(|| {
                let session = memories.session(id).unwrap();
                let (study, _) = memories.study(&[session]).unwrap().remove(0);
                let review = memories.review(study).unwrap();
                memories.accept(&review, false).unwrap();
            }));
        }
        println!("\nat {size}: saving a message {:.2} ms, ending a session {:.1} ms", median(saving), median(ending));
        drop(memories);
        std::fs::remove_dir_all(&copy).unwrap();
    }
}

#[test]
#[ignore = "a benchmark"]
fn vectors() {
    let (store, reader) = (Store::open(&space_folder(&corpus::data_folder(LARGEST), DEFAULT_SPACE)).unwrap(), reader());
    let txn = store.read().unwrap();
    let best = |mut cosines: Vec<f32>| {
        cosines.select_nth_unstable_by(10, |a, b| b.total_cmp(a));
        cosines[..10].to_vec()
    };
    let (mut found, mut indexed, mut scanned) = (0, Vec::new(), Vec::new());
    for query in corpus::questions().iter().map(|text| reader.embedder.embed(text).unwrap()) {
        let (mut near, mut exact) = Default::default();
        indexed.push(milliseconds(|| near = best(store.nearest(&txn, &query).unwrap().into_values().collect())));
        scanned.push(milliseconds(|| {
            exact = best(store.cosines_from(&txn, 0, &query).unwrap().into_iter().map(|row| row.1).collect())
        }));
        // By cosine and not by number, since a text can occur twice.
        let (near, exact): (Vec<f32>, Vec<f32>) = (near, exact);
        let tenth = exact.into_iter().fold(f32::MAX, f32::min);
        found += near.iter().filter(|cosine| **cosine >= tenth).count();
    }
    let share = 10.0 * found as f64 / indexed.len() as f64;
    println!(
        "\narroy with rescoring: {share:.1}% of the top ten in {:.2} ms; exact scan {:.2} ms",
        median(indexed),
        median(scanned)
    );
}
