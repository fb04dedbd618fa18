//! Ledger entries, their corrections, and goals.

use anyhow::Result;
use rust_decimal::Decimal;

use super::site::Site;
use crate::domain::{Area, Form, Memory, Quantity, Unit, Vector};
use crate::memory::learn::{Intent, Proposal};
use crate::models::reader::{Act, Mark};
use crate::text::amounts::{self, Amount};
use crate::text::dates::Lean;
use crate::text::words::Terms;
use crate::text::{categories, pattern};

pub fn drafts(site: &Site, act: Act) -> Result<Vec<(Intent, Memory)>> {
    let mut found = amounts::find(site.text());
    if found.len() > 1 {
        found.retain(|amount| !is_old(site, amount));
    }
    if act == Act::Log
        && found.iter().all(|amount| pattern!(r"^ (?:to go|left)\b").is_match(&site.text()[amount.range.end..]))
    {
        return Ok(Vec::new());
    }
    if found.iter().any(|amount| amount.quantity.unit.is_money()) {
        multiply_out(site.text(), &mut found);
        // What was bought is not logged beside its price, but a distance is a thing of its own.
        let prices: Vec<usize> =
            found.iter().filter(|amount| amount.quantity.unit.is_money()).map(|price| price.range.start).collect();
        let is_apart = |amount: &Amount| {
            let between = |&price: &usize| &site.text()[price.min(amount.range.start)..price.max(amount.range.start)];
            amount.quantity.unit != Unit::Bare && prices.iter().map(between).all(|words| words.contains(", and "))
        };
        found.retain(|amount| {
            amount.quantity.unit.is_money()
                || (act == Act::Log && (amount.quantity.unit.dimension() == Some("length") || is_apart(amount)))
        });
    } else if found.iter().any(|amount| amount.quantity.unit != Unit::Bare || amount.bare_k) {
        // "Sold 4 hens, got 60 for them" is about the takings.
        let is_takings = |amount: &Amount| {
            amount.quantity.unit == Unit::Bare
                && pattern!(r"(?i)^(?:sold|bought)\b.*(?:,|\b(?:for|got|paid)) $")
                    .is_match(&site.text()[..amount.range.start])
        };
        if found.iter().any(is_takings) {
            return found
                .iter()
                .filter(|amount| is_takings(amount))
                .take(1)
                .map(|amount| Ok((Intent::Add, entry(site, amount, 0)?)))
                .collect();
        }
        // Beside a real unit, a bare number is a price if it has cents, and otherwise noise.
        found.retain(|amount| amount.quantity.unit != Unit::Bare || amount.bare_k || amount.quantity.value.scale() > 0);
    } else if found.iter().any(|amount| amount.quantity.value.scale() > 0) {
        found.retain(|amount| amount.quantity.value.scale() > 0);
    } else {
        found.truncate(1);
    }
    let Some(last) = found.last() else {
        return Ok(vec![(Intent::Add, site.draft(Form::Constraint, site.wording(), 0))]);
    };
    match act {
        Act::Goal => Ok(vec![(Intent::Add, goal(site, last)?)]),
        Act::Fix if corrects(&site.turn.message.text) || follows_on(site) => {
            Ok(vec![(Intent::Correct, entry(site, last, 0)?)])
        }
        _ => {
            found.iter().enumerate().map(|(ordinal, amount)| Ok((Intent::Add, entry(site, amount, ordinal)?))).collect()
        }
    }
}

