use std::fmt;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};
use serde::Serialize;

use crate::domain::Per;

/// A run of days, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

impl Period {
    pub fn day(date: Date) -> Self {
        Self { first: date, last: date }
    }

    /// The day, week, month or year that holds `date`.
    pub fn around(date: Date, per: Per, week_start: Weekday) -> Self {
        match per {
            Per::Day => Self::day(date),
            Per::Week => {
                let first = date.saturating_sub(i64::from(date.weekday().since(week_start)).days());
                Self { first, last: first.saturating_add(6.days()) }
            }
            Per::Month => Self { first: date.first_of_month(), last: date.last_of_month() },
            Per::Year => Self { first: date.first_of_year(), last: date.last_of_year() },
        }
    }

    pub fn contains(self, date: Date) -> bool {
        (self.first..=self.last).contains(&date)
    }

    pub fn days(self) -> i32 {
        (self.last - self.first).get_days() + 1
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { write!(f, "{}", self.first) } else { write!(f, "{} to {}", self.first, self.last) }
    }
}
