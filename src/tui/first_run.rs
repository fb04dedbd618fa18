//! The first run's one question.

use std::path::Path;

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Constraint;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{List, ListState, Padding, Paragraph, Wrap};

use super::app::providers;
use super::terminal::{Input, Terminal};
use super::theme::Theme;
use super::view::framed;
use crate::settings::{self, Chat, Settings};

/// Writes the answer to the config file. `None` if the user leaves instead.
pub async fn ask(terminal: &mut Terminal, settings: &Settings, config: &Path, theme: &Theme) -> Result<Option<Chat>> {
    let (choices, mut selected) = (providers(settings), 0usize);
    loop {
        terminal.draw(|frame| draw(frame, &choices, selected, config, theme))?;
        match terminal.next().await {
            Input::Leave => return Ok(None),
            Input::Event(Event::Key(key)) => match key.code {
                KeyCode::Enter => break,
                KeyCode::Up | KeyCode::Char('k') => selected = selected.saturating_sub(1),
                KeyCode::Down | KeyCode::Char('j') => selected = (selected + 1).min(choices.len() - 1),
                KeyCode::Esc => return Ok(None),
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(None),
                _ => {}
            },
            Input::Event(_) => {}
        }
    }
    let chat = choices[selected].0.clone();
    settings::save_choice(config, &chat).map(|()| Some(chat))
}

fn draw(frame: &mut Frame, choices: &[(Chat, String)], selected: usize, config: &Path, theme: &Theme) {
    let block = framed("Welcome to Tierce", theme, false)
        .title_bottom(" ↑↓ choose · enter start · esc leave ")
        .padding(Padding::proportional(1));
    let area = frame.area().centered(Constraint::Length(78), Constraint::Length(choices.len() as u16 + 10));
    let heights = [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(3)];
    let [question, list, note] = ratatui::layout::Layout::vertical(heights).areas(block.inner(area));
    frame.render_widget(block, area);
    frame.render_widget("Which provider should answer you?".bold(), question);
    let rows = choices
        .iter()
        .map(|(chat, note)| Line::from(vec![format!("{:14}", chat.provider).into(), Span::styled(note, theme.muted)]));
    let rows = List::new(rows).highlight_symbol("› ").highlight_style(theme.accent);
    frame.render_stateful_widget(rows, list, &mut ListState::default().with_selected(Some(selected)));
    let advice =
        format!("/model switches later. Any other OpenAI-compatible server can be set in {}.", config.display());
    frame.render_widget(Paragraph::new(advice).style(theme.muted).wrap(Wrap { trim: true }), note);
}