/// "Keep track of my petrol", "start a reading log": a request to count amounts under a name.
pub fn tally(site: &Site) -> Result<Option<Proposal>> {
    let request = pattern!(concat!(
        r"(?i)(?:^|\b(?:you|u|please|pls|to|gonna|me|and|so|let['’]?s|i['’]?ll|i['’]?m) )(?:start(?:ing)? )?",
        r"(?:(?:keep(?:ing)? (?:a |an )?(?:running )?(?:track|tally|count|account|log|record|total|tabs) (?:of|on)|track(?:ing)?|tally|log(?:ging)?(?: of)?)",
        r" (?:my |our |(?:what|how much) (?:(?:i|we) spend on )?(?:the |my |this |our )?)?(?P<object>[\p{L} ]+)",
        r"|(?:start(?:ing)?|keep(?:ing)?) an? (?P<adjective>\p{L}+(?: \p{L}+)?) (?:log|tally|count)\b",
        r"|keep a (?:tally|total))",
    ));
    let Some(found) = request.captures(super::site::tidy(site.text())) else { return Ok(None) };
    let spent_on = || pattern!(r"(?i)\bspend on (?:the |my )?([\p{L} ]+)").captures(&site.turn.message.text)?.get(1);
    let phrase =
        found.name("object").or(found.name("adjective")).or_else(spent_on).map_or("", |phrase| phrase.as_str());
    // Without an amount beside it, "track my parcel" is as likely meant.
    let is_meant = !amounts::find(&site.turn.message.text).is_empty()
        && site.clause.acts.any(&[Act::Trivia, Act::Fiction, Act::Put]) <= 0.8;
    let Some(name) = heading(phrase).filter(|_| is_meant) else { return Ok(None) };
    // Outside the shared categories a near synonym only misleads: "classroom" is not "lecture".
    let is_shared = |usual: &String| categories::is_everyday(usual) || categories::is_distance(usual);
    let subject = site.reader.usual_name(&name)?.filter(is_shared).unwrap_or_else(|| name.to_lowercase());
    let memory = site.draft(Form::Tally, format!("Keeps a tally of {name}"), usize::MAX - 2);
    site.finish(Intent::Add, Memory { subject: Some(subject), value: Some(name), about: None, ..memory }, 0.85)
        .map(Some)
}

/// The first few words, as far as they can be the name of a category.
fn heading(phrase: &str) -> Option<String> {
    let ends_it = |word: &&str| {
        Terms::of(word).is_empty() || pattern!(r"(?i)^(?:spend\w*|expenses?|costs?|pls|please|too)$").is_match(word)
    };
    let words: Vec<&str> = phrase.split(' ').take_while(|word| !ends_it(word)).collect();
    (1..=3).contains(&words.len()).then(|| words.join(" "))
}

/// The reader is sure of a correction, and something has just been said that it can correct.
fn follows_on(site: &Site) -> bool {
    site.clause.acts.of(Act::Fix) > 0.6
        && site.antecedents.sense.is_some()
        && !pattern!(r"(?i)\b(?:also|another|too)\b").is_match(site.turn.text(&site.clause.sentence))
}

/// A correction replaces an entry, so it must be worded as one.
fn corrects(message: &str) -> bool {
    pattern!(r"(?i)\bnot \W?[0-9]|^\W*(?:\w+ )?no\b|\b(?:sorry|actually|typo|w?h?oops|meant?|mistake\w*|wrong\w*|correct\w*|should|instead|make (?:that|it)|wait|(?:hold|hang) on|change|fix|pardon|really|turns out|(?:it|that) was)\b|\*").is_match(message)
}

fn is_old(site: &Site, amount: &Amount) -> bool {
    let at = site.clause.range.start + amount.range.start;
    let before = &site.text()[..amount.range.start];
    site.clause.marked(Mark::Old).any(|old| old.start <= at + 1 && at < old.end)
        || pattern!(r"(?i)\b(?:not|instead of|from) $").is_match(before)
}

/// "3 tickets at £8 each" is £24.
fn multiply_out(text: &str, found: &mut [Amount]) {
    if let [count, price] = found
        && !count.quantity.unit.is_money()
        && pattern!(r"(?i)^ ?(?:each|apiece)\b").is_match(&text[price.range.end..])
    {
        price.quantity.value = price.quantity.value.checked_mul(count.quantity.value).unwrap_or(price.quantity.value);
    }
}

fn entry(site: &Site, amount: &Amount, ordinal: usize) -> Result<Memory> {
    let mut memory = categorised(site, amount, ordinal, |amount| Form::Entry { amount })?;
    let today = memory.held;
    memory.held = site
        .when(Lean::Past)
        .filter(|period| !period.contains(today) && period.first < today)
        .map_or(today, |period| period.last);
    memory.describe_entry();
    // A label before it, as in "garden: mulch 18", is part of the entry.
    let label = site
        .turn
        .clauses
        .iter()
        .find(|clause| clause.sentence == site.clause.sentence && clause.range.end <= site.clause.range.start);
    if let Some(label) = label.filter(|label| {
        pattern!(r"^(?:[^\s0-9]+\s+){1,3}$").is_match(site.turn.text(&(label.range.start..site.clause.range.start)))
    }) {
        memory.sources = vec![site.turn.source(label.range.start..site.clause.range.end)];
    }
    Ok(memory)
}

