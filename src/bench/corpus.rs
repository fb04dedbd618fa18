//! Ten years of invented chat, drawn from `benches/phrases.txt`, and stores of the latest part of it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use jiff::{ToSpan, ZonedDateTime};
use rand::prelude::*;

use super::{cache, reader};
use crate::domain::*;
use crate::memory::Memories;
use crate::memory::learn::extract;
use crate::memory::note::Note;
use crate::models::reader::{Reader, Sense};
use crate::models::threads::in_parallel;
use crate::settings::Settings;
use crate::store::{DEFAULT_SPACE, space_folder};
use crate::text::{capitalise, pattern};

/// In memories. Each store has three times as many messages.
pub const SIZES: [usize; 3] = [1_000, 10_000, LARGEST];
pub const LARGEST: usize = 100_000;
const MESSAGES_A_SESSION: usize = 10;
const STATEMENTS: [(&str, u32); 7] =
    [("fact", 300), ("happening", 300), ("taste", 100), ("constraint", 2), ("task", 60), ("event", 38), ("entry", 200)];

pub struct Planted {
    pub message: Message,
    pub vector: Vector,
    pub note: Option<Note>,
}

pub fn now() -> ZonedDateTime {
    "2026-06-24T12:00:00[UTC]".parse().unwrap()
}

pub fn phrase(section: &str, rng: &mut StdRng) -> String {
    static SECTIONS: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
        let sections =
            include_str!("../../benches/phrases.txt").split("\n[").skip(1).filter_map(|part| part.split_once("]\n"));
        sections
            .map(|(name, lines)| {
                (name, lines.lines().flat_map(|line| line.split(" | ")).filter(|one| !one.is_empty()).collect())
            })
            .collect()
    });
    const SYLLABLES: [&str; 18] = [
        "an", "bel", "cor", "da", "el", "fin", "gar", "ho", "is", "jo", "ka", "lu", "mar", "no", "ri", "sa", "tor",
        "vi",
    ];
    match section {
        "n" => rng.random_range(2..=60).to_string(),
        "price" => format!("{:.2}", rng.random_range(2.0..90.0)),
        "name" => capitalise(&SYLLABLES.sample(rng, 3).copied().collect::<String>()),
        _ => {
            let template = SECTIONS[section].choose(rng).unwrap();
            pattern!(r"\{(\w+)\}").replace_all(template, |slot: &regex::Captures| phrase(&slot[1], rng)).into_owned()
        }
    }
}

pub fn statement(rng: &mut StdRng) -> String {
    let kind = STATEMENTS.choose_weighted(rng, |kind| kind.1).unwrap().0;
    phrase(kind, rng)
}

/// What a daily user asks, no two alike.
pub fn questions() -> Vec<String> {
    let (mut rng, mut seen) = (StdRng::seed_from_u64(u64::MAX), std::collections::HashSet::new());
    std::iter::repeat_with(|| phrase("question", &mut rng))
        .filter(|asked| seen.insert(asked.clone()))
        .take(200)
        .collect()
}

/// Sessions count back from now. Two of every three messages from the user state something.
pub fn message(number: usize) -> (Message, bool) {
    let (mut rng, session) = (StdRng::seed_from_u64(number as u64), number / MESSAGES_A_SESSION);
    let (role, states) =
        if number % 2 == 1 { (Role::Assistant, false) } else { (Role::User, !(number / 2).is_multiple_of(3)) };
    let text =
        if states { statement(&mut rng) } else { phrase(if role == Role::User { "chat" } else { "reply" }, &mut rng) };
    let at = now().saturating_sub((175 * (session + 1) as i64 - (number % MESSAGES_A_SESSION) as i64).minutes());
    let session = Id::default().child(&session.to_string());
    (Message { id: session.child(&number.to_string()), ..Message::new(session, role, text, at) }, states)
}

