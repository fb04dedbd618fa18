//! Amounts with their unit or currency, however typed.

use std::ops::Range;

use rust_decimal::Decimal;

use super::{dates, numbers, pattern, words};
use crate::domain::{Per, Quantity, Unit};

const CURRENCIES: &[(&str, &str)] = &[
    ("$", "$ usd dollar dollars buck bucks"),
    ("£", "£ gbp quid pound pounds"),
    ("€", "€ eur euro euros"),
    ("¥", "¥ jpy yen"),
    ("₹", "₹ inr rs rupee rupees"),
    ("₦", "₦ ngn naira"),
    ("₩", "₩ krw"),
    ("₱", "₱ php"),
    ("₺", "₺"),
    ("₪", "₪ shekel shekels"),
    ("₽", "₽ rouble roubles"),
    ("₴", "₴ uah"),
    ("₫", "₫ vnd"),
    ("MYR", "myr rm ringgit"),
    ("IDR", "idr rp rupiah"),
    ("AUD", "aud a$ au$"),
    ("BRL", "brl r$ reais"),
    ("CAD", "cad c$ ca$"),
    ("CHF", "chf franc francs"),
    ("CNY", "cny rmb yuan"),
    ("CZK", "czk kc"),
    ("DKK", "dkk"),
    ("HKD", "hkd hk$"),
    ("KES", "kes ksh"),
    ("MXN", "mxn"),
    ("NOK", "nok"),
    ("NZD", "nzd nz$"),
    ("PLN", "pln zl zł zloty"),
    ("SEK", "sek"),
    ("SGD", "sgd s$"),
    ("THB", "thb baht ฿"),
    ("ZAR", "zar rand"),
    ("AED", "aed dirham dirhams"),
    ("kr", "kr kroner kronor"),
    ("pesos", "peso pesos"),
];

