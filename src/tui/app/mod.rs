//! The interface as a state machine: an event changes the state and gives back effects. It does no I/O.

mod browser;
mod chat;
mod conversation;
mod dialog;
mod draft;
mod input;
mod list;
mod memory;
mod panes;
mod review;
mod sessions;

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::ZonedDateTime;
use ratatui::layout::Rect;

pub use self::browser::{Browser, Tab};
pub use self::conversation::{Conversation, Said, Voice};
pub use self::dialog::{Deed, Dialog, Purpose, providers};
pub use self::draft::{Attachment, Draft};
pub use self::input::Region;
pub use self::list::{Row, Rows, Target};
pub use self::panes::{Pane, Panes};
pub use self::review::Reviewing;
use super::Launch;
use super::event::{Effect, Event, TerminalEffect};
use super::keymap::{self, Action, Keymap};
use crate::domain::Id;
use crate::memory::bank::Bank;
use crate::memory::learn::Review;
use crate::models::hub::Download;
use crate::settings::{Chat, Settings};
use crate::text::counted;

pub enum Screen {
    Chat,
    Review(Box<Reviewing>),
    Browser(Box<Browser>),
}

pub struct App {
    pub settings: Arc<Settings>,
    pub keymap: Keymap,
    pub space: String,
    pub now: ZonedDateTime,
    pub screen: Screen,
    pub dialog: Option<Dialog>,
    pub conversation: Conversation,
    pub draft: Draft,
    pub panes: Panes,
    pub bank: Bank,
    pub model: String,
    pub download: Option<Download>,
    /// Messages that still lack vectors.
    pub indexing: usize,
    /// Shown in the footer until the next key.
    pub status: Option<(Voice, String)>,
    /// A review has been asked for or is being saved, so no message can be sent.
    pub is_ending: bool,
    /// Where things were last drawn, for the mouse. Later ones lie on top.
    pub regions: Vec<(Rect, Region)>,
    /// The provider and model in use.
    provider: Chat,
    /// An action that waits for a stopped reply to be saved.
    deferred: Option<Action>,
    waiting: VecDeque<Review>,
    is_quitting: bool,
    /// How many of the clients' changes the user has been told of.
    unreviewed: usize,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(launch: &Launch, settings: Arc<Settings>, keymap: Keymap, now: ZonedDateTime) -> Self {
        let (provider, is_embedded) = (settings.chat.clone(), settings.chat.server.base_url.is_empty());
        let mut app = Self {
            space: launch.space.clone(),
            screen: Screen::Chat,
            dialog: None,
            conversation: Conversation::new(launch.incognito),
            draft: Draft::default(),
            panes: Panes::default(),
            bank: Bank::default(),
            model: if is_embedded { "embedded model".to_owned() } else { provider.server.model.clone() },
            download: None,
            indexing: 0,
            status: None,
            is_ending: false,
            regions: Vec::new(),
            deferred: None,
            waiting: VecDeque::new(),
            is_quitting: false,
            unreviewed: 0,
            effects: Vec::new(),
            provider,
            settings,
            keymap,
            now,
        };
        let key = |action| app.keymap.trigger(keymap::CHAT, action);
        let [panes, memories, palette] = [Action::NextPane, Action::Memories, Action::Palette].map(key);
        if launch.is_demo {
            app.notice(format!("This is the history of an invented person, and it is thrown away when you leave. {panes} goes to the panes, {memories} to the memories, and {palette} lists the rest. /recall shows what any question would be given."));
        } else if is_embedded {
            app.notice("This small embedded model is a way to start, and it often gets things wrong. /model switches to a better one.");
        }
        app
    }

