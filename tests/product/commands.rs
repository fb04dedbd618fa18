//! The commands that scripts rely on.

use crate::home::{Home, session_file};
use crate::server::{Reply, Server};

const LIFE: [&str; 4] = [
    "I live in Tartu.",
    "What is the tallest mountain in Africa?",
    "We have moved to Riga.",
    "I spent €4.20 on coffee today.",
];

#[test]
fn import_gates_learns_and_adds_nothing_twice() {
    let home = Home::new("");
    assert_eq!(home.import(&LIFE)["messages"], 4);
    let kept: Vec<_> =
        home.json(&["sessions", "list"]).iter().map(|session| session["gate"]["keep"].as_bool().unwrap()).collect();
    assert_eq!(kept, [true, false, true, true]);
    let memories = home.memories();
    assert_eq!(memories, ["We have moved to Riga", "coffee: €4.20 on 2024-05-04"]);
    assert_eq!(home.import(&LIFE)["messages"], 0);
    assert_eq!(home.memories(), memories);
    assert_eq!(home.json(&["search", "African peaks", "--limit", "1"])[0]["hits"][0]["source_id"], "m2");
    let then = home.json(&["recall", "where do I live?", "--now", "2024-05-02T12:00:00"]);
    assert_eq!(then[0]["current"], "I live in Tartu (said 2024-05-01)");
}

#[test]
fn a_file_from_windows_with_a_broken_line_loses_only_that_line() {
    let home = Home::new("");
    let text = format!("\u{feff}{}\n{{\"id\": \"cut\n", session_file(&LIFE)).replace('\n', "\r\n");
    std::fs::write(home.path("saved.jsonl"), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    let (status, warning) = home.failure(&["import", "saved.jsonl"]);
    assert!(status == 0 && warning.contains("saved.jsonl, line 6") && warning.contains("import again"), "{warning}");
    assert_eq!(home.import(&LIFE)["messages"], 0);
}

#[test]
fn mistakes_name_their_cause_and_have_the_right_status() {
    let home = Home::new("");
    for (args, status, said) in [
        (&["import", "absent.jsonl"][..], 1, "absent.jsonl"),
        (&["--set", "chat.modle=x", "doctor", "--set", "gate.strategy=greedy"], 2, "did you mean `chat.model`"),
        (&["recall", "x", "--now", "soon"], 2, "2026-03-01T09:00:00"),
        (&["memory", "forget", "ffff"], 1, "tierce memory list"),
    ] {
        let failure = home.failure(args);
        assert!(failure.0 == status && failure.1.contains(said), "{args:?}: {failure:?}");
    }
}

#[test]
fn a_message_survives_a_dead_server_and_a_cut_reply() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let home = Home::with_server(&format!("http://{closed}/v1"), "local");
    let (status, error) = home.failure(&["ask", "how do quokkas sleep"]);
    assert!(status == 1 && error.contains(&closed.to_string()) && error.contains("chat.base_url"), "{error}");
    let server = Server::new(|_| Reply::Cut("Wombats dig"));
    assert_eq!(home.failure(&["ask", "and burrowers?", "--set", &format!("chat.base_url={}", server.url)]).0, 1);
    assert_eq!(home.json(&["search", "quokkas"])[0]["hits"][0]["text"], "how do quokkas sleep");
    assert_eq!(home.json(&["search", "wombats"])[0]["hits"][0]["text"], "Wombats dig");
}

#[test]
fn only_the_configured_key_is_sent_and_secrets_go_nowhere() {
    let server = Server::saying("Fine.");
    let mut home = Home::with_server(&server.url, "local");
    home.variables.extend([("OPENAI_API_KEY", "ambient".into()), ("OWN_KEY", "own".into())]);
    assert_eq!(
        home.run(&["ask", "why does this fail?", "--remember"], "I live in Perth\nDB_PASSWORD=tangerine42").stdout,
        b"Fine.\n"
    );
    home.json(&["ask", "hello", "--set", "chat.api_key_env=OWN_KEY"]);
    let requests = server.requests();
    assert!(!requests[0].headers.contains("Bearer") && requests[1].headers.contains("Bearer own"));
    assert!(requests[0].body.to_string().contains("DB_PASSWORD=[secret]"));
    assert!(!String::from_utf8(home.run(&["export"], "").stdout).unwrap().contains("tangerine42"));
    assert!(home.memories().is_empty(), "piped material is not evidence");
}

#[test]
fn offline_words_still_work_and_the_rest_catches_up() {
    let mut home = Home::new("");
    home.variables.extend([("HF_HUB_OFFLINE", "1".into()), ("HF_HUB_CACHE", home.path("cache").display().to_string())]);
    home.import(&LIFE);
    assert_eq!(home.json(&["search", "mountains"])[0]["hits"][0]["source_id"], "m2");
    assert!(home.memories().is_empty());
    home.variables.truncate(1);
    home.import(&[]);
    assert_eq!(home.memories().len(), 2);
    assert!(home.json(&["doctor"]).iter().all(|finding| finding["status"] == "ok"));
}

