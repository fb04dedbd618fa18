//! The session review, and the reviews that wait their turn.

use super::list::movement;
use super::{App, Conversation, Dialog, Purpose, Row, Rows, Screen, Tab, Target, Voice};
use crate::memory::learn::Review;
use crate::memory::note::Note;
use crate::text::counted;
use crate::tui::event::{Effect, TerminalEffect};
use crate::tui::keymap::{self, Action};

pub struct Reviewing {
    pub review: Review,
    pub rows: Rows,
    pub awaits_llm: bool,
    /// The user has changed something, which the llm engine's review must not wipe out.
    is_touched: bool,
}

impl Reviewing {
    pub fn improve(&mut self, review: Review) {
        let (own, theirs) = (&self.review.study, &review.study);
        if (own.session, own.length) == (theirs.session, theirs.length) && !self.is_touched {
            (self.review, self.awaits_llm) = (review, false);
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
    pub(super) fn with_review(&mut self, change: impl FnOnce(&mut Reviewing)) {
        let Screen::Review(reviewing) = &mut self.screen else { return };
        change(reviewing);
        let rows = reviewing.review.items.iter().enumerate().map(|(index, item)| {
            let (sign, text) = item.describe();
            let label = format!("[{}] {sign} {}", if item.accepted { 'x' } else { ' ' }, item.label());
            Row { is_muted: !item.accepted, ..Row::new(label, text, Target::Index(index)) }
        });
        reviewing.rows.replace(rows.collect());
    }

    pub(super) fn show_review(&mut self, review: Review, awaits_llm: bool) {
        self.waiting.retain(|waiting| waiting.study.session != review.study.session);
        if !self.settings.memory.review && self.is_ending {
            return self.accept(review, awaits_llm);
        }
        (self.dialog, self.panes.focus) = (None, None);
        self.screen =
            Screen::Review(Box::new(Reviewing { review, awaits_llm, rows: Rows::default(), is_touched: false }));
        self.with_review(|_| {});
    }

    /// It opens by itself only if the user has not begun anything, since Enter would accept it.
    pub(super) fn review_arrived(&mut self, review: Review) {
        let conversation = &self.conversation;
        let has_begun =
            conversation.newest(Voice::User).is_some() || conversation.is_incognito() || !self.draft.editor.is_empty();
        let was_cut_off = self.bank.session(review.study.session).is_some_and(|note| !note.session.awaits_llm);
        if !self.settings.memory.review {
            self.accept(review, false);
        } else if was_cut_off && !has_begun && self.mode() == keymap::CHAT && !self.panes.are_hidden {
            self.show_review(review, false);
            self.remark("This session was cut off before its review.");
        } else {
            self.waiting.push_back(review);
            self.notice("An earlier session has a review waiting. /review opens it.");
        }
    }

    pub(super) fn next_review(&mut self) {
        match self.waiting.pop_front() {
            Some(review) => self.show_review(review, false),
            None => self.remark("No review is waiting. /end reviews this session, and /sessions reopens past ones."),
        }
    }

    pub(super) fn review_action(&mut self, action: Action) {
        let Screen::Review(reviewing) = &mut self.screen else { return };
        let selected = reviewing.rows.selected;
        reviewing.is_touched |= matches!(action, Action::Mark | Action::Edit | Action::Flip);
        match action {
            Action::Mark => self.with_review(|reviewing| reviewing.review.toggle(selected)),
            Action::Flip => self.with_review(|reviewing| reviewing.review.flip()),
            Action::Edit => {
                let note = reviewing.review.items.get(selected).map(|item| &item.proposal.note);
                self.dialog = note.map(|note| {
                    Dialog::ask("Edit", &note.memory.text, Purpose::Reword(selected, Box::new(note.clone())))
                });
            }
            Action::Back if reviewing.review.reopened => self.browse(Tab::Sessions, Target::Nothing),
            Action::Back => self.back_to_chat(),
            Action::Accept => {
                let (review, awaits_llm) = (reviewing.review.clone(), reviewing.awaits_llm);
                let past = Some(Target::Session(review.study.session)).filter(|_| review.reopened);
                self.screen = Screen::Chat;
                self.accept(review, awaits_llm);
                past.into_iter().for_each(|session| self.browse(Tab::Sessions, session));
            }
            _ => reviewing.rows.step(movement(action).unwrap_or(0)),
        }
    }

    /// The review of another session than the one on screen goes back to waiting.
    pub(super) fn leave_review(&mut self) {
        let Screen::Review(reviewing) = std::mem::replace(&mut self.screen, Screen::Chat) else { return };
        (self.is_ending, self.is_quitting) = (false, false);
        if !reviewing.review.reopened && reviewing.review.study.session != self.conversation.thread.session {
            self.waiting.push_back(reviewing.review);
        }
    }

    pub(super) fn accepted(&mut self, changes: usize) {
        let saved = if changes == 0 {
            "Nothing new was remembered".to_owned()
        } else {
            format!("Saved {}", counted(changes, "change", "changes"))
        };
        let next =
            if self.waiting.is_empty() { "/memory shows what is remembered" } else { "/review opens the next review" };
        self.notice(format!("{saved}. {next}."));
        self.effects.push(if self.is_quitting { Effect::Terminal(TerminalEffect::Quit) } else { Effect::Refresh });
    }

    pub(super) fn review_failed(&mut self, cause: &str) {
        if std::mem::take(&mut self.is_ending) {
            self.conversation = Conversation::new(false);
        }
        self.tell(Voice::Failure, format!("{cause}. The session is saved, and its review waits."));
        self.effects.extend(self.is_quitting.then_some(Effect::Terminal(TerminalEffect::Quit)));
    }

    fn accept(&mut self, review: Review, awaits_llm: bool) {
        if review.study.session == self.conversation.thread.session && !review.reopened {
            // Later messages queue behind the commit, so typing need not wait for it.
            (self.conversation, self.is_ending) = (Conversation::new(false), self.is_quitting);
            self.show_state();
        }
        self.effects.push(Effect::Accept { review: Box::new(review), awaits_llm });
    }
}
