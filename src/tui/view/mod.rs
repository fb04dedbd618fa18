//! Turns the state into cells, in the terminal's own colours.

mod chat;
mod lists;
mod panes;

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};

use super::app::{App, Screen};
use super::providers::PROVIDERS;
use crate::settings::Settings;
use crate::text::{harmless, secrets};

/// From this many columns the panes stand beside the chat.
const WIDE: u16 = 120;

pub fn draw(frame: &mut Frame, app: &mut App, settings: &Settings) {
    let [body, footer] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    let keys = match &app.screen {
        Screen::Review(reviewing) => lists::review(frame, body, reviewing),
        Screen::Browser(browser) => lists::browser(frame, body, browser),
        Screen::Chat => {
            if body.width >= WIDE {
                let [left, right] =
                    Layout::horizontal([Constraint::Fill(1), Constraint::Length((body.width / 3).clamp(44, 60))])
                        .spacing(1)
                        .areas(body);
                chat::draw(frame, left, app);
                panes::draw(frame, right, app, &settings.tiers);
            } else if app.panes_in_front {
                panes::draw(frame, body, app, &settings.tiers);
            } else {
                chat::draw(frame, body, app);
            }
            chat_keys(app, body.width >= WIDE)
        }
    };
    frame.render_widget(Line::from(format!(" {keys}")).dim(), footer);
}

fn chat_keys(app: &App, wide: bool) -> &'static str {
    match (secrets::find(&app.draft_text()).is_empty(), app.unmasked) {
        (false, false) => "! the draft holds a secret, which will be masked · ctrl-o it is not a secret",
        (false, true) => "! the draft will be stored and sent as typed · ctrl-o mask it",
        _ if app.reviewing => "reading the session…",
        _ if app.replying => "esc stop · pgup scroll",
        _ if wide => "enter send · alt-enter new line · /end review · /memory · /quit · f1 help",
        _ => "enter send · tab panes · /end review · /memory · /quit · f1 help",
    }
}

pub fn first_run(frame: &mut Frame, selected: usize, config: &Path) {
    let choices = PROVIDERS.iter().enumerate().map(|(index, provider)| {
        let name = if index == selected {
            format!("› {:16}", provider.name).bold().cyan()
        } else {
            format!("  {:16}", provider.name).into()
        };
        Line::from(vec![name, provider.note.dim()])
    });
    let mut lines: Vec<Line> =
        ["Which provider should answer you?".bold().into(), Line::default()].into_iter().chain(choices).collect();
    lines.extend([
        Line::default(),
        format!("Your answer goes into {}, where any other OpenAI-compatible server can be set.", config.display())
            .dim()
            .into(),
    ]);
    let block = framed("Welcome to Tierce")
        .title_bottom(" ↑↓ choose · enter start · esc leave ")
        .padding(Padding::proportional(1));
    frame.render_widget(
        Paragraph::new(lines).wrap(Wrap { trim: false }).block(block),
        frame.area().centered(Constraint::Length(78), Constraint::Length(15)),
    );
}

fn framed(title: &str) -> Block<'static> {
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().dim())
        .padding(Padding::horizontal(1));
    if title.is_empty() { block } else { block.title(format!(" {title} ").bold().not_dim()) }
}

/// Text wrapped to the width, hanging from its label.
fn hanging(label: Span<'static>, text: &str, style: Style, width: u16) -> Vec<Line<'static>> {
    let (indent, text) = (label.width(), harmless(text).replace('\t', "    "));
    let rows = textwrap::wrap(&text, usize::from(width).saturating_sub(indent).max(1));
    let labels = [label].into_iter().chain(std::iter::repeat(Span::raw(" ".repeat(indent))));
    labels.zip(rows).map(|(label, row)| Line::from(vec![label, Span::styled(row.into_owned(), style)])).collect()
}

fn meter(done: u64, total: u64, cells: u64) -> String {
    let filled = (done * cells).div_ceil(total.max(1)).min(cells) as usize;
    "█".repeat(filled) + &"░".repeat(cells as usize - filled)
}

#[cfg(test)]
mod tests {
    use ratatui::backend::TestBackend;

    use super::*;
    use crate::tui::app::Voice;

    #[test]
    fn any_size_draws_and_wide_ones_show_the_panes() {
        for (width, height) in [(1, 0), (1, 1), (7, 3), (80, 24), (119, 40), (120, 2), (120, 30)] {
            let mut app = App::new();
            app.tell(Voice::Assistant, "宽字符 \u{1b}[2J and a_word_that_is_longer_than_the_window");
            let mut terminal = ratatui::Terminal::new(TestBackend::new(width, height)).unwrap();
            terminal.draw(|frame| draw(frame, &mut app, &Settings::default())).unwrap();
            let screen = terminal.backend().to_string();
            assert!(!screen.contains('\u{1b}'));
            assert!(height < 24 || screen.contains("User state") == (width >= WIDE), "{screen}");
        }
    }
}