#[test]
fn doctor_finds_and_repairs_a_damaged_index() {
    let home = Home::new("");
    home.import(&LIFE);
    std::fs::write(home.path("data/spaces/personal/index/words/meta.json"), "junk").unwrap();
    assert_eq!(home.failure(&["doctor"]).0, 1);
    home.json(&["doctor", "--repair"]);
    assert_eq!(home.json(&["search", "mountain"])[0]["hits"][0]["source_id"], "m2");
}

#[test]
fn a_batch_answers_in_order_and_within_budget() {
    let home = Home::new("");
    home.import(&LIFE);
    let output = home.run(
        &["recall", "--batch", "--json"],
        "{\"query\": \"where do I live?\"}\n{\"query\": \"where do I live?\", \"budget\": 10}\n",
    );
    let answers: Vec<serde_json::Value> = output
        .stdout
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| serde_json::from_slice(line).unwrap())
        .collect();
    assert!(answers[0]["current"].as_str().unwrap().contains("Riga"));
    assert!(answers[1]["current"] == "" && answers[1]["cut"] != 0, "{}", answers[1]);
}

#[test]
fn the_embedded_model_answers_from_memory() {
    let home = Home::new(
        "[chat]\nmodel = 'HuggingFaceTB/SmolLM2-135M-Instruct'\n[embedded]\ntemperature = 0.0\nmax_reply_tokens = 40",
    );
    home.import(&["My dog is called Biscuit"]);
    let reply = &home.json(&["ask", "What is my dog's name?"])[0]["reply"];
    assert!(reply.as_str().unwrap().contains("Biscuit"), "{reply}");
}

#[test]
fn spaces_keep_their_memories_apart() {
    let home = Home::new("");
    home.json(&["--space", "Work", "memory", "add", "My badge number is 7"]);
    assert!(home.memories().is_empty());
    assert_eq!(home.json(&["memory", "list", "--space", "work"]).len(), 1);
    assert_eq!(home.failure(&["--space", "../out", "memory", "list"]).0, 2);
}

#[test]
fn the_command_line_does_what_the_browser_does() {
    let home = Home::new("");
    home.import(&[&LIFE[..], &["I need to descale the kettle."]].concat());
    let (riga, listed) = (home.id_of("Riga"), |filter: &[&str]| home.json(&[&["memory", "list"], filter].concat()));
    assert_eq!(listed(&["--as-of", "2024-05-02"])[0]["text"], "I live in Tartu");
    assert_eq!(home.json(&["memory", "show", &riga])[0]["versions"][0]["text"], "I live in Tartu");
    assert_eq!(home.json(&["memory", "ledger", "--per", "year"])[0]["totals"][0][1]["value"], "4.2");
    home.json(&["memory", "retire", home.json(&["memory", "agenda"])[0]["id"].as_str().unwrap()]);
    assert_eq!(listed(&["--standing", "retired", "--kind", "task"])[0]["retired"]["how"], "done");
    for change in [&["tier", "2"][..], &["kind", "insight"], &["private"]] {
        home.json(&[&["memory"], change, &[&riga]].concat());
    }
    home.json(&["memory", "undo"]);
    assert_eq!(listed(&["--tier", "2", "--kind", "insight"])[0]["private"], false);
    assert_eq!(home.json(&["memory", "redo"])[0]["redone"], "make \"We have moved to Riga\" private");
    let session = home.json(&["sessions", "list", "--search", "mountain"]).remove(0);
    assert_eq!(
        home.json(&["sessions", "rename", session["id"].as_str().unwrap(), "Geography"])[0]["title"],
        "Geography"
    );
}

#[test]
fn config_completions_and_the_manual_come_from_the_definitions() {
    let home = Home::new("chat.provider = 'groq'");
    let shown = home.json(&["config"]).remove(0);
    assert_eq!(shown["settings"]["chat"]["api_key_env"], "GROQ_API_KEY");
    std::fs::write(home.path("config.toml"), home.run(&["config"], "").stdout).unwrap();
    assert_eq!(home.json(&["config"])[0], shown);
    for args in [&["completions", "fish"][..], &["man"]] {
        assert!(String::from_utf8(home.run(args, "").stdout).unwrap().contains("reindex"));
    }
}

#[test]
fn ask_ends_quietly_when_its_reader_has_gone() {
    use std::process::{Command, Stdio};
    let server = Server::new(|_| Reply::Stalled("On and on"));
    let home = Home::with_server(&server.url, "local");
    let mut command = Command::new(crate::home::BINARY);
    let mut child = command
        .args(home.flags())
        .args(["ask", "hi"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8(output.stderr).unwrap().contains("error"));
}
