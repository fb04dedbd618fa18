//! Profile, Tiers and User state.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::{framed, hanging, meter};
use crate::memory::recall::{Section, UserState};
use crate::settings;
use crate::text::counted;
use crate::tui::app::App;

pub fn draw(frame: &mut Frame, area: Rect, app: &App, limits: &settings::Tiers) {
    let width = area.width.saturating_sub(4);
    let hint = |text| hanging("".into(), text, Style::new().dim(), width);
    let traits = app
        .profile
        .summary
        .iter()
        .chain(app.profile.lines.iter().map(|line| &line.text))
        .take(usize::from(area.height));
    let mut profile: Vec<Line> = traits.flat_map(|text| hanging("· ".dim(), text, Style::new(), width)).collect();
    if profile.is_empty() {
        profile = hint("Who you are fills in here as you accept reviews.");
    }
    let heights = [
        Constraint::Length((profile.len() as u16 + 2).min(area.height / 3)),
        Constraint::Length(5),
        Constraint::Fill(1),
    ];
    let [top, middle, bottom] = Layout::vertical(heights).areas(area);
    pane(frame, top, "Profile", profile);
    let fill = &app.tiers;
    let gauge = |held: usize, room: usize| format!("{} {held}/{room}", meter(held as u64, room as u64, 10));
    let tiers = [
        format!("1 {} · {}", gauge(fill.key_memories, limits.key_memories), counted(fill.sessions, "chat", "chats")),
        format!("2 {}", gauge(fill.buffer, limits.buffer)),
        format!(
            "3 {} · {}",
            counted(fill.archived_memories, "memory", "memories"),
            counted(fill.messages, "message", "messages")
        ),
    ];
    pane(frame, middle, "Tiers", tiers.map(Line::from).into());
    match &app.state {
        Some(state) => pane(
            frame,
            bottom,
            &format!("User state · {:.0} ms · tier {}", state.milliseconds, state.tier),
            user_state(state, width),
        ),
        None => {
            pane(frame, bottom, "User state", hint("What the model is told about you appears here with each reply."))
        }
    }
}

fn user_state(state: &UserState, width: u16) -> Vec<Line<'static>> {
    let row = |label: &str, text: &str, style| hanging(format!("{label:7}").dim(), text, style, width);
    let stores: Vec<String> = state.plan.steps.iter().map(|step| step.store.to_string()).collect();
    let mut lines = [
        row("need", &state.plan.need.summary, Style::new().dim()),
        row("plan", &stores.join(", "), Style::new().dim()),
    ]
    .concat();
    for line in &state.lines {
        let label = match line.section {
            Section::Profile => "always".to_owned(),
            Section::Preference => "pref".to_owned(),
            Section::Insight => "lesson".to_owned(),
            Section::Document => "doc".to_owned(),
            other => other.to_string(),
        };
        lines.extend(row(&label, &line.text, Style::new()));
    }
    lines
}

fn pane(frame: &mut Frame, area: Rect, title: &str, lines: Vec<Line>) {
    let hidden = lines.len().saturating_sub(usize::from(area.height.saturating_sub(2)));
    let block = if hidden > 0 {
        framed(title).title_bottom(Line::from(format!(" {hidden} more lines ")).right_aligned())
    } else {
        framed(title)
    };
    frame.render_widget(Paragraph::new(lines).block(block), area);
}
