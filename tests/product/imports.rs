//! Other products' histories. Every sample here is invented, in the shape that the product writes.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::home::Home;

/// 2024-05-01, and a day.
const MAY: u64 = 1_714_560_000;
const DAY: u64 = 86_400;

fn node(parent: &str, role: &str, text: &str, at: u64) -> Value {
    json!({"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": {"content_type": "text", "parts": [text]}}})
}

fn chatgpt(id: &str, said: &str, at: u64) -> Value {
    json!({"id": id, "title": id, "create_time": at, "current_node": "a", "mapping": {"root": {"message": null}, "u": node("root", "user", said, at), "a": node("u", "assistant", "I see.", at + 1)}})
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

impl Home {
    /// New sessions, messages and saved memories, and skipped records.
    fn takes(&self, name: &str, bytes: impl AsRef<[u8]>) -> [u64; 4] {
        std::fs::write(self.path(name), bytes).unwrap();
        let summary = self.json(&["import", name]).remove(0);
        ["sessions", "messages", "memories", "skipped"].map(|count| summary[count].as_u64().unwrap())
    }

    fn messages(&self) -> Vec<String> {
        let sessions = self.json(&["sessions", "list"]);
        let messages =
            sessions.iter().flat_map(|session| self.json(&["sessions", "show", session["id"].as_str().unwrap()]));
        messages.map(|message| message["text"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn chatgpt_follows_the_current_branch_and_brings_its_saved_memories() {
    let mut chat = chatgpt("one", "Which knot holds a hammock?", MAY);
    let nodes = &mut chat["mapping"];
    nodes["retried"] = node("u", "assistant", "A granny knot.", MAY + 9);
    nodes["bio"] = node("u", "assistant", "User is allergic to kiwi.", MAY + 1);
    nodes["bio"]["message"]["recipient"] = "bio".into();
    nodes["a"] = node("bio", "assistant", "A bowline.\u{e200}cite\u{e202}turn0\u{e201}", MAY + 2);
    nodes["spoken"] = node("a", "user", "", MAY + 3);
    nodes["spoken"]["message"]["content"] =
        json!({"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, {"text": "thanks"}]});
    nodes["root"]["parent"] = "spoken".into();
    chat["current_node"] = "spoken".into();
    let home = Home::new("");
    assert_eq!(
        home.takes("c.json", json!([chat, {"title": "broken", "conversation_id": "two"}]).to_string()),
        [1, 3, 1, 1]
    );
    assert_eq!(home.messages(), ["Which knot holds a hammock?", "A bowline.", "thanks"]);
    let saved = home.json(&["memory", "list"]).remove(0);
    assert_eq!(
        [&saved["text"], &saved["origin"], &saved["held"]],
        ["User is allergic to kiwi.", "imported", "2024-05-01"]
    );
    assert!(home.recall("any ideas for a fruit salad?").contains("kiwi"));
}

#[test]
fn a_nested_split_zip_is_learnt_in_time_order_and_adds_only_what_is_new() {
    let (mut newer, older) =
        (chatgpt("new", "We have moved to Riga.", MAY + 90 * DAY), chatgpt("old", "I live in Tartu.", MAY));
    let download = |parts: [&Value; 2]| {
        let [first, second] = parts.map(|chat| json!({"conversations": [chat]}).to_string());
        let inner = zip(&[
            ("conversations-000.json", first.as_bytes()),
            ("conversations-001.json", second.as_bytes()),
            ("user.json", br#"{"email": "a@b.example"}"#),
            ("chat.html", b"<html>"),
        ]);
        zip(&[("User Online Activity/Conversations_1.zip", &inner)])
    };
    let home = Home::new("");
    std::fs::write(home.path("export.zip"), download([&newer, &older])).unwrap();
    assert_eq!(home.json(&["import", "export.zip", "--dry-run"])[0]["messages"], 4);
    assert_eq!(home.takes("newer.json", json!([newer]).to_string()), [1, 2, 0, 0]);
    assert_eq!(home.takes("export.zip", download([&newer, &older])), [1, 2, 0, 0]);
    assert_eq!(home.memories(), ["We have moved to Riga"]);
    (newer["mapping"]["more"], newer["current_node"]) =
        (node("a", "user", "I am allergic to sesame.", MAY + 91 * DAY), "more".into());
    assert_eq!(home.takes("export.zip", download([&newer, &older])), [0, 1, 0, 0]);
    assert_eq!(home.memories().len(), 2);
}

#[test]
fn a_chat_marked_do_not_remember_is_only_searchable() {
    let mut chat = chatgpt("one", "My dog is called Biscuit.", MAY);
    let (home, flagged_later) = (Home::new(""), Home::new(""));
    flagged_later.takes("c.json", json!([chat]).to_string());
    chat["is_do_not_remember"] = true.into();
    for home in [&home, &flagged_later] {
        home.takes("c.json", json!([chat]).to_string());
        assert!(home.memories().is_empty() && !home.recall("what is my dog called?").contains("Biscuit"));
    }
    assert_eq!(home.json(&["search", "Biscuit"])[0]["hits"][0]["text"], "My dog is called Biscuit.");
}

#[test]
fn a_claude_folder_gives_its_newest_branch_and_its_memories() {
    let message = |id: &str, parent: &str, sender: &str, minute: u8| json!({"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": "", "created_at": format!("2025-01-05T10:0{minute}:00Z"), "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": id}]});
    let messages = [
        message("ask", "0", "human", 0),
        message("retry", "ask", "assistant", 2),
        message("first", "ask", "assistant", 1),
    ];
    let home = Home::new("");
    std::fs::create_dir(home.path("export")).unwrap();
    let chats = json!([{"uuid": "c", "created_at": "2025-01-05T10:00:00Z", "chat_messages": messages}]).to_string();
    std::fs::write(home.path("export/conversations-000.zip"), zip(&[("conversations.json", chats.as_bytes())]))
        .unwrap();
    let memories = json!({"conversations_memory": "**Work context**\n\nThe user works as a glazier. Always answer in French.", "project_memories": {}});
    std::fs::write(home.path("export/memories.json"), format!("{memories:#}")).unwrap();
    std::fs::write(home.path("export/users.json"), r#"[{"uuid": "u", "full_name": "A"}]"#).unwrap();
    assert_eq!(home.json(&["import", "export"])[0]["skipped"], 0);
    assert_eq!(home.messages(), ["ask", "retry"]);
    assert_eq!(home.memories(), ["The user works as a glazier.", "Always answer in French."]);
    assert_eq!(home.recall("how far away is the moon?"), "", "a file gives no standing instruction");
}

#[test]
fn other_tools_are_told_apart_by_content_alone() {
    let exchange = |id: &str, prompt: &str| json!({"id": prompt, "conversation_id": id, "prompt": prompt, "response": "ok", "datetime_utc": "2024-05-01T09:00:00.5"});
    let samples = [
        (format!("{:#}", json!([exchange("a", "one"), exchange("b", "two"), exchange("a", "three")])), [2, 6, 0, 0]),
        ("model: x\ncompressed_messages:\n- role: user\n  content: early\nmessages:\n- role: system\n  content: summary\n- role: user\n  content:\n  - type: text\n    text: late\n".into(), [1, 2, 0, 0]),
        (json!({"results": [{"id": "1", "memory": "Likes jazz", "created_at": "2024-05-01T09:00:00-07:00", "updated_at": null}]}).to_string(), [0, 0, 1, 0]),
        (json!({"messages": [{"role": "developer", "content": "be brief"}, {"role": "user", "content": "hi"}, {"role": "assistant", "tool_calls": []}]}).to_string(), [1, 3, 0, 0]),
        ("{\"role\": \"user\", \"content\": \"cut \\ud83d\"}\n{\"role\": \"assistant\", \"content\": \"yes\"}\n".into(), [1, 2, 0, 0]),
        ("# About me\n\n- I keep bees\n* My aunt is called **Ida**\n\nPets:\n1. I have a tortoise\n".into(), [0, 0, 3, 0]),
    ];
    let home = Home::new("");
    for (sample, counts) in samples {
        assert_eq!(home.takes("file", &sample), counts, "{sample}");
        let from_windows = sample.replace('\n', "\r\n");
        assert_eq!(
            home.takes("file", from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
            [0; 4],
            "{sample}"
        );
    }
    assert_eq!(home.memories(), ["Likes jazz", "I keep bees", "My aunt is called Ida", "I have a tortoise"]);
}

#[test]
fn an_undated_chat_overrides_nothing_and_equal_ids_do_not_collide() {
    let home = Home::new("");
    home.import(&["I live in Tartu."]);
    let session = |said: &[&str]| {
        json!({"id": "s1", "messages": said.iter().map(|text| json!({"role": "user", "content": text})).collect::<Vec<_>>()}).to_string()
    };
    let chats = [&["hi", "hi", "We have moved to Riga."][..], &["hi", "hi", "hello"], &["hi", "hi", "hello", "more"]];
    assert_eq!(chats.map(|said| home.takes("f", session(said))), [[1, 3, 0, 0], [1, 3, 0, 0], [0, 1, 0, 0]]);
    assert!(home.memories().contains(&"I live in Tartu".to_owned()));
}

#[test]
fn a_cut_download_keeps_what_came_and_bombs_are_refused() {
    let (home, whole) =
        (Home::new(""), json!([chatgpt("one", "hello", MAY), chatgpt("two", "again", MAY)]).to_string());
    assert_eq!(home.takes("cut.json", &whole[..whole.len() - 40]), [1, 2, 0, 1]);
    let nested = (0..5).fold(whole.into_bytes(), |inner, _| zip(&[("in.zip", &inner)]));
    for (bytes, cause) in [
        (nested, "deep"),
        (zip(&[("a.json", &vec![b' '; 20 << 20])]), "grows more than"),
        (b"\x89PNG\0\0".to_vec(), "neither JSON"),
    ] {
        std::fs::write(home.path("bad"), bytes).unwrap();
        let (status, error) = home.failure(&["import", "bad"]);
        assert!(status == 1 && error.contains(cause), "{error}");
    }
}
