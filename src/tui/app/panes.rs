//! Profile, Tiers and User state: what each lists, and what keys do in them.

use jiff::ZonedDateTime;
use jiff::civil::Date;

use super::list::movement;
use super::{App, Row, Rows, Tab, Target};
use crate::domain::{Memory, Moment, Placement};
use crate::memory::bank::Bank;
use crate::memory::browse;
use crate::memory::profile::{self, Facet};
use crate::memory::recall::Section;
use crate::memory::tiers::{self, Priority, TierFill};
use crate::settings::Settings;
use crate::text::shorten;
use crate::tui::event::Effect;
use crate::tui::keymap::{self, Action};

const RECENT_MOVES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray, strum::FromRepr)]
pub enum Pane {
    Profile,
    Tiers,
    #[strum(serialize = "User state")]
    State,
}

#[derive(Default)]
pub struct Panes {
    pub rows: [Rows; 3],
    pub focus: Option<Pane>,
    pub are_hidden: bool,
    pub fill: TierFill,
    /// What is due today or overdue, for the opening screen.
    pub due: Vec<Row>,
}

impl Panes {
    pub(super) fn rebuild(&mut self, bank: &Bank, messages: usize, settings: &Settings, now: &ZonedDateTime) {
        self.fill = tiers::fill(bank, messages, &settings.tiers);
        self.rows[Pane::Profile as usize].replace(profile_rows(bank, now.into()));
        self.rows[Pane::Tiers as usize].replace(tier_rows(bank, now));
        let due =
            browse::agenda(bank, now.into()).into_iter().filter(|(day, _)| day.is_some_and(|day| day <= now.date()));
        self.due = due.map(|(day, memory)| planned_row(day, memory, now.date())).collect();
    }
}

impl App {
    pub(super) fn focus(&mut self, pane: Option<Pane>) {
        if self.panes.are_hidden {
            return self.remark(format!(
                "The panes are hidden; {} shows them.",
                self.keymap.trigger(keymap::CHAT, Action::HidePanes)
            ));
        }
        self.effects.extend(self.panes.focus.is_none().then_some(Effect::Refresh));
        self.panes.focus = pane;
    }

    pub(super) fn pane_action(&mut self, pane: Pane, action: Action) {
        let rows = &mut self.panes.rows[pane as usize];
        match (action, rows.target()) {
            (Action::NextPane, _) => self.focus(Pane::from_repr(pane as usize + 1)),
            (Action::PreviousPane, _) => self.focus((pane as usize).checked_sub(1).and_then(Pane::from_repr)),
            (Action::Back, _) => self.focus(None),
            (Action::Open, Target::Index(_)) => self.browse(Tab::Ledger, Target::Nothing),
            (Action::Open, target) => self.browse(Tab::Memories, target),
            (Action::Prompt, _) => self.show_prompt(),
            (Action::EarlierReply | Action::LaterReply, _) => self.chat_action(action, ""),
            (Action::Helpful | Action::Irrelevant, target) => {
                match (target, self.conversation.state().filter(|_| pane == Pane::State)) {
                    (Target::Memory(memory), Some((query, _))) => self.effects.push(Effect::Rate {
                        memory,
                        query: shorten(query, 300),
                        helpful: action == Action::Helpful,
                    }),
                    _ => self.remark("Choose a memory in the User state pane first."),
                }
            }
            _ => match movement(action) {
                Some(by) => rows.step(by),
                None => self.memory_action(action),
            },
        }
    }

