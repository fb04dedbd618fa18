//! The terminal interface: a state machine, a driver that performs its effects, and a view that draws it.

mod app;
mod driver;
mod event;
mod files;
mod first_run;
mod keymap;
mod terminal;
#[cfg(test)]
pub mod tests;
mod theme;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::ZonedDateTime;
use tokio::sync::mpsc::unbounded_channel;

use self::app::App;
use self::driver::Driver;
use self::event::{Effect, Event, TerminalEffect};
pub use self::keymap::Keymap;
use self::terminal::{Input, Terminal};
use self::theme::Theme;
use self::view::View;
use crate::settings::Settings;

/// A frame is drawn once events pause, or after this long if they do not.
const LONGEST_FRAME: Duration = Duration::from_millis(40);

#[derive(Clone, Default)]
pub struct Launch {
    pub folder: PathBuf,
    pub config: PathBuf,
    pub space: String,
    pub incognito: bool,
    /// Nothing is asked, written to the config file or downloaded before it is needed.
    pub is_demo: bool,
}

pub async fn run(launch: Launch, mut settings: Settings) -> Result<()> {
    let (keymap, theme) = (Keymap::load(&settings.keys)?, Theme::named(settings.interface.theme));
    let mut terminal = Terminal::enter(settings.interface.mouse)?;
    let server = &settings.chat.server;
    if !launch.is_demo && !launch.config.exists() && server.base_url.is_empty() && server.model.is_empty() {
        let Some(chat) = first_run::ask(&mut terminal, &settings, &launch.config, &theme).await? else { return Ok(()) };
        settings.chat = chat;
    }
    let (settings, (sender, mut events)) = (Arc::new(settings), unbounded_channel());
    let (mut app, mut view) = (App::new(&launch, settings.clone(), keymap, ZonedDateTime::now()), View::new(theme));
    terminal.draw(|frame| view.draw(frame, &mut app))?;
    let idle = Duration::from_secs(60 * u64::from(settings.chat.idle_minutes));
    let (mut driver, mut drawn) = (Driver::start(launch, settings, sender.clone()), Instant::now());
    let outcome = 'running: loop {
        let event = tokio::select! {
            biased;
            input = terminal.next() => match input {
                Input::Event(input) => Event::Input(input),
                Input::Leave => break Ok(()),
            },
            Some(event) = events.recv() => event,
            () = tokio::time::sleep(idle), if !idle.is_zero() && app.can_go_idle() => Event::Idle,
        };
        let effects = app.update(event, ZonedDateTime::now());
        driver.shown = app.shown();
        for effect in effects {
            let outcome = match effect {
                Effect::Terminal(TerminalEffect::Quit) => break 'running Ok(()),
                Effect::Terminal(TerminalEffect::Suspend) => terminal.suspend().map(|()| None),
                Effect::Terminal(TerminalEffect::Copy(text)) => terminal.copy(&text).map(|()| None),
                Effect::Terminal(TerminalEffect::Editor(draft)) => {
                    terminal.lend(|| files::edit(&draft)).flatten().map(|text| Some(Event::Edited(text)))
                }
                effect => driver.perform(effect).map(|()| None),
            };
            outcome.unwrap_or_else(|error| Some(driver::failure(error))).map(|event| sender.send(event).ok());
        }
        if (events.is_empty() && !terminal.has_input()) || drawn.elapsed() > LONGEST_FRAME {
            if let Err(error) = terminal.draw(|frame| view.draw(frame, &mut app)) {
                break Err(error);
            }
            drawn = Instant::now();
        }
    };
    driver.finish().await.and(outcome)
}
