//! Taking passages and words out of a text, and finding the rest again afterwards.

use std::ops::Range;

use crate::memory::bank::REDACTED;
use crate::text::words::{self, Terms};

/// In order, and apart from each other.
pub struct Cuts(Vec<Range<usize>>);

impl Cuts {
    /// Ranges that do not fit the text are dropped.
    pub fn new(text: &str, mut ranges: Vec<Range<usize>>) -> Self {
        ranges.retain(|range| !range.is_empty() && text.get(range.clone()).is_some());
        ranges.sort_by_key(|range| range.start);
        let mut cuts: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match cuts.last_mut() {
                Some(last) if range.start <= last.end || text[last.end..range.start].trim().is_empty() => {
                    last.end = last.end.max(range.end)
                }
                _ => cuts.push(range),
            }
        }
        Self(cuts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(&self, text: &str) -> String {
        let (mut rest, mut from) = (String::new(), 0);
        for cut in &self.0 {
            rest += &text[from..cut.start];
            rest += REDACTED;
            from = cut.end;
        }
        rest + &text[from..]
    }

    /// Where a span of the old text is in the new one. It takes in the mark of any cut that it reached into.
    pub fn moved(&self, span: &Range<usize>) -> Range<usize> {
        let shifted = |at: usize, is_behind: &dyn Fn(&Range<usize>) -> bool| {
            self.0.iter().filter(|cut| is_behind(cut)).fold(at, |at, cut| at + REDACTED.len() - cut.len())
        };
        let around = |at: usize| self.0.iter().find(|cut| cut.start < at && at < cut.end);
        let (start, end) =
            (around(span.start).map_or(span.start, |cut| cut.start), around(span.end).map_or(span.end, |cut| cut.end));
        shifted(start, &|cut| cut.end <= start)..shifted(end, &|cut| cut.end <= end)
    }
}

/// The words of a text that are one of the terms.
pub fn words_among(text: &str, terms: &Terms) -> Vec<Range<usize>> {
    let is_among = |word: &Range<usize>| words::terms(&text[word.clone()]).iter().any(|term| terms.contains(term));
    if terms.is_empty() { Vec::new() } else { words::split(text).into_iter().filter(is_among).collect() }
}

pub fn blank(text: &mut String, terms: &Terms) {
    *text = Cuts::new(text, words_among(text, terms)).apply(text);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_found_again_around_and_across_cuts() {
        let text = "Zoë is ill. I keep bees. Zoë knows.";
        let cuts = Cuts::new(text, [words_among(text, &Terms::of("zoe")), vec![5..12, 3..4]].concat());
        let rest = cuts.apply(text);
        assert_eq!(rest, "[…] I keep bees. […] knows.");
        assert_eq!(
            [13..25, 8..19, 26..37].map(|span| &rest[cuts.moved(&span)]),
            ["I keep bees.", "[…] I keep", "[…] knows."]
        );
    }
}
