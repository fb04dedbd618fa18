//! After a purge, the words are in no byte of the data folder.

use serde_json::json;

use crate::home::{Home, session_file};
use crate::mcp::Client;
use crate::pty::Terminal;
use crate::server::{Reply, Server};

const LIFE: [&str; 4] = [
    "I live in Tartu.",
    "I keep bees. My therapist is called Quorbinal. I work as a welder.",
    "is Quorbinal a common surname in Estonia?",
    "I love rhubarb pie.",
];

/// A store in which the name has been said, repeated, recalled, rated, edited, indexed and backed up.
fn lived_in() -> (Home, Server) {
    let server = Server::new(|request| match request.to_string().contains("Quorbinal") {
        true => Reply::Text("Of course. You see Quorbinal for that.".into()),
        false => Reply::Text("Fine.".into()),
    });
    let home = Home::with_server(&server.url, "local");
    home.import(&LIFE);
    assert!(home.json(&["ask", "who is my therapist?"])[0]["reply"].to_string().contains("Quorbinal"));
    let id = home.id_of("Quorbinal");
    home.json(&["memory", "rate", &id, "is it Quorbinal?"]);
    home.json(&["memory", "pin", &id]);
    home.json(&["memory", "edit", &id, "My therapist is Dr Quorbinal"]);
    home.json(&["sessions", "rename", &home.session_of("s2"), "About Quorbinal"]);
    home.json(&["search", "Quorbinal"]);
    home.json(&["backup"]);
    assert!(home.files_with("quorbinal").len() >= 2);
    (home, server)
}

#[tokio::test]
async fn a_purged_memory_is_in_no_file_while_others_have_the_store_open() {
    let (home, _server) = lived_in();
    std::fs::write(home.path("old.jsonl"), home.run(&["export"], "").stdout).unwrap();
    let (mut terminal, client) = (Terminal::open(&home), Client::of(&home, &[]).await);
    terminal.sees("Quorbinal");
    let recall = async || client.call("recall", json!({"query": "who is my therapist?"})).await.unwrap().to_string();
    assert!(recall().await.contains("Quorbinal"));
    let purged = home.json(&["memory", "forget", &home.id_of("Quorbinal"), "--purge"]);
    assert_eq!((&purged[0]["memories"], &purged[0]["messages"]), (&json!(1), &json!(3)));
    assert_eq!(home.files_with("quorbinal"), [""; 0]);
    assert!(!recall().await.contains("Quorbinal"));
    terminal.says("who is my therapist?", "Fine.");
    for file in ["sessions.jsonl", "old.jsonl"] {
        home.json(&["import", file]);
        assert_eq!(home.files_with("quorbinal"), [""; 0], "{file} brought it back");
    }
    assert_eq!(
        home.json(&["sessions", "show", &home.session_of("s2")])[0]["text"],
        "I keep bees. […] I work as a welder."
    );
    assert!(home.recall("what is my job?").contains("welder") && home.json(&["backup", "--list"]).len() == 1);
    home.json(&["reindex"]);
    home.is_healthy();
}

#[test]
fn a_session_the_bin_and_everything_can_be_purged() {
    let (home, _server) = lived_in();
    home.json(&["sessions", "delete", &home.session_of("s2"), "--purge"]);
    home.json(&["import", "sessions.jsonl"]);
    assert_eq!([home.files_with("quorbinal"), home.files_with("welder")].concat(), [""; 0]);
    home.json(&["memory", "forget", &home.id_of("rhubarb")]);
    assert!(!home.files_with("rhubarb").is_empty());
    home.json(&["purge", "--bin"]);
    assert!(home.files_with("rhubarb").is_empty() && home.memories() == ["I live in Tartu"]);
    home.is_healthy();
    home.json(&["purge", "--everything"]);
    assert!(home.files_with("tartu").is_empty() && home.json(&["sessions", "list"]).is_empty());
}

#[test]
fn the_interface_asks_first_and_then_purges() {
    let (home, _server) = lived_in();
    let mut terminal = Terminal::open(&home);
    terminal.sees("enter send").press("/memory\r").sees("Memories").press("/quorbinal\r").sees("1 memory");
    terminal.press("D").sees("cannot be undone").press("\r").sees("Erased 1 memory");
    assert_eq!(home.files_with("quorbinal"), [""; 0]);
}

#[test]
fn an_ordinary_word_is_left_in_other_chats_and_the_user_is_told() {
    let home = Home::new("");
    let trivia: Vec<String> =
        (1..=14).map(|number| format!("who won the chess olympiad in {}?", 1980 + number)).collect();
    let said: Vec<&str> = trivia.iter().map(String::as_str).chain(["I love chess."]).collect();
    std::fs::write(home.path("chats.jsonl"), session_file(&said)).unwrap();
    home.json(&["import", "chats.jsonl"]);
    let (status, warning) = home.failure(&["memory", "forget", &home.id_of("Likes chess"), "--purge"]);
    assert!(status == 0 && warning.contains("in 14 other messages"), "{warning}");
    assert!(home.files_with("love chess").is_empty() && !home.files_with("chess olympiad").is_empty());
}
