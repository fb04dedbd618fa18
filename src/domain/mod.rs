//! Plain types, without I/O. Their serde forms are the store's and the export's format.

mod area;
mod id;
mod memory;
mod project;
mod quantity;
mod session;
mod vector;

pub use area::Area;
pub use id::Id;
pub use memory::*;
pub use project::{Project, ProjectStatus};
pub use quantity::{Per, Quantity, Unit};
pub use session::*;
pub use vector::{DIMENSIONS, EMBEDDER, Signs, Vector};
