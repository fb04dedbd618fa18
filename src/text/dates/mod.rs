//! Dates and periods as people say them, resolved against the day on which they were said.

mod period;
#[cfg(test)]
mod properties;

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::{Date, Weekday};
use jiff::{Span, ToSpan};
use regex::{Captures, Regex};

pub use self::period::Period;
use super::{numbers, pattern};
use crate::domain::Per;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// Which way to read a date that could lie on either side of today, such as "Friday".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    Past,
    Future,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub range: Range<usize>,
    pub period: Period,
}

#[derive(Clone, Copy, Debug)]
pub struct Calendar {
    pub today: Date,
    pub week_start: Weekday,
    pub lean: Lean,
}

type Resolve = fn(&Calendar, &Captures) -> Option<Period>;

/// Longer expressions come first, since the first rule to claim a stretch of text keeps it.
static RULES: LazyLock<Vec<(Regex, Resolve)>> = LazyLock::new(|| {
    let rules: [(&str, Resolve); 19] = [
        (r"(?P<year>[0-9]{4})-(?P<m>[0-9]{2})-(?P<day>[0-9]{2})", Calendar::date),
        (r"(?:WEEKDAY,? )?(?:the )?DAY(?: of)? MONTH(?:,? YEAR)?", Calendar::date),
        (r"(?:WEEKDAY,? )?MONTH\.? (?:the )?DAY(?:,? YEAR)?", Calendar::date),
        (r"(?P<a>[0-9]{1,2})[/.](?P<b>[0-9]{1,2})[/.]YEAR", Calendar::numeric),
        (r"on (?P<a>[0-9]{1,2})/(?P<b>[0-9]{1,2})", Calendar::numeric),
        (
            r"(?:COUNT )?(?P<unit>week|fortnight)s? (?:(?:on|from) )?(?:this |next )?(?:(?P<near>today|tomorrow)|WEEKDAY)",
            Calendar::weeks_on,
        ),
        (r"WEEKDAY (?P<unit>week|fortnight|after next)", Calendar::weeks_on),
        (r"COUNT UNIT(?: (?P<ago>ago|back)| from (?:now|today)| away|['’]? time)", Calendar::offset),
        (r"(?:the )?(?:last|past|previous|(?P<ahead>next|coming)) COUNT UNIT", Calendar::stretch),
        (r"(?:(?:the|this) past|the last|past|the (?P<ahead>next|coming)) UNIT", Calendar::stretch),
        (r"in COUNT UNIT", Calendar::offset),
        (
            r"(?:WEEKDAY,? (?:the )?|the )(?P<day>[0-9]{1,2})(?:st|nd|rd|th)(?: (?:of )?SHIFT month)?",
            Calendar::day_of_month,
        ),
        (r"WEEKDAY (?:of )?SHIFT week", Calendar::weekday),
        (r"(?:SHIFT )?(?:coming |past )?WEEKDAY", Calendar::weekday),
        (r"(?:the )?end of (?:the |SHIFT )?(?:(?P<unit>week|month|year)|MONTH)", Calendar::end_of),
        (
            r"(?:SHIFT |the )(?P<unit>weekend|week|month|quarter|year)(?P<twice> before last| after next)?",
            Calendar::named_period,
        ),
        (r"(?:SHIFT )?MONTH(?:,? YEAR)?", Calendar::month),
        (r"(?:in|during|of|since) YEAR", Calendar::year),
        (
            r"(?:the )?day (?:after tomorrow|before yesterday)|yesterday|yday|last night|tomorrow|tmrw?|tomoz|today|tonight|this (?:morning|afternoon|evening)",
            Calendar::near_day,
        ),
    ];
    let count = format!("(?P<count>[0-9]{{1,3}}|(?:a )?couple(?: of)?|(?:a )?few|an?|{})", numbers::in_words());
    let parts = [
        ("WEEKDAY", "(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thur?s?|fri|sat|sun)"),
        (
            "MONTH",
            "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)",
        ),
        ("DAY", "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"),
        ("YEAR", "(?P<year>(?:19|20)[0-9]{2})"),
        ("UNIT", "(?P<unit>day|week|fortnight|month|year)s?"),
        ("SHIFT", "(?P<shift>this|next|last|previous)"),
        ("COUNT", &count),
    ];
    let compile = |rule: &str| {
        let source = parts.iter().fold(rule.to_owned(), |rule, (name, part)| rule.replace(name, part));
        Regex::new(&format!(r"(?i)(?-u:\b)(?:{source})(?-u:\b)")).expect("patterns are fixed in the source")
    };
    rules.into_iter().map(|(rule, resolve)| (compile(rule), resolve)).collect()
});