const MEASURES: &[(&str, &str)] = &[
    ("seconds", "sec secs second seconds"),
    ("minutes", "min mins minute minutes"),
    ("hours", "h hr hrs hour hours"),
    ("mm", "mm"),
    ("cm", "cm"),
    ("m", "m metre metres meter meters"),
    ("km", "km kms kilometre kilometres kilometer kilometers"),
    ("yards", "yd yds yard yards"),
    ("miles", "mi mile miles"),
    ("mg", "mg"),
    ("g", "g gram grams"),
    ("kg", "kg kgs kilo kilos kilogram kilograms"),
    ("oz", "oz ounce ounces"),
    ("lb", "lb lbs"),
    ("stone", "st stone"),
    ("ml", "ml"),
    ("litres", "l litre litres liter liters"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Amount {
    pub range: Range<usize>,
    pub quantity: Quantity,
    /// Written like "5k" with no unit: thousands of something, or kilometres.
    pub bare_k: bool,
}

/// The unit that a word names, if it is a currency or a measure.
pub fn unit_named(word: &str) -> Option<Unit> {
    let word = word.to_lowercase();
    let named = |table: &[(&'static str, &str)]| {
        table.iter().find(|(_, names)| names.split(' ').any(|name| name == word)).map(|row| row.0)
    };
    named(CURRENCIES)
        .map(|sign| Unit::Money(sign.into()))
        .or_else(|| named(MEASURES).map(|name| Unit::Measure(name.into())))
}

/// Every amount in the text. Dates, clock times, ordinals and percentages are not amounts.
pub fn find(text: &str) -> Vec<Amount> {
    let mut taken = dates::spans(text);
    let mut amounts = Vec::new();
    for amount in idioms(text).into_iter().chain(plain(text)) {
        if !taken.iter().any(|other| other.start < amount.range.end && amount.range.start < other.end) {
            taken.push(amount.range.clone());
            amounts.push(amount);
        }
    }
    amounts.sort_by_key(|amount| amount.range.start);
    amounts
}

/// Whether the writer says outright, in the past tense, that they spent or did an amount.
pub fn is_reported(text: &str) -> bool {
    let report = pattern!(concat!(
        r"(?i)\b(?:i|we)(?:['’]ve| have)? (?:(?:just|also|already|even|\w+ly) )*",
        r"(?:spent|paid|got paid|walked|ran|swam|cycled|rode|rowed|hiked|slept|read|wrote|drank|earned|logged|clocked|ended up (?:spending|paying))",
        r" (?:(?:about|around|nearly|over|only|another|a total of) )?(?:\W|(?-i:R))?[0-9]",
        r"|\b(?:^got paid|cost (?:me|us)|set (?:me|us) back) (?:(?:about|around|only) )?(?:\W|(?-i:R))?[0-9]|[0-9] (?:that )?i (?:just )?(?:spent|paid)\b",
    ));
    let unreal = pattern!(
        r"(?i)\b(?:if|suppose|imagine|say|pretend|wish|would|will|used to|last year|years ago|in (?:19|20)[0-9]{2})\W+(?:\w+\W+)?$"
    );
    report.find(text).is_some_and(|found| {
        let rest = text[found.end()..].split([',', ';']).take(2).collect::<Vec<_>>().concat();
        let is_habit = pattern!(r"(?i)^[0-9.]*(?: \w+)? (?:a|per|each|every) (?:day|week|month|year)\b|^[0-9.]* (?:years|months|weeks|days)\b").is_match(&rest);
        !unreal.is_match(&text[..found.start()]) && !is_habit
    })
}

/// The period in "80 a week" or "daily steps".
pub fn rate(text: &str) -> Option<Per> {
    let rates = pattern!(
        r"(?i)(?:\b(?:a|per|each|every|this)\s+|/\s?)(day|night|week|wk|month|mo|year|yr)\b|\b(dai|night|week|month|year|annual)(?:ly)\b|\b(annual|pcm)\b"
    );
    let found = rates.captures(text)?;
    let word = found.iter().skip(1).flatten().next()?.as_str().to_lowercase();
    Some(match word.chars().next()? {
        'd' | 'n' => Per::Day,
        'w' => Per::Week,
        'm' | 'p' => Per::Month,
        _ => Per::Year,
    })
}

/// Amounts in two parts or with no numeral: "1h30", "an hour and a half", "11 stone 4", "a tenner".
fn idioms(text: &str) -> Vec<Amount> {
    let mut amounts = Vec::new();
    let mut add = |range, value, unit: &str| {
        amounts.extend(unit_named(unit).map(|unit| Amount {
            range,
            quantity: Quantity::new(value, unit),
            bare_k: false,
        }));
    };
    let two_parts = pattern!(
        r"(?i)\b([0-9]{1,2}|an|one|two|three) ?(h|hrs?|hours?|st|stone) ?(?:and )?([0-9]{1,2})(?: ?(?:m|mins?|minutes?|lbs?))?\b"
    );
    for found in two_parts.captures_iter(text) {
        let (Some(large), Some(small)) = (numbers::parse(&found[1]), numbers::parse(&found[3])) else { continue };
        let (ratio, unit) = if found[2].starts_with(['h', 'H']) { (60, "min") } else { (14, "lb") };
        add(found.get_match().range(), large * Decimal::from(ratio) + small, unit);
    }
    let sayings = pattern!(
        r"(?i)\b(?:(?:an |one )?hour and a half|half an? (?:hour|mile|litre|liter)|an hour|a mile|a litre|a liter|a fiver|a tenner|a couple (?:of )?hours)\b"
    );
    for found in sayings.find_iter(text) {
        let saying = found.as_str().to_lowercase();
        let (tenths, unit) = match saying.rsplit(' ').next().unwrap_or_default() {
            "half" => (15, "hour"),
            "fiver" => (50, "£"),
            "tenner" => (100, "£"),
            "hours" => (20, "hour"),
            unit => (if saying.starts_with("half") { 5 } else { 10 }, unit),
        };
        let is_rate = text[..found.start()].trim_end().ends_with(|c: char| c.is_ascii_digit());
        if !is_rate {
            add(found.range(), Decimal::new(tenths, 1).normalize(), unit);
        }
    }
    amounts
}

fn plain(text: &str) -> Vec<Amount> {
    let number = pattern!(format!(
        concat!(
            r"(?i)(?:(?P<sign>(?:\b(?:a|au|c|ca|nz|hk|s|r))?\$|[£€¥₹₦₩₱₺₪₽₴₫฿]|",
            r"\b(?:usd|gbp|eur|chf|aud|cad|nzd|sek|nok|dkk|pln|inr|rs|ksh|aed|rm|rp|kr|zar))\.? ?|\b(?P<rand>(?-i:R))|\b)",
            r"(?P<number>[0-9]+(?:[.,'\u{{a0}}\u{{202f}}][0-9]+)*|{})(?P<half> and a half|½)?",
            r"(?P<scale>k\b| ?(?:thousand|grand|million|mil|billion|bn|lakh)\b)?"
        ),
        numbers::in_words()
    ));
    number.captures_iter(text).filter_map(|found| read(text, &found)).collect()
}

fn read(text: &str, found: &regex::Captures) -> Option<Amount> {
    let mut range = found.get_match().range();
    // The end of a code or a version such as "v1.25", and a name such as "R2".
    let is_tail =
        text[..range.start].strip_suffix('.').is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()));
    if (is_tail && found.name("sign").is_none())
        || (found.name("rand").is_some() && found["number"].get(..2).is_none_or(|start| start.parse::<u8>().is_err()))
    {
        return None;
    }
    let mut value = numbers::parse(&found["number"])?;
    if found.name("half").is_some() {
        value += Decimal::new(5, 1);
    }
    let scale = found.name("scale").map(|scale| scale.as_str().trim().to_lowercase());
    value *= Decimal::from(match scale.as_deref() {
        None => 1,
        Some("k" | "thousand" | "grand") => 1_000,
        Some("lakh") => 100_000,
        Some("million" | "mil") => 1_000_000,
        Some(_) => 1_000_000_000,
    });
    // One word may describe the measure: "7 billable hours".
    let described = pattern!(r"(?i)^( )(\p{L}{4,}) (hours|hrs|minutes|mins|miles|km)\b").captures(&text[range.end..]);
    if let Some(found) = described.filter(|next| {
        found.name("sign").is_none()
            && unit_named(&next[2]).is_none()
            && !next[2].ends_with('s')
            && !words::is_function_word(&next[2])
    }) {
        let range = range.start..range.end + found[0].len();
        return Some(Amount {
            range,
            quantity: Quantity::new(value.normalize(), unit_named(&found[3])?),
            bare_k: false,
        });
    }
    let next = pattern!(r"^([ -]?)([$£€¥₹₦₩₱₺₪₽₴₫฿%]|\p{L}+)").captures(&text[range.end..]);
    let (attached, word, length) =
        next.map_or((false, String::new(), 0), |next| (next[1].is_empty(), next[2].to_lowercase(), next[0].len()));
    let signed =
        found.name("sign").map(|sign| sign.as_str()).or(found.name("rand").map(|_| "zar")).and_then(unit_named);
    let named = unit_named(&word).filter(|_| !(attached && word == "st" && value.to_string().ends_with('1')));
    let unit = match (signed, named) {
        (Some(currency), _) if attached && word == "m" => {
            range.end += length;
            value *= Decimal::from(1_000_000);
            currency
        }
        (Some(currency), named) => named
            .filter(|unit| matches!(unit, Unit::Money(code) if code.len() == 3 && code.is_ascii()))
            .unwrap_or(currency),
        (None, Some(unit)) => {
            range.end += length;
            if unit.is_money()
                && let Some(cents) = pattern!(r"^ ([0-9]{2})(?:[.,!]?(?:$| \D))").captures(&text[range.end..])
            {
                value += numbers::parse(&cents[1])? / Decimal::ONE_HUNDRED;
                range.end += 3;
            }
            unit
        }
        (None, None) if (attached && word == "p") || word == "pence" || word == "cents" => {
            range.end += length;
            value /= Decimal::ONE_HUNDRED;
            unit_named(if word == "cents" { "$" } else { "£" })?
        }
        (None, None) if attached || word == "percent" => return None,
        (None, None) if is_counted(&word, value) => {
            range.end += length;
            Unit::Count(if matches!(&*word, "cal" | "cals" | "kcal" | "kcals") { "calories".into() } else { word })
        }
        // On its own, "one" is far more often a pronoun.
        (None, None) if found["number"].eq_ignore_ascii_case("one") => return None,
        (None, None) => Unit::Bare,
    };
    // "1.250 €" is not a euro and a quarter: no currency here has three decimals.
    if unit.is_money()
        && scale.is_none()
        && value.scale() == 3
        && pattern!(r"^[1-9][0-9]{0,2}\.[0-9]{3}$").is_match(&found["number"])
        && !attached
    {
        value *= Decimal::from(1000);
    }
    let bare_k = scale.as_deref() == Some("k") && unit == Unit::Bare;
    Some(Amount { range, quantity: Quantity::new(value.normalize(), unit), bare_k })
}

/// Whether the word after a number is what was counted, as in "30 pages", and not a category, as in "4.20 chips".
fn is_counted(word: &str, value: Decimal) -> bool {
    let plural = word.ends_with('s') && !word.ends_with("ss") && word.len() > 2;
    (plural || matches!(word, "cal" | "kcal" | "kwh")) && value.scale() != 2 && !words::is_function_word(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(text: &str) -> String {
        find(text).iter().map(|amount| amount.quantity.to_string()).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn amounts_are_read_however_typed() {
        for (text, expected) in [
            ("$7.90 on lunch", "$7.90"),
            ("12,50€ for the train", "€12.50"),
            ("1.250 € and 1.250,75 EUR", "€1250.00 | €1250.75"),
            ("40 quid, then a tenner", "£40.00 | £10.00"),
            ("six hours", "6 hours"),
            ("seven and a half hours", "7.5 hours"),
            ("1h30 of piano", "90 minutes"),
            ("an hour and a half", "1.5 hours"),
            ("12,301 steps", "12301 steps"),
            ("10k steps", "10000 steps"),
            ("a $4.2M grant", "$4200000.00"),
            ("two hundred and fifty rupees", "₹250.00"),
            ("down to 12 stone 3", "171 lb"),
            ("bus 85p", "£0.85"),
            ("that was 14, not 41", "14 | 41"),
            ("4 euros 20 for bread", "€4.20"),
            ("$30 CAD", "30.00 CAD"),
            ("R84.90 on the R2 with v1.25", "84.90 ZAR"),
            ("4 calendars, 300 cals", "4 calendars | 300 calories"),
            ("6 unpaid hours", "6 hours"),
        ] {
            assert_eq!(read_all(text), expected, "{text}");
        }
    }

    #[test]
    fn dates_times_and_shares_are_not_amounts() {
        assert_eq!(read_all("on 3 March at 7:30pm, my 2nd try, 15% off, 2 days ago: 9 km"), "9 km");
        assert_eq!(read_all("99999999999999999999999999999999999 miles"), "");
    }

    #[test]
    fn a_report_is_in_the_past_and_real() {
        assert!(["we only paid £3 so I may go back", "the fare set me back 12 euros"].into_iter().all(is_reported));
        assert!(!["what if I spent $50", "I paid 900 a month", "I spent 3 years there"].into_iter().any(is_reported));
    }

    #[test]
    fn a_bare_k_is_left_to_the_context() {
        assert!(find("did a 5k today")[0].bare_k);
        assert!(!find("£5k")[0].bare_k);
    }
}