    pub fn update(&mut self, event: Event, now: ZonedDateTime) -> Vec<Effect> {
        self.now = now;
        match event {
            Event::Input(input) => self.input(input),
            Event::Idle if self.can_go_idle() => self.end(false),
            Event::Idle => {}
            Event::StoreChanged => self.effects.push(Effect::Refresh),
            Event::Download(download) => self.download = (download.done < download.total).then_some(download),
            Event::Indexing(left) => {
                self.indexing = left;
                self.effects.extend((left == 0).then_some(Effect::Refresh));
            }
            Event::ModelReady(ready) => {
                (self.model, self.download) = (ready.name, None);
                ready.notice.into_iter().for_each(|notice| self.notice(notice));
            }
            Event::Models(chat, models) => self.offer_models(chat, models),
            Event::Snapshot(bank, messages) => self.take_snapshot(*bank, messages),
            Event::History(typed) => self.draft.remember(typed),
            Event::Reply(progress) => self.reply_progressed(progress),
            Event::ReplyEnded(failure) => self.reply_ended(failure),
            Event::Withdrawn => self.withdrawn(),
            Event::Recalled(query, state) => {
                self.conversation.probe = Some((query, *state));
                self.effects.extend(self.bank.is_partial().then_some(Effect::Refresh));
                self.show_state();
            }
            Event::Prompt(turns) => {
                let text: Vec<String> =
                    turns.iter().map(|turn| format!("── {} ──\n{}", turn.role, turn.content)).collect();
                self.dialog = Some(Dialog::page("Exact prompt", text.join("\n\n")));
            }
            Event::Attached(attachment) => self.draft.attach(attachment),
            Event::Edited(text) => self.draft.replace(&text),
            Event::Reviewed { review, awaits_llm } => self.show_review(*review, awaits_llm),
            Event::Improved(review) => self.with_review(|reviewing| reviewing.improve(*review)),
            Event::Reworded(index, note) => self.with_review(|reviewing| reviewing.reword(index, *note)),
            Event::Waiting(review) => self.review_arrived(*review),
            Event::ReviewFailed(cause) => self.review_failed(&cause),
            Event::Accepted(changes) => self.accepted(changes),
            Event::Sessions(search, sessions) => self.with_browser(|browser| browser.take_sessions(&search, sessions)),
            Event::Transcript(session, messages) => {
                self.with_browser(|browser| browser.transcript = Some((session, messages)))
            }
            Event::Resumed(session, messages) => self.resumed(&session, messages),
            Event::Notice(text) => self.notice(text),
            Event::Failure(text) => self.tell(Voice::Failure, text),
        }
        self.fetch_detail();
        std::mem::take(&mut self.effects)
    }

    /// The memories that the User state pane lists, or `None` while the browser lists them all.
    pub fn shown(&self) -> Option<Vec<Id>> {
        let used = self.conversation.state().map(|(_, state)| state.used()).unwrap_or_default();
        (!matches!(self.screen, Screen::Browser(_))).then_some(used)
    }

    pub fn can_go_idle(&self) -> bool {
        let is_chatting = matches!(self.screen, Screen::Chat) && self.dialog.is_none();
        is_chatting && self.conversation.is_unreviewed && !self.conversation.is_replying && !self.is_ending
    }

    fn take_snapshot(&mut self, bank: Bank, messages: usize) {
        self.bank = bank;
        self.panes.rebuild(&self.bank, messages, &self.settings, &self.now);
        self.show_state();
        self.with_browser(|browser| browser.transcript = None);
        self.mark_detail_stale();
        let unreviewed = self.bank.notes().filter(|note| note.memory.unreviewed_from.is_some()).count();
        if unreviewed > std::mem::replace(&mut self.unreviewed, unreviewed) {
            let changes = counted(unreviewed, "memory", "memories");
            self.notice(format!(
                "Other programs have changed {changes}. To review that, open /memory and filter by unreviewed."
            ));
        }
    }

    /// In the conversation if the user is there, and otherwise in the footer.
    fn tell(&mut self, voice: Voice, text: impl Into<String>) {
        match (&self.screen, self.panes.focus) {
            (Screen::Chat, None) => self.conversation.push(voice, text.into()),
            _ => self.status = Some((voice, text.into())),
        }
    }

    fn notice(&mut self, text: impl Into<String>) {
        self.tell(Voice::Notice, text);
    }

    /// A passing word on a key that was just pressed.
    fn remark(&mut self, text: impl Into<String>) {
        self.status = Some((Voice::Notice, text.into()));
    }

    fn ask_terminal(&mut self, effect: TerminalEffect) {
        self.effects.push(Effect::Terminal(effect));
    }
}
