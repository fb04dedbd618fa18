//! Searching the archive with another embedder.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::home::Home;
use crate::server::{Reply, Server};

#[test]
fn a_change_of_embedder_is_noticed_and_reindexing_resumes() {
    let allowed = Arc::new(AtomicUsize::new(4));
    let left = allowed.clone();
    let server = Server::new(move |body| {
        if left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err() {
            return Reply::Refusal(400, "gone to lunch");
        }
        // To this model, a password means the same as one of the messages.
        let vector = |text: &Value| {
            if text == "note 280" || text == "xyzzy" {
                json!({"embedding": [1, 0, 0]})
            } else {
                json!({"embedding": [0, 1, 0]})
            }
        };
        Reply::Raw(
            "200 OK",
            "application/json",
            json!({"data": body["input"].as_array().unwrap().iter().map(vector).collect::<Vec<_>>()}).to_string(),
        )
    });
    let home = Home::new("");
    let messages: Vec<Value> =
        (0..300).map(|number| json!({"role": "assistant", "content": format!("note {number}")})).collect();
    std::fs::write(home.path("notes.jsonl"), json!({"started": "2024-05-01", "messages": messages}).to_string())
        .unwrap();
    home.json(&["import", "notes.jsonl"]);
    std::fs::write(home.path("config.toml"), format!("[embedding]\nbase_url = '{}'\nmodel = 'toy'", server.url))
        .unwrap();
    assert!(home.failure(&["search", "note"]).1.contains("tierce reindex"));
    assert!(home.failure(&["reindex"]).1.contains("gone to lunch"));
    assert_eq!(home.json(&["search", "280"])[0]["hits"][0]["text"], "note 280", "words still work");
    allowed.store(9, Ordering::Relaxed);
    assert_eq!(home.json(&["reindex"])[0]["messages"], 44);
    assert_eq!(home.json(&["search", "xyzzy"])[0]["hits"][0]["text"], "note 280");
}

#[test]
#[ignore = "downloads 480 MB"]
fn a_multilingual_model_finds_across_languages() {
    let home = Home::new("[embedding]\nmodel = 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2'");
    home.import(&[
        "私の弟は札幌の大学で化学を勉強しています。",
        "How do I bleed a radiator?",
        "Ich habe gestern ein neues Fahrrad gekauft.",
    ]);
    assert_eq!(home.json(&["search", "bought a bicycle"])[0]["hits"][0]["source_id"], "m3");
    assert!(home.recall("what does my brother study at university?").contains("化学"));
}
