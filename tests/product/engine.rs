//! The llm engine against a scripted server.

use serde_json::{Value, json};

use crate::home::Home;
use crate::server::{Reply, Server};

const SAID: &str = "My sister lives in Tartu";

fn extractor(memories: String, takes_schemas: bool) -> Server {
    Server::new(move |body: &Value| match body["messages"][0]["content"].as_str().unwrap() {
        _ if !takes_schemas && body["response_format"]["type"] == "json_schema" => {
            Reply::Refusal(400, "json_schema is not supported")
        }
        prompt if prompt.contains("worth remembering") => {
            Reply::Text(r#"{"keep": true, "reason": "family", "project": ""}"#.into())
        }
        _ => Reply::Text(memories.clone()),
    })
}

fn claim(quote: &str, text: &str, target: u8) -> String {
    json!({"memories": [{"message": 1, "quote": quote, "thing": "Tartu", "text": text, "act": "fact", "target": target}]}).to_string()
}

fn learnt(server: &Server, engine: &str) -> Vec<String> {
    let home = Home::with_server(&server.url, engine);
    home.import(&[SAID]);
    home.memories()
}

#[test]
fn a_checked_answer_is_used_even_fenced_and_from_a_server_without_schemas() {
    let server = extractor(format!("```json\n{}\n```", claim(SAID, "The user's sister lives in Tartu", 0)), false);
    assert_eq!(learnt(&server, "llm"), ["The user's sister lives in Tartu"]);
    let formats: Vec<Value> =
        server.requests().iter().map(|request| request.body["response_format"]["type"].clone()).collect();
    assert_eq!(formats, ["json_schema", "json_object", "json_object"]);
}

#[test]
fn cut_empty_or_invented_answers_fall_back_on_the_local_engine() {
    let answers = [
        claim(SAID, SAID, 0)[..30].to_owned(),
        r#"{"memories": []}"#.to_owned(),
        claim("I own a yacht", "Owns a yacht", 0),
        claim(SAID, "The sister has lived in Tartu for 12 years", 0),
        claim(SAID, "The sister Ingrid lives in Tartu", 0),
        claim(SAID, "The sister lives in Tartu", 7),
    ];
    for answer in answers {
        assert_eq!(learnt(&extractor(answer.clone(), true), "llm"), [SAID], "{answer}");
    }
}

#[test]
fn an_import_calls_no_server_unless_asked() {
    let server = Server::saying("");
    assert_eq!(learnt(&server, "auto"), [SAID]);
    assert!(server.requests().is_empty());
}
