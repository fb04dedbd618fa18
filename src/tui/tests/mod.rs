//! The app and its view without a terminal or a store: events go in, and effects and cells come out.

mod flows;
mod screens;

use std::sync::Arc;

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use jiff::{ToSpan, ZonedDateTime};
use ratatui::backend::TestBackend;

use super::app::App;
use super::event::{Effect, Event};
use super::theme::Theme;
use super::view::View;
use super::{Keymap, Launch};
use crate::assistant::{Progress, Prompt};
use crate::domain::*;
use crate::memory::bank::Bank;
use crate::memory::learn::{self, Intent, Proposal, Review, ReviewItem, Study, Verb};
use crate::memory::note::Note;
use crate::memory::recall::{Line, Section, UserState};
use crate::memory::{Given, tiers};
use crate::models::chat::Piece;
use crate::models::reader::Sense;
use crate::settings::Settings;

struct Rig {
    app: App,
    view: View,
    size: (u16, u16),
}

fn now() -> ZonedDateTime {
    "2026-03-12T12:00:00[UTC]".parse().unwrap()
}

fn id(text: &str) -> Id {
    Id::default().child(text)
}

fn memory(form: Form, text: &str, days_ago: i64) -> Memory {
    let at = Moment::from(&now().saturating_sub(days_ago.days()));
    Memory { importance: 0.8, areas: vec![Area::Home], ..Memory::new(id(text), form, text.to_owned(), at) }
}

fn said() -> Message {
    Message {
        id: id("said"),
        ..Message::new(id("session"), Role::User, "Big news: we moved to Tartu. Any tips?".into(), now())
    }
}

fn bank() -> Bank {
    let euros = |value: i64| Quantity::new(value.into(), Unit::Money("€".into()));
    let moved =
        Memory { sources: vec![Source::of(&said(), 10..27)], ..memory(Form::Statement, "we moved to Tartu", 1) };
    let retired = Retirement { at: moved.learnt, how: Outcome::Replaced, successor: Some(moved.id), source: None };
    let lunch = |memory| Memory { subject: Some("lunch".into()), importance: 0.1, ..memory };
    let memories = [
        Memory { retired: Some(retired), ..memory(Form::Statement, "I live in Cork", 40) },
        Memory { pinned: true, ..memory(Form::Constraint, "Allergic to sesame", 30) },
        memory(Form::Verbatim, "弟は札幌に住んでいます 👨‍👩‍👧 cafe\u{301}", 20),
        memory(Form::Task { due: Some(now().date()) }, "return the library books", 3),
        lunch(memory(
            Form::Goal { amount: euros(40), per: Some(Per::Week), ceiling: true },
            "lunch budget €40 a week",
            12,
        )),
        lunch(memory(Form::Entry { amount: euros(31) }, "lunch: €31.00 on 2026-03-03", 9)),
        lunch(memory(Form::Entry { amount: euros(12) }, "lunch: €12.00 on 2026-03-10", 2)),
        moved,
    ];
    let mut bank = Bank::default();
    memories.into_iter().for_each(|memory| bank.put(Note::new(memory, Sense::blank())));
    bank.put_session(Session::new(id("session"), now(), SessionStatus::Done), None);
    tiers::rebalance(&mut bank, &[], now().timestamp(), &Settings::default().tiers);
    bank
}

fn review(session: Id) -> Box<Review> {
    let note = bank().get(id("we moved to Tartu")).unwrap().clone();
    let effects = vec![learn::Effect {
        verb: Verb::Supersede,
        memory: id("I live in Cork"),
        before: Some("I live in Cork".into()),
        label: Some("fact"),
    }];
    let study = Study {
        session,
        at: now().timestamp(),
        from: 0,
        length: 2,
        episodes: vec!["we moved to Tartu".into()],
        proposals: Vec::new(),
        interest: None,
        topic: Vector::new(&[0.0]),
        terms: Default::default(),
        subject: None,
        practical: false,
        verdict: None,
        project_label: None,
        engine: "local engine".into(),
    };
    let votes = vec![(Strategy::Greedy, 0.9), (Strategy::Context, 0.4), (Strategy::Structure, 0.9)];
    let decision = GateDecision {
        keep: true,
        probability: 0.9,
        reason: "states a lasting fact".into(),
        votes,
        overridden: false,
        practical: false,
    };
    let item = ReviewItem { proposal: Proposal::plain(Intent::Add, note), effects, accepted: true, applied: false };
    Box::new(Review { study, decision, assignment: None, items: vec![item], reopened: false })
}

impl Rig {
    fn new() -> Self {
        Self::with(|_| {})
    }

    fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::default();
        settings.chat = settings.chat_at("ollama").unwrap();
        change(&mut settings);
        let (launch, keymap) =
            (Launch { space: "personal".into(), ..Launch::default() }, Keymap::load(&settings.keys).unwrap());
        let view = View::new(Theme::named(settings.interface.theme));
        let mut rig = Self { app: App::new(&launch, Arc::new(settings), keymap, now()), view, size: (130, 32) };
        rig.event(Event::Snapshot(Box::new(bank()), 2));
        rig
    }

    fn event(&mut self, event: Event) -> Vec<Effect> {
        self.app.update(event, now())
    }

    fn key(&mut self, code: KeyCode, modifiers: KeyModifiers) -> Vec<Effect> {
        self.event(Event::Input(Input::Key(KeyEvent::new(code, modifiers))))
    }

    fn press(&mut self, code: KeyCode) -> Vec<Effect> {
        self.key(code, KeyModifiers::NONE)
    }

    /// A line feed, a tab and an escape stand for Enter, Tab and Esc.
    fn types(&mut self, text: &str) -> Vec<Effect> {
        let code = |c| {
            [('\n', KeyCode::Enter), ('\t', KeyCode::Tab), ('\x1b', KeyCode::Esc)]
                .into_iter()
                .find(|key| key.0 == c)
                .map_or(KeyCode::Char(c), |key| key.1)
        };
        text.chars().flat_map(|c| self.press(code(c))).collect()
    }

    fn mouse(&mut self, kind: MouseEventKind, on: &str) -> Vec<Effect> {
        let screen = self.screen();
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(on)).unwrap();
        let column = unicode_width::UnicodeWidthStr::width(&line[..line.find(on).unwrap()]) as u16;
        self.event(Event::Input(Input::Mouse(MouseEvent {
            kind,
            column,
            row: row as u16,
            modifiers: KeyModifiers::NONE,
        })))
    }

    /// Sends a message, and lets the reply begin with one memory in its state.
    fn asks(&mut self, message: &str, remembered: &str) {
        self.types(&format!("{message}\n"));
        let mut state = UserState { tier: 1, ..UserState::default() };
        state.plan.need.summary = "a fact of your life".into();
        state.lines.push(Line { memories: vec![id(remembered)], ..Line::plain(Section::Fact, remembered.into(), 1.0) });
        let prompt = Prompt { given: Given { state, ..Given::default() }, tokens: 1900, context: 4096 };
        self.event(Event::Reply(Progress::Saved));
        self.event(Event::Reply(Progress::Prompted(Box::new(prompt))));
    }

    fn streams(&mut self, text: &str) {
        self.event(Event::Reply(Progress::Piece(Piece::Text(text.into()))));
    }

    fn exchange(&mut self, message: &str, remembered: &str, reply: &str) {
        self.asks(message, remembered);
        self.streams(reply);
        self.event(Event::ReplyEnded(None));
    }

    fn terminal(&mut self) -> ratatui::Terminal<TestBackend> {
        let mut terminal = ratatui::Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.view.draw(frame, &mut self.app)).unwrap();
        terminal
    }

    fn screen(&mut self) -> String {
        let terminal = self.terminal();
        let row = |cells: &[ratatui::buffer::Cell]| {
            let (mut text, mut at) = (String::new(), 0);
            while let Some(cell) = cells.get(at) {
                text += cell.symbol();
                at += unicode_width::UnicodeWidthStr::width(cell.symbol()).max(1);
            }
            format!("{}\n", text.trim_end())
        };
        terminal.backend().buffer().content.chunks(usize::from(self.size.0.max(1))).map(row).collect()
    }

    #[track_caller]
    fn shows(&mut self, present: &[&str], absent: &[&str]) {
        let screen = self.screen();
        assert!(
            present.iter().all(|text| screen.contains(text)) && !absent.iter().any(|text| screen.contains(text)),
            "{screen}"
        );
    }
}

/// For the benchmark: the milliseconds that each key takes, with its frame, in a chat of this many messages.
pub fn frame_times(messages: usize, streams: bool) -> Vec<f64> {
    let mut rig = Rig::new();
    for _ in 0..messages / 2 {
        rig.exchange(
            "what should I see in town?",
            "we moved to Tartu",
            "Try the **old town**, and then the `river` path.",
        );
    }
    if streams {
        rig.asks("and after that?", "we moved to Tartu");
    }
    let mut terminal = rig.terminal();
    let frame = |step: usize| {
        let started = std::time::Instant::now();
        rig.press(if step % 20 < 10 { KeyCode::Char('a') } else { KeyCode::Backspace });
        if streams {
            rig.streams(if step % 40 == 39 { "end.\n\n" } else { "word " });
        }
        terminal.draw(|frame| rig.view.draw(frame, &mut rig.app)).unwrap();
        started.elapsed().as_secs_f64() * 1e3
    };
    (0..400).map(frame).collect()
}
