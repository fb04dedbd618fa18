//! Import from Tierce and other products, and export.

mod export;
mod formats;
mod import;
mod json;
mod limit;
mod sources;

pub use export::{Format, export};
pub use import::{Import, Summary};
