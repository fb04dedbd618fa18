//! The only owner of raw mode. It gives the terminal back when dropped, on a panic, on a signal, and to other programs.

use std::io::{BufWriter, IsTerminal, Stdout, stdin, stdout};
use std::mem::ManuallyDrop;
use std::thread::JoinHandle;

use anyhow::{Result, ensure};
use crossterm::event::{self, Event, EventStream, KeyEventKind, KeyboardEnhancementFlags, MouseButton, MouseEventKind};
use crossterm::{clipboard, cursor, execute, queue, terminal};
use futures_util::StreamExt;
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

type Screen = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

pub enum Input {
    Event(Event),
    /// The terminal is gone, or the system has asked Tierce to stop.
    Leave,
}

pub struct Terminal {
    /// Never dropped: ratatui would print an error, and so panic, if the terminal has gone.
    screen: ManuallyDrop<Screen>,
    mouse: bool,
    sender: UnboundedSender<Input>,
    inputs: UnboundedReceiver<Input>,
    /// Dropping the sender stops the thread that reads keys.
    reader: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Terminal {
    pub fn enter(mouse: bool) -> Result<Self> {
        ensure!(
            stdin().is_terminal() && stdout().is_terminal(),
            "the chat needs a terminal; in a pipe or script use `tierce ask TEXT`"
        );
        crate::platform::BEFORE_FAULT.get_or_init(|| restore);
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // A panic on another thread would otherwise leave the interface running on a restored terminal.
            std::process::exit(101);
        }));
        let (sender, inputs) = unbounded_channel();
        watch_signals(&sender)?;
        let mut terminal = Self { screen: screen()?, mouse, sender, inputs, reader: None };
        terminal.take_over()?;
        Ok(terminal)
    }

    pub async fn next(&mut self) -> Input {
        self.inputs.recv().await.unwrap_or(Input::Leave)
    }

    pub fn has_input(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        queue!(self.screen.backend_mut(), terminal::BeginSynchronizedUpdate)?;
        self.screen.draw(draw)?;
        Ok(execute!(self.screen.backend_mut(), terminal::EndSynchronizedUpdate)?)
    }

    /// By OSC 52, which works over SSH. The terminal does not say whether it obeyed.
    pub fn copy(&mut self, text: &str) -> Result<()> {
        Ok(execute!(stdout(), clipboard::CopyToClipboard::to_clipboard_from(text))?)
    }

    /// Hands the terminal, keys included, to an editor or the shell until `work` returns.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        if let Some((stop, reader)) = self.reader.take() {
            drop(stop);
            reader.join().ok();
        }
        restore();
        let outcome = work();
        *self.screen = ManuallyDrop::into_inner(screen()?);
        self.take_over().map(|()| outcome)
    }

    pub fn suspend(&mut self) -> Result<()> {
        // Windows has no job control.
        #[cfg(unix)]
        self.lend(|| signal_hook::low_level::raise(signal_hook::consts::SIGTSTP))??;
        Ok(())
    }

    fn take_over(&mut self) -> Result<()> {
        terminal::enable_raw_mode()?;
        execute!(stdout(), terminal::EnterAlternateScreen, terminal::Clear(terminal::ClearType::All))?;
        // Not asked for first, since the question can block for seconds. A terminal that lacks one ignores it.
        execute!(stdout(), event::EnableBracketedPaste, event::EnableFocusChange).ok();
        execute!(stdout(), event::PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES))
            .ok();
        if self.mouse {
            execute!(stdout(), event::EnableMouseCapture)?;
        }
        let ((stop, stopped), sender, runtime) =
            (oneshot::channel(), self.sender.clone(), tokio::runtime::Handle::current());
        // A thread of its own, not joined on leaving: after a hang-up, crossterm's read can spin for ever.
        let read = move || {
            runtime.block_on(async {
                futures_util::future::select(stopped, std::pin::pin!(forward(sender))).await;
            })
        };
        self.reader = Some((stop, std::thread::spawn(read)));
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

async fn forward(sender: UnboundedSender<Input>) {
    let mut events = EventStream::new();
    while let Some(Ok(event)) = events.next().await {
        let matters = match &event {
            Event::Key(key) => key.kind != KeyEventKind::Release,
            Event::Mouse(mouse) => matches!(
                mouse.kind,
                MouseEventKind::Down(MouseButton::Left) | MouseEventKind::ScrollUp | MouseEventKind::ScrollDown
            ),
            _ => true,
        };
        if matters {
            sender.send(Input::Event(event)).ok();
        }
    }
    sender.send(Input::Leave).ok();
}

fn screen() -> Result<ManuallyDrop<Screen>> {
    Ok(ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, stdout())))?))
}

fn restore() {
    execute!(stdout(), event::PopKeyboardEnhancementFlags).ok();
    execute!(stdout(), event::DisableMouseCapture).ok();
    execute!(stdout(), event::DisableBracketedPaste, event::DisableFocusChange).ok();
    execute!(stdout(), terminal::EndSynchronizedUpdate, terminal::LeaveAlternateScreen, cursor::Show).ok();
    terminal::disable_raw_mode().ok();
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
