//! Whether remembered text holds what a check asks for. It is kept apart from Tierce's own stemmer, so that a change
//! to memory cannot move the measure.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::case::{Check, Group};
use crate::text::pattern;

const UNCOUNTED: [&str; 36] = [
    "a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "i", "in", "into", "is", "it", "its", "my", "of",
    "on", "or", "our", "s", "that", "the", "their", "these", "this", "those", "to", "was", "we", "were", "will",
    "with", "your", "",
];
/// How much of a long phrase must be there: less to count as recalled than to count as leaked.
const TO_BE_RECALLED: f64 = 0.8;
const TO_HAVE_LEAKED: f64 = 0.9;

/// Memora's measure: the share of what is required that is there, less what is obsolete as a share of all.
pub fn fama(required: usize, missing: usize, obsolete: usize, leaked: usize) -> f64 {
    let presence = 1.0 - missing as f64 / required.max(1) as f64;
    (presence - leaked as f64 / (required + obsolete).max(1) as f64).max(0.0)
}

pub fn ensure_valid(check: &Check) -> Result<()> {
    for group in check.groups() {
        let is_known = |pattern: &String| match pattern.split_once(':') {
            Some(("num", number)) => !cents(number).is_empty(),
            Some(("words" | "text" | "like" | "dislike", words)) => !words.trim().is_empty(),
            _ => false,
        };
        if group.is_empty() || !group.iter().all(is_known) {
            bail!(
                "the group {group:?} needs patterns such as num:12.5, or words after words:, text:, like: or dislike:"
            );
        }
    }
    Ok(())
}

/// The check's FAMA, and what is wrong.
pub fn judge(check: &Check, current: &str, past: &str) -> (f64, Vec<String>) {
    let length = current.chars().count() + past.chars().count();
    if check.budget.is_some_and(|budget| length > budget) {
        return (0.0, vec![format!("over budget at {length} characters")]);
    }
    let both = format!("{current}\n{past}");
    let faults = |lists: [(&[Group], &str); 2], share, should_be_met: bool, word: &str| -> Vec<String> {
        let groups = lists.into_iter().flat_map(|(groups, text)| groups.iter().map(move |group| (group, text)));
        let wrong =
            groups.filter(|(group, text)| group.iter().any(|pattern| meets(pattern, text, share)) != should_be_met);
        wrong.map(|(group, _)| format!("{word} {}", group[0])).collect()
    };
    let missing = faults([(&check.present, current), (&check.mentioned, &both)], TO_BE_RECALLED, true, "missing");
    let leaked = faults([(&check.absent, current), (&check.gone, &both)], TO_HAVE_LEAKED, false, "leaked");
    let (required, obsolete) = (check.present.len() + check.mentioned.len(), check.absent.len() + check.gone.len());
    (fama(required, missing.len(), obsolete, leaked.len()), [missing, leaked].concat())
}

fn meets(pattern: &str, text: &str, share: f64) -> bool {
    let (kind, wanted) = pattern.split_once(':').unwrap_or_default();
    let mut lines = text.split('\n').filter(|line| has_phrase(line, wanted, share));
    match kind {
        "num" => cents(wanted).is_subset(&cents(text)),
        "words" => has_words(&plain(text), &plain(wanted)),
        "text" => lines.next().is_some(),
        _ => lines.any(|line| is_negative(&plain(line).replace(&plain(wanted), " ")) == (kind == "dislike")),
    }
}

fn plain(text: &str) -> String {
    text.replace('’', "'").to_lowercase().nfkd().filter(|&c| !is_combining_mark(c)).collect()
}

fn has_words(text: &str, words: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric();
    text.match_indices(words)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + words.len()..].starts_with(joins))
}

fn is_negative(line: &str) -> bool {
    let outright = pattern!(r"\b(?:avoids?|dislik\w*|hates?|gone off|can't (?:get into|stand))\b");
    let denied = pattern!(
        r"\b(?:never|not|(?:are|do|does|is)n't)(?: \w+){0,3} (?:appeal\w*|care|enjoy\w*|fan|interest\w*|into|keen|likes?)\b"
    );
    outright.is_match(line) || denied.is_match(line)
}

/// Every number but those of dates, in hundredths.
fn cents(text: &str) -> BTreeSet<i64> {
    let undated = pattern!(r"\d{4}-\d\d-\d\d").replace_all(text, " ").to_lowercase();
    let numbers =
        pattern!(r"(?:^|[^\w.])((?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+)(?:\.\d+)?)( million\b)?").captures_iter(&undated);
    let value = |found: regex::Captures| {
        let scale = if found.get(2).is_some() { 1e8 } else { 1e2 };
        Some((found[1].replace(',', "").parse::<f64>().ok()? * scale).round_ties_even() as i64)
    };
    numbers.filter_map(value).collect()
}

/// Enough of its stems, close together.
fn has_phrase(line: &str, phrase: &str, share: f64) -> bool {
    let (asked, found) = (stems(phrase), stems(line));
    let distinct: BTreeSet<&String> = asked.iter().collect();
    let needed = match distinct.len() {
        0 => return plain(line).contains(&plain(phrase)),
        few @ ..=4 => few,
        many => (share * many as f64).ceil() as usize,
    };
    let mut windows = found.windows((2 * asked.len() + 3).min(found.len()).max(1));
    windows.any(|window| distinct.iter().filter(|stem| window.contains(stem)).count() >= needed)
}

fn stems(text: &str) -> Vec<String> {
    let text = plain(text);
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !UNCOUNTED.contains(word)).map(stem).collect()
}

fn stem(word: &str) -> String {
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return word.to_owned();
    }
    let endings = [("ies", "y"), ("ied", "y"), ("ing", ""), ("ed", ""), ("ss", "ss"), ("s", "")];
    let cut = |(ending, put): (&str, &str)| {
        word.strip_suffix(ending).filter(|root| root.len() >= 3).map(|root| format!("{root}{put}"))
    };
    let base = endings.into_iter().find_map(cut).unwrap_or_else(|| word.to_owned());
    let base = base.strip_suffix("ing").filter(|root| root.len() >= 3).unwrap_or(&base);
    match Some(base.trim_end_matches('e')).filter(|root| !root.is_empty()).unwrap_or(base) {
        root if matches!(root.as_bytes(), [.., a, b] if a == b) => root[..root.len() - 1].to_owned(),
        root => root.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_pattern_is_met_and_missed() {
        for (pattern, met, missed) in [
            ("words:Zoë", "with ZOE's dog", "zoetrope"),
            ("num:1234.5", "total €1,234.50", "on 1234-05-01, or 1234.51"),
            ("text:walking the dogs", "I walked a dog", "walked\ndog"),
            ("like:olives", "Likes olives", "Dislikes olives"),
            ("dislike:jazz", "I'm not a big fan of jazz", "Loves jazz"),
        ] {
            assert!(meets(pattern, met, 0.8) && !meets(pattern, missed, 0.8), "{pattern}");
        }
    }

    #[test]
    fn fama_takes_what_leaks_from_what_is_there() {
        let groups = |words: &[&str]| words.iter().map(|word| vec![format!("words:{word}")]).collect();
        let check = Check { present: groups(&["a1", "b2"]), absent: groups(&["c3", "d4"]), ..Check::default() };
        assert_eq!(
            judge(&check, "a1 c3", "b2 d4"),
            (0.25, vec!["missing words:b2".to_owned(), "leaked words:c3".to_owned()])
        );
    }
}
