//! The terminal interface: a state machine, a driver that performs its effects, and a view that draws it.

mod app;
mod driver;
mod event;
mod providers;
mod terminal;
mod view;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crossterm::event::{Event, KeyCode, KeyModifiers};

use self::providers::PROVIDERS;
use self::terminal::{Input, Terminal};
use crate::settings::Settings;

pub async fn run(folder: PathBuf, config: PathBuf, mut settings: Settings) -> Result<()> {
    let mut terminal = Terminal::enter()?;
    if !config.exists() && settings.chat.base_url.is_empty() && settings.chat.model.is_empty() {
        let Some(choice) = ask_provider(&mut terminal, &config).await? else { return Ok(()) };
        PROVIDERS[choice].apply(&mut settings.chat);
        let write = || {
            config
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(&config, Settings::commented_file(&settings.chat)))
        };
        write().with_context(|| format!("cannot write {}; give another place with --config", config.display()))?;
    }
    driver::run(terminal, folder, &config, settings).await
}

/// The first run's one question. `None` if the user leaves instead.
async fn ask_provider(terminal: &mut Terminal, config: &Path) -> Result<Option<usize>> {
    let mut selected = 0;
    loop {
        terminal.draw(|frame| view::first_run(frame, selected, config))?;
        match terminal.next().await {
            Input::Leave => return Ok(None),
            Input::Event(Event::Key(key)) => match key.code {
                KeyCode::Enter => return Ok(Some(selected)),
                KeyCode::Up | KeyCode::Char('k') => selected = selected.saturating_sub(1),
                KeyCode::Down | KeyCode::Char('j') => selected = (selected + 1).min(PROVIDERS.len() - 1),
                KeyCode::Esc => return Ok(None),
                KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => return Ok(None),
                _ => {}
            },
            Input::Event(_) => {}
        }
    }
}
