//! The write path: transcript → episodes → proposals → gate → review → consolidation.

mod consolidate;
pub mod extract;
mod gate;
mod insights;
pub mod llm;
mod projects;
mod proposal;
mod review;
mod transcript;

pub use consolidate::{Archive, Verb, bin};
pub use insights::draw_insights;
pub use proposal::{Intent, Proposal};
pub use review::{Learner, Review, ReviewItem, Study};
pub use transcript::{Transcript, Turn};
