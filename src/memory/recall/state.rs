//! The user state: the one thing that both the pane shows and the model is given.

use serde::{Deserialize, Serialize};

use super::{Plan, View};
use crate::domain::{Form, Id, Kind, Outcome};
use crate::memory::note::Note;
use crate::text::{dates, one_line};

const NO_ANSWER: &str = "Memory holds no answer to this.";

/// In the order in which they are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Section {
    Profile,
    Figure,
    Fact,
    Task,
    Event,
    Document,
    Preference,
    Insight,
    Quote,
    Notice,
    Past,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub section: Section,
    pub text: String,
    /// The memory that it is, or the entries that a figure covers.
    pub memories: Vec<Id>,
    /// When the budget is short, the lowest go first.
    pub score: f32,
    /// Its place within its section, usually a time.
    #[serde(skip)]
    pub order: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UserState {
    pub current: String,
    pub past: String,
    #[serde(flatten)]
    pub plan: Plan,
    /// The query as the rewriter changed it, if it did.
    pub rewrite: Option<String>,
    #[serde(rename = "state")]
    pub lines: Vec<Line>,
    /// The deepest tier searched.
    pub tier: u8,
    pub sufficient: bool,
    /// How many lines did not fit the budget.
    pub cut: usize,
    pub engine: String,
    pub milliseconds: f32,
}

impl Line {
    pub fn plain(section: Section, text: String, score: f32) -> Self {
        Self { section, text, memories: Vec::new(), score, order: 0 }
    }

    pub fn of(note: &Note, view: View, score: f32) -> Self {
        let memory = &note.memory;
        let (text, said) =
            (one_line(&memory.text), memory.learnt.to_zoned_datetime(jiff::tz::TimeZone::system()).date());
        let dated = |label: &str| {
            if dates::without_iso(&text) == text { format!("{text} ({label} {})", memory.held) } else { text.clone() }
        };
        let (section, text) = match (&memory.form, &memory.retired) {
            (_, Some(retired)) if !memory.holds(view.now) => {
                let ended = retired.at.to_zoned_datetime(jiff::tz::TimeZone::system()).date();
                // A statement that something is over was history from the start.
                let story = if retired.at == memory.learnt {
                    format!("said {said}")
                } else {
                    format!("said {said}, {} {ended}", retired.how)
                };
                (Section::Past, format!("{text} ({story})"))
            }
            _ if !memory.holds(view.now) => (Section::Past, format!("{text} (said {said}, since passed)")),
            (Form::Task { due: Some(due) }, _) => (Section::Task, format!("To do: {text} (due {due})")),
            (Form::Task { due: None }, _) => (Section::Task, format!("To do: {text}")),
            (Form::Event { dated: true }, _) if !memory.is_upcoming(view.now.date) => {
                (Section::Event, format!("{text} (now past)"))
            }
            (Form::Event { .. }, _) => (Section::Event, dated("said")),
            (Form::Document | Form::Item { .. }, _) => (Section::Document, text),
            (Form::Taste { .. } | Form::Instruction, _) => (Section::Preference, text),
            _ if memory.kind == Kind::Insight => (Section::Insight, text),
            _ if memory.kind == Kind::Preference => (Section::Preference, dated("said")),
            _ => (Section::Fact, dated("said")),
        };
        Self { section, text, memories: vec![memory.id], score, order: memory.learnt.as_second() }
    }
}

impl UserState {
    pub(super) fn new(plan: Plan) -> Self {
        Self { plan, tier: 1, engine: "local".to_owned(), ..Self::default() }
    }

    pub(super) fn extend(&mut self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            let repeats = |known: &&mut Line| {
                known.text == line.text
                    || (line.section != Section::Figure
                        && known.section != Section::Figure
                        && !line.memories.is_empty()
                        && known.memories == line.memories)
            };
            match self.lines.iter_mut().find(repeats) {
                Some(known) => known.score = known.score.max(line.score),
                None => self.lines.push(line),
            }
        }
    }

    /// Lines from a typed store, which settle the question if any of them is a memory or a figure.
    pub(super) fn answer(&mut self, lines: Vec<Line>) {
        self.sufficient |= lines.iter().any(|line| line.section != Section::Notice);
        self.extend(lines);
    }

    /// Fits the lines to the budget and writes them out.
    pub(super) fn settle(&mut self, budget: usize) {
        if self.plan.need.expects_answer
            && self.lines.iter().all(|line| line.section == Section::Profile)
            && !self.sufficient
        {
            self.lines.push(Line::plain(Section::Notice, NO_ANSWER.to_owned(), 3.0));
        }
        let cost = |text: &str| text.chars().count() + 1;
        let notice = |cut: usize| format!("({cut} more left out for lack of room)");
        if self.lines.iter().map(|line| cost(&line.text)).sum::<usize>() > budget {
            let (all, reserved) = (self.lines.len(), cost(&notice(self.lines.len())));
            let mut room = budget.saturating_sub(reserved);
            self.lines.sort_by(|a, b| b.score.total_cmp(&a.score));
            self.lines.retain(|line| room.checked_sub(cost(&line.text)).map(|left| room = left).is_some());
            self.cut = all - self.lines.len();
            self.lines.extend((reserved <= budget).then(|| Line::plain(Section::Notice, notice(self.cut), 0.0)));
        }
        self.lines.sort_by_key(|line| (line.section, line.order));
        self.write();
    }

    /// Puts a mark in place of each line that rests on such a memory.
    pub fn leave_out(&mut self, is_gone: impl Fn(&Id) -> bool) {
        let gone = self.lines.iter_mut().filter(|line| line.memories.iter().any(&is_gone));
        gone.for_each(|line| line.text = crate::memory::bank::REDACTED.to_owned());
        self.write();
    }

    fn write(&mut self) {
        let join = |past: bool| {
            self.lines
                .iter()
                .filter(|line| (line.section == Section::Past) == past)
                .map(|line| line.text.as_str())
                .collect::<Vec<_>>()
                .join("\n")
        };
        (self.current, self.past) = (join(false), join(true));
    }

    /// The memories that were shown in their own right, not those behind a figure.
    pub fn used(&self) -> Vec<Id> {
        self.lines
            .iter()
            .filter(|line| line.section != Section::Figure)
            .flat_map(|line| line.memories.iter().copied())
            .collect()
    }
}

/// A corrected amount never was true, so it is no part of anyone's history.
pub fn is_history(note: &Note) -> bool {
    note.memory.retired.as_ref().is_none_or(|retired| !matches!(retired.how, Outcome::Corrected | Outcome::Merged))
}