/// The stretches of text that are dates or clock times.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let calendar = Calendar { today: Date::constant(2000, 1, 1), week_start: Weekday::Monday, lean: Lean::Past };
    calendar.find(text).into_iter().map(|mention| mention.range).chain(clock_times(text)).collect()
}

/// Resolved dates are noise to both the embedder and word matching.
pub fn without_iso(text: &str) -> String {
    pattern!(r" ?(?:\bon )?\(?[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?\)?").replace_all(text, "").into_owned()
}

pub fn clock_times(text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern!(r"(?i)\b(?:at )?(?:[0-9]{1,2}(?:[:.][0-9]{2})? ?(?:am|pm|o['’]?clock)|[0-9]{1,2}:[0-9]{2})\b")
        .find_iter(text)
        .map(|time| time.range())
}

impl Calendar {
    /// Every date and period in the text, in order.
    pub fn find(&self, text: &str) -> Vec<Mention> {
        let mut mentions: Vec<Mention> = Vec::new();
        for (rule, resolve) in RULES.iter() {
            for found in rule.captures_iter(text) {
                let range = found.get_match().range();
                let claimed =
                    mentions.iter().any(|other| other.range.start < range.end && range.start < other.range.end);
                if !claimed && !is_look_alike(text, &range) {
                    mentions.extend(resolve(self, &found).map(|period| Mention { range, period }));
                }
            }
        }
        mentions.sort_by_key(|mention| mention.range.start);
        mentions
    }

    /// The text with its relative dates made absolute, so that it still reads right next month.
    pub fn anchor(&self, text: &str) -> String {
        let (mut anchored, mut from) = (String::new(), 0);
        for Mention { range, period } in self.find(text) {
            anchored += &text[from..range.start];
            let said = &text[range.clone()];
            if period.days() == 1 {
                let led = pattern!(
                    r"(?i)(?:^|\b(?:on|to|for|by|until|till|since|from|is|its|it's|was|me|of|before|after) )$"
                )
                .is_match(&anchored);
                anchored += &format!("{}{period}", if led { "" } else { "on " });
            } else if period.days() <= 31 && !pattern!("[0-9]{4}").is_match(said) {
                let start = if period.days() >= 28 {
                    period.first.strftime("%Y-%m").to_string()
                } else {
                    format!("from {}", period.first)
                };
                anchored += &format!("{said} ({start})");
            } else {
                anchored += said;
            }
            from = range.end;
        }
        anchored + &text[from..]
    }

    /// The same, for text of unknown tense: only dates that read the same either way are made absolute.
    pub fn anchor_days(&self, text: &str) -> String {
        let [past, future] = [Lean::Past, Lean::Future].map(|lean| Self { lean, ..*self });
        let (behind, ahead) = (past.find(text), future.find(text));
        if behind.iter().all(|mention| ahead.contains(mention)) { future.anchor(text) } else { text.to_owned() }
    }

    /// The text without its dates, nor the prepositions that led to them.
    pub fn strip(&self, text: &str) -> String {
        let mut stripped = text.to_owned();
        for mention in self.find(text).into_iter().rev() {
            let lead = pattern!(r"(?i)\b(?:on|for|by|in|before|to|at) $").find(&text[..mention.range.start]);
            let range = lead.map_or(mention.range.start, |lead| lead.start())..mention.range.end;
            stripped.replace_range(range.clone(), &" ".repeat(range.len()));
        }
        super::one_line(&stripped)
    }

    /// The periods that a question names, with "since", "between" and "from … to" applied.
    pub fn periods(&self, text: &str) -> Vec<Period> {
        let mut periods: Vec<Period> = Vec::new();
        let (mut from, mut opened) = (0, false);
        for Mention { range, period } in self.find(text) {
            let lead = text[from..range.start].trim().to_lowercase();
            let joins = matches!(lead.as_str(), "to" | "until" | "till" | "through" | "-") || (opened && lead == "and");
            match periods.last_mut() {
                Some(start) if joins && start.first <= period.last && !text.to_lowercase().contains("compar") => {
                    start.last = period.last
                }
                _ if lead.ends_with("since")
                    || lead.ends_with("start of")
                    || text[range.clone()].starts_with("since") =>
                {
                    periods.push(Period { first: period.first, last: self.today.max(period.first) });
                }
                _ => periods.push(period),
            }
            opened = lead.ends_with("between") && !lead.contains("difference");
            from = range.end;
        }
        periods
    }

