//! What happens to the interface, and what it asks to have done.

use crate::assistant::{Progress, Ready};
use crate::domain::{Id, Memory};
use crate::memory::learn::Review;
use crate::memory::profile::Profile;
use crate::memory::tiers::TierFill;
use crate::models::hub::Download;

pub enum Event {
    Input(crossterm::event::Event),
    Download(Download),
    ModelReady(Ready),
    Overview(Profile, TierFill),
    /// Memories have changed in the background.
    Stale,
    Reply(Progress),
    ReplyEnded(Option<String>),
    Reviewed {
        review: Box<Review>,
        awaits_llm: bool,
    },
    /// The llm engine's review, to replace the local one if that is still open.
    Improved(Box<Review>),
    /// The review of a session that was cut off, or the llm engine's proposals for one accepted before they came.
    Waiting(Box<Review>),
    /// The session stays unreviewed, and is offered again at the next start.
    ReviewFailed(String),
    Accepted(usize),
    Reworded(usize, Box<crate::memory::note::Note>),
    /// Newest first, each with its tier.
    Memories(Vec<(Memory, u8)>),
    Idle,
    Notice(String),
    Failure(String),
}

pub enum Effect {
    Send { session: Id, text: String, unmasked: bool },
    Stop,
    Review(Id),
    Reword(usize, Box<crate::memory::note::Note>, String),
    Accept { review: Box<Review>, awaits_llm: bool },
    Refresh,
    List,
    Remember(String),
    Edit(Id, String),
    Forget(Id),
    Undo,
    Quit,
}
