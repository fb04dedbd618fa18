//! More ways of typing the same lines, so that the reader leans on neither punctuation nor particular names.

use std::collections::BTreeMap;

use rand::prelude::*;

use crate::text::{pattern, words};

/// Gives about one altered copy of each line.
pub fn variations(lines: &[&String], rng: &mut StdRng) -> Vec<String> {
    let clauses = pattern!(r"\[(?P<tag>[a-z]+!?(?::[^\]]*)?)\][^\[]*");
    let thing = pattern!(r"\{([^{}:]+)\}");
    let mut things: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut lead_ins = Vec::new();
    for clause in lines.iter().flat_map(|line| clauses.captures_iter(line)) {
        let (whole, tag) = (clause.get_match().as_str(), clause.name("tag").map_or("", |tag| tag.as_str()));
        let named = thing.find_iter(whole).map(|span| span.as_str()).filter(|span| !words::is_anaphor(&span[1..]));
        things.entry(pool(tag)).or_default().extend(named);
        if tag == "chat" && whole.ends_with(", ") {
            lead_ins.push(whole);
        }
    }
    let vary = |line: &&String| {
        let swapped = clauses.replace_all(line, |clause: &regex::Captures| {
            let swap = |span: &regex::Captures| match things[pool(&clause["tag"])].choose(rng) {
                Some(other)
                    if clause["tag"].matches(':').count() == 2
                        && is_swappable(&clause["tag"])
                        && !words::is_anaphor(&span[1]) =>
                {
                    (*other).to_owned()
                }
                _ => span[0].to_owned(),
            };
            thing.replace_all(&clause[0], swap).into_owned()
        });
        let varied = match (rng.random_range(0..10), lead_ins.choose(rng)) {
            (0..3, _) => carelessly(&swapped),
            (3..6, Some(lead_in)) if !swapped.starts_with("[chat]") => format!("{lead_in}{swapped}"),
            _ => swapped.into_owned(),
        };
        (varied != **line).then_some(varied)
    };
    lines.iter().filter_map(vary).collect()
}

/// Clauses about the same areas and subject can trade their things.
fn pool(tag: &str) -> &str {
    match tag.split_once(':') {
        Some(("like" | "dislike" | "former", topic)) => topic,
        _ => tag,
    }
}

fn is_swappable(tag: &str) -> bool {
    matches!(
        tag.split([':', '!']).next(),
        Some("like" | "dislike" | "former" | "change" | "todo" | "event" | "move" | "project")
    )
}

/// Lower case, with no apostrophes and no marks between clauses.
fn carelessly(line: &str) -> String {
    pattern!(r"[.,;!?]+( \[|$)").replace_all(&line.to_lowercase().replace(['\'', '’'], ""), "$1").into_owned()
}