fn goal(site: &Site, amount: &Amount) -> Result<Memory> {
    let text = site.turn.text(&site.clause.sentence);
    let floor = pattern!(r"(?i)\b(?:at least|minimum|min of|earn\w*|rais\w+|put (?:away|aside))\b")
        .is_match(site.text())
        || pattern!(r"(?i)\bsav(?:e|ing) (?:up )?\W?[0-9]").is_match(site.text());
    let capped =
        pattern!(r"(?i)\b(?:under|below|max\w*|limit\w*|cap\w*|budget\w*|less than|more than|at most|down to)\b")
            .is_match(site.text());
    let per = amounts::rate(site.text()).or_else(|| amounts::rate(text));
    let spends = site.clause.sense.areas.of(Area::Money) > 0.4;
    let mut goal = categorised(site, amount, 0, |amount| Form::Goal {
        ceiling: !floor && (capped || spends || amount.unit.is_money()),
        amount,
        per,
    })?;
    // Entries will be logged under the user's word for it, or a synonym, and not under whatever the reader guessed.
    if let Some(word) = goal.value.as_ref().filter(|_| {
        !matches!(amount.quantity.unit, Unit::Count(_))
            && site.text()[amount.range.end..].contains(goal.value_or_text())
    }) {
        goal.subject = Some(site.reader.usual_name(word)?.unwrap_or_else(|| word.to_lowercase()));
    }
    Ok(goal)
}

/// A memory whose value is the user's word for the category, and whose subject is the usual name for it.
fn categorised(site: &Site, amount: &Amount, ordinal: usize, form: impl FnOnce(Quantity) -> Form) -> Result<Memory> {
    let at = site.clause.range.start + amount.range.start;
    let nearest = site.clause.marked(Mark::Thing).min_by_key(|range| range.start.abs_diff(at));
    let word = nearest
        .map(|range| super::site::phrase(site.turn.text(&range)))
        .filter(|word| word.contains(char::is_alphabetic) && amounts::find(word).is_empty());
    // "80 a month for the allotment" says what it is for more surely than any mark.
    let purpose = pattern!(r"(?i)^ (?:a|per|each) (?:day|week|month|year) (?:for|on) (?:the |my |our )?([\p{L} ]+)")
        .captures(&site.text()[amount.range.end..]);
    let word = purpose
        .and_then(|found| heading(&found[1]))
        .or(word.filter(|word| !pattern!(r"(?i)^(?:budget|goal|limit|to(?:day|night))$").is_match(word)));
    // "Diesel 40" and "I went out for dinner. It came to $30" name it where the reader may mark nothing.
    let announced = || {
        let before = site.text()[..amount.range.start].split_whitespace().next_back();
        let beside = before
            .map(super::site::phrase)
            .filter(|word| !Terms::of(word).is_empty() && !amounts::is_reported(site.text()));
        beside
            .filter(|_| site.text().split_whitespace().count() <= 6)
            .or_else(|| site.antecedents.thing.clone().filter(|thing| site.turn.message.text.contains(thing.as_str())))
    };
    let word = word
        .filter(|word| {
            !Terms::of(word).without(&Terms::of("spending spent cost paid tally")).is_empty()
                && amounts::unit_named(word).is_none()
        })
        .or_else(announced);
    // "Starting a sleep log. 5 hours today" names its category in the sentence before.
    let earlier = site.antecedents.sense.as_ref().filter(|_| {
        word.is_none() && !amount.quantity.unit.is_money() && !matches!(amount.quantity.unit, Unit::Count(_))
    });
    let predicted = Vector::blend(
        [(&site.clause.sense.subject, 1.0)].into_iter().chain(earlier.map(|sense| (&sense.subject, 0.7))),
    );
    let subject =
        site.reader.name_category(word.as_deref(), predicted.as_ref().unwrap_or(&site.clause.sense.subject))?;
    let mut quantity = amount.quantity.clone();
    if amount.bare_k && subject.as_deref().is_some_and(categories::is_distance) {
        quantity = Quantity::new(quantity.value / Decimal::from(1000), Unit::Measure("km".into()));
    } else if subject.as_deref() == Some("weight") && site.text()[amount.range.clone()].contains("pound") {
        quantity.unit = Unit::Measure("lb".into());
    }
    let counted = if let Unit::Count(noun) = &quantity.unit { Some(noun.clone()) } else { None };
    Ok(Memory { subject, value: word.or(counted), about: None, ..site.draft(form(quantity), site.wording(), ordinal) })
}
