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

#[test]
fn a_model_can_plan_recall_but_a_slow_or_wrong_one_costs_nothing() {
    let plan = json!({"need": "where family lives", "steps": [{"store": "memories", "query": "where does my sister live?"}], "keep": []});
    let home = Home::new("");
    home.import(&[SAID]);
    let recall = |server: Server| {
        let flags = [
            "--set",
            &format!("chat.base_url={}", server.url),
            "--set",
            "chat.model=m",
            "--set",
            "recall.llm_seconds=1",
        ];
        home.json(&[&["recall", "--deep", "which sibling could put me up?"][..], &flags].concat()).remove(0)
    };
    let planned = recall(Server::new(move |_| Reply::Text(plan.to_string())));
    assert!(planned["engine"] == "llm" && planned["current"].as_str().unwrap().contains("Tartu"), "{planned}");
    for server in [Server::saying("no idea"), Server::new(|_| Reply::Stalled(""))] {
        assert_eq!(recall(server)["engine"], "local");
    }
}

#[test]
fn ten_turn_sessions_cost_at_most_three_calls_each_and_summaries_must_be_faithful() {
    let answer = json!({"keep": true, "reason": "facts", "memories": [], "summaries": ["Owns a yacht in Monaco"], "profile": "Likes figs and dates"});
    let server = Server::new(move |_| Reply::Text(answer.to_string()));
    let home = Home::with_server(&server.url, "llm");
    let session = |(day, fruit): (u8, &str)| {
        let turn = |number| json!({"role": "user", "content": if number == 0 { format!("I really like {fruit}.") } else { format!("What is {number} squared?") }});
        format!(
            "{}\n",
            json!({"started": format!("2024-05-0{day}"), "messages": (0..10).map(turn).collect::<Vec<_>>()})
        )
    };
    std::fs::write(home.path("long.jsonl"), [(1, "figs"), (2, "dates")].map(session).concat()).unwrap();
    home.json(&["import", "long.jsonl"]);
    assert_eq!(server.requests().len(), 5, "two for each session, and one for the summaries");
    let shown = home.json(&["memory", "profile"]).remove(0);
    assert!(shown["profile"]["summary"] == "Likes figs and dates" && !shown.to_string().contains("yacht"), "{shown}");
}

#[test]
fn what_was_forgotten_goes_neither_to_the_chat_nor_to_the_engine() {
    let server = Server::saying("Noted.");
    let home = Home::with_server(&server.url, "auto");
    home.import(&[SAID]);
    home.json(&["memory", "forget", &home.id_of("Tartu")]);
    home.json(&["ask", "--continue", "--remember", "I keep bees"]);
    assert!(
        server.requests().len() > 1
            && server.requests().iter().all(|request| !request.body.to_string().contains("Tartu"))
    );
}
