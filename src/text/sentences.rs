//! Sentences, and which of them are the writer's own words.

use std::ops::Range;

use super::{pattern, words};

/// The encoder reads a bounded window, so longer run-ons are cut.
const MAX_WORDS: usize = 150;
/// A longer message is taken for a paste with a note before or after it.
const PASTE_BYTES: usize = 2500;

/// Every sentence, as trimmed byte ranges.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let quoted = quotations(text);
    let mut sentences = Vec::new();
    let mut start = 0;
    let stops = pattern!(r#"\n|[.!?…]+["'”’)*]*(?:[ \t]+|$)|[。！？]+"#).find_iter(text);
    for stop in stops {
        let inside = quoted.get(quoted.partition_point(|quote| quote.end <= stop.start()));
        let goes_on =
            |quote: &Range<usize>| quote.end > stop.end() || text[stop.end()..].starts_with(char::is_lowercase);
        if inside.is_some_and(|quote| quote.start < stop.start() && goes_on(quote)) || abbreviates(text, stop.range()) {
            continue;
        }
        push(text, start..stop.end(), &mut sentences);
        start = stop.end();
    }
    push(text, start..text.len(), &mut sentences);
    sentences
}

/// The sentences that can be evidence: not in a code block, a quoted line or the middle of a long paste.
pub fn own(text: &str) -> Vec<Range<usize>> {
    let mut paragraphs: Vec<Range<usize>> = Vec::new();
    let (mut offset, mut fence) = (0, None::<usize>);
    for line in text.split_inclusive('\n') {
        let ticks = line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
        match fence {
            Some(open) if ticks >= open => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None if line.trim().is_empty() || line.starts_with('>') => {}
            None => match paragraphs.last_mut() {
                Some(last) if last.end == offset => last.end += line.len(),
                _ => paragraphs.push(offset..offset + line.len()),
            },
        }
        offset += line.len();
    }
    let pasted = paragraphs.iter().map(Range::len).sum::<usize>() > PASTE_BYTES;
    let last = paragraphs.len().saturating_sub(1);
    let mut sentences = Vec::new();
    for (index, paragraph) in paragraphs.into_iter().enumerate() {
        if !pasted || index == 0 || index == last {
            let within =
                split(&text[paragraph.clone()]).into_iter().take_while(|sentence| sentence.start < PASTE_BYTES);
            sentences.extend(within.map(|sentence| paragraph.start + sentence.start..paragraph.start + sentence.end));
        }
    }
    sentences
}

/// Quoted passages with their marks, in order.
pub fn quotations(text: &str) -> Vec<Range<usize>> {
    let quotes = pattern!(
        r#"("[^"\n]{1,600}"|“[^”\n]{1,600}”)|(?:^|[\s:(])(['‘][^\s'](?:[^'’\n]|\b['’]\b|s['’] [a-zA-Z])*['’])\B"#
    );
    quotes.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2))).map(|quote| quote.range()).collect()
}

/// Wraps material so that [`own`] passes over it, whatever it holds.
pub fn fenced(material: &str) -> String {
    let longest = material.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", material.trim_end())
}

fn abbreviates(text: &str, stop: Range<usize>) -> bool {
    let word = text[..stop.start].rsplit(|c: char| !c.is_alphabetic() && c != '.').next().unwrap_or_default();
    text[stop].trim_end() == "."
        && pattern!(r"^(?:(?i:dr|mr|mrs|ms|prof|st|mt|vs|approx|inc|jr|sr|e\.g|i\.e|a\.m|p\.m)|(?:[A-Z]\.)*[A-HJ-Z])$")
            .is_match(word)
}

fn push(text: &str, range: Range<usize>, sentences: &mut Vec<Range<usize>>) {
    for piece in words::split(&text[range.clone()]).chunks(MAX_WORDS) {
        sentences.push(range.start + piece[0].start..range.start + piece[piece.len() - 1].end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str, ranges: Vec<Range<usize>>) -> Vec<&str> {
        ranges.into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn titles_decimals_and_quotations_do_not_end_a_sentence() {
        let text = "Dr. Ruiz charged 4.50! Add 'Call Bo. Then rest.' to it. it's fine, isn't it? 好。是";
        assert_eq!(
            texts(text, split(text)),
            ["Dr. Ruiz charged 4.50!", "Add 'Call Bo. Then rest.' to it.", "it's fine, isn't it?", "好。", "是"]
        );
    }

    #[test]
    fn material_is_not_the_writers_own() {
        let text = format!("sum this up\n{}\n> I am a pilot\nthanks", fenced("I live in Oslo\n```\nI own a boat"));
        assert_eq!(texts(&text, own(&text)), ["sum this up", "thanks"]);
    }
}
