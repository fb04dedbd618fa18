//! Tierce is a terminal chat assistant whose memory of its user is personal, current, visible and theirs to edit.
//!
//! Its interface is the `tierce` command. `docs/architecture.md` describes the modules, which are all private.

mod assistant;
mod cli;
mod domain;
mod memory;
mod models;
mod settings;
mod store;
mod text;
mod train;
mod transfer;
mod tui;

#[doc(hidden)]
pub use cli::run;