fn read(reader: &Reader, number: usize) -> anyhow::Result<Planted> {
    let (message, states) = message(number);
    let proposal =
        states.then(|| extract::on_request(reader, &message.text, &message.at, jiff::civil::Weekday::Monday));
    let note = proposal.transpose()?.flatten().map(|proposal| {
        let Note { memory, sense, .. } = proposal.note;
        let is_done = matches!(memory.form, Form::Task { .. }) && (now().date() - message.at.date()).get_days() > 14;
        let retired =
            is_done.then_some(Retirement { at: memory.learnt, how: Outcome::Done, successor: None, source: None });
        let sources = vec![Source::of(&message, 0..message.text.len())];
        Note::new(Memory { id: message.id.child("memory"), sources, retired, ..memory }, sense)
    });
    Ok(Planted { vector: reader.embedder.embed(&message.text)?, message, note })
}

/// The first `count` messages, with the memories and vectors that the real models give them, from a cache.
pub fn planted(count: usize) -> Vec<Planted> {
    let (lines, vectors) = (cache("memories.jsonl"), cache("vectors.bin"));
    if !vectors.exists() {
        let (reader, numbers) = (reader(), (0..3 * LARGEST).collect::<Vec<_>>());
        let (mut lines, mut bytes) = (BufWriter::new(std::fs::File::create(&lines).unwrap()), Vec::new());
        for Planted { vector, note, .. } in in_parallel(&numbers, |&number| read(&reader, number)).unwrap() {
            writeln!(lines, "{}", serde_json::json!(note.as_ref().map(|note| &note.memory))).unwrap();
            bytes.extend(vector.as_bytes());
            bytes.extend(note.iter().flat_map(|note| note.sense.to_bytes()));
        }
        lines.flush().unwrap();
        std::fs::write(&vectors, bytes).unwrap();
    }
    let bytes = std::fs::read(vectors).unwrap();
    let mut rest = &bytes[..];
    let mut take = |length: usize| rest.split_off(..length).unwrap();
    let sense_bytes = 2 * DIMENSIONS + <Area as strum::EnumCount>::COUNT;
    let lines = BufReader::new(std::fs::File::open(lines).unwrap()).lines().take(count).enumerate();
    let planted = lines.map(|(number, line)| {
        let (memory, vector): (Option<Memory>, _) =
            (serde_json::from_str(&line.unwrap()).unwrap(), Vector::from_bytes(take(DIMENSIONS)));
        Planted {
            message: message(number).0,
            vector,
            note: memory.map(|memory| Note::new(memory, Sense::from_bytes(take(sense_bytes)))),
        }
    });
    planted.collect()
}

/// The data folder of a store with this many memories, built if it is not there.
pub fn data_folder(memories: usize) -> PathBuf {
    let (data, done) = (cache(&format!("store-{memories}")), cache(&format!("store-{memories}/built")));
    if !done.exists() {
        std::fs::remove_dir_all(&data).ok();
        let mut store = Memories::new(space_folder(&data, DEFAULT_SPACE), Arc::new(Settings::default()));
        let planted = planted(3 * memories);
        let sessions: Vec<&[Planted]> = planted.chunks(MESSAGES_A_SESSION).rev().collect();
        for some in sessions.chunks(500) {
            store
                .plant(some.iter().copied().flatten().map(|one| (&one.message, &one.vector, one.note.as_ref())))
                .unwrap();
        }
        store.index().and_then(|()| store.is_busy(true)).unwrap();
        std::fs::write(done, "").unwrap();
    }
    data
}

/// The same memories, vectors and questions, as `benches/peer.py` reads them.
pub fn peer_folder() -> PathBuf {
    let folder = cache("peer");
    if !folder.join("questions.txt").exists() {
        std::fs::create_dir_all(&folder).unwrap();
        let notes: Vec<Note> = planted(3 * LARGEST).into_iter().filter_map(|one| one.note).collect();
        let texts: Vec<String> = notes.iter().map(|note| crate::text::one_line(&note.memory.text)).collect();
        std::fs::write(folder.join("texts.txt"), texts.join("\n")).unwrap();
        std::fs::write(
            folder.join("vectors.i8"),
            notes.iter().map(|note| note.sense.text.as_bytes()).collect::<Vec<_>>().concat(),
        )
        .unwrap();
        std::fs::write(folder.join("questions.txt"), questions().join("\n")).unwrap();
    }
    folder
}
