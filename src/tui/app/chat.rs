//! Keys and commands on the chat screen.

use crossterm::event::{KeyCode, KeyEvent};

use super::{App, Reviewing, Screen, Voice, editor, is_control};
use crate::domain::Id;
use crate::text::{pattern, secrets};
use crate::tui::event::Effect;

const HELP: &str = "/end  end the session and review what will be remembered
/memory  browse, edit and forget memories
/remember TEXT  keep this at once, exactly as typed
/quit  leave, by way of the review
enter send · alt-enter or ctrl-j new line · esc stop a reply · pgup, pgdn scroll · tab panes, in a narrow window";

impl App {
    pub fn draft_text(&self) -> String {
        self.draft.lines().join("\n")
    }

    pub(super) fn chat_key(&mut self, key: KeyEvent) -> Vec<Effect> {
        match key.code {
            KeyCode::Enter if key.modifiers.is_empty() => return self.submit(),
            _ if key.code == KeyCode::Enter || is_control(key, 'j') => self.draft.insert_newline(),
            _ if self.replying && (key.code == KeyCode::Esc || is_control(key, 'c')) => return vec![Effect::Stop],
            _ if is_control(key, 'c') && !self.draft.is_empty() => self.draft = editor(""),
            _ if is_control(key, 'c') && self.reviewing => return vec![Effect::Quit],
            _ if (is_control(key, 'c') || is_control(key, 'd')) && self.draft.is_empty() => {
                return self.command("/quit");
            }
            _ if is_control(key, 'o') => self.unmasked = !self.unmasked,
            KeyCode::PageUp => self.scroll += 10,
            KeyCode::PageDown => self.scroll = self.scroll.saturating_sub(10),
            KeyCode::Up if self.draft.is_empty() => self.scroll += 1,
            KeyCode::Down if self.draft.is_empty() => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Tab => self.panes_in_front = !self.panes_in_front,
            KeyCode::F(1) => self.tell(Voice::Notice, HELP),
            _ => drop(self.draft.input(key)),
        }
        Vec::new()
    }

    fn submit(&mut self) -> Vec<Effect> {
        let text = self.draft_text().trim().to_owned();
        // A path such as /etc/hosts, or a paste of several lines, is a message.
        let is_command = pattern!(r"^/[a-z]+(?: .*)?$").is_match(&text);
        if text.is_empty() || self.reviewing || (self.replying && !is_command) {
            return Vec::new();
        }
        (self.draft, self.scroll, self.panes_in_front) = (editor(""), 0, false);
        if is_command {
            return self.command(&text);
        }
        let unmasked = std::mem::take(&mut self.unmasked);
        self.said.extend([
            (Voice::User, if unmasked { text.clone() } else { secrets::mask(&text).0 }),
            (Voice::Assistant, String::new()),
        ]);
        (self.replying, self.unsaved) = (true, Some(text.clone()));
        vec![Effect::Send { session: *self.session.get_or_insert_with(Id::random), text, unmasked }]
    }

    pub(super) fn command(&mut self, line: &str) -> Vec<Effect> {
        let (name, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (name, self.session) {
            ("/end" | "/quit" | "/exit", _) if self.replying => {
                self.deferred = Some(name.to_owned());
                return vec![Effect::Stop];
            }
            ("/end" | "/quit" | "/exit", Some(session)) => {
                (self.reviewing, self.quitting) = (true, name != "/end");
                return vec![Effect::Review(session)];
            }
            ("/quit" | "/exit", None) => return vec![Effect::Quit],
            ("/end", None) => self.tell(Voice::Notice, "This session has no messages yet."),
            ("/memory", _) => {
                self.screen = Screen::Browser(Box::default());
                return vec![Effect::List];
            }
            ("/remember", _) => return vec![Effect::Remember(rest.to_owned())],
            ("/review", _) => match (!self.waiting.is_empty()).then(|| self.waiting.remove(0)) {
                Some(review) => self.screen = Screen::Review(Box::new(Reviewing::new(review, false))),
                None => self.tell(Voice::Notice, "No review is waiting. /end reviews this session."),
            },
            ("/help", _) => self.tell(Voice::Notice, HELP),
            _ => {
                self.draft = editor(line);
                self.tell(Voice::Failure, format!("There is no command {name}. /help lists them."));
            }
        }
        Vec::new()
    }

    pub(super) fn reply_ended(&mut self, failure: Option<String>) -> Vec<Effect> {
        self.replying = false;
        self.said.retain(|(_, text)| !text.is_empty());
        self.said.extend(failure.map(|cause| (Voice::Failure, cause)));
        if let Some(text) = self.unsaved.take() {
            self.draft = editor(&(text + &self.draft_text()));
        }
        self.deferred.take().map_or(vec![Effect::Refresh], |command| self.command(&command))
    }
}
