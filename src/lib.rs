//! Tierce is a terminal chat assistant whose memory of its user is personal, current, visible and theirs to edit.
//!
//! [`Memory`] gives a program of your own the same memory, without the chat:
//!
//! ```
#![doc = include_str!("../examples/remember.rs")]
//! ```

#![warn(missing_docs)]

mod assistant;
#[cfg(test)]
mod bench;
mod cli;
mod domain;
mod eval;
#[cfg(test)]
mod fuzz;
mod library;
mod mcp;
mod memory;
mod models;
mod platform;
mod settings;
mod store;
mod text;
mod train;
mod transfer;
mod tui;

#[doc(hidden)]
pub use cli::run;
pub use library::{Error, Item, Memory, Recalled};
