//! Profile, Tiers and User state.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};
use strum::VariantArray;

use super::framed;
use super::rows::Look;
use super::text::{Lines, meter, paragraph, share};
use crate::text::counted;
use crate::tui::app::{App, Pane, Region};
use crate::tui::theme::Theme;

/// All three, the one with the keys at the others' expense. Returns the area of that one.
pub fn draw(frame: &mut Frame, area: Rect, app: &mut App, theme: &Theme) -> Option<Rect> {
    let weight = |pane, usual| Constraint::Fill(if app.panes.focus == Some(pane) { 9 } else { usual });
    let members = app.panes.rows[Pane::Tiers as usize].rows.len().min(if area.height >= 30 { 3 } else { 0 }) as u16;
    let tiers =
        if app.panes.focus == Some(Pane::Tiers) { Constraint::Fill(12) } else { Constraint::Length(5 + members) };
    let areas: [Rect; 3] = Layout::vertical([weight(Pane::Profile, 3), tiers, weight(Pane::State, 5)]).areas(area);
    Pane::VARIANTS.iter().zip(areas).for_each(|(&pane, area)| _ = draw_one(frame, area, pane, app, theme));
    app.panes.focus.map(|pane| areas[pane as usize])
}

pub fn draw_one(frame: &mut Frame, area: Rect, pane: Pane, app: &mut App, theme: &Theme) -> Rect {
    let (has_keys, state) = (app.panes.focus == Some(pane), app.conversation.state().map(|(_, state)| state));
    let (facts, empty) = match (pane, state) {
        (Pane::Profile, _) => (
            format!(" · drift {:.2}/{:.2}", app.panes.fill.drift, app.settings.tiers.drift),
            "Who you are fills in here as you accept reviews.",
        ),
        (Pane::Tiers, _) => (String::new(), ""),
        (Pane::State, Some(state)) => (format!(" · {:.0} ms · tier {}", state.milliseconds, state.tier), ""),
        (Pane::State, None) => (String::new(), "What the model is told about you appears here with each reply."),
    };
    let block = framed(&format!("{pane}{facts}"), theme, has_keys).padding(Padding::ZERO);
    let is_empty = app.panes.rows[pane as usize].rows.is_empty();
    let head = match pane {
        Pane::Tiers => gauges(app, theme),
        _ if is_empty => paragraph(empty, theme.muted, usize::from(area.width.saturating_sub(4))),
        _ => Vec::new(),
    };
    let [top, list] =
        Layout::vertical([Constraint::Length(head.len() as u16), Constraint::Fill(1)]).areas(block.inner(area));
    frame.render_widget(Paragraph::new(head), top.inner(ratatui::layout::Margin::new(1, 0)));
    app.regions.push((area, Region::Pane(pane)));
    let look = Look {
        wraps: pane == Pane::State || has_keys && pane == Pane::Profile,
        shows_selection: has_keys,
        ..Look::new(theme, if pane == Pane::Tiers { 5 } else { 7 })
    };
    let below = look.draw(frame, list, &mut app.panes.rows[pane as usize], &mut app.regions);
    frame.render_widget(
        if below > 0 { block.title_bottom(Line::from(format!(" {below} more ")).right_aligned()) } else { block },
        area,
    );
    area
}

fn gauges(app: &App, theme: &Theme) -> Lines {
    let (fill, limits) = (&app.panes.fill, &app.settings.tiers);
    let gauge = |tier: &'static str, held, room, more: String| {
        Line::from(vec![
            tier.into(),
            Span::styled(meter(share(held, room), 10), theme.code),
            format!(" {held}/{room}").into(),
            Span::styled(more, theme.muted),
        ])
    };
    let archive = format!(
        "3 {} · {}",
        counted(fill.archived_memories, "memory", "memories"),
        counted(fill.messages, "message", "messages")
    );
    vec![
        gauge("1 ", fill.key_memories, limits.key_memories, format!(" · {}", counted(fill.sessions, "chat", "chats"))),
        gauge("2 ", fill.buffer, limits.buffer, String::new()),
        archive.into(),
    ]
}
