use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumString, VariantArray};

/// An area of life. Requests and constraints meet here when they share no word.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumCount,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Area {
    Food,
    Health,
    Fitness,
    Sleep,
    Work,
    Study,
    Money,
    Home,
    Family,
    Social,
    Pets,
    Travel,
    Transport,
    Tech,
    Film,
    Books,
    Music,
    Games,
    Hobbies,
    Style,
    Admin,
    #[serde(rename = "self")]
    #[strum(serialize = "self")]
    Identity,
    General,
}
