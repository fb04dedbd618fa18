//! The conversation and the draft.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::{framed, hanging, meter};
use crate::tui::app::{App, Voice};

const MOST_DRAFT_ROWS: usize = 8;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let inner = usize::from(area.width.saturating_sub(5).max(1));
    let rows: usize =
        app.draft.lines().iter().take(MOST_DRAFT_ROWS).map(|line| textwrap::wrap(line, inner).len()).sum();
    let heights =
        [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(rows.min(MOST_DRAFT_ROWS) as u16 + 2)];
    let [header, messages, draft] = Layout::vertical(heights).areas(area);
    let status = match &app.download {
        Some(download) => {
            let (name, [done, total]) = (
                download.repository.rsplit('/').next().unwrap_or_default(),
                [download.done, download.total].map(|bytes| bytes / 1_000_000),
            );
            format!("downloading {name} {} {done}/{total} MB", meter(download.done, download.total, 12))
        }
        None => app.model.clone(),
    };
    frame.render_widget(Line::from(vec![" tierce".bold(), format!(" · {status}").dim()]), header);
    conversation(frame, messages, app);
    frame.render_widget(framed(""), draft);
    frame.render_widget(&app.draft, framed("").inner(draft));
}

/// Only as many messages are wrapped, from the newest back, as the view reaches.
fn conversation(frame: &mut Frame, area: Rect, app: &mut App) {
    let height = usize::from(area.height);
    let streaming = app.said.iter().rposition(|(voice, _)| *voice == Voice::Assistant && app.replying);
    let mut lines: Vec<Line> = Vec::new();
    for (index, (voice, text)) in app.said.iter().enumerate().rev() {
        if lines.len() >= height + app.scroll {
            break;
        }
        let (label, style) = match voice {
            Voice::User => (" you  ".cyan().bold(), Style::new()),
            Voice::Assistant => (" ◆    ".magenta(), Style::new()),
            Voice::Notice => (" ·    ".dim(), Style::new().dim()),
            Voice::Failure => (" !    ".red().bold(), Style::new().red()),
        };
        let text = format!("{}{}", text.trim(), if streaming == Some(index) { "▍" } else { "" });
        lines.push(Line::default());
        lines.extend(hanging(label, &text, style, area.width).into_iter().rev());
    }
    app.scroll = app.scroll.min(lines.len().saturating_sub(height));
    frame
        .render_widget(Paragraph::new(lines.into_iter().skip(app.scroll).take(height).rev().collect::<Vec<_>>()), area);
}
