//! Which figures a question asks for.

use crate::domain::{Per, Unit};
use crate::memory::recall::View;
use crate::text::dates::{Lean, Period};
use crate::text::{amounts, pattern};

#[derive(Debug)]
pub struct Request {
    /// None means everything logged. None reaches past today.
    pub periods: Vec<Period>,
    pub average: bool,
    pub count: bool,
    pub largest: bool,
    pub smallest: bool,
    pub latest: bool,
    /// Against a goal or budget.
    pub standing: bool,
    pub by_period: Option<Per>,
    pub by_category: bool,
    pub money: bool,
    pub income: bool,
    /// A unit that the question names, to convert into.
    pub unit: Option<Unit>,
}

impl Request {
    pub fn of(question: &str, view: View) -> Self {
        let calendar = view.calendar(Lean::Past);
        let text = calendar.strip(question).to_lowercase();
        let says = |words: &regex::Regex| words.is_match(&text);
        let bucket = pattern!(
            r"\b(?:(?:which|what|each|every|per|by|a|best|worst|biggest|busiest|cheapest|expensive|many) (day|night|week|month|year)s?|(dai|night|week|month|year)ly (?:average|totals?|breakdown))\b"
        );
        let by_period = bucket.captures(&text).and_then(|found| {
            amounts::rate(&format!("per {}", found.get(1).or(found.get(2))?.as_str().replace("dai", "day")))
        });
        let periods = calendar
            .periods(question)
            .into_iter()
            .map(|period| Period { last: period.last.min(view.now.date).max(period.first), ..period });
        let words = text.split(|c: char| !c.is_alphanumeric() && !"$£€".contains(c));
        Self {
            periods: periods.collect(),
            average: says(pattern!(r"\b(?:averag\w*|avg|mean|typical\w*|usually|normally)\b")),
            count: says(pattern!(r"\bhow (?:many times|often)\b|\bnumber of\b")),
            largest: says(pattern!(
                r"\b(?:most|biggest|largest|longest|highest|furthest|farthest|heaviest|priciest|dearest|best|busiest|max\w*|record)\b"
            )) && !text.contains("most recent"),
            smallest: says(pattern!(
                r"\b(?:least|smallest|shortest|lowest|cheapest|fewest|lightest|worst|fastest|quickest|minimum)\b"
            )),
            latest: says(pattern!(r"\b(?:latest|most recent|last)\b")),
            standing: says(pattern!(
                r"\b(?:budget\w*|goals?|targets?|limits?|cap|allowance|quota|on track|over ?spen\w+|left|remaining|to go|can (?:i|we) (?:still )?spend|short|over|under|within|behind|ahead)\b"
            )),
            by_category: says(pattern!(
                r"\b(?:categor\w+|break ?down|broken down|break it down|where (?:does|did|is|has)|on what|what .* most on)\b"
            )) && by_period.is_none(),
            money: says(pattern!(
                r"\b(?:spen[dt]\w*|cost\w*|pa(?:y|id)|money|expens\w+|budget|earn\w*|income|come to|came to)\b"
            )) && !says(pattern!(r"\b(?:time|long|hours|minutes)\b")),
            income: says(pattern!(r"\b(?:earn\w*|income|made|make|takings|invoiced|sales|sold|tips)\b")),
            unit: words.filter(|word| word.len() > 1).find_map(amounts::unit_named).filter(|unit| !unit.is_money()),
            by_period,
        }
    }
}
