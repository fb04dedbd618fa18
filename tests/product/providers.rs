//! Each way in which real servers depart from OpenAI's, from a scripted one.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::home::Home;
use crate::server::{Reply, Server};

const JSON: &str = "application/json";
const HELLO: &str = r#"{"choices":[{"delta":{"content":"Hello"}}]}"#;
const STOP: &str = r#"{"choices":[{"delta":{},"finish_reason":"stop"}]}"#;

/// A chunk that starts with a colon is a comment.
fn stream(chunks: &[&str]) -> Reply {
    let event = |chunk: &&str| format!("{}{chunk}\n\n", if chunk.starts_with(':') { "" } else { "data: " });
    Reply::Raw("200 OK", "text/event-stream", chunks.iter().map(event).collect())
}

/// Offline, since the embedder has no part in this and takes time to load.
fn home(server: &Server) -> Home {
    let mut home = Home::with_server(&server.url, "local");
    home.variables.extend([("HF_HUB_OFFLINE", "1".into()), ("HF_HUB_CACHE", home.path("cache").display().to_string())]);
    home
}

/// The reply, the exit status and standard error.
fn ask(home: &Home, flags: &[&str]) -> (String, i32, String) {
    let output = home.run(&[&["ask", "hi", "--json"], flags].concat(), "");
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    (
        reply["reply"].as_str().unwrap_or_default().to_owned(),
        output.status.code().unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn odd_but_whole_streams_give_the_reply() {
    let streams: [&'static [&str]; 10] = [
        &[r#"{"choices":[{"delta":{"content":[{"type":"text","text":"Hello"}]}}]}"#, STOP],
        // Gemini: no id, and a tool call with no index.
        &[
            HELLO,
            r#"{"choices":[{"delta":{"tool_calls":[{"function":{},"thought_signature":"x"}]},"finish_reason":"stop"}]}"#,
        ],
        &[
            r#"{"choices":[{"delta":{"role":null,"tool_calls":null,"content":"Hello"},"finish_reason":""}],"usage":{}}"#,
            STOP,
        ],
        &[r#"{"service_tier":"on_demand","choices":[{"delta":{"content":"Hello"},"finish_reason":"eos"}]}"#],
        &[HELLO, STOP, r#"{"choices":[],"usage":{"total_tokens":9}}"#, "[DONE]"],
        &[": keep-alive", r#"{"type":"ping"}"#, HELLO, ": OPENROUTER PROCESSING", STOP],
        &[r#"{"choices":[{"delta":{"reasoning":"hm","content":null}}]}"#, HELLO, STOP],
        &[r#"{"choices":[{"delta":{"reasoning_content":"hm"}}]}"#, HELLO, STOP],
        &[
            r#"{"choices":[{"delta":{"content":"<think>hm</thi"}}]}"#,
            r#"{"choices":[{"delta":{"content":"nk>\n"}}]}"#,
            HELLO,
            STOP,
        ],
        &[r#"{"choices":[{"delta":{"content":"hm</think>"}}]}"#, HELLO, STOP],
    ];
    for chunks in streams {
        let (reply, status, error) = ask(&home(&Server::new(move |_| stream(chunks))), &[]);
        assert_eq!((reply.as_str(), status), ("Hello", 0), "{chunks:?}: {error}");
    }
    let unstreamed = Server::new(|_| {
        Reply::Raw("200 OK", JSON, json!({"choices": [{"message": {"content": "Hello"}}]}).to_string())
    });
    assert_eq!(ask(&home(&unstreamed), &[]).0, "Hello");
}

#[test]
fn a_failure_under_200_fails_and_keeps_the_partial_reply() {
    let endings = [
        (r#"{"error":{"code":502,"message":"upstream died"}}"#, "upstream died"),
        (r#"{"x_groq":{"error":"over capacity"}}"#, "over capacity"),
        (r#"{"choices":[{"delta":{"content":""}}]}"#, "broke off"),
        (r#"{"choices":[{"finish_reason":"error"}]}"#, "stopped (error)"),
        (r#"{"choices":[{"finish_reason":"abort"}]}"#, "stopped (abort)"),
        (r#"{"choices":[{"finish_reason":"repetition"}]}"#, "stopped (repetition)"),
        (r#"{"choices":[{"finish_reason":"insufficient_system_resource"}]}"#, "insufficient_system_resource"),
    ];
    for (ending, said) in endings {
        let server = Server::new(move |_| stream(&[HELLO, ending]));
        let (reply, status, error) = ask(&home(&server), &[]);
        assert!(
            reply == "Hello" && status == 1 && error.contains(said) && server.requests().len() == 1,
            "{ending}: {error}"
        );
    }
}

#[test]
fn each_cause_has_its_own_advice_and_the_key_is_never_shown() {
    let refusals = [
        (
            "401 No",
            r#"{"error":{"message":"Incorrect API key provided: plum-tart","code":"invalid_api_key"}}"#,
            "valid key",
        ),
        ("400 No", r#"[{"error":{"code":400,"message":"API key not valid."}}]"#, "API key not valid. Put a valid key"),
        ("402 No", r#"{"error":{"code":402,"message":"Top up"}}"#, "Top up. The account is out of credit"),
        ("429 No", r#"{"error":{"message":"Quota","type":"insufficient_quota"}}"#, "out of credit"),
        ("404 No", r#"{"error":"model 'x' not found"}"#, "not found. Set chat.model"),
        ("404 No", "404 page not found", "chat.base_url"),
        ("400 No", r#"{"error":{"message":"This model's maximum context length is 128 tokens"}}"#, "context is full"),
        ("500 No", r#"{"error":{"code":500,"type":"exceed_context_size_error","n_ctx":128}}"#, "context is full"),
        ("200 OK", r#"{"error":"Trying to keep more tokens than the context length"}"#, "context is full"),
        ("200 OK", "", "answered: nothing"),
        ("429 No\r\nretry-after: 3600", "{}", "Try again in 3600 s"),
    ];
    for (status, body, advice) in refusals {
        let server = Server::new(move |_| Reply::Raw(status, JSON, body.into()));
        let mut home = home(&server);
        home.variables.push(("OWN_KEY", "plum-tart".into()));
        let (_, status, error) = ask(&home, &["--set", "chat.api_key_env=OWN_KEY"]);
        assert!(status == 1 && error.contains(advice) && !error.contains("plum-tart"), "{body}: {error}");
        assert_eq!(server.requests().len(), 1, "{body}");
    }
}

#[test]
fn a_busy_server_is_retried_a_bounded_number_of_times() {
    let tries = AtomicUsize::new(0);
    let recovering = Server::new(move |_| match tries.fetch_add(1, Ordering::Relaxed) {
        0 => Reply::Raw("429 Slow down\r\nretry-after: 1", JSON, "{}".into()),
        _ => stream(&[HELLO, STOP]),
    });
    let (reply, _, warning) = ask(&home(&recovering), &[]);
    assert!(reply == "Hello" && warning.contains("rate limited; trying again in 1 s"), "{warning}");
    let down = Server::new(|_| Reply::Raw("503 Down\r\nretry-after: 0", JSON, "{}".into()));
    assert_eq!((ask(&home(&down), &[]).1, down.requests().len()), (1, 4));
}

#[test]
fn a_silent_server_times_out() {
    let (reply, status, error) =
        ask(&home(&Server::new(|_| Reply::Stalled("So"))), &["--set", "network.silence_seconds=1"]);
    assert!(reply == "So" && status == 1 && error.contains("network.silence_seconds"), "{error}");
}

#[test]
fn every_preset_sends_its_own_key_and_nothing_that_a_model_could_refuse() {
    let server = Server::new(|body| match body {
        Value::Null => {
            Reply::Raw("200 OK", JSON, json!({"data": [{"id": "text-embedder"}, {"id": "models/loaded"}]}).to_string())
        }
        _ => stream(&[HELLO, STOP]),
    });
    let mut home = home(&server);
    let keyed = [
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "ANTHROPIC_API_KEY",
        "GEMINI_API_KEY",
        "DEEPSEEK_API_KEY",
        "GROQ_API_KEY",
    ];
    home.variables.extend(keyed.map(|name| (name, name.to_lowercase())));
    for name in [
        "ollama",
        "llama-server",
        "lm-studio",
        "vllm",
        "openai",
        "openrouter",
        "anthropic",
        "gemini",
        "deepseek",
        "groq",
    ] {
        let flags =
            ["--set", &format!("chat.provider={name}"), "--set", &format!("providers.{name}.base_url={}/", server.url)];
        assert_eq!(ask(&home, &flags).0, "Hello");
        let request = server.requests().pop().unwrap();
        let key =
            request.headers.lines().find_map(|line| line.strip_prefix("authorization: Bearer ")).map(str::to_uppercase);
        assert_eq!(key.as_deref(), keyed.into_iter().find(|key| key.starts_with(&format!("{}_", name.to_uppercase()))));
        assert!(request.headers.starts_with("POST /v1/chat/completions "));
        assert_eq!(request.body.as_object().unwrap().len(), 3, "only model, messages and stream: {}", request.body);
        assert_eq!(request.body["model"] == "loaded", ["llama-server", "lm-studio", "vllm"].contains(&name));
    }
    assert_eq!(home.json(&["models"])[1]["id"], "loaded");
}

#[test]
fn turns_alternate_after_a_failure_and_reasoning_goes_back_on_demand() {
    let server = Server::new(|body| {
        match body["messages"].as_array().unwrap().iter().find(|turn| turn["role"] == "assistant") {
            _ if body["messages"][1]["content"] == "hi" => Reply::Refusal(400, "no"),
            Some(reply) if reply.get("reasoning_content").is_none() => {
                Reply::Refusal(400, "reasoning_content must be passed back")
            }
            _ => stream(&[HELLO, STOP]),
        }
    });
    let home = home(&server);
    assert_eq!([&[][..], &["--continue"], &["--continue"]].map(|flags| ask(&home, flags).1), [1, 0, 0]);
    let last = server.requests().pop().unwrap();
    let roles: Vec<&Value> = last.body["messages"].as_array().unwrap().iter().map(|turn| &turn["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
}

#[test]
fn a_long_chat_is_trimmed_aloud_with_its_memories_whole() {
    let size = |body: &Value| body["messages"].to_string().len();
    let server = Server::new(move |body| match body["model"] == "small" && size(body) > 4000 {
        true => Reply::Raw("400 No", JSON, r#"{"error":{"type":"exceed_context_size_error","n_ctx":1200}}"#.into()),
        false => Reply::Text("so on and ".repeat(200)),
    });
    let home = Home::with_server(&server.url, "local");
    home.json(&["memory", "add", "My dog is called Biscuit"]);
    home.json(&["ask", "hello"]);
    (0..6).for_each(|_| _ = home.json(&["ask", "-c", "go on"]));
    for (setting, most) in [("chat.context_tokens=4096", 11_000), ("chat.model=small", 4000)] {
        let (status, warning) = home.failure(&["ask", "-c", "what is my dog called?", "--set", setting]);
        let body = server.requests().pop().unwrap().body;
        assert!(status == 0 && warning.contains("did not fit the context") && size(&body) < most, "{warning}");
        assert!(body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().contains("Biscuit"));
    }
    let too_long = home.run(&["ask", "sum up", "--set", "chat.context_tokens=4096"], &"word ".repeat(5000));
    assert!(String::from_utf8(too_long.stderr).unwrap().contains("chat.context_tokens"));
}