    fn date(&self, found: &Captures) -> Option<Period> {
        self.in_some_year(found, number(found, "m").or_else(|| month(found))?, number(found, "day")?)
    }

    /// Only where the order is certain: 03/04 could be either month, and a wrong date is worse than none.
    fn numeric(&self, found: &Captures) -> Option<Period> {
        let (a, b): (i8, i8) = (number(found, "a")?, number(found, "b")?);
        (a == b || a.max(b) > 12).then(|| self.in_some_year(found, a.min(b), a.max(b)))?
    }

    fn in_some_year(&self, found: &Captures, month: i8, day: i8) -> Option<Period> {
        match number(found, "year") {
            Some(year) => Date::new(year, month, day).ok().map(Period::day),
            None => self.nearest(
                (-1..=1).filter_map(|shift| Date::new(self.today.year() + shift, month, day).ok()).map(Period::day),
                20,
            ),
        }
    }

    /// The closest candidate on the side leant to, or up to `slack` days on the other side.
    fn nearest(&self, candidates: impl Iterator<Item = Period>, slack: i32) -> Option<Period> {
        candidates.min_by_key(|period| {
            let ahead = (self.today.clamp(period.first, period.last) - self.today).get_days();
            let wrong_side = if self.lean == Lean::Future { -ahead } else { ahead } > slack;
            (wrong_side, ahead.abs())
        })
    }

    fn day_of_month(&self, found: &Captures) -> Option<Period> {
        let day = number(found, "day")?;
        let in_month = |shift: i32| {
            self.today.first_of_month().saturating_add(shift.months()).with().day(day).build().ok().map(Period::day)
        };
        shift(found).map_or_else(|| self.nearest((-2..=2).filter_map(in_month), 0), in_month)
    }

    fn weekday(&self, found: &Captures) -> Option<Period> {
        let weekday = weekday(found)?;
        let whole = found[0].to_lowercase();
        let in_week = |shift: i32| {
            let monday = Period::around(self.today, Per::Week, Weekday::Monday).first;
            Some(monday.saturating_add((7 * shift + i32::from(weekday.to_monday_zero_offset())).days()))
        };
        let date = match shift(found) {
            Some(shift) if shift == 1 || whole.ends_with(" week") => in_week(shift),
            Some(-1) => self.today.nth_weekday(-1, weekday).ok(),
            _ if whole.contains("past") => self.today.nth_weekday(-1, weekday).ok(),
            _ if self.lean == Lean::Past && self.today.weekday() == weekday => Some(self.today),
            _ => self.today.nth_weekday(if self.lean == Lean::Future { 1 } else { -1 }, weekday).ok(),
        };
        date.map(Period::day)
    }

    /// "A week on Friday", "two weeks tomorrow", "Friday week".
    fn weeks_on(&self, found: &Captures) -> Option<Period> {
        let base = match found.name("near") {
            Some(near) if near.as_str().eq_ignore_ascii_case("today") => self.today,
            Some(_) => self.today.tomorrow().ok()?,
            None => self.today.nth_weekday(1, weekday(found)?).ok()?,
        };
        let weeks = if found["unit"].eq_ignore_ascii_case("fortnight") { 2 } else { 1 };
        let counted = found.name("count").is_some() || !found[0].to_lowercase().starts_with("week");
        counted.then(|| Period::day(base.saturating_add((weeks * count(found)).weeks())))
    }

    fn offset(&self, found: &Captures) -> Option<Period> {
        let span = span(found)?;
        match (found.name("ago"), self.lean) {
            (Some(_), _) => Some(Period::day(self.today.saturating_sub(span))),
            (None, Lean::Future) => Some(Period::day(self.today.saturating_add(span))),
            // "Read it in two days" is a duration.
            (None, Lean::Past) => None,
        }
    }

