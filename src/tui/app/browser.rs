//! The browser: memories, projects, the agenda, the ledger and sessions.

use std::collections::BTreeSet;

use jiff::civil::Date;
use strum::VariantArray;

use super::dialog::Choice;
use super::list::movement;
use super::panes::planned_row;
use super::{App, Dialog, Purpose, Row, Rows, Screen, Target};
use crate::domain::{Area, Id, Memory, Message, Per};
use crate::memory::bank::Bank;
use crate::memory::browse::{self, Filter, KINDS, Shelf};
use crate::memory::recall::View;
use crate::memory::recall::ledger::{self, Account};
use crate::memory::{SessionSummary, tiers};
use crate::settings::Settings;
use crate::text::dates::{Calendar, Lean};
use crate::text::{counted, words};
use crate::tui::event::Effect;
use crate::tui::keymap::Action;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, VariantArray)]
pub enum Tab {
    #[default]
    Memories,
    Projects,
    Agenda,
    Ledger,
    Sessions,
}

#[derive(Default)]
pub struct Browser {
    pub tab: Tab,
    pub filter: Filter,
    pub rows: Rows,
    pub marked: BTreeSet<Id>,
    pub accounts: Vec<Account>,
    pub sessions: Vec<SessionSummary>,
    /// The messages of the selected session, or of the one that the selected memory is from.
    pub transcript: Option<(Id, Vec<Message>)>,
    /// How far the detail is scrolled, and for what.
    pub detail: (Target, usize),
    per: Option<Per>,
    /// The search that sessions were last asked for.
    searched: Option<String>,
}

impl Browser {
    pub fn turn_to(&mut self, tab: Tab) {
        let filter = Filter { as_of: self.filter.as_of, ..Filter::default() };
        *self = Self { tab, filter, per: self.per, ..Self::default() };
    }

    pub fn scroll_detail(&mut self, by: isize) {
        self.detail.1 = self.detail.1.saturating_add_signed(by);
    }

    /// An answer to a search that has since been typed over is dropped.
    pub fn take_sessions(&mut self, search: &str, sessions: Vec<SessionSummary>) {
        if search == self.filter.search {
            self.sessions = sessions;
        }
    }

    fn rebuild(&mut self, bank: &Bank, settings: &Settings, today: Date) {
        let (now, search) = (self.filter.moment(today), words::fold(&self.filter.search));
        let mut rows: Vec<Row> = match self.tab {
            Tab::Memories => {
                let row = |memory: &Memory| {
                    let (label, standing) =
                        (format!("{} {}", tiers::tier(bank, memory.id), memory.label()), memory.standing(now));
                    Row {
                        note: memory.tags(standing).join(", "),
                        is_muted: !memory.holds(now),
                        ..Row::new(label, &memory.text, Target::Memory(memory.id))
                    }
                };
                self.filter.list(bank, today).into_iter().rev().map(row).collect()
            }
            Tab::Projects => {
                let mut projects: Vec<_> = bank.projects.values().collect();
                projects.sort_by_key(|project| std::cmp::Reverse(project.last_active));
                let rows = projects.into_iter().map(|project| Row {
                    note: counted(project.sessions.len(), "chat", "chats"),
                    ..Row::new(project.status.to_string(), &project.label, Target::Project(project.id))
                });
                rows.collect()
            }
            Tab::Agenda => {
                browse::agenda(bank, now).into_iter().map(|(day, memory)| planned_row(day, memory, now.date)).collect()
            }
            Tab::Ledger => {
                self.accounts = ledger::accounts(View { bank, settings, now, leaves_machine: false }, self.per);
                let row = |(index, account): (usize, &Account)| Row {
                    note: account
                        .totals
                        .last()
                        .map_or(String::new(), |(_, total)| format!("{total} {}", account.per.current())),
                    ..Row::new("", &account.category, Target::Index(index))
                };
                self.accounts.iter().enumerate().map(row).collect()
            }
            Tab::Sessions => {
                let row = |SessionSummary { session, title, .. }: &SessionSummary| {
                    let verdict = session.gate.as_ref().map_or("", |gate| if gate.keep { "KEEP" } else { "SKIP" });
                    Row::new(format!("{} {verdict}", session.started.date()), title, Target::Session(session.id))
                };
                self.sessions
                    .iter()
                    .filter(|summary| summary.session.started.timestamp() <= now.instant)
                    .map(row)
                    .collect()
            }
        };
        if !matches!(self.tab, Tab::Memories | Tab::Sessions) {
            rows.retain(|row| words::fold(&row.text).contains(search.trim()));
        }
        self.rows.replace(rows);
    }
}

