//! `tierce eval`, and the commands that explain.

use serde_json::{Value, json};

use crate::home::Home;
use crate::server::{Reply, Server};

fn data(name: &str) -> String {
    format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn figure(report: &Value, name: &str) -> f64 {
    report["figures"][name].as_f64().unwrap_or_else(|| panic!("no {name} in {}", report["figures"]))
}

/// Raise a floor when its figure rises. The slack is for one check, since the embedder rounds differently on other CPUs.
#[test]
fn the_figures_of_the_projects_own_cases_have_not_fallen() {
    let on_disk =
        ["tiers.in_memory=0", "tiers.key_memories=2", "tiers.buffer=3"].map(|setting| ["--versus", setting]).concat();
    let reports = Home::new("").json(&[&["eval", &data("cases/lives.jsonl")], &on_disk[..]].concat());
    for (report, passed) in reports.iter().zip([76.6, 75.0]) {
        for (name, floor, slack) in [("passed", passed, 1.7), ("gate f1", 96.8, 1.0), ("recall@5", 86.6, 6.7)] {
            assert!(
                figure(report, name) >= floor - slack,
                "{}: {name} fell to {}",
                report["variant"],
                figure(report, name)
            );
        }
    }
}

#[test]
fn each_published_layout_is_read() {
    let home = Home::new("");
    let eval = |name: &str| home.json(&["eval", "--retention", &data(&format!("layouts/{name}"))]).remove(0);
    let count = |report: &Value, name: &str| {
        report["outcomes"].as_array().unwrap().iter().filter(|outcome| !outcome["figures"][name].is_null()).count()
    };
    for (name, searches, recalls) in [("locomo", 2, 2), ("longmemeval", 2, 3), ("memora", 3, 3)] {
        let report = eval(name);
        assert_eq!((count(&report, "recall@10"), count(&report, "context characters")), (searches, recalls), "{name}");
        assert!(figure(&report, "recall@10") > 50.0, "{name}");
    }
    let report = eval("permembench");
    assert_eq!((count(&report, "retention@100 oracle"), count(&report, "retention@200 greedy")), (3, 3));
    assert!(figure(&report, "gate f1") > 0.0 && figure(&report, "retention@100 universal") > 0.0);
    let (status, said) = home.failure(&["eval", &data("formats")]);
    assert!(status == 1 && said.contains("holds no cases") && !home.path("data").exists(), "{said}");
}

#[test]
fn a_case_cannot_choose_a_server_or_hold_a_check_that_cannot_fail() {
    let home = Home::new("");
    let check = json!({"task": "reasoning", "query": "how much?", "present": [["num:abc"]]});
    for (case, cause) in [
        (json!({"id": "a", "sessions": [], "settings": ["chat.base_url=http://127.0.0.1:9"]}), "may set only"),
        (json!({"id": "b", "sessions": [], "checks": [check]}), "num:12.5"),
    ] {
        std::fs::write(home.path("cases.jsonl"), case.to_string()).unwrap();
        let (status, said) = home.failure(&["eval", "cases.jsonl"]);
        assert!(status == 1 && said.contains(cause), "{said}");
    }
}

#[test]
fn a_provider_answers_and_its_judge_decides() {
    let server = Server::new(|request| match request["model"].as_str() {
        Some("judge") => Reply::Text(json!({"reason": "it says so", "yes": true}).to_string()),
        _ => Reply::Text("You like fado.".into()),
    });
    let home = Home::with_server(&server.url, "auto");
    let report = home.json(&["eval", &data("layouts/memora"), "--answers", "--judge", "judge"]).remove(0);
    // A judge who always says yes passes the presence check and fails the forgetting one.
    assert_eq!(
        (figure(&report, "answers: fama remembering"), figure(&report, "answers: fama reasoning")),
        (50.0, 100.0)
    );
    let sent: Vec<String> = server.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(sent.iter().any(|body| body.contains("What I have told you") && body.contains("Which kinds of music")));
    assert!(sent.iter().any(|body| body.contains("You like fado.") && body.contains("still likes bluegrass")));
    assert!(Home::new("").failure(&["eval", &data("layouts/memora"), "--answers"]).1.contains("needs a provider"));
}

#[test]
fn a_saved_case_is_ablated_and_compared() {
    let home = Home::new("");
    home.import(&["lunch €12.50", "lunch €8 today"]);
    home.json(&[
        "recall",
        "how much did I spend on lunch?",
        "--now",
        "2024-05-03",
        "--save-case",
        "miss.jsonl",
        "--expect",
        "20.50",
    ]);
    let reports = home.json(&["eval", "miss.jsonl", "--ablate"]);
    let failing: Vec<&Value> =
        reports.iter().filter(|report| figure(report, "passed") == 0.0).map(|report| &report["variant"]).collect();
    assert!(reports.len() == 10 && failing == ["no types", "no user-state steps", "no ledger"], "{failing:?}");
    std::fs::write(home.path("before.json"), reports[0].to_string()).unwrap();
    std::fs::write(home.path("after.json"), reports[5].to_string()).unwrap();
    let comparison = home.json(&["eval", "--compare", "before.json", "after.json"]).remove(0);
    assert_eq!(comparison["differences"]["passed"]["interval"], json!([-100.0, -100.0]));
    assert_eq!(comparison["changed"][0][1]["faults"], json!(["missing words:20.50"]));
}

#[test]
fn recall_and_learning_are_explained_and_nothing_changes() {
    let home = Home::new("");
    home.import(&[
        "I live in Tartu.",
        "I love rhubarb pie.",
        "what is a quark?",
        "I work as a welder.",
        "We've moved to Riga.",
    ]);
    let job = home.id_of("welder");
    home.json(&["memory", "forget", &job]);
    let before = home.json(&["export"]);
    let explained = home.json(&["recall", "where do I live?", "--explain"]).remove(0);
    assert_eq!(explained["current"], home.recall("where do I live?"));
    for candidate in explained["candidates"].as_array().unwrap() {
        let sum: f64 = candidate["terms"].as_object().unwrap().values().filter_map(Value::as_f64).sum();
        assert!((1.0 / (1.0 + (-sum).exp()) - candidate["score"].as_f64().unwrap()).abs() < 1e-4, "{candidate}");
    }
    let why_not = |id: &str, budget: &str| {
        home.json(&["recall", "where do I live?", "--why-not", id, "--budget", budget])[0]["reason"].to_string()
    };
    assert!(
        why_not(&home.id_of("rhubarb"), "3000").contains("below the floor")
            && why_not(&job, "3000").contains("in the bin")
    );
    assert!(
        why_not(&home.id_of("Riga"), "3000").contains("given under fact")
            && why_not(&home.id_of("Riga"), "5").contains("budget")
    );
    let (trivia, moved) = (home.session_of("s3"), home.session_of("s5"));
    assert_eq!(home.json(&["sessions", "explain", &trivia])[0]["gate"]["keep"], false);
    assert_eq!(
        home.json(&["sessions", "replay", &trivia, "--set", "gate.strategy=universal"])[0]["gate"]["keep"],
        true
    );
    assert!(home.json(&["sessions", "replay", &moved])[0]["changes"][0]["text"].to_string().contains("Tartu →"));
    assert_eq!(home.json(&["export"]), before);
}
