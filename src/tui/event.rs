//! What happens to the interface, and what it asks to have done.

use super::app::Attachment;
use crate::assistant::{Progress, Ready, Thread, Utterance};
use crate::domain::{Id, Message, Session};
use crate::memory::bank::Bank;
use crate::memory::learn::Review;
use crate::memory::note::Note;
use crate::memory::recall::UserState;
use crate::memory::{Change, Given, Purge, SessionSummary};
use crate::models::chat::Turn;
use crate::models::hub::Download;
use crate::settings::Chat;

pub enum Event {
    Input(crossterm::event::Event),
    Idle,
    StoreChanged,
    Download(Download),
    /// So many messages still lack vectors. At 0, memories may have changed in the background.
    Indexing(usize),
    ModelReady(Ready),
    Models(Chat, Result<Vec<String>, String>),
    /// The bank, and the number of archived messages.
    Snapshot(Box<Bank>, usize),
    History(Vec<String>),
    Reply(Progress),
    ReplyEnded(Option<String>),
    Withdrawn,
    Recalled(String, Box<UserState>),
    Prompt(Vec<Turn>),
    Attached(Attachment),
    /// The draft, back from the user's editor.
    Edited(String),
    Reviewed {
        review: Box<Review>,
        awaits_llm: bool,
    },
    /// The llm engine's review, to replace the local one if that is still open.
    Improved(Box<Review>),
    /// The review of a session that was cut off or set aside, or the llm engine's proposals that came late.
    Waiting(Box<Review>),
    /// The session stays unreviewed, and is offered again at the next start.
    ReviewFailed(String),
    Accepted(usize),
    Reworded(usize, Box<Note>),
    /// The search that they answer, and the sessions.
    Sessions(String, Vec<SessionSummary>),
    Transcript(Id, Vec<Message>),
    Resumed(Box<Session>, Vec<(Message, Option<Given>)>),
    Notice(String),
    Failure(String),
}

#[derive(Debug)]
pub enum Effect {
    Send(Utterance),
    Stop,
    Withdraw(Thread),
    Recall(String),
    /// For the reply to the user's message of this number.
    ShowPrompt(Thread, usize, Box<Given>),
    Attach(String),
    CompletePath(String),
    ListModels(Chat),
    UseModel(Chat),
    Review(Id),
    /// Ends a session without showing its review yet.
    SetAside(Id),
    Reopen(Id),
    Reword(usize, Box<Note>, String),
    Accept {
        review: Box<Review>,
        awaits_llm: bool,
    },
    Refresh,
    Remember(String),
    ForgetTopic(String),
    Edit(Id, String),
    Change(Change, Vec<Id>),
    Rate {
        memory: Id,
        query: String,
        helpful: bool,
    },
    Undo,
    Redo,
    ListSessions(String),
    Transcript(Id),
    Resume(Id),
    Rename(Id, String),
    Delete(Id),
    Purge(Purge),
    Terminal(TerminalEffect),
}

#[derive(Debug, PartialEq)]
pub enum TerminalEffect {
    Copy(String),
    Editor(String),
    Suspend,
    Quit,
}
