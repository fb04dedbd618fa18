//! Standing against a goal or budget, as that goal was in each period.

use rust_decimal::Decimal;

use super::figures::{self, buckets, figure, sum};
use super::request::Request;
use super::selection::{Entry, Selection};
use crate::domain::{Form, Per};
use crate::memory::note::Note;
use crate::memory::recall::{Line, View};
use crate::text::dates::Period;

/// More periods than this are only counted, not listed.
const MOST_LISTED: usize = 14;

pub struct Goal {
    pub target: Decimal,
    pub per: Option<Per>,
    ceiling: bool,
}

pub fn standing(selection: &Selection, request: &Request, view: View) -> Vec<Line> {
    let Some(goal) = Goal::in_force(selection, request.periods.first().copied().unwrap_or(Period::day(view.now.date)))
    else {
        return Vec::new();
    };
    let so_far =
        |per| Period { last: view.now.date, ..Period::around(view.now.date, per, view.settings.calendar.week_start) };
    let periods = match goal.per {
        // One day says little about a daily goal, so the week around it is given.
        Some(per) if request.periods.is_empty() && request.by_period.is_none() => vec![so_far(per.max(Per::Week))],
        _ => figures::periods(selection, request, view),
    };
    let mut lines = Vec::new();
    for period in periods {
        let each = goal.per.map_or(vec![period], |per| buckets(period, per, view));
        let judged: Vec<(Period, Goal, Vec<&Entry>)> = each
            .iter()
            .filter_map(|&bucket| Some((bucket, Goal::in_force(selection, bucket)?, selection.within(bucket))))
            .collect();
        // For a target, a period with no entries is unknown and not a failure.
        let judged: Vec<_> = judged
            .into_iter()
            .filter(|(_, goal, entries)| each.len() == 1 || goal.ceiling || !entries.is_empty())
            .collect();
        if let Some(per) = goal.per.filter(|_| each.len() > 1) {
            let (met, entries) = (
                judged.iter().filter(|(_, goal, entries)| goal.is_met(sum(entries))).count(),
                selection.within(period),
            );
            let (total, mean) = (sum(&entries), sum(&entries) / Decimal::from(judged.len().max(1)));
            let says = format!(
                "{} met in {met} of {} {per}s; average {} per {per}, total {}",
                goal.name(selection),
                judged.len(),
                selection.show(mean),
                selection.show(total)
            );
            lines.push(figure(selection, period, &says, &entries, 2.0));
        }
        if let Some(per) = request.by_period.filter(|&asked| Some(asked) != goal.per) {
            lines.extend(figures::by_period(selection, period, per, request, view));
        } else if judged.len() <= MOST_LISTED {
            lines.extend(judged.iter().map(|(bucket, goal, entries)| {
                figure(selection, *bucket, &goal.verdict(selection, entries), entries, 1.6)
            }));
        }
    }
    if lines.is_empty() {
        lines.extend(selection.goals.last().map(|goal| Line::of(goal, view, 2.0)));
    }
    lines
}

impl Goal {
    /// The last one set by the end of the period or, for a period before any, the first.
    pub fn in_force(selection: &Selection, period: Period) -> Option<Self> {
        let note: &Note =
            selection.goals.iter().rfind(|goal| goal.memory.held <= period.last).or(selection.goals.first())?;
        let Form::Goal { amount, per, ceiling } = &note.memory.form else { return None };
        Some(Self { target: amount.value_in(&selection.unit).unwrap_or(amount.value), per: *per, ceiling: *ceiling })
    }

    fn is_met(&self, total: Decimal) -> bool {
        if self.ceiling { total <= self.target } else { total >= self.target }
    }

    fn name(&self, selection: &Selection) -> String {
        let word = if !self.ceiling {
            "goal"
        } else if selection.unit.is_money() {
            "budget"
        } else {
            "limit"
        };
        format!(
            "{word} of {}{}",
            selection.show(self.target),
            self.per.map_or(String::new(), |per| format!(" per {per}"))
        )
    }

    pub fn verdict(&self, selection: &Selection, entries: &[&Entry]) -> String {
        let (word, total) = match entries.last() {
            Some(last) if figures::is_level(selection) => ("latest", last.value),
            _ => ("total", sum(entries)),
        };
        let gap = match (self.ceiling, self.is_met(total)) {
            (true, true) => "left",
            (true, false) => "over",
            (false, true) => "beyond it",
            (false, false) => "short",
        };
        format!(
            "{word} {} against a {}, {} {gap}",
            selection.show(total),
            self.name(selection),
            selection.show((total - self.target).abs())
        )
    }
}