    fn stretch(&self, found: &Captures) -> Option<Period> {
        let span = span(found)?;
        Some(match found.name("ahead") {
            Some(_) => Period { first: self.today, last: self.today.saturating_add(span) },
            None => {
                Period { first: self.today.tomorrow().ok()?.saturating_sub(span).min(self.today), last: self.today }
            }
        })
    }

    fn end_of(&self, found: &Captures) -> Option<Period> {
        let period = if found.name("month").is_some() {
            self.month(found)
        } else {
            self.shifted(&found["unit"], shift(found).unwrap_or(0))
        };
        period.map(|period| Period::day(period.last))
    }

    fn named_period(&self, found: &Captures) -> Option<Period> {
        let shift = match (found.name("twice"), shift(found)) {
            (Some(twice), _) => {
                if twice.as_str().to_lowercase().contains("last") {
                    -2
                } else {
                    2
                }
            }
            (None, Some(shift)) => shift,
            (None, None) if found["unit"].eq_ignore_ascii_case("weekend") => {
                return self.nearest((-1..=1).filter_map(|shift| self.shifted("weekend", shift)), 0);
            }
            (None, None) => return None,
        };
        self.shifted(&found["unit"], shift)
    }

    fn shifted(&self, unit: &str, shift: i32) -> Option<Period> {
        let moved = |span: Span| self.today.saturating_add(span);
        Some(match unit.to_lowercase().as_str() {
            "week" => Period::around(moved(shift.weeks()), Per::Week, self.week_start),
            "month" => Period::around(moved(shift.months()), Per::Month, self.week_start),
            "year" => Period::around(moved(shift.years()), Per::Year, self.week_start),
            "quarter" => {
                let first = moved((3 * shift - i32::from(self.today.month() - 1) % 3).months()).first_of_month();
                Period { first, last: first.saturating_add(2.months()).last_of_month() }
            }
            _ => {
                let sunday = Period::around(moved(shift.weeks()), Per::Week, Weekday::Monday).last;
                Period { first: sunday.yesterday().ok()?, last: sunday }
            }
        })
    }

    fn month(&self, found: &Captures) -> Option<Period> {
        let month = month(found)?;
        let of =
            |year: i16| Date::new(year, month, 1).ok().map(|first| Period::around(first, Per::Month, self.week_start));
        let mut around = (-1..=1).filter_map(|shift| of(self.today.year() + shift));
        match (number(found, "year"), shift(found)) {
            (Some(year), _) => of(year),
            (None, Some(1)) => around.find(|period| period.first > self.today),
            (None, Some(-1)) => around.rfind(|period| period.last < self.today),
            (None, _) => self.nearest(around, 0),
        }
    }

    fn year(&self, found: &Captures) -> Option<Period> {
        let first = Date::new(number(found, "year")?, 1, 1).ok()?;
        // "A total of 2000" is an amount.
        (!found[0].starts_with("of")).then(|| Period::around(first, Per::Year, self.week_start))
    }

    fn near_day(&self, found: &Captures) -> Option<Period> {
        let phrase = found[0].to_lowercase();
        let days = match phrase.as_str() {
            _ if phrase.contains("after") && phrase.ends_with("tomorrow") => 2,
            _ if phrase.contains("before") => -2,
            "yesterday" | "yday" | "last night" => -1,
            "tomorrow" | "tmr" | "tmrw" | "tomoz" => 1,
            _ => 0,
        };
        Some(Period::day(self.today.saturating_add(days.days())))
    }
}

/// Words that only spell like a date: "I may", "sat down", "my friend April", "the 2nd floor", "every Monday", "2.5 may do".
fn is_look_alike(text: &str, range: &Range<usize>) -> bool {
    let (before, phrase, after) =
        (text[..range.start].to_lowercase(), text[range.clone()].to_lowercase(), &text[range.end..]);
    let word_before = before.split_whitespace().next_back().unwrap_or_default();
    let introduced = pattern!(
        r"^(?:in|on|for|by|to|till|until|since|from|of|and|or|vs|versus|than|with|during|between|about|early|mid|late|is|its|it's)$"
    );
    let doubtful = pattern!(r"^(?:may|march|mar|april|june|jan|august|sat|sun|wed|mon)$").is_match(&phrase);
    let ordinal_noun = pattern!(r"^the [0-9]+\w\w$").is_match(&phrase)
        && pattern!(
            r"^ (?:floor|time|century|grade|edition|anniversary|birthday|attempt|try|year|day|week|one|round|place)\b"
        )
        .is_match(after);
    let inside_number = phrase.starts_with(|c: char| c.is_ascii_digit())
        && pattern!(r"(?:[0-9][.,:]|[$£€])$").is_match(&before)
        || phrase.ends_with(|c: char| c.is_ascii_digit()) && pattern!(r"^[.,:][0-9]").is_match(after);
    (doubtful && !introduced.is_match(word_before))
        || ordinal_noun
        || inside_number
        || matches!(word_before, "every" | "each")
        || pattern!(r"^ (?:morning|afternoon|evening|night)s\b").is_match(after)
}

