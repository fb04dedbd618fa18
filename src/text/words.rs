//! Words as the tagger sees them, and terms as search sees them.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::pattern;

const FUNCTION_WORDS: &str = "a about actually after again all also am an and any are arent as at be because been before being \
    both but by can cant could did didnt do does doesnt doing done dont for from get gets getting got had has have havent having he \
    her here hers hes him his how i id if ill im in into is isnt it its ive just let lets me mine my myself no not now of off oh ok \
    okay on or other our ours out over please pls really she shes should so some still such than that thats the their them then there \
    theres these they theyre this those to too u up us very was wasnt we were weve what whats when whens where wheres which while who \
    whom whos why will with wont would yeah yes you your youre";

/// Forms that a suffix stemmer cannot bring to their base.
const IRREGULAR: &str = "ate:eat eaten:eat began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build \
    came:come caught:catch children:child chose:choose chosen:choose drank:drink drew:draw drawn:draw drove:drive driven:drive fed:feed \
    felt:feel flew:fly flown:fly forgot:forget found:find gave:give given:give went:go gone:go grew:grow grown:grow heard:hear held:hold \
    kept:keep knew:know learnt:learn lent:lend lost:lose made:make met:meet paid:pay ran:run rang:ring rode:ride said:say sang:sing saw:see \
    seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak swam:swim taught:teach thought:think told:tell took:take taken:take \
    threw:throw won:win wore:wear wrote:write written:write";

const MOST_STEMS_KEPT: usize = 20_000;
const LONGEST_TERM: usize = 48;

/// Words and single marks, as byte ranges.
pub fn split(text: &str) -> Vec<Range<usize>> {
    pattern!(r"\d+(?:[.,:]\d+)+|[\p{L}\p{M}\p{N}]+(?:['’][\p{L}]+)*|\S")
        .find_iter(text)
        .map(|word| word.range())
        .collect()
}

/// Lower case, without accents or apostrophes.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.replace('\'', "").to_ascii_lowercase();
    }
    let plain = text.nfkd().filter(|&c| !matches!(c, '\u{300}'..='\u{36f}' | '\'' | '’'));
    plain.flat_map(char::to_lowercase).nfc().collect()
}

pub fn is_function_word(folded: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FUNCTION_WORDS.split_whitespace().collect());
    WORDS.contains(folded)
}

pub fn stem(folded: &str) -> String {
    static STEMMER: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::new(Algorithm::English));
    static BASES: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| IRREGULAR.split_whitespace().filter_map(|pair| pair.split_once(':')).collect());
    thread_local!(static KNOWN: RefCell<HashMap<String, String>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        known.get(folded).cloned().unwrap_or_else(|| {
            let stem = STEMMER.stem(BASES.get(folded).unwrap_or(&folded)).into_owned();
            known.extend((known.len() < MOST_STEMS_KEPT).then(|| (folded.to_owned(), stem.clone())));
            stem
        })
    })
}

/// Scripts written without spaces.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The stemmed content words, in order. Unspaced scripts give single characters and pairs.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for run in fold(text).split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c)) {
        if run.is_ascii() {
            terms.extend(term(&run[..run.len().min(LONGEST_TERM)]));
            continue;
        }
        let chars: Vec<char> = run.chars().collect();
        for piece in chars.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
            if is_unspaced(piece[0]) {
                terms.extend(piece.iter().map(char::to_string));
                terms.extend(piece.windows(2).map(String::from_iter));
            } else {
                terms.extend(term(&String::from_iter(piece.iter().take(LONGEST_TERM))));
            }
        }
    }
    terms
}

fn term(word: &str) -> Option<String> {
    (!word.is_empty() && !is_function_word(word)).then(|| stem(word))
}

/// Sorted, without repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms(Vec<String>);

impl Terms {
    pub fn of(text: &str) -> Self {
        terms(text).into_iter().collect()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, term: &str) -> bool {
        // Most sets are a handful, and most words differ in length.
        if self.len() <= 16 {
            return self.0.iter().any(|own| own == term);
        }
        self.0.binary_search_by(|own| own.as_str().cmp(term)).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn shared(&self, other: &Self) -> usize {
        let (few, many) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        few.iter().filter(|term| many.contains(term)).count()
    }

    /// The share of these terms that `other` has; 0 when there are none.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.shared(other) as f32 / self.len().max(1) as f32
    }

    pub fn is_within(&self, other: &Self) -> bool {
        !self.is_empty() && self.iter().all(|term| other.contains(term))
    }

    /// Dice's coefficient.
    pub fn likeness(&self, other: &Self) -> f32 {
        2.0 * self.shared(other) as f32 / (self.len() + other.len()).max(1) as f32
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(self.iter().filter(|term| !other.contains(term)).cloned().collect())
    }
}

impl FromIterator<String> for Terms {
    fn from_iter<I: IntoIterator<Item = String>>(terms: I) -> Self {
        let mut terms: Vec<String> = terms.into_iter().collect();
        terms.sort_unstable();
        terms.dedup();
        Self(terms)
    }
}

/// Whether the text is in a language that the local engine was not trained on.
pub fn is_foreign(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    let latin = text.chars().filter(|&c| c.is_alphabetic() && c < '\u{250}').count();
    if letters > 0 && latin * 2 < letters {
        return true;
    }
    let folded = fold(text);
    let words: Vec<&str> = folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let english = words.iter().filter(|word| is_function_word(word)).count();
    // Terse English has few function words too, so the detector must agree.
    words.len() >= 4
        && !text.contains(['=', '_', '{', '/', '\\'])
        && english * 4 < words.len()
        && whatlang::detect(text).is_some_and(|found| found.lang() != whatlang::Lang::Eng && found.confidence() > 0.8)
}

/// Whether a phrase only points at something said before: "it", "her films".
pub fn is_anaphor(phrase: &str) -> bool {
    let phrase = fold(phrase);
    pattern!(r"^(it|its|he|hes|him|his|she|shes|her|they|theyre|them|their|those|these|that|this)\b").is_match(&phrase)
        && phrase.split_whitespace().count() <= 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_ignore_case_accents_and_inflection() {
        assert_eq!(terms("I've BOUGHT Zoë's cafés"), terms("buying zoe cafe"));
        assert_eq!(terms("what is it?"), Vec::<String>::new());
    }

    #[test]
    fn long_unspaced_text_is_searchable() {
        assert!(Terms::of("東京").is_within(&Terms::of("来月から東京の新しい会社で働くことになりました")));
    }

    #[test]
    fn other_languages_are_told_from_terse_english() {
        assert!(is_foreign("Meine Schwester wohnt seit drei Jahren in Hamburg und arbeitet dort als Ärztin"));
        assert!(is_foreign("私は大阪に住んでいます"));
        assert!(!is_foreign("parking 4.20, lunch tesco meal deal 3.90"));
    }
}