    /// Brings the User state pane in step with the selected reply.
    pub(super) fn show_state(&mut self) {
        let Some((query, state)) = self.conversation.state() else {
            return self.panes.rows[Pane::State as usize] = Rows::default();
        };
        let step = |label, text: &str| Row { is_muted: true, ..Row::new(label, text, Target::Nothing) };
        let stores: Vec<String> = state.plan.steps.iter().map(|step| step.store.to_string()).collect();
        let resolved = state.plan.steps.first().map_or(query, |step| &step.query);
        // The question is repeated only where the conversation does not show it.
        let is_shown =
            self.conversation.probe.is_none() && crate::text::one_line(query) == crate::text::one_line(resolved);
        let mut rows: Vec<Row> = (!is_shown).then(|| step("for", &shorten(resolved, 70))).into_iter().collect();
        rows.extend([step("need", &state.plan.need.summary), step("plan", &stores.join(", "))]);
        rows.extend(state.rewrite.iter().map(|rewritten| step("tried", &shorten(rewritten, 70))));
        let query = shorten(query, 300);
        for line in &state.lines {
            let label = match line.section {
                Section::Profile => "always".to_owned(),
                Section::Preference => "pref".to_owned(),
                Section::Insight => "lesson".to_owned(),
                Section::Document => "doc".to_owned(),
                other => other.to_string(),
            };
            let id = line.memories.first().copied().filter(|_| line.section != Section::Figure);
            let memory = id.and_then(|id| self.bank.get(id)).map(|note| &note.memory);
            let rated = self
                .bank
                .personal
                .feedback
                .iter()
                .find(|feedback| Some(feedback.memory) == id && feedback.query == query);
            let (text, note) = match (memory, rated) {
                (Some(memory), _) if memory.forgotten.is_some() => ("", "forgotten since"),
                (Some(memory), _) if memory.changed.is_some() && !line.text.contains(&memory.text) => {
                    (&*line.text, "edited since")
                }
                (_, Some(rated)) => (&*line.text, if rated.helpful { "+ helpful" } else { "− irrelevant" }),
                _ => (&*line.text, ""),
            };
            let target = if line.section == Section::Figure {
                Target::Index(0)
            } else {
                id.map_or(Target::Nothing, Target::Memory)
            };
            rows.push(Row { note: note.to_owned(), ..Row::new(label, text, target) });
        }
        if state.lines.is_empty() {
            rows.push(step("", "Nothing remembered was sent."));
        }
        let pane = &mut self.panes.rows[Pane::State as usize];
        pane.replace(rows);
        if self.panes.focus != Some(Pane::State) {
            (pane.selected, pane.top) = (pane.rows.iter().position(|row| !row.is_muted).unwrap_or(0), 0);
        }
    }
}

pub(super) fn planned_row(day: Option<Date>, memory: &Memory, today: Date) -> Row {
    let label = match day.map(|day| (day, (day - today).get_days())) {
        None => "some time".to_owned(),
        Some((_, ..0)) => "overdue".to_owned(),
        Some((_, 0)) => "today".to_owned(),
        Some((_, 1)) => "tomorrow".to_owned(),
        Some((day, _)) => day.strftime("%a %-d %b").to_string(),
    };
    Row { note: memory.label().to_owned(), ..Row::new(label, &memory.text, Target::Memory(memory.id)) }
}

fn profile_rows(bank: &Bank, now: Moment) -> Vec<Row> {
    let profile = profile::of(bank, now);
    let mut last = "";
    let lines = profile.lines.into_iter().map(|line| {
        let label = match line.facet {
            Facet::Name | Facet::Attribute => "you",
            Facet::Person => "people",
            Facet::Preference => "prefs",
            Facet::Instruction => "always",
        };
        Row::new(
            if std::mem::replace(&mut last, label) == label { "" } else { label },
            line.text,
            Target::Memory(line.memory),
        )
    });
    profile.summary.map(|summary| Row::new("", summary, Target::Nothing)).into_iter().chain(lines).collect()
}

/// The latest promotions and demotions, and then the members of Tiers 1 and 2 by priority.
fn tier_rows(bank: &Bank, now: &ZonedDateTime) -> Vec<Row> {
    let placed = bank.placements().iter().filter_map(|(&id, placement)| Some((&bank.get(id)?.memory, placement)));
    let mut placed: Vec<(&Memory, &Placement)> = placed.filter(|(memory, _)| memory.is_live()).collect();
    placed.sort_by_key(|(_, placement)| std::cmp::Reverse(placement.moved));
    let moves = placed.iter().map_while(|(memory, placement)| {
        let (from, to) = (placement.moved?.1, placement.tier);
        Some(Row::new(
            format!("{from}{}{to}", if to < from { '↑' } else { '↓' }),
            &memory.text,
            Target::Memory(memory.id),
        ))
    });
    let mut rows: Vec<Row> = moves.take(RECENT_MOVES).collect();
    let mut members = placed.split_off(rows.len());
    members.retain(|(_, placement)| placement.tier < tiers::ARCHIVE);
    members.sort_by_cached_key(|(memory, placement)| {
        (placement.tier, -(1e4 * Priority::of(memory, placement, now.timestamp()).total) as i32)
    });
    rows.extend(members.iter().map(|(memory, placement)| {
        Row::new(format!("in {}", placement.tier), &memory.text, Target::Memory(memory.id))
    }));
    rows
}