fn number<T: std::str::FromStr>(found: &Captures, name: &str) -> Option<T> {
    found.name(name)?.as_str().parse().ok()
}

fn position(found: &Captures, name: &str, names: &[&str]) -> Option<i8> {
    let word = found.name(name)?.as_str().to_lowercase();
    names.iter().position(|name| word.starts_with(name)).map(|index| index as i8)
}

fn month(found: &Captures) -> Option<i8> {
    position(found, "month", &MONTHS).map(|index| index + 1)
}

fn weekday(found: &Captures) -> Option<Weekday> {
    Weekday::from_monday_zero_offset(position(found, "weekday", &WEEKDAYS)?).ok()
}

fn shift(found: &Captures) -> Option<i32> {
    position(found, "shift", &["last", "this", "next", "previous"])
        .map(|index| if index == 3 { -1 } else { i32::from(index) - 1 })
}

fn count(found: &Captures) -> i32 {
    found
        .name("count")
        .and_then(|count| numbers::parse(count.as_str()))
        .and_then(|count| count.try_into().ok())
        .unwrap_or(1)
        .min(999)
}

fn span(found: &Captures) -> Option<Span> {
    let count = count(found);
    Some(match position(found, "unit", &["day", "week", "fortnight", "month", "year"])? {
        0 => count.days(),
        1 => count.weeks(),
        2 => (2 * count).weeks(),
        3 => count.months(),
        _ => count.years(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Today is Wednesday 2025-10-15.
    fn read(text: &str, lean: Lean) -> String {
        let calendar = Calendar { today: Date::constant(2025, 10, 15), week_start: Weekday::Monday, lean };
        calendar.periods(text).iter().map(Period::to_string).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn coming_dates() {
        for (text, expected) in [
            ("on friday", "2025-10-17"),
            ("next Friday", "2025-10-24"),
            ("a week on monday", "2025-10-27"),
            ("two weeks tomorrow", "2025-10-30"),
            ("in 10 days", "2025-10-25"),
            ("the 3rd", "2025-11-03"),
            ("March 2nd", "2026-03-02"),
            ("sat 8 nov at 3pm", "2025-11-08"),
            ("on 25/12", "2025-12-25"),
            ("end of the month", "2025-10-31"),
            ("the day after tomorrow", "2025-10-17"),
            ("in May", "2026-05-01 to 2026-05-31"),
        ] {
            assert_eq!(read(text, Lean::Future), expected, "{text}");
        }
    }

    #[test]
    fn past_dates_and_periods() {
        for (text, expected) in [
            ("on friday", "2025-10-10"),
            ("three days ago", "2025-10-12"),
            ("last week", "2025-10-06 to 2025-10-12"),
            ("at the weekend", "2025-10-11 to 2025-10-12"),
            ("in the last 3 months", "2025-07-16 to 2025-10-15"),
            ("last quarter", "2025-07-01 to 2025-09-30"),
            ("since august", "2025-08-01 to 2025-10-15"),
            ("since March 2031", "2031-03-01"),
            ("between 1 sep and 10 sep", "2025-09-01 to 2025-09-10"),
            ("more in december or in july", "2024-12-01 to 2024-12-31 | 2025-07-01 to 2025-07-31"),
        ] {
            assert_eq!(read(text, Lean::Past), expected, "{text}");
        }
    }

    #[test]
    fn look_alikes_and_ambiguous_dates_are_left() {
        assert_eq!(
            read("I may have sat on the 2nd floor every monday, on 03/04, or on 31 feb 2025", Lean::Past),
            "2025-02-01 to 2025-02-28"
        );
    }
}
