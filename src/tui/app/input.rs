//! From a key, a paste or a click to an action, and from an action to whichever part of the app it is for.

use crossterm::event::{Event as Input, KeyEvent, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use ratatui_textarea::CursorMove;

use super::draft::pasteable;
use super::{App, Dialog, Pane, Rows, Screen, Tab, Target, Voice};
use crate::tui::event::{Effect, TerminalEffect};
use crate::tui::keymap::{self, Action, Mode};

const WHEEL_LINES: isize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Region {
    Conversation,
    Said(usize),
    Draft,
    /// The draft's text, which starts there.
    Typing(Position),
    Pane(Pane),
    Tab(Tab),
    /// A row of whichever list lies beneath it.
    Row(usize),
    Detail,
    Dialog,
    Hint(Action),
}

impl App {
    pub fn mode(&self) -> Mode {
        match &self.screen {
            _ if self.dialog.is_some() => keymap::DIALOG,
            Screen::Chat if self.panes.focus.is_some() => keymap::PANE,
            Screen::Chat => keymap::CHAT,
            Screen::Review(_) => keymap::REVIEW,
            Screen::Browser(browser) if browser.tab == Tab::Sessions => keymap::SESSIONS,
            Screen::Browser(_) => keymap::BROWSER,
        }
    }

    /// Whether the action would do anything now, which decides if the footer names it.
    pub fn offers(&self, action: Action) -> bool {
        let (memory, conversation) = (self.selected_memory(), &self.conversation);
        let browser = if let Screen::Browser(browser) = &self.screen { Some(browser) } else { None };
        match action {
            Action::Palette | Action::Help => self.dialog.is_none(),
            Action::Accept => !matches!(self.dialog, Some(Dialog::Page { confirms: None, .. })),
            Action::Mark | Action::Edit if matches!(&self.screen, Screen::Review(reviewing) if reviewing.rows.rows.is_empty()) => {
                false
            }
            Action::Send | Action::End => !conversation.is_replying && !self.is_ending,
            Action::Stop => conversation.is_replying,
            Action::NextPane => browser.is_some() || !self.panes.are_hidden,
            Action::Helpful | Action::Irrelevant => self.panes.focus == Some(Pane::State) && memory.is_some(),
            Action::Prompt => self.panes.focus == Some(Pane::State) && conversation.asked().is_some(),
            Action::Edit | Action::Forget | Action::Purge if [keymap::PANE, keymap::BROWSER].contains(&self.mode()) => {
                memory.is_some()
            }
            Action::Retire => memory.is_some_and(|memory| memory.is_live()) && browser.is_some(),
            Action::Restore => memory.is_some_and(|memory| !memory.is_live()),
            Action::Approve => memory.is_some_and(|memory| memory.unreviewed_from.is_some()),
            Action::Merge => browser.is_some_and(|browser| browser.marked.len() > 1),
            Action::Filter => browser.is_some_and(|browser| browser.tab == Tab::Memories),
            Action::Period => browser.is_some_and(|browser| browser.tab == Tab::Ledger),
            _ => true,
        }
    }

    pub(super) fn input(&mut self, input: Input) {
        match input {
            Input::Key(key) => self.key(key),
            Input::Mouse(mouse) => self.mouse(mouse),
            Input::Paste(text) if self.dialog.is_some() => {
                self.type_in_dialog(|editor| _ = editor.insert_str(pasteable(&text).replace('\n', " ")))
            }
            Input::Paste(text) if matches!(self.screen, Screen::Chat) => {
                self.panes.focus = None;
                self.draft.editor.insert_str(pasteable(&text));
            }
            // Another window may have changed memories meanwhile.
            Input::FocusGained => self.effects.push(Effect::Refresh),
            _ => {}
        }
    }

    /// `argument` is what followed a slash command.
    pub(super) fn perform(&mut self, action: Action, argument: &str) {
        match action {
            Action::Palette | Action::Help => self.offer_actions(action == Action::Help),
            Action::Suspend => self.ask_terminal(TerminalEffect::Suspend),
            Action::HidePanes => {
                self.back_to_chat();
                self.panes.are_hidden = !self.panes.are_hidden;
            }
            Action::Memories => self.browse(Tab::Memories, Target::Nothing),
            Action::Sessions => self.browse(Tab::Sessions, Target::Nothing),
            Action::Agenda => self.browse(Tab::Agenda, Target::Nothing),
            Action::Ledger => self.browse(Tab::Ledger, Target::Nothing),
            Action::Projects => self.browse(Tab::Projects, Target::Nothing),
            _ if self.dialog.is_some() => self.dialog_action(action),
            // Nothing is lost: an unreviewed session is offered again at the next start.
            Action::Interrupt if matches!(self.screen, Screen::Review(_)) || self.is_ending => {
                self.ask_terminal(TerminalEffect::Quit)
            }
            Action::Interrupt if self.mode() != keymap::CHAT => self.back_to_chat(),
            Action::Undo => self.effects.push(Effect::Undo),
            Action::Redo => self.effects.push(Effect::Redo),
            Action::Remember => {
                if self.conversation.is_incognito() {
                    self.notice("A memory that you ask for is stored, even in incognito. /undo takes it back.");
                }
                self.with_argument(action, argument, Effect::Remember)
            }
            _ => match (&self.screen, self.panes.focus) {
                (Screen::Chat, None) => self.chat_action(action, argument),
                (Screen::Chat, Some(pane)) => self.pane_action(pane, action),
                (Screen::Review(_), _) => self.review_action(action),
                (Screen::Browser(_), _) => self.browser_action(action),
            },
        }
    }

    pub(super) fn back_to_chat(&mut self) {
        self.leave_review();
        (self.screen, self.dialog, self.panes.focus) = (Screen::Chat, None, None);
    }

    /// The list that has the keys.
    pub(super) fn list(&mut self) -> Option<&mut Rows> {
        match &mut self.screen {
            Screen::Chat => self.panes.focus.map(|pane| &mut self.panes.rows[pane as usize]),
            Screen::Review(reviewing) => Some(&mut reviewing.rows),
            Screen::Browser(browser) => Some(&mut browser.rows),
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.status = None;
        match self.keymap.action(self.mode(), key) {
            Some(action) => self.perform(action, ""),
            None if self.dialog.is_some() => self.dialog_key(key),
            None if self.mode() == keymap::CHAT => _ = self.draft.editor.input(key),
            None => {}
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let under = self.regions.iter().filter(|(area, _)| area.contains(Position::new(mouse.column, mouse.row)));
        let mut under: Vec<Region> = under.map(|(_, region)| *region).collect();
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            _ => 0,
        };
        if let (Some(&Region::Hint(action)), 0) = (under.last(), wheel) {
            return self.perform(action, "");
        }
        if self.dialog.is_some() {
            under.drain(..under.iter().position(|&region| region == Region::Dialog).unwrap_or(under.len()));
            return match (under.last(), wheel) {
                (Some(&Region::Row(index)), 0) => self.choose(Some(index)),
                _ => self.scroll_dialog(wheel * WHEEL_LINES),
            };
        }
        for region in under {
            match (region, wheel) {
                (Region::Conversation | Region::Draft, 0) => self.panes.focus = None,
                (Region::Typing(origin), 0) => {
                    let (editor, [row, column]) =
                        (&mut self.draft.editor, [mouse.row - origin.y, mouse.column - origin.x].map(usize::from));
                    let at = editor.screen_to_data(row + usize::from(editor.scroll_offset().0), column);
                    editor.move_cursor(CursorMove::Jump(at.0 as u16, at.1 as u16));
                }
                (Region::Conversation, _) => self.conversation.scroll.lines += wheel * WHEEL_LINES,
                (Region::Said(index), 0) => {
                    let conversation = &mut self.conversation;
                    let asked = conversation.said.iter().take(index + 1).rposition(|said| said.voice == Voice::User);
                    (conversation.selected, conversation.probe) =
                        (asked.filter(|_| asked != conversation.selected), None);
                    self.show_state();
                }
                (Region::Pane(pane), 0) => self.panes.focus = Some(pane),
                (Region::Pane(pane), _) => return self.panes.rows[pane as usize].step(wheel),
                (Region::Tab(tab), 0) => self.with_browser(|browser| browser.turn_to(tab)),
                (Region::Row(index), 0) => self.list().into_iter().for_each(|list| list.selected = index),
                (Region::Row(_), _) => self.list().into_iter().for_each(|list| list.step(wheel)),
                (Region::Detail, _) => self.with_browser(|browser| browser.scroll_detail(wheel * WHEEL_LINES)),
                _ => {}
            }
        }
    }
}
