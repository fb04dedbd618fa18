//! Kills the process at random moments, and checks what it leaves.

use std::time::{Duration, Instant};

use rand::prelude::*;
use serde_json::{Value, json};

use crate::home::{Home, session_file};
use crate::pty::Terminal;
use crate::server::{Reply, Server};

const THREE_FACTS: &str = "I work as a welder. I am allergic to sesame. My dog is called Biscuit.";
const OTHER_EMBEDDER: [&str; 3] = ["reindex", "--set", "embedding.model=other"];

/// Runs one thing on a copy of a store, kills it after the time given if it is still going, and checks the copy.
/// Gives how long it ran, and whether it was killed.
type Scenario = fn(&Ground, Duration) -> (Duration, bool);

struct Ground {
    server: Server,
    small: Home,
    /// With enough messages for the vector index to be built.
    large: Home,
    history: String,
    undisturbed: Vec<Value>,
}

#[test]
fn a_few_kills_lose_nothing() {
    soak(14, 1);
}

#[test]
#[ignore = "takes up to half an hour"]
fn a_thousand_kills_lose_nothing() {
    soak(1000, rand::random());
}

fn soak(kills: usize, seed: u64) {
    let scenarios: [(&str, Scenario); 7] = [
        ("chat", chat),
        ("review", review),
        ("edit", edit),
        ("import", import),
        ("index build", index_build),
        ("re-index", reindex),
        ("purge", purge),
    ];
    let (ground, mut rng) = (Ground::new(), StdRng::seed_from_u64(seed));
    let mut usual = scenarios.map(|(_, scenario)| scenario(&ground, Duration::from_secs(120)).0);
    for kill in 0..kills {
        let ((name, scenario), usual) = (scenarios[kill % scenarios.len()], &mut usual[kill % scenarios.len()]);
        // One that ends by itself does not count, and shows that the moment must come sooner.
        while let (ran, false) = scenario(&ground, usual.mul_f64(rng.random())) {
            *usual = ran;
        }
        println!("seed {seed}, kill {}: {name} is whole", kill + 1);
    }
}

impl Ground {
    fn new() -> Self {
        let server = Server::new(|request| match request["input"].as_array() {
            None => Reply::Text("Noted, with thanks.".into()),
            Some(texts) => {
                let vector = |text: &Value| {
                    let mut rng = StdRng::seed_from_u64(
                        text.to_string().bytes().fold(0, |sum: u64, byte| sum.wrapping_mul(31) ^ u64::from(byte)),
                    );
                    json!({"embedding": (0..16).map(|_| rng.random_range(-9..9)).collect::<Vec<i8>>()})
                };
                Reply::Raw(
                    "200 OK",
                    "application/json",
                    json!({"data": texts.iter().map(vector).collect::<Vec<_>>()}).to_string(),
                )
            }
        });
        let small = Home::with_server(&server.url, "local");
        small.import(&["I live in Tartu.", "My therapist is called Quorbinal."]);
        small.json(&["backup"]);
        let large = Home::new(&format!("[embedding]\nbase_url = '{}'\nmodel = 'toy'", server.url));
        let notes: Vec<Value> = (0..4200)
            .map(|number| json!({"id": number, "role": "assistant", "content": format!("note n{number}")}))
            .collect();
        std::fs::write(large.path("notes.jsonl"), json!({"started": "2024-05-01", "messages": notes}).to_string())
            .unwrap();
        large.json(&["import", "notes.jsonl"]);
        let life = [
            "I drive a Fiesta.",
            "lunch €12.50",
            "what is a quark?",
            "I need to call the bank.",
            "I've switched to a Golf.",
        ];
        // More than one batch of learning.
        let month = |month: usize| session_file(&life.repeat(5)).replace("2024-05", &format!("2023-0{month}"));
        let (history, whole) = ((1..=3).map(month).collect::<String>(), small.copy());
        std::fs::write(whole.path("history.jsonl"), &history).unwrap();
        whole.json(&["import", "history.jsonl"]);
        Self { undisturbed: whole.json(&["export"]), server, small, large, history }
    }
}

