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

pub use consolidate::{Effect, Verb, bin, echoes};
pub use insights::{draw_all_insights, draw_insights, insight_group};
pub use projects::hide_forgotten_labels;
pub use proposal::{Intent, Proposal};
pub use reopen::wind_back;
pub use review::{Learner, Review, ReviewItem, Study};
pub use saved::{in_first_person, second_hand};
pub use transcript::{Transcript, Turn};
