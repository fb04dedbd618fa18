//! The interface as a state machine: an event changes the state and gives back effects. It does no I/O.

mod browser;
mod chat;
mod review;

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

pub use self::browser::Browser;
pub use self::review::Reviewing;
use super::event::{Effect, Event};
use crate::assistant::Progress;
use crate::domain::Id;
use crate::memory::learn::Review;
use crate::memory::profile::Profile;
use crate::memory::recall::UserState;
use crate::memory::tiers::TierFill;
use crate::models::hub::Download;
use crate::text::{counted, harmless};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    User,
    Assistant,
    Notice,
    Failure,
}

#[derive(Default)]
pub enum Screen {
    #[default]
    Chat,
    Review(Box<Reviewing>),
    Browser(Box<Browser>),
}

#[derive(Default)]
pub struct App {
    pub screen: Screen,
    pub said: Vec<(Voice, String)>,
    pub draft: TextArea<'static>,
    /// Lines between the bottom of the chat and the bottom of the view.
    pub scroll: usize,
    pub model: String,
    pub download: Option<Download>,
    pub profile: Profile,
    pub tiers: TierFill,
    pub state: Option<UserState>,
    /// In a narrow window, the panes stand in place of the chat.
    pub panes_in_front: bool,
    pub replying: bool,
    /// A review has been asked for or is being saved, so no message can be sent.
    pub reviewing: bool,
    /// The draft's secrets are to be sent as they are.
    pub unmasked: bool,
    /// `None` until the first message.
    session: Option<Id>,
    /// A message that is not on disk yet, which returns to the draft if it cannot be saved.
    unsaved: Option<String>,
    /// A command that waits for a stopped reply to be saved.
    deferred: Option<String>,
    waiting: Vec<Review>,
    quitting: bool,
}

impl App {
    pub fn new() -> Self {
        Self { draft: editor(""), model: "loading".to_owned(), ..Self::default() }
    }

    pub fn update(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::Input(input) => return self.input(input),
            Event::Download(download) => self.download = (download.done < download.total).then_some(download),
            Event::ModelReady(ready) => {
                (self.model, self.download) = (ready.name, None);
                self.said.extend(ready.notice.map(|notice| (Voice::Notice, notice)));
            }
            Event::Overview(profile, tiers) => (self.profile, self.tiers) = (profile, tiers),
            Event::Stale => return vec![Effect::Refresh],
            Event::Reply(Progress::Saved) => self.unsaved = None,
            Event::Reply(Progress::Recalled(state)) => self.state = Some(*state),
            Event::Reply(Progress::Text(text)) => {
                if let Some((_, reply)) = self.said.iter_mut().rfind(|(voice, _)| *voice == Voice::Assistant) {
                    *reply += &text;
                }
            }
            Event::ReplyEnded(failure) => return self.reply_ended(failure),
            Event::Reviewed { review, awaits_llm } => {
                self.screen = Screen::Review(Box::new(Reviewing::new(*review, awaits_llm)))
            }
            Event::Improved(review) => {
                if let Screen::Review(reviewing) = &mut self.screen {
                    reviewing.improve(*review);
                }
            }
            Event::Waiting(review) => {
                self.waiting.push(*review);
                self.tell(Voice::Notice, "An earlier session has a review waiting. /review opens it.");
            }
            Event::ReviewFailed(cause) => {
                self.tell(Voice::Failure, format!("{cause}. The session is saved, and its review waits."));
                (self.session, self.reviewing) = (None, false);
                return if self.quitting { vec![Effect::Quit] } else { Vec::new() };
            }
            Event::Accepted(changes) => {
                let saved = if changes == 0 {
                    "Nothing new was remembered.".to_owned()
                } else {
                    format!("Saved {}.", counted(changes, "change", "changes"))
                };
                self.tell(Voice::Notice, format!("{saved} /memory shows what is remembered."));
                return vec![if self.quitting { Effect::Quit } else { Effect::Refresh }];
            }
            Event::Reworded(index, note) => {
                if let Screen::Review(reviewing) = &mut self.screen {
                    reviewing.reword(index, *note);
                }
            }
            Event::Memories(memories) => {
                if let Screen::Browser(browser) = &mut self.screen {
                    browser.show(memories);
                }
            }
            Event::Idle
                if matches!(self.screen, Screen::Chat)
                    && self.session.is_some()
                    && !self.replying
                    && !self.reviewing =>
            {
                return self.command("/end");
            }
            Event::Idle => {}
            Event::Notice(text) => self.tell(Voice::Notice, text),
            Event::Failure(text) => self.tell(Voice::Failure, text),
        }
        Vec::new()
    }

    pub fn tell(&mut self, voice: Voice, text: impl Into<String>) {
        match &mut self.screen {
            Screen::Browser(browser) => browser.status = text.into(),
            _ => self.said.push((voice, text.into())),
        }
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        let editing = match &mut self.screen {
            Screen::Chat => Some(&mut self.draft),
            Screen::Review(reviewing) => reviewing.editing.as_mut(),
            Screen::Browser(browser) => browser.editing.as_mut(),
        };
        match (input, editing) {
            (Input::Paste(text), Some(editor)) => {
                editor.insert_str(harmless(&text.replace("\r\n", "\n").replace('\r', "\n")));
                Vec::new()
            }
            (Input::Key(key), _) => match self.screen {
                Screen::Chat => self.chat_key(key),
                // Nothing is lost: an unreviewed session is offered again at the next start.
                _ if is_control(key, 'c') => vec![Effect::Quit],
                Screen::Review(_) => self.review_key(key),
                Screen::Browser(_) => self.browser_key(key),
            },
            _ => Vec::new(),
        }
    }
}

/// With the cursor at the end.
fn editor(text: &str) -> TextArea<'static> {
    let mut editor = TextArea::default();
    editor.set_wrap_mode(WrapMode::WordOrGlyph);
    editor.set_cursor_line_style(Style::default());
    editor.insert_str(harmless(text));
    editor
}

/// Passes a key to an open editor, and gives its text when Enter closes it. Esc closes it with none.
fn edit(slot: &mut Option<TextArea<'static>>, key: KeyEvent) -> Option<String> {
    match key.code {
        KeyCode::Enter => return slot.take().map(|editor| editor.lines().join(" ")),
        KeyCode::Esc => *slot = None,
        _ => drop(slot.as_mut().map(|editor| editor.input(key))),
    }
    None
}

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// The selection after a key, in a list of `length`.
fn moved(selected: usize, length: usize, key: KeyEvent) -> usize {
    let wanted = match key.code {
        KeyCode::Up | KeyCode::Char('k') => selected.saturating_sub(1),
        KeyCode::Down | KeyCode::Char('j') => selected + 1,
        KeyCode::PageUp => selected.saturating_sub(10),
        KeyCode::PageDown => selected + 10,
        KeyCode::Home => 0,
        KeyCode::End => length,
        _ => selected,
    };
    wanted.min(length.saturating_sub(1))
}