impl App {
    pub(super) fn browse(&mut self, tab: Tab, target: Target) {
        self.back_to_chat();
        let is_past = matches!(target, Target::Memory(id) if self.bank.get(id).is_some_and(|note| !note.memory.holds((&self.now).into())));
        let filter = Filter { shelf: if is_past { Shelf::All } else { Shelf::Current }, ..Filter::default() };
        self.screen = Screen::Browser(Box::new(Browser { tab, filter, ..Browser::default() }));
        self.with_browser(|_| {});
        self.list().into_iter().for_each(|rows| rows.select(target));
        self.effects.push(Effect::Refresh);
    }

    /// Changes the browser, if it is open, and lists anew.
    pub(super) fn with_browser(&mut self, change: impl FnOnce(&mut Browser)) {
        let Screen::Browser(browser) = &mut self.screen else { return };
        let before = (browser.filter.clone(), browser.rows.selected);
        change(browser);
        // At the top, the selection stays on whatever is newest.
        if before.0 != browser.filter || (before.1, browser.rows.selected) == (0, 0) {
            browser.rows = Rows::default();
        }
        browser.rebuild(&self.bank, &self.settings, self.now.date());
    }

    pub(super) fn mark_detail_stale(&mut self) {
        if let Screen::Browser(browser) = &mut self.screen {
            (browser.searched, browser.detail.0) = (None, Target::Nothing);
        }
    }

    /// Asks for whatever the browser's selection needs and the bank does not hold.
    pub(super) fn fetch_detail(&mut self) {
        let source = self.selected_memory().and_then(|memory| memory.sources.first()).map(|source| source.session);
        let Screen::Browser(browser) = &mut self.screen else { return };
        if browser.tab == Tab::Sessions && browser.searched.as_ref() != Some(&browser.filter.search) {
            self.effects.push(Effect::ListSessions(browser.searched.insert(browser.filter.search.clone()).clone()));
        }
        let target = browser.rows.target();
        if target != browser.detail.0 {
            browser.detail = (target, 0);
            let wanted = if let Target::Session(id) = target { Some(id) } else { source };
            self.effects.extend(
                wanted
                    .filter(|&id| browser.transcript.as_ref().is_none_or(|(have, _)| *have != id))
                    .map(Effect::Transcript),
            );
        }
    }

