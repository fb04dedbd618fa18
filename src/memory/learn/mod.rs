//! The write path: transcript → episodes → proposals → gate → review → consolidation.

mod consolidate;
pub mod extract;
mod gate;
mod insights;
pub mod llm;
mod projects;
mod proposal;
mod reopen;
mod review;
mod saved;
mod transcript;

pub use consolidate::{Archive, Effect, Verb, bin, echoes};
pub use insights::draw_insights;
pub use proposal::{Intent, Proposal};
pub use review::{Learner, Review, ReviewItem, Study};
pub use saved::{in_first_person, second_hand};
pub use transcript::{Transcript, Turn};
