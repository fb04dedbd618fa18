//! Relative dates across time zones, daylight saving and month ends.

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Calendar, Lean, Period};
use crate::domain::{Id, Message, Per, Role};

/// With half-hour shifts, shifts at midnight, and a day that was skipped.
const ZONES: [&str; 7] = [
    "UTC",
    "Europe/Vienna",
    "America/Los_Angeles",
    "America/Santiago",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    "Pacific/Apia",
];

/// Within two days of a change of the clocks, or of the end of a month.
fn edges() -> impl Strategy<Value = jiff::ZonedDateTime> {
    let parts = (proptest::sample::select(&ZONES[..]), 1_200_000_000i64..2_000_000_000, any::<bool>(), -2880i64..2880);
    parts.prop_map(|(zone, second, at_a_shift, minutes)| {
        let (zone, some_time) = (TimeZone::get(zone).unwrap(), Timestamp::from_second(second).unwrap());
        let shift = zone.following(some_time).next().filter(|_| at_a_shift).map(|shift| shift.timestamp());
        let month_end =
            some_time.to_zoned_datetime(zone.clone()).last_of_month().unwrap().end_of_day().unwrap().timestamp();
        (shift.unwrap_or(month_end) + minutes.minutes()).to_zoned_datetime(zone)
    })
}

fn period(text: &str, today: Date, week_start: Weekday) -> Period {
    Calendar { today, week_start, lean: Lean::Past }.periods(text)[0]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_stored_message_keeps_its_own_day(at in edges(), days in 2i32..400) {
        let stored = serde_json::to_string(&Message::new(Id::default(), Role::User, String::new(), at.clone())).unwrap();
        let read = serde_json::from_str::<Message>(&stored).unwrap().at;
        prop_assert_eq!((read.timestamp(), read.datetime()), (at.timestamp(), at.datetime()));
        let day = |text: &str| period(text, read.date(), Weekday::Monday);
        prop_assert_eq!(day("yesterday"), Period::day(at.date().yesterday().unwrap()));
        prop_assert_eq!((at.date() - day(&format!("{days} days ago")).first).get_days(), days);
    }

    #[test]
    fn last_and_this_period_meet_without_gap_or_overlap(at in edges(), weekday in 0i8..7) {
        let (today, week_start) = (at.date(), Weekday::from_monday_zero_offset(weekday).unwrap());
        for (per, lengths) in [(Per::Week, 7..=7), (Per::Month, 28..=31), (Per::Year, 365..=366)] {
            let [last, this] = ["last", "this"].map(|which| period(&format!("{which} {per}"), today, week_start));
            prop_assert!(this.contains(today) && lengths.contains(&last.days()), "{last} and {this}");
            prop_assert_eq!(last.last.tomorrow().unwrap(), this.first);
            let starts_rightly = if per == Per::Week { last.first.weekday() == week_start } else { last.first.day() == 1 };
            prop_assert!(starts_rightly);
        }
    }
}
