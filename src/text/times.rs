//! Times in files and on the command line.

use anyhow::{Context, Result, bail};
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::pattern;

/// ISO 8601 and its usual looser spellings, RFC 2822, or a Unix time. Without an offset it is local time.
pub fn parse(text: &str) -> Result<ZonedDateTime> {
    let text = text.trim();
    let time =
        unix(text).or_else(|| iso(text)).or_else(|| jiff::fmt::rfc2822::parse(text).ok()).or_else(|| spelt_out(text));
    if let Some(date) = pattern!(r"^([0-9]{1,2})[/-]([0-9]{1,2})[/-][0-9]{2,4}\b").find(text).filter(|_| time.is_none())
    {
        bail!(
            "`{}` is in a form whose order of day and month differs by country; write it as 2026-03-01T09:00:00",
            date.as_str()
        );
    }
    // Nearer the ends of the calendar, adding a week could overflow.
    time.filter(|time| (1900..=2999).contains(&time.year()))
        .with_context(|| format!("`{}` is not a time; write it as 2026-03-01T09:00:00", super::shorten(text, 40)))
}

fn unix(text: &str) -> Option<ZonedDateTime> {
    let number: f64 = text.parse().ok().filter(|number| *number >= 1e8)?;
    let milliseconds = if number >= 1e11 { number } else { number * 1000.0 };
    Some(Timestamp::from_millisecond(milliseconds as i64).ok()?.to_zoned_datetime(TimeZone::system()))
}

/// With the month's name, or with dots, which always put the day first. Slashes are read differently by country.
fn spelt_out(text: &str) -> Option<ZonedDateTime> {
    let text = pattern!(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)\w*,? |([0-9])(?:st|nd|rd|th)\b|,| at\b")
        .replace_all(text, "$1");
    let dates = ["%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y", "%d.%m.%Y", "%Y-%m-%d", "%Y/%m/%d"];
    let clocks = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "T%H:%M:%S%.f", ""];
    let mut formats = dates.iter().flat_map(|date| clocks.map(|clock| format!("{date}{clock}")));
    formats.find_map(|format| DateTime::strptime(format, &*text).ok())?.to_zoned_datetime(TimeZone::system()).ok()
}

fn iso(text: &str) -> Option<ZonedDateTime> {
    let text = pattern!(r"^([0-9]{4})[/.]([0-9]{2})[/.]").replace(text, "$1-$2-");
    let text = pattern!(r" ?(?:UTC|GMT)$").replace(&text, "Z");
    let text = pattern!(r"(:[0-9.]+) ([+-][0-9])").replace(&text, "$1$2");
    if let Ok(zoned) = text.parse() {
        return Some(zoned);
    }
    match (text.parse::<Timestamp>(), Pieces::parse(text.as_ref()).ok()?.to_numeric_offset()) {
        // "Z" gives the instant but not where its writer was, so the local zone is the best guess for their date.
        (Ok(instant), _) if text.ends_with(['Z', 'z']) => Some(instant.to_zoned_datetime(TimeZone::system())),
        (Ok(instant), offset) => Some(instant.to_zoned_datetime(TimeZone::fixed(offset?))),
        (Err(_), _) => text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2026-03-01T10:00:00+01:00",
            "2026/03/01 09:00:00 UTC",
            "2026-03-01 10:00:00 +0100",
            "1772355600",
            "1772355600000",
            "Sun, 01 Mar 2026 09:00:00 GMT",
        ] {
            assert_eq!(parse(text).unwrap().timestamp().to_string(), "2026-03-01T09:00:00Z", "{text}");
        }
    }

    #[test]
    fn a_date_in_words_is_local_time() {
        for text in ["1 March 2026 21:05", "Mar 1st, 2026 at 9:05 PM", "01.03.2026 21:05:00", "2026-3-1 21:05"] {
            assert_eq!(parse(text).unwrap().datetime().to_string(), "2026-03-01T21:05:00", "{text}");
        }
    }

    #[test]
    fn an_ambiguous_date_is_refused_with_the_remedy() {
        assert!(parse("01/03/2026").unwrap_err().to_string().contains("2026-03-01T09:00:00"));
    }
}