impl Home {
    fn kill_after(&self, args: &[&str], patience: Duration) -> (Duration, bool) {
        let (started, mut child) = (Instant::now(), self.command(args).spawn().unwrap());
        while child.try_wait().unwrap().is_none() && started.elapsed() < patience {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        let status = child.wait().unwrap();
        assert!(status.success() || status.code().is_none(), "{args:?} failed by itself");
        (started.elapsed(), !status.success())
    }

    /// Either all three facts are there and the gate says so, or none is.
    fn has_learnt_wholly_or_not(&self) -> bool {
        let kept = self.json(&["sessions", "list"]).iter().filter(|session| session["gate"]["keep"] == true).count();
        assert!([(2, 2), (3, 5)].contains(&(kept, self.memories().len())), "{kept} kept: {:?}", self.memories());
        kept == 3
    }
}

fn chat(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let (home, asked_before, started) = (ground.small.copy(), ground.server.requests().len(), Instant::now());
    let mut terminal = Terminal::open(&home);
    let mut steps = [
        ("enter send", THREE_FACTS),
        ("Biscuit", "\r"),
        ("thanks.", "/end\r"),
        ("Session review", "\r"),
        ("Saved 3", ""),
    ]
    .into_iter()
    .peekable();
    while let Some((cue, keys)) = steps.peek().filter(|_| started.elapsed() < patience) {
        if terminal.screen.lock().unwrap().screen().contents().contains(cue) {
            terminal.press(keys);
            steps.next();
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let (ran, left) = (started.elapsed(), steps.count());
    terminal.kill();
    assert!(ran < Duration::from_secs(100), "it stuck with {left} steps to go");
    let stored = json!(home.json(&["export"])).to_string();
    assert!(
        stored.contains(THREE_FACTS) || ground.server.requests().len() == asked_before,
        "it was sent and not stored"
    );
    assert!(stored.contains("with thanks") || left >= 2, "the review showed a session whose reply is not stored");
    assert!(home.has_learnt_wholly_or_not() || left > 0);
    home.is_healthy();
    (ran, left > 0)
}

fn review(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.small.copy();
    let session = home.json(&["ask", THREE_FACTS])[0]["session"].as_str().unwrap().to_owned();
    let (ran, was_killed) = home.kill_after(&["sessions", "review", &session, "--accept"], patience);
    assert!(home.has_learnt_wholly_or_not() || was_killed);
    home.is_healthy();
    (ran, was_killed)
}

fn edit(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.small.copy();
    let (ran, was_killed) = home.kill_after(&["memory", "edit", &home.id_of("Tartu"), "I live in Riga"], patience);
    let memories = home.memories();
    assert!(memories.len() == 2 && (memories[0] == "I live in Riga" || was_killed && memories[0] == "I live in Tartu"));
    home.is_healthy();
    (ran, was_killed)
}

fn import(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.small.copy();
    std::fs::write(home.path("history.jsonl"), &ground.history).unwrap();
    let outcome = home.kill_after(&["import", "history.jsonl"], patience);
    home.json(&["import", "history.jsonl"]);
    assert_eq!(home.json(&["export"]), ground.undisturbed);
    home.is_healthy();
    outcome
}

fn index_build(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.large.copy();
    let outcome = home.kill_after(&["doctor", "--repair"], patience);
    assert_eq!(home.json(&["search", "note n4100"])[0]["hits"][0]["source_id"], "4100");
    home.json(&["reindex"]);
    home.is_healthy();
    outcome
}

fn reindex(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.large.copy();
    let outcome = home.kill_after(&OTHER_EMBEDDER, patience);
    home.json(&OTHER_EMBEDDER);
    let findings = json!(home.json(&["doctor", OTHER_EMBEDDER[1], OTHER_EMBEDDER[2]])).to_string();
    assert!(
        findings.contains("4200 of 4200 messages embedded by other") && !findings.contains("warning"),
        "{findings}"
    );
    outcome
}

fn purge(ground: &Ground, patience: Duration) -> (Duration, bool) {
    let home = ground.small.copy();
    let purge = ["memory", "forget", &home.id_of("Quorbinal"), "--purge"];
    let (ran, was_killed) = home.kill_after(&purge, patience);
    if home.memories().len() == 2 {
        assert!(was_killed && home.json(&["export"]) == ground.small.json(&["export"]), "it is half purged");
        home.json(&purge);
    }
    assert!(home.files_with("quorbinal").is_empty() && home.memories() == ["I live in Tartu"]);
    home.json(&["reindex"]);
    home.is_healthy();
    (ran, was_killed)
}
