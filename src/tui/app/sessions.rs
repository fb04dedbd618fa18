//! Going from one session to another: ending, incognito, resuming, and the browser's actions on past ones.

use super::{App, Conversation, Deed, Dialog, Purpose, Screen, Target, Voice};
use crate::assistant::Thread;
use crate::domain::{Message, Provenance, Role, Session, SessionStatus};
use crate::memory::{Given, Purge};
use crate::text::counted;
use crate::tui::event::{Effect, TerminalEffect};
use crate::tui::keymap::Action;

pub const ERASED: &str = "will be erased from the disk and the automatic backups. This cannot be undone, and it does not \
    reach what a provider was sent, or your own backups and exports.";

impl App {
    pub(super) fn end(&mut self, and_quit: bool) {
        let conversation = &self.conversation;
        if conversation.is_unreviewed {
            (self.is_ending, self.is_quitting) = (true, and_quit);
            self.effects.push(Effect::Review(conversation.thread.session));
        } else if and_quit {
            self.ask_terminal(TerminalEffect::Quit);
        } else if conversation.newest(Voice::User).is_none() {
            self.remark("This session has no messages yet.");
        } else {
            self.conversation = Conversation::new(conversation.is_incognito());
            self.notice("That session has ended, with nothing new to review.");
        }
    }

    pub(super) fn toggle_incognito(&mut self) {
        let incognito = !self.conversation.is_incognito();
        self.switch_to(Conversation::new(incognito));
        self.notice(if incognito {
            "Incognito: your memories are still used, and nothing said here is stored. /incognito leaves."
        } else {
            "The incognito session is gone, and this one is stored as usual."
        });
    }

    pub(super) fn resumed(&mut self, session: &Session, messages: Vec<(Message, Option<Given>)>) {
        if self.conversation.is_replying {
            return self.remark("A reply is still coming; stop it first.");
        }
        let status =
            if session.provenance == Provenance::DoNotRemember { SessionStatus::Unlearnt } else { SessionStatus::Open };
        let mut resumed = Conversation::new(false);
        resumed.thread = Thread { session: session.id, status: Some(status) };
        resumed.is_unreviewed = session.status == SessionStatus::Open;
        for (message, given) in messages.into_iter().filter(|(message, _)| message.role != Role::System) {
            if let Some((asked, given)) = resumed.newest(Voice::User).zip(given) {
                resumed.said[asked].given = Some(Box::new(given));
            }
            resumed.push(if message.role == Role::User { Voice::User } else { Voice::Assistant }, message.text);
        }
        self.waiting.retain(|review| review.study.session != session.id);
        if self.conversation.is_incognito() {
            resumed.push(Voice::Notice, "The incognito session is gone, and this one is stored as usual.".to_owned());
        }
        if resumed.newest(Voice::User) > resumed.newest(Voice::Assistant) {
            resumed.push(Voice::Notice, "That message has no reply. /retry asks for one.".to_owned());
        }
        self.back_to_chat();
        self.switch_to(resumed);
    }

    /// In the browser's view of sessions.
    pub(super) fn session_action(&mut self, action: Action) {
        let Screen::Browser(browser) = &self.screen else { return };
        let Target::Session(id) = browser.rows.target() else { return };
        let title = browser.rows.rows[browser.rows.selected].text.clone();
        match action {
            Action::Open if id == self.conversation.thread.session => self.back_to_chat(),
            Action::Open => self.effects.push(Effect::Resume(id)),
            Action::Edit => self.dialog = Some(Dialog::ask("Rename the session", &title, Purpose::Rename(id))),
            Action::Review | Action::Forget | Action::Purge
                if id == self.conversation.thread.session && self.conversation.is_replying =>
            {
                self.remark("A reply is still coming in that session; stop it first.")
            }
            Action::Review => self.effects.push(Effect::Reopen(id)),
            Action::Forget => {
                let binned = counted(self.bank.taught_only_by(id).count(), "memory", "memories");
                let question = format!(
                    "\"{title}\"\n\nIts messages cannot be brought back. The {binned} resting on it alone will go to the bin."
                );
                self.dialog = Some(Dialog::confirm("Delete this session?", question, Deed::DeleteSession(id)));
            }
            Action::Purge => {
                let text = format!("\"{title}\"\n\nIt and the memories resting on it alone {ERASED}");
                self.dialog = Some(Dialog::confirm("Purge this session?", text, Deed::PurgeSession(id)));
            }
            _ => {}
        }
    }

    pub(super) fn carry_out(&mut self, deed: Deed) {
        if let Deed::DeleteSession(id) | Deed::PurgeSession(id) = deed {
            if id == self.conversation.thread.session {
                self.conversation = Conversation::new(false);
            }
            self.waiting.retain(|review| review.study.session != id);
        }
        self.effects.push(match deed {
            Deed::DeleteSession(id) => Effect::Delete(id),
            Deed::PurgeSession(id) => Effect::Purge(Purge::Session(id)),
            Deed::PurgeMemories(ids) => {
                let states = self.conversation.said.iter_mut().filter_map(|said| Some(&mut said.given.as_mut()?.state));
                states.for_each(|state| state.leave_out(|id| ids.contains(id)));
                self.conversation.probe = None;
                Effect::Purge(Purge::Memories(ids))
            }
        });
    }

    /// The review of the session that is left waits for the user.
    fn switch_to(&mut self, next: Conversation) {
        let left = std::mem::replace(&mut self.conversation, next);
        self.effects.extend(left.is_unreviewed.then_some(Effect::SetAside(left.thread.session)));
        self.show_state();
    }
}
