//! The only owner of raw mode. It gives the terminal back when dropped, on a panic and on a signal.

use std::io::{IsTerminal, stdin, stdout};

use anyhow::{Result, ensure};
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{DefaultTerminal, Frame};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub enum Input {
    Event(Event),
    /// The terminal is gone, or the system has asked Tierce to stop.
    Leave,
}

pub struct Terminal {
    screen: DefaultTerminal,
    inputs: UnboundedReceiver<Input>,
}

impl Terminal {
    pub fn enter() -> Result<Self> {
        ensure!(
            stdin().is_terminal() && stdout().is_terminal(),
            "the chat needs a terminal; in a pipe or script use `tierce ask TEXT`"
        );
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A panic on another thread would otherwise leave the interface running on a restored terminal.
            std::process::exit(101);
        }));
        let (sender, inputs) = unbounded_channel();
        watch_signals(&sender)?;
        let terminal = Self { screen: ratatui::Terminal::new(CrosstermBackend::new(stdout()))?, inputs };
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        // Never joined: after a hang-up, crossterm's read can spin for ever.
        std::thread::spawn(move || {
            for event in std::iter::from_fn(|| event::read().ok())
                .filter(|event| !matches!(event, Event::Key(key) if key.kind == KeyEventKind::Release))
            {
                sender.send(Input::Event(event)).ok();
            }
            sender.send(Input::Leave).ok();
        });
        Ok(terminal)
    }

    pub async fn next(&mut self) -> Input {
        self.inputs.recv().await.unwrap_or(Input::Leave)
    }

    pub fn has_input(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        Ok(self.screen.draw(draw).map(drop)?)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    execute!(stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
    disable_raw_mode().ok();
}

#[cfg(unix)]
fn watch_signals(sender: &UnboundedSender<Input>) -> Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::terminate(), SignalKind::hangup(), SignalKind::interrupt(), SignalKind::quit()] {
        let (mut signal, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move { signal.recv().await.map(|()| sender.send(Input::Leave).ok()) });
    }
    Ok(())
}

#[cfg(not(unix))]
fn watch_signals(_: &UnboundedSender<Input>) -> Result<()> {
    Ok(())
}
