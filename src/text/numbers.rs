//! Numbers in digits or words.

use std::str::FromStr;

use rust_decimal::Decimal;

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
/// Keeps every later sum and conversion far from the limits of a decimal.
const MAX_DIGITS: usize = 15;

/// A pattern for a number in words, up to the thousands.
pub fn in_words() -> String {
    let small = SMALL.iter().rev().copied().collect::<Vec<_>>().join("|");
    let below_hundred = format!("(?:(?:{})(?:[ -](?:{}))?|{small})", TENS.join("|"), SMALL[1..10].join("|"));
    format!(
        r"(?:(?:a|{below_hundred}) (?:hundred|thousand)(?: (?:and )?{below_hundred}(?: hundred)?)?|{below_hundred})\b"
    )
}

pub fn parse(text: &str) -> Option<Decimal> {
    if text.starts_with(|c: char| c.is_ascii_digit() || c == '.') { digits(text) } else { words(&text.to_lowercase()) }
}

/// The last separator is the decimal mark, unless it repeats or is a comma before exactly three digits.
fn digits(text: &str) -> Option<Decimal> {
    let bare = |part: &str| part.chars().filter(char::is_ascii_digit).collect::<String>();
    if bare(text).len() > MAX_DIGITS {
        return None;
    }
    let Some(at) = text.rfind(['.', ',']) else { return Decimal::from_str(&bare(text)).ok() };
    let (whole, mark, tail) = (&text[..at], &text[at..=at], &text[at + 1..]);
    let groups = whole.contains(mark) || (mark == "," && tail.len() == 3 && !whole.contains('.') && whole != "0");
    Decimal::from_str(&if groups { bare(text) } else { format!("0{}.{tail}", bare(whole)) }).ok()
}

fn words(text: &str) -> Option<Decimal> {
    let (mut total, mut group) = (0, 0);
    for word in text.split([' ', '-']) {
        match word {
            "and" | "of" => {}
            "a" | "an" => group = 1,
            "couple" => group = 2,
            "few" => group = 3,
            "hundred" => group *= 100,
            "thousand" => (total, group) = (group * 1000, 0),
            _ => {
                let tens = || TENS.iter().position(|&tens| tens == word).map(|index| 20 + 10 * index);
                group += SMALL.iter().position(|&small| small == word).or_else(tens)?;
            }
        }
    }
    Some(Decimal::from(total + group))
}
