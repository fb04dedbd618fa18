//! Turns the state into cells. It changes the app only to record where things are and how far they are scrolled.

mod browser;
mod chat;
mod code;
mod conversation;
mod detail;
mod dialog;
mod footer;
mod markdown;
mod panes;
mod review;
mod rows;
mod table;
mod text;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};
use ratatui_textarea::TextArea;

use self::conversation::Layouts;
use super::app::{App, Screen};
use super::theme::Theme;

/// From this many columns the panes stand beside the chat, and a detail beside its list.
const WIDE: u16 = 120;
/// Below this there is no room for anything.
const SMALLEST: (u16, u16) = (20, 8);

pub struct View {
    theme: Theme,
    layouts: Layouts,
}

impl View {
    pub fn new(theme: Theme) -> Self {
        Self { theme, layouts: Layouts::default() }
    }

    pub fn draw(&mut self, frame: &mut Frame, app: &mut App) {
        let (theme, area) = (&self.theme, frame.area());
        app.regions.clear();
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            return frame.render_widget(Line::from("Too small"), area);
        }
        let footer = footer::lines(app, theme, area.width);
        let [body, bottom] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(footer.len() as u16)]).areas(area);
        let focused = match app.screen {
            Screen::Chat => chat::draw(frame, body, app, &mut self.layouts, theme),
            Screen::Review(_) => review::draw(frame, body, app, theme),
            Screen::Browser(_) => browser::draw(frame, body, app, theme),
        };
        dialog::draw(frame, body, focused, app, theme);
        footer::draw(frame, bottom, footer, app);
    }
}

/// The one that has the keys is told by its heavy border, and not by colour alone.
pub fn framed(title: &str, theme: &Theme, has_keys: bool) -> Block<'static> {
    let (border, style) = if has_keys { (BorderType::Thick, theme.accent) } else { (BorderType::Rounded, theme.muted) };
    let block = Block::bordered().border_type(border).border_style(style).padding(Padding::horizontal(1));
    let title = Span::raw(format!(" {} ", crate::text::harmless(title))).bold().not_dim();
    if title.content.trim().is_empty() { block } else { block.title(title) }
}

fn draw_editor(frame: &mut Frame, area: Rect, editor: &TextArea, has_keys: bool) {
    frame.render_widget(editor, area);
    let (cursor, (top, left)) = (editor.screen_cursor(), editor.scroll_offset());
    let [x, y] = [(cursor.col, left, area.width), (cursor.row, top, area.height)]
        .map(|(at, from, size)| at.saturating_sub(from.into()).min(size.into()) as u16);
    if has_keys && !area.is_empty() {
        frame.set_cursor_position((area.x + x, area.y + y));
    }
}