    pub(super) fn browser_action(&mut self, action: Action) {
        let Screen::Browser(browser) = &mut self.screen else { return };
        let turned = |by: usize| Tab::VARIANTS[(browser.tab as usize + by) % Tab::VARIANTS.len()];
        match (action, browser.rows.target()) {
            (Action::NextPane | Action::PreviousPane, _) => {
                let tab = turned(if action == Action::NextPane { 1 } else { Tab::VARIANTS.len() - 1 });
                self.with_browser(|browser| browser.turn_to(tab))
            }
            (Action::Back, _) if !browser.marked.is_empty() => browser.marked.clear(),
            (Action::Back, _) if browser.filter != Filter::default() => {
                self.with_browser(|browser| browser.filter = Filter::default())
            }
            (Action::Back, _) => self.back_to_chat(),
            (Action::Search, _) => self.dialog = Some(Dialog::ask("Search", &browser.filter.search, Purpose::Search)),
            (Action::Filter, _) => self.offer_filters(),
            (Action::AsOf, _) => {
                self.dialog = Some(Dialog::ask("What was known on which date? Empty is today", "", Purpose::AsOf))
            }
            (Action::StepBack | Action::StepForward, _) => self.step_in_time(action == Action::StepBack),
            (Action::DetailUp | Action::DetailDown, _) => {
                browser.scroll_detail(if action == Action::DetailUp { -3 } else { 3 })
            }
            (Action::Period, Target::Index(index)) => {
                let next = [Per::Week, Per::Month, Per::Year, Per::Day][browser.accounts[index].per as usize];
                self.with_browser(|browser| browser.per = Some(next))
            }
            (Action::Mark, Target::Memory(id)) => {
                if !browser.marked.remove(&id) {
                    browser.marked.insert(id);
                }
                browser.rows.step(1);
            }
            (Action::Open, Target::Project(id)) => self.filter_by(Filter { project: Some(id), ..Filter::default() }),
            (Action::Open, Target::Index(index)) => {
                let category = Some(browser.accounts[index].category.clone());
                self.filter_by(Filter { category, ..Filter::default() })
            }
            (Action::Open, Target::Memory(id)) => match &browser.transcript {
                Some((_, messages)) if self.bank.get(id).is_some_and(|note| !note.memory.sources.is_empty()) => {
                    let said: Vec<String> =
                        messages.iter().map(|message| format!("── {} ──\n{}", message.role, message.text)).collect();
                    self.dialog = Some(Dialog::page("Its conversation", said.join("\n\n")));
                }
                _ => self.remark("That memory is from no conversation."),
            },
            _ => match movement(action) {
                Some(by) => browser.rows.step(by),
                None if browser.tab == Tab::Sessions => self.session_action(action),
                None => self.memory_action(action),
            },
        }
    }

    pub(super) fn filter_by(&mut self, filter: Filter) {
        self.with_browser(|browser| {
            browser.turn_to(Tab::Memories);
            browser.filter = Filter { as_of: browser.filter.as_of, ..filter };
        });
    }

    pub(super) fn go_to_date(&mut self, typed: &str) {
        let calendar =
            Calendar { today: self.now.date(), week_start: self.settings.calendar.week_start, lean: Lean::Past };
        match calendar.periods(typed).first().map(|period| period.last) {
            None if !typed.is_empty() => self.remark("That is no date. Try 2026-03-01, or \"two weeks ago\"."),
            date => self.with_browser(|browser| browser.filter.as_of = date.filter(|&date| date < calendar.today)),
        }
    }

    fn step_in_time(&mut self, back: bool) {
        let Screen::Browser(browser) = &self.screen else { return };
        let (today, zone) = (self.now.date(), self.now.time_zone());
        let changes = self
            .bank
            .notes()
            .flat_map(|note| note.memory.retired.iter().map(|retired| retired.at).chain([note.memory.learnt]));
        let (days, from) =
            (changes.map(|at| at.to_zoned_datetime(zone.clone()).date()), browser.filter.as_of.unwrap_or(today));
        let date = if back {
            days.filter(|&day| day < from).max().or(browser.filter.as_of)
        } else {
            days.filter(|&day| day > from && day < today).min()
        };
        self.with_browser(|browser| browser.filter.as_of = date);
    }

    fn offer_filters(&mut self) {
        let Screen::Browser(browser) = &self.screen else { return };
        let own = || if browser.tab == Tab::Memories { browser.filter.clone() } else { Filter::default() };
        let mut choices = vec![("", "no filter".to_owned(), Filter::default())];
        choices.extend(Shelf::VARIANTS.iter().map(|&shelf| ("standing", shelf.to_string(), Filter { shelf, ..own() })));
        choices.extend(KINDS.map(|kind| ("kind", kind.to_owned(), Filter { kind: Some(kind.to_owned()), ..own() })));
        choices
            .extend((1..=tiers::ARCHIVE).map(|tier| ("tier", tier.to_string(), Filter { tier: Some(tier), ..own() })));
        choices.extend(
            self.bank
                .projects
                .values()
                .map(|project| ("project", project.label.clone(), Filter { project: Some(project.id), ..own() })),
        );
        choices.extend(
            Area::VARIANTS.iter().map(|&area| ("area", area.to_string(), Filter { area: Some(area), ..own() })),
        );
        let choices = choices.into_iter().map(|(label, text, filter)| (label.to_owned(), text, Choice::Filter(filter)));
        self.dialog = Some(Dialog::pick("Filter", choices));
    }
}
