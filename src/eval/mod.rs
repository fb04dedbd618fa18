//! The lab: runs cases in throwaway stores, and turns what came of each check into figures.

mod answers;
mod case;
mod compare;
mod layouts;
mod patterns;
mod report;
mod retention;
mod run;

pub use self::answers::Judge;
pub use self::case::{Case, save_case};
pub use self::compare::{Comparison, compare};
pub use self::layouts::load;
pub use self::report::Report;
pub use self::run::{ABLATIONS, Lab, Variant};
