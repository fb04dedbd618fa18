//! What has been said in this session, and where the user is looking.

use super::Attachment;
use crate::assistant::Thread;
use crate::domain::{Id, SessionStatus};
use crate::memory::Given;
use crate::memory::recall::UserState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    User,
    Assistant,
    Notice,
    Failure,
}

pub struct Said {
    /// The view keeps its layout under this.
    pub id: Id,
    pub voice: Voice,
    pub text: String,
    pub reasoning: String,
    pub attachments: Vec<Attachment>,
    /// On a message of the user's: what the reply to it was given.
    pub given: Option<Box<Given>>,
}

/// The view resolves it, since only the view knows how many lines each message takes.
#[derive(Default)]
pub struct Scroll {
    /// The message and line at the top. `None` follows the end.
    pub top: Option<(usize, usize)>,
    pub lines: isize,
    pub pages: isize,
}

pub struct Conversation {
    pub thread: Thread,
    pub said: Vec<Said>,
    pub scroll: Scroll,
    /// A message of the user's, whose reply and state are in focus in place of the newest.
    pub selected: Option<usize>,
    /// A question that was only recalled for, with its state.
    pub probe: Option<(String, UserState)>,
    /// In use, and the context's size.
    pub tokens: Option<(usize, usize)>,
    /// The server gave that count, so it is no estimate.
    pub is_counted: bool,
    pub is_replying: bool,
    /// What the reply is waiting for.
    pub delay: Option<String>,
    pub is_unfolded: bool,
    /// It has stored messages that no review has covered.
    pub is_unreviewed: bool,
    /// The message as typed, until it is on disk. It returns to the draft if it cannot be saved.
    pub(super) unsaved: Option<String>,
    /// The replies that a retry takes the place of. They come back if it gives none.
    pub(super) replaced: Vec<Said>,
    pub(super) left_out: usize,
    pub(super) is_stopping: bool,
}

impl Conversation {
    pub fn new(incognito: bool) -> Self {
        Self {
            thread: Thread { session: Id::random(), status: (!incognito).then_some(SessionStatus::Open) },
            said: Vec::new(),
            scroll: Scroll::default(),
            selected: None,
            probe: None,
            tokens: None,
            is_counted: false,
            is_replying: false,
            delay: None,
            is_unfolded: false,
            is_unreviewed: false,
            unsaved: None,
            replaced: Vec::new(),
            left_out: 0,
            is_stopping: false,
        }
    }

    pub fn is_incognito(&self) -> bool {
        self.thread.status.is_none()
    }

    pub fn push(&mut self, voice: Voice, text: String) {
        self.said.push(Said {
            id: Id::random(),
            voice,
            text,
            reasoning: String::new(),
            attachments: Vec::new(),
            given: None,
        });
    }

    pub fn newest(&self, voice: Voice) -> Option<usize> {
        self.said.iter().rposition(|said| said.voice == voice)
    }

    /// The selected message of the user's, or else their newest.
    pub fn asked(&self) -> Option<usize> {
        self.selected.or_else(|| self.newest(Voice::User))
    }

    pub fn reply_to(&self, asked: usize) -> Option<usize> {
        let mut after = (asked + 1..self.said.len()).take_while(|&index| self.said[index].voice != Voice::User);
        after.find(|&index| self.said[index].voice == Voice::Assistant)
    }

    /// The question and the state that the pane shows.
    pub fn state(&self) -> Option<(&str, &UserState)> {
        if let Some((query, state)) = &self.probe {
            return Some((query, state));
        }
        let asked = &self.said[self.asked()?];
        Some((&asked.text, &asked.given.as_ref()?.state))
    }

    /// To the exchange before or after. Past the newest, nothing is selected.
    pub fn select(&mut self, back: bool) {
        let (from, is_asked) =
            (self.selected.unwrap_or(self.said.len()), |index: &usize| self.said[*index].voice == Voice::User);
        let next =
            if back { (0..from).rfind(is_asked).or(self.selected) } else { (from + 1..self.said.len()).find(is_asked) };
        (self.selected, self.probe) = (next, None);
        self.scroll = Scroll { top: next.map(|index| (index, 0)), ..Scroll::default() };
    }

    pub fn follow(&mut self) {
        (self.selected, self.probe, self.scroll) = (None, None, Scroll::default());
    }
}
