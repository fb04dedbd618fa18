//! What comes out of the store, and two stores merged through it.

use crate::home::Home;

impl Home {
    fn text(&self, args: &[&str]) -> String {
        String::from_utf8(self.run(args, "").stdout).unwrap()
    }

    fn merge_from(&self, other: &Self) {
        std::fs::write(self.path("export.jsonl"), other.text(&["export"])).unwrap();
        self.json(&["import", "export.jsonl"]);
    }
}

#[test]
fn an_export_restores_history_edits_pins_the_bin_and_the_gates_lessons() {
    let (home, other) = (Home::new(""), Home::new(""));
    home.import(&[
        "I live in Tartu.",
        "What is the tallest mountain in Africa?",
        "We have moved to Riga.",
        "My boat is called Kittiwake.",
    ]);
    home.json(&["memory", "forget", &home.id_of("boat")[..8]]);
    home.json(&["memory", "edit", &home.id_of("Riga"), "We live in Riga, by the river"]);
    home.json(&["memory", "pin", &home.id_of("Riga")]);
    home.json(&["sessions", "review", home.json(&["sessions", "list"])[1]["id"].as_str().unwrap(), "--flip"]);
    other.merge_from(&home);
    assert_eq!(other.json(&["export"]), home.json(&["export"]));
    assert_eq!(other.json(&["sessions", "list"])[1]["gate"]["overridden"], true);
    assert!(
        other.recall("where do I live?").contains("by the river")
            && !other.recall("what is my boat called?").contains("Kittiwake")
    );
}

#[test]
fn two_machines_merge_to_the_same_memories_and_nothing_forgotten_returns() {
    let (laptop, desk) = (Home::new(""), Home::new(""));
    laptop.import(&["My boat is called Kittiwake.", "I work as a glazier.", "My password hint is a secret"]);
    desk.merge_from(&laptop);
    laptop.json(&["memory", "forget", &laptop.id_of("boat")]);
    laptop.json(&["sessions", "delete", laptop.json(&["sessions", "list"])[2]["id"].as_str().unwrap()]);
    desk.json(&["memory", "edit", &desk.id_of("boat"), "My boat is called Kittiwake II"]);
    for (home, job) in [(&laptop, "I work as a joiner"), (&desk, "I work as a roofer")] {
        home.json(&["memory", "edit", &home.id_of("work"), job]);
        home.json(&["memory", "add", "I keep bees"]);
    }
    for _ in 0..2 {
        laptop.merge_from(&desk);
        desk.merge_from(&laptop);
    }
    for home in [laptop, desk] {
        assert_eq!(home.memories(), ["I work as a roofer", "I keep bees"]);
        assert_eq!(home.json(&["sessions", "list"]).len(), 2);
    }
}

#[test]
fn markdown_leaves_out_the_forgotten_and_csv_has_the_entries() {
    let home = Home::new("");
    home.import(&["My boat is called Kittiwake.", "I spent €4.20 on coffee, today."]);
    home.json(&["memory", "forget", &home.id_of("boat")]);
    let markdown = home.text(&["export", "--format", "markdown"]);
    assert!(
        markdown.contains("> I spent €4.20") && markdown.contains("- coffee: €4.20") && !markdown.contains("Kittiwake"),
        "{markdown}"
    );
    let csv = home.text(&["export", "--format", "csv"]);
    assert!(csv.starts_with("date,category,item,amount,unit,said,id\n2024-05-02,coffee,coffee,4.2,€,"), "{csv}");
}
