//! Dialogs. A line to type opens at the foot of whatever had the keys, and the others in the middle.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::rows::Look;
use super::text::paragraph;
use super::{draw_editor, framed};
use crate::tui::app::{App, Dialog, Purpose, Region};
use crate::tui::theme::Theme;

const WIDEST: u16 = 96;

pub fn draw(frame: &mut Frame, body: Rect, focused: Rect, app: &mut App, theme: &Theme) {
    let Some(dialog) = &mut app.dialog else { return };
    let (Dialog::Ask { title, .. } | Dialog::Pick { title, .. } | Dialog::Page { title, .. }) = &*dialog;
    let (block, width) = (framed(title, theme, true), body.width.min(WIDEST));
    let middle = |height: usize| {
        body.centered(Constraint::Length(width), Constraint::Length(height.min(body.height.into()) as u16))
    };
    let regions = &mut app.regions;
    let mut open = |frame: &mut Frame, area, block: Block| {
        let inner = block.inner(area);
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        regions.push((area, Region::Dialog));
        inner
    };
    match dialog {
        Dialog::Ask { editor, purpose: Purpose::Search, .. } => {
            // On the list's lower border, so that it hides no result.
            let line = Rect { y: focused.bottom(), height: 1, width: focused.width / 2, ..focused }.intersection(body);
            let inner = open(frame, line, Block::new().padding(Padding::left(3)));
            frame.render_widget(Span::styled(" /", theme.accent), line);
            draw_editor(frame, inner, editor, true);
        }
        Dialog::Ask { editor, .. } => {
            let rows = textwrap::wrap(&editor.lines().join("\n"), usize::from(focused.width.saturating_sub(5).max(1)))
                .len()
                .min(6) as u16;
            let bottom = focused.bottom().max(body.y + rows + 2);
            let inner =
                open(frame, Rect { y: bottom - rows - 2, height: rows + 2, ..focused }.intersection(body), block);
            draw_editor(frame, inner, editor, true);
        }
        Dialog::Pick { editor, choices, rows, .. } => {
            let inner = open(frame, middle(choices.len().min(18) + 4), block.padding(Padding::ZERO));
            let [search, _, list] =
                Layout::vertical([Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)]).areas(inner);
            let [sign, typed] = Layout::horizontal([Constraint::Length(3), Constraint::Fill(1)]).areas(search);
            frame.render_widget(
                Line::from(vec![
                    Span::styled(" > ", theme.accent),
                    Span::styled(if editor.is_empty() { " type to search" } else { "" }, theme.muted),
                ]),
                sign.union(typed),
            );
            draw_editor(frame, typed, editor, true);
            let labels =
                choices.iter().map(|(row, _)| row.label.width() + 2).max().unwrap_or(0).min(usize::from(width) / 3);
            Look::new(theme, labels).draw(frame, list, rows, &mut app.regions);
            if rows.rows.is_empty() {
                frame.render_widget(Span::styled(" Nothing matches.", theme.muted), list);
            }
        }
        Dialog::Page { text, top, .. } => {
            let lines = paragraph(text, Style::new(), usize::from(width.saturating_sub(4)));
            let area = middle(lines.len() + 2);
            let last = lines.len().saturating_sub(usize::from(area.height.saturating_sub(2)));
            *top = last.min(*top);
            let block = if *top < last {
                block.title_bottom(Line::from(format!(" {} more ", last - *top)).right_aligned())
            } else {
                block
            };
            let inner = open(frame, area, block);
            frame.render_widget(
                Paragraph::new(lines.into_iter().skip(*top).take(inner.height.into()).collect::<Vec<_>>()),
                inner,
            );
        }
    }
}
