//! Sums, counts, averages, extremes, breakdowns and comparisons. Each says its period and cites its entries.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;

use super::request::Request;
use super::selection::{Entry, Selection};
use crate::domain::Per;
use crate::memory::recall::{Line, Section, View};
use crate::text::counted;
use crate::text::dates::Period;

/// Readings of a level, which it would be nonsense to add up.
pub fn is_level(selection: &Selection) -> bool {
    selection.entries.iter().all(|entry| matches!(entry.category.as_str(), "weight" | "blood pressure" | "blood sugar"))
}

pub fn sum(entries: &[&Entry]) -> Decimal {
    entries.iter().fold(Decimal::ZERO, |total, entry| total.saturating_add(entry.value))
}

pub fn figure(selection: &Selection, period: Period, says: &str, entries: &[&Entry], score: f32) -> Line {
    let text = format!("{}, {period}: {says} ({})", selection.label, counted(entries.len(), "entry", "entries"));
    Line { memories: entries.iter().map(|entry| entry.id).collect(), ..Line::plain(Section::Figure, text, score) }
}

/// The days, weeks or months of a period, cut to it at both ends.
pub fn buckets(period: Period, per: Per, view: View) -> Vec<Period> {
    let around = |date| Period::around(date, per, view.settings.calendar.week_start);
    let whole = std::iter::successors(Some(around(period.first)), |bucket| bucket.last.tomorrow().ok().map(around));
    whole
        .take_while(|bucket| bucket.first <= period.last)
        .map(|bucket| Period { first: bucket.first.max(period.first), last: bucket.last.min(period.last) })
        .collect()
}

/// The periods asked for, or else from the first entry to today.
pub fn periods(selection: &Selection, request: &Request, view: View) -> Vec<Period> {
    let everything =
        || selection.entries.first().map(|first| Period { first: first.date, last: view.now.date.max(first.date) });
    if request.periods.is_empty() { everything().into_iter().collect() } else { request.periods.clone() }
}

pub fn asked_for(selection: &Selection, request: &Request, view: View) -> Vec<Line> {
    let mut lines = Vec::new();
    for period in periods(selection, request, view).into_iter().filter(|_| !selection.entries.is_empty()) {
        let entries = selection.within(period);
        let line = |says: String| figure(selection, period, &says, &entries, 2.0);
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
            lines.push(line("nothing logged".to_owned()));
            continue;
        };
        let extreme = request.largest || request.smallest;
        if request.average {
            lines.push(line(average(selection, &entries, period, request.by_period, view)));
        } else if request.by_category {
            lines.push(line(format!("total {}", selection.show(sum(&entries)))));
            lines.extend(by_category(selection, &entries, period));
        } else if let Some(per) = request.by_period {
            lines.extend(by_period(selection, period, per, request, view));
        } else if extreme {
            let picks = [
                (request.largest, "largest", entries.iter().max_by_key(|entry| entry.value)),
                (request.smallest, "smallest", entries.iter().min_by_key(|entry| entry.value)),
            ];
            let picks = picks.into_iter().filter_map(|(wanted, word, entry)| Some((word, entry.filter(|_| wanted)?)));
            lines.extend(picks.map(|(word, entry)| {
                line(format!("{word} {} on {} ({})", selection.show(entry.value), entry.date, entry.category))
            }));
        } else if is_level(selection) {
            let change = selection.show(last.value - first.value);
            lines.push(line(format!(
                "latest {} on {}, a change of {change} since {}",
                selection.show(last.value),
                last.date,
                first.date
            )));
        } else if request.latest && request.periods.is_empty() {
            lines.push(line(format!("latest {} on {}", selection.show(last.value), last.date)));
        } else if request.count {
            lines.push(line(counted(entries.len(), "time", "times")));
        } else {
            lines.push(line(format!("total {}", selection.show(sum(&entries)))));
        }
    }
    lines
}

fn average(selection: &Selection, entries: &[&Entry], period: Period, per: Option<Per>, view: View) -> String {
    let over = |count: usize| selection.show(sum(entries) / Decimal::from(count.max(1)));
    let days = entries.iter().map(|entry| entry.date).collect::<BTreeSet<_>>().len();
    match per {
        // A day with no log of sleep or steps is unknown, but a day with no purchase cost nothing.
        Some(Per::Day) if !selection.unit.is_money() => format!("average {} per day logged", over(days)),
        Some(per) => {
            let count = buckets(period, per, view).len();
            format!("average {} per {per} over {count}, {} per entry", over(count), over(entries.len()))
        }
        None if days < entries.len() => {
            format!("average {} per entry, {} per day logged", over(entries.len()), over(days))
        }
        None => format!("average {} per entry", over(entries.len())),
    }
}

fn by_category(selection: &Selection, entries: &[&Entry], period: Period) -> Vec<Line> {
    let mut groups: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    entries.iter().for_each(|entry| groups.entry(&entry.category).or_default().push(entry));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, entries)| std::cmp::Reverse(sum(entries)));
    groups
        .into_iter()
        .map(|(category, entries)| {
            figure(selection, period, &format!("{category} {}", selection.show(sum(&entries))), &entries, 1.5)
        })
        .collect()
}

pub fn by_period(selection: &Selection, period: Period, per: Per, request: &Request, view: View) -> Vec<Line> {
    let mut filled: Vec<(Period, Vec<&Entry>)> =
        buckets(period, per, view).into_iter().map(|bucket| (bucket, selection.within(bucket))).collect();
    filled.retain(|(_, entries)| !entries.is_empty());
    let line = |(bucket, entries): &(Period, Vec<&Entry>), word: &str, score| {
        figure(selection, *bucket, &format!("{word} {}", selection.show(sum(entries))), entries, score)
    };
    let highest = filled.iter().max_by_key(|(_, entries)| sum(entries)).filter(|_| request.largest);
    let lowest = filled.iter().min_by_key(|(_, entries)| sum(entries)).filter(|_| request.smallest);
    let extremes = [("highest", highest), ("lowest", lowest)].into_iter();
    let extremes: Vec<Line> = extremes
        .filter_map(|(word, bucket)| {
            Some(line(bucket?, &format!("the {word} {per} of {} in {period}, total", filled.len()), 2.0))
        })
        .collect();
    if extremes.is_empty() { filled.iter().map(|bucket| line(bucket, "total", 1.5)).collect() } else { extremes }
}

/// Two periods of one category, or two categories in one period.
pub fn comparison(selections: &[Selection], request: &Request, view: View) -> Option<Line> {
    let sides: Vec<(&Selection, Period)> = selections
        .iter()
        .flat_map(|selection| periods(selection, request, view).into_iter().map(move |period| (selection, period)))
        .collect();
    let [(a, a_period), (b, b_period)] = sides[..] else { return None };
    if a.unit != b.unit || request.average {
        return None;
    }
    let (a_entries, b_entries) = (a.within(a_period), b.within(b_period));
    let (a_sum, b_sum) = (sum(&a_entries), sum(&b_entries));
    let name = |selection: &Selection, period: Period| {
        if selections.len() == 1 { period.to_string() } else { selection.label.clone() }
    };
    let (more, less) =
        if a_sum >= b_sum { (name(a, a_period), name(b, b_period)) } else { (name(b, b_period), name(a, a_period)) };
    let text = format!(
        "{more} is {} more than {less}; together {}",
        a.show((a_sum - b_sum).abs()),
        a.show(a_sum.saturating_add(b_sum))
    );
    Some(Line {
        memories: a_entries.iter().chain(&b_entries).map(|entry| entry.id).collect(),
        ..Line::plain(Section::Figure, text, 2.0)
    })
}
