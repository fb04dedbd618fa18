//! Keys on the session review.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui_textarea::TextArea;

use super::{App, Screen, edit, editor, moved};
use crate::memory::learn::Review;
use crate::memory::note::Note;
use crate::tui::event::Effect;

pub struct Reviewing {
    pub review: Review,
    pub selected: usize,
    pub editing: Option<TextArea<'static>>,
    pub awaits_llm: bool,
    /// The user has changed something, which the llm engine's review must not wipe out.
    touched: bool,
}

impl Reviewing {
    pub fn new(review: Review, awaits_llm: bool) -> Self {
        Self { review, selected: 0, editing: None, awaits_llm, touched: false }
    }

    pub fn improve(&mut self, review: Review) {
        if review.study.session == self.review.study.session
            && review.study.length == self.review.study.length
            && !self.touched
        {
            *self = Self::new(review, false);
        }
    }

    pub fn reword(&mut self, index: usize, note: Note) {
        let Some(item) = self.review.items.get_mut(index) else { return };
        item.proposal.note = note;
        if !item.accepted {
            self.review.toggle(index);
        }
    }
}

impl App {
    pub(super) fn review_key(&mut self, key: KeyEvent) -> Vec<Effect> {
        let Screen::Review(reviewing) = &mut self.screen else { return Vec::new() };
        let (selected, review) = (reviewing.selected, &mut reviewing.review);
        let note = review.items.get(selected).map(|item| item.proposal.note.clone());
        if reviewing.editing.is_some() {
            return edit(&mut reviewing.editing, key)
                .zip(note)
                .map(|(text, note)| Effect::Reword(selected, Box::new(note), text))
                .into_iter()
                .collect();
        }
        reviewing.touched |= matches!(key.code, KeyCode::Char(' ' | 'e' | 'g'));
        match key.code {
            KeyCode::Char(' ') => review.toggle(selected),
            KeyCode::Char('g') => review.flip(),
            KeyCode::Char('e') => reviewing.editing = note.map(|note| editor(&note.memory.text)),
            KeyCode::Esc => (self.screen, self.reviewing, self.quitting) = (Screen::Chat, false, false),
            KeyCode::Enter => {
                let accept = Effect::Accept { review: Box::new(review.clone()), awaits_llm: reviewing.awaits_llm };
                if self.session.take_if(|session| *session == review.study.session).is_some() {
                    (self.said, self.state) = (Vec::new(), None);
                }
                // Later messages queue behind the commit, so typing need not wait for it.
                (self.screen, self.reviewing) = (Screen::Chat, self.quitting);
                return vec![accept];
            }
            _ => reviewing.selected = moved(selected, review.items.len(), key),
        }
        Vec::new()
    }
}
