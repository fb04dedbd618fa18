//! Keys in the memory browser.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui_textarea::TextArea;

use super::{App, Screen, edit, editor, moved};
use crate::domain::Memory;
use crate::tui::event::Effect;

#[derive(Default)]
pub struct Browser {
    /// Newest first, each with its tier.
    pub memories: Vec<(Memory, u8)>,
    pub selected: usize,
    pub editing: Option<TextArea<'static>>,
    pub status: String,
}

impl Browser {
    pub fn show(&mut self, memories: Vec<(Memory, u8)>) {
        self.selected = self.selected.min(memories.len().saturating_sub(1));
        self.memories = memories;
    }
}

impl App {
    pub(super) fn browser_key(&mut self, key: KeyEvent) -> Vec<Effect> {
        let Screen::Browser(browser) = &mut self.screen else { return Vec::new() };
        let memory = browser.memories.get(browser.selected).map(|(memory, _)| memory);
        let change = match key.code {
            _ if browser.editing.is_some() => {
                edit(&mut browser.editing, key).zip(memory).map(|(text, memory)| Effect::Edit(memory.id, text))
            }
            KeyCode::Char('d') => memory.map(|memory| Effect::Forget(memory.id)),
            KeyCode::Char('u') => Some(Effect::Undo),
            KeyCode::Char('e') => {
                browser.editing = memory.map(|memory| editor(&memory.text));
                None
            }
            KeyCode::Esc | KeyCode::Char('q') => {
                self.screen = Screen::Chat;
                return vec![Effect::Refresh];
            }
            _ => {
                browser.selected = moved(browser.selected, browser.memories.len(), key);
                None
            }
        };
        change.map_or_else(Vec::new, |change| vec![change, Effect::List])
    }
}
