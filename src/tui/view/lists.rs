//! The session review and the memory browser: a list, with the selection's detail or editor beneath it.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{List, ListState, Paragraph};
use ratatui_textarea::TextArea;

use super::{framed, hanging};
use crate::domain::Memory;
use crate::memory::learn::{ReviewItem, Verb};
use crate::text::{counted, harmless, one_line};
use crate::tui::app::{Browser, Reviewing};

struct Sheet<'a> {
    title: &'a str,
    header: Vec<Line<'a>>,
    rows: Vec<Line<'a>>,
    selected: usize,
    detail: Vec<Line<'a>>,
    editor: Option<&'a TextArea<'static>>,
    keys: &'static str,
}

/// Returns the keys for the footer, like [`browser`].
pub fn review(frame: &mut Frame, area: Rect, reviewing: &Reviewing) -> &'static str {
    let (review, width) = (&reviewing.review, area.width.saturating_sub(4));
    let decision = &review.decision;
    let verdict = if decision.keep {
        format!("KEEP {:.2}  ", decision.probability).green()
    } else {
        format!("SKIP {:.2}  ", decision.probability).yellow()
    };
    let reason = if decision.overridden {
        format!("your choice, which the gate will learn from. It said: {}", decision.reason)
    } else {
        decision.reason.clone()
    };
    let votes = decision
        .votes
        .iter()
        .map(|(strategy, probability)| format!("{strategy} {}", if *probability >= 0.5 { "✓" } else { "✗" }));
    let engine =
        if reviewing.awaits_llm { "local engine; the llm engine is still reading" } else { &review.study.engine };
    let facts: Vec<String> =
        votes.chain([counted(review.study.episodes, "episode", "episodes"), engine.to_owned()]).collect();
    let mut header = [
        hanging(verdict.bold(), &reason, Style::new(), width),
        hanging("".into(), &facts.join(" · "), Style::new().dim(), width),
    ]
    .concat();
    if review.items.is_empty() {
        header.extend([Line::default(), "Nothing to remember. The chat itself stays searchable.".into()]);
    }
    let mut detail = Vec::new();
    if let Some(item) = review.items.get(reviewing.selected) {
        detail = described(&item.proposal.note.memory, width);
        for before in item.effects.iter().filter_map(|effect| effect.before.as_ref()) {
            detail.extend(hanging("before ".dim(), before, Style::new(), width));
        }
    }
    let keys = "space toggle · e edit · g flip the gate · enter accept · esc back to chat";
    let rows = review.items.iter().map(proposal_row).collect();
    Sheet {
        title: "Session review",
        header,
        rows,
        selected: reviewing.selected,
        detail,
        editor: reviewing.editing.as_ref(),
        keys,
    }
    .draw(frame, area)
}

fn proposal_row(item: &ReviewItem) -> Line<'static> {
    let memory = &item.proposal.note.memory;
    let effect = item.effects.iter().find(|effect| effect.verb != Verb::Add);
    let before = effect.and_then(|effect| effect.before.as_deref()).unwrap_or(&memory.text);
    let (sign, text) = match effect.map(|effect| effect.verb) {
        None | Some(Verb::Add) if item.effects.is_empty() => ('=', memory.text.clone()),
        None | Some(Verb::Add) => ('+', memory.text.clone()),
        Some(Verb::Confirm) => ('=', format!("{before} (said again)")),
        Some(Verb::Supersede) => ('~', format!("{before} → {}", memory.text)),
        Some(Verb::Retract) => ('-', format!("no longer: {before}")),
        Some(Verb::Complete) => ('✓', format!("done: {before}")),
        Some(Verb::Forget) => ('×', format!("forget: {before}")),
        Some(Verb::Conflict) => ('!', format!("{}, though your own \"{before}\" stays", memory.text)),
    };
    let row = Line::from(format!(
        "[{}] {sign} {:7} {}",
        if item.accepted { 'x' } else { ' ' },
        memory.label(),
        one_line(&harmless(&text))
    ));
    if item.accepted { row } else { row.dim() }
}

pub fn browser(frame: &mut Frame, area: Rect, browser: &Browser) -> &'static str {
    let count = match browser.memories.len() {
        0 => "Nothing is remembered yet. Chat and /end the session, or use /remember.".to_owned(),
        count => format!("{}, newest first", counted(count, "memory", "memories")),
    };
    let row = |(memory, tier): &(Memory, u8)| {
        Line::from(vec![format!("{tier} {:8}", memory.label()).dim(), one_line(&harmless(&memory.text)).into()])
    };
    let sheet = Sheet {
        title: "Memories",
        header: vec![Line::from(vec![count.dim(), "  ".into(), harmless(&browser.status).bold()])],
        rows: browser.memories.iter().map(row).collect(),
        selected: browser.selected,
        detail: browser
            .memories
            .get(browser.selected)
            .map_or_else(Vec::new, |(memory, _)| described(memory, area.width.saturating_sub(4))),
        editor: browser.editing.as_ref(),
        keys: "↑↓ choose · e edit · d forget · u undo · esc back to chat",
    };
    sheet.draw(frame, area)
}

fn described(memory: &Memory, width: u16) -> Vec<Line<'static>> {
    let filed: Vec<String> = [memory.held.to_string()]
        .into_iter()
        .chain(memory.areas.iter().map(ToString::to_string))
        .chain(memory.about.clone())
        .collect();
    let quote = memory.sources.first().map(|source| ("quote  ", format!("\"{}\"", source.quote)));
    let rows = [("text   ", memory.text.clone())].into_iter().chain(quote).chain([("filed  ", filed.join(" · "))]);
    rows.flat_map(|(label, text)| hanging(label.dim(), &text, Style::new(), width)).collect()
}

impl Sheet<'_> {
    fn draw(self, frame: &mut Frame, area: Rect) -> &'static str {
        let heights = [Constraint::Length(self.header.len() as u16 + 1), Constraint::Fill(1), Constraint::Length(6)];
        let [header, list, detail] = Layout::vertical(heights).areas(framed(self.title).inner(area));
        frame.render_widget(framed(self.title), area);
        frame.render_widget(Paragraph::new(self.header), header);
        let rows = List::new(self.rows).highlight_symbol("› ").highlight_style(Style::new().bold());
        frame.render_stateful_widget(rows, list, &mut ListState::default().with_selected(Some(self.selected)));
        let Some(editor) = self.editor else {
            frame.render_widget(Paragraph::new(self.detail), detail);
            return self.keys;
        };
        frame.render_widget(framed("Edit"), detail);
        frame.render_widget(editor, framed("Edit").inner(detail));
        "enter save · esc cancel"
    }
}
