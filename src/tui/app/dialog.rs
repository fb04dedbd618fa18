//! What opens over a screen: a line to type, a list to pick from, or a page to read.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui_textarea::TextArea;

use super::draft::editor;
use super::list::movement;
use super::{App, Row, Rows, Target, Voice};
use crate::domain::Id;
use crate::memory::browse::Filter;
use crate::memory::note::Note;
use crate::settings::{Chat, EMBEDDED, Settings};
use crate::tui::event::Effect;
use crate::tui::keymap::{self, Action, Binding};

pub enum Dialog {
    Ask { title: String, editor: TextArea<'static>, purpose: Purpose },
    Pick { title: String, editor: TextArea<'static>, choices: Vec<(Row, Choice)>, rows: Rows },
    Page { title: String, text: String, top: usize, confirms: Option<Deed> },
}

/// What cannot be undone, and so is asked about first.
pub enum Deed {
    DeleteSession(Id),
    PurgeSession(Id),
    PurgeMemories(Vec<Id>),
}

pub enum Purpose {
    Argument(fn(String) -> Effect),
    Edit(Id),
    Reword(usize, Box<Note>),
    Rename(Id),
    Search,
    AsOf,
    Model(Chat),
}

#[derive(Clone)]
pub enum Choice {
    /// With the context that it is of.
    Action(keymap::Context, Action),
    Provider(Chat),
    Model(Chat),
    /// A model that the provider does not list.
    OtherModel(Chat),
    Filter(Filter),
    Copy(String),
}

impl Dialog {
    pub fn ask(title: &str, text: &str, purpose: Purpose) -> Self {
        Self::Ask { title: title.to_owned(), editor: editor(text), purpose }
    }

    /// Each choice has a label and a text.
    pub fn pick(title: &str, choices: impl Iterator<Item = (String, String, Choice)>) -> Self {
        let choices: Vec<(Row, Choice)> = choices
            .enumerate()
            .map(|(index, (label, text, choice))| (Row::new(label, text, Target::Index(index)), choice))
            .collect();
        let rows = Rows { rows: choices.iter().map(|(row, _)| row.clone()).collect(), ..Rows::default() };
        Self::Pick { title: title.to_owned(), editor: editor(""), choices, rows }
    }

    pub fn page(title: &str, text: String) -> Self {
        Self::Page { title: title.to_owned(), text, top: 0, confirms: None }
    }

    pub fn confirm(question: &str, text: String, deed: Deed) -> Self {
        Self::Page { title: question.to_owned(), text, top: 0, confirms: Some(deed) }
    }
}

/// Every provider's settings, the embedded model first, each with a few words on what it needs.
pub fn providers(settings: &Settings) -> Vec<(Chat, String)> {
    let names = [EMBEDDED].into_iter().chain(settings.providers.keys().map(String::as_str));
    let mut chats: Vec<Chat> = names.filter_map(|name| settings.chat_at(name).ok()).collect();
    chats.sort_by_key(|chat| chat.server.is_elsewhere());
    let note = |chat: &Chat| match (&*chat.server.base_url, &*chat.server.api_key_env) {
        ("", _) => "no key, no server; small, and a 720 MB download".to_owned(),
        (address, "") => address.to_owned(),
        (_, variable) => format!("key in {variable}"),
    };
    chats.into_iter().map(|chat| (chat.clone(), note(&chat))).collect()
}

impl App {
    /// The palette has what can be done here, and the help has everything.
    pub(super) fn offer_actions(&mut self, all: bool) {
        self.dialog = None;
        let mode = self.mode();
        let here = self.keymap.within(mode).filter(|binding| all || binding.context != keymap::Context::List);
        let elsewhere = self.keymap.bindings().iter().filter(|binding| all && !mode.contains(&binding.context));
        let choice = |binding: &Binding| {
            let place = if all { format!("{}: ", binding.context) } else { String::new() };
            let triggers: Vec<String> = binding
                .keys
                .iter()
                .take(2 - usize::from(binding.command.is_some()))
                .cloned()
                .chain(binding.usage())
                .collect();
            (triggers.join("  "), format!("{place}{}", binding.does), Choice::Action(binding.context, binding.action))
        };
        self.dialog = Some(Dialog::pick(if all { "Help" } else { "Commands" }, here.chain(elsewhere).map(choice)));
    }

    pub(super) fn offer_providers(&mut self) {
        let own = (self.provider.clone(), "in use: list its models".to_owned());
        let others = providers(&self.settings)
            .into_iter()
            .filter(|(chat, _)| chat.server.base_url != self.provider.server.base_url);
        let name = |chat: &Chat| {
            [&*chat.provider, &chat.server.base_url, EMBEDDED]
                .into_iter()
                .find(|name| !name.is_empty())
                .unwrap_or_default()
                .to_owned()
        };
        // The server of the config file, if it has no name, must stay within reach after a switch.
        let first = Some((self.settings.chat.clone(), "as at the start".to_owned())).filter(|(chat, _)| {
            chat.provider.is_empty()
                && !chat.server.base_url.is_empty()
                && chat.server.base_url != self.provider.server.base_url
        });
        let choices = [own]
            .into_iter()
            .chain(first)
            .chain(others)
            .map(|(chat, note)| (name(&chat), note, Choice::Provider(chat)));
        self.dialog = Some(Dialog::pick("Provider", choices));
    }

    pub(super) fn offer_models(&mut self, chat: Chat, models: Result<Vec<String>, String>) {
        self.status = None;
        let models = match models {
            Err(cause) => return self.tell(Voice::Failure, cause),
            Ok(_) if self.dialog.is_some() || self.mode() != keymap::CHAT => return,
            Ok(models) => models,
        };
        let choice = |model: String| {
            let mut chat = chat.clone();
            chat.server.model.clone_from(&model);
            (String::new(), model, Choice::Model(chat))
        };
        let other = (String::new(), "another, by name…".to_owned(), Choice::OtherModel(chat.clone()));
        self.dialog = Some(Dialog::pick("Model", models.into_iter().map(choice).chain([other])));
    }

    pub(super) fn dialog_key(&mut self, key: KeyEvent) {
        match (&self.dialog, key.code) {
            (Some(Dialog::Page { .. }), KeyCode::Char('q')) => self.dialog = None,
            // With nothing to type into, the keys of a list work too.
            (Some(Dialog::Page { .. }), _) => {
                self.scroll_dialog(self.keymap.action(&[keymap::Context::List], key).and_then(movement).unwrap_or(0))
            }
            (_, KeyCode::Tab | KeyCode::Enter) => {}
            _ => self.type_in_dialog(|editor| _ = editor.input(key)),
        }
    }

    pub(super) fn type_in_dialog(&mut self, change: impl FnOnce(&mut TextArea<'static>)) {
        let Some(Dialog::Ask { editor, .. } | Dialog::Pick { editor, .. }) = &mut self.dialog else { return };
        change(editor);
        let typed = editor.lines().join(" ");
        match &mut self.dialog {
            Some(Dialog::Ask { purpose: Purpose::Search, .. }) => {
                self.with_browser(|browser| browser.filter.search = typed)
            }
            Some(Dialog::Pick { choices, rows, .. }) => {
                let typed = typed.to_lowercase();
                let matches = |row: &&Row| {
                    typed
                        .split_whitespace()
                        .all(|word| format!("{} {}", row.label, row.text).to_lowercase().contains(word))
                };
                *rows = Rows {
                    rows: choices.iter().map(|(row, _)| row).filter(matches).cloned().collect(),
                    ..Rows::default()
                };
            }
            _ => {}
        }
    }

    pub(super) fn dialog_action(&mut self, action: Action) {
        match action {
            Action::Accept => self.choose(None),
            Action::ClearLine => self.type_in_dialog(|editor| _ = editor.delete_line_by_head()),
            Action::Back | Action::Interrupt => {
                if let Some(Dialog::Ask { purpose: Purpose::Search, .. }) = self.dialog.take() {
                    self.with_browser(|browser| browser.filter.search.clear());
                }
            }
            _ => self.scroll_dialog(movement(action).unwrap_or(0)),
        }
    }

    pub(super) fn scroll_dialog(&mut self, by: isize) {
        match &mut self.dialog {
            Some(Dialog::Pick { rows, .. }) => rows.step(by),
            Some(Dialog::Page { top, .. }) => *top = top.saturating_add_signed(by),
            Some(Dialog::Ask { purpose: Purpose::Search, .. }) => {
                self.list().into_iter().for_each(|rows| rows.step(by))
            }
            _ => {}
        }
    }

    /// Confirms the dialog; in a list, with the row that was clicked or else the selected one.
    pub(super) fn choose(&mut self, clicked: Option<usize>) {
        match self.dialog.take() {
            Some(Dialog::Ask { editor, purpose, .. }) => {
                self.answered(purpose, editor.lines().join(" ").trim().to_owned())
            }
            Some(Dialog::Pick { choices, rows, .. }) => {
                if let Some(Target::Index(index)) =
                    rows.rows.get(clicked.unwrap_or(rows.selected)).map(|row| row.target)
                {
                    self.picked(choices[index].1.clone());
                }
            }
            Some(Dialog::Page { confirms: Some(deed), .. }) => self.carry_out(deed),
            _ => {}
        }
    }

    fn answered(&mut self, purpose: Purpose, text: String) {
        match purpose {
            Purpose::Search => {}
            Purpose::AsOf => self.go_to_date(&text),
            Purpose::Rename(session) => self.effects.push(Effect::Rename(session, text)),
            _ if text.is_empty() => self.remark("That was empty, so nothing has changed."),
            Purpose::Argument(effect) => self.effects.push(effect(text)),
            Purpose::Edit(id) => self.effects.push(Effect::Edit(id, text)),
            Purpose::Reword(index, note) => self.effects.push(Effect::Reword(index, note, text)),
            Purpose::Model(mut chat) => {
                chat.server.model = text;
                self.picked(Choice::Model(chat));
            }
        }
    }

    fn picked(&mut self, choice: Choice) {
        match choice {
            Choice::Action(context, action) if self.mode().contains(&context) => self.perform(action, ""),
            Choice::Action(context, _) => self.remark(format!("That is for another place: {context}.")),
            Choice::Provider(chat) => {
                self.remark("Asking for its models…");
                self.effects.push(Effect::ListModels(chat));
            }
            Choice::OtherModel(chat) => self.dialog = Some(Dialog::ask("The model's name", "", Purpose::Model(chat))),
            Choice::Model(chat) => {
                (self.model, self.provider) = (chat.server.model.clone(), chat.clone());
                self.notice(format!("Switched to {}.", self.model));
                self.effects.push(Effect::UseModel(chat));
            }
            Choice::Filter(filter) => self.filter_by(filter),
            Choice::Copy(text) => self.copy_text(&text),
        }
    }
}
