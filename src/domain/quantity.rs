use std::fmt;

use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

/// Measures that convert: symbol, dimension, and size in the dimension's base unit as mantissa and scale.
const MEASURES: &[(&str, &str, i64, u32)] = &[
    ("seconds", "time", 1, 0),
    ("minutes", "time", 60, 0),
    ("hours", "time", 3600, 0),
    ("mm", "length", 1, 3),
    ("cm", "length", 1, 2),
    ("m", "length", 1, 0),
    ("km", "length", 1000, 0),
    ("yards", "length", 9144, 4),
    ("miles", "length", 1_609_344, 3),
    ("mg", "mass", 1, 3),
    ("g", "mass", 1, 0),
    ("kg", "mass", 1000, 0),
    ("oz", "mass", 28_349_523_125, 9),
    ("lb", "mass", 45_359_237, 5),
    ("stone", "mass", 635_029_318, 5),
    ("ml", "volume", 1, 0),
    ("litres", "volume", 1000, 0),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// A symbol or ISO code. No two currencies convert.
    Money(String),
    /// One of the measures that convert within their dimension.
    Measure(String),
    /// Anything counted, by its noun.
    Count(String),
    /// A number with no unit said or known.
    Bare,
}

impl Unit {
    fn measure(&self) -> Option<(&'static str, Decimal)> {
        let Self::Measure(symbol) = self else { return None };
        let &(_, dimension, mantissa, scale) = MEASURES.iter().find(|measure| measure.0 == symbol)?;
        Some((dimension, Decimal::new(mantissa, scale)))
    }

    pub fn dimension(&self) -> Option<&'static str> {
        self.measure().map(|(dimension, _)| dimension)
    }

    pub fn is_money(&self) -> bool {
        matches!(self, Self::Money(_))
    }

    pub fn converts_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Count(a), Self::Count(b)) => a.trim_end_matches(['e', 's']) == b.trim_end_matches(['e', 's']),
            _ => self == other || self.dimension().is_some_and(|dimension| other.dimension() == Some(dimension)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quantity {
    pub value: Decimal,
    pub unit: Unit,
}

impl Quantity {
    pub fn new(value: Decimal, unit: Unit) -> Self {
        Self { value, unit }
    }

    pub fn value_in(&self, unit: &Unit) -> Option<Decimal> {
        if !self.unit.converts_to(unit) {
            return None;
        }
        match (self.unit.measure(), unit.measure()) {
            (Some((_, from)), Some((_, to))) if from != to => self.value.checked_mul(from)?.checked_div(to),
            _ => Some(self.value),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero).normalize();
        match &self.unit {
            Unit::Money(sign) if sign.chars().count() == 1 => write!(f, "{sign}{value:.2}"),
            Unit::Money(code) => write!(f, "{value:.2} {code}"),
            Unit::Measure(name) if value == Decimal::ONE => write!(f, "1 {}", name.trim_end_matches('s')),
            Unit::Measure(name) | Unit::Count(name) => write!(f, "{value} {name}"),
            Unit::Bare => write!(f, "{value}"),
        }
    }
}

/// The period over which a goal is set or figures are broken down.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Per {
    Day,
    Week,
    Month,
    Year,
}

impl Per {
    pub fn current(self) -> String {
        if self == Self::Day { "today".to_owned() } else { format!("this {self}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn measures_convert_and_currencies_do_not() {
        let mile = Quantity::new(Decimal::ONE, Unit::Measure("miles".into()));
        assert_eq!(mile.value_in(&Unit::Measure("km".into())), Some(Decimal::new(1_609_344, 6)));
        assert_eq!(mile.value_in(&Unit::Measure("kg".into())), None);
        let euro = Quantity::new(Decimal::new(125, 1), Unit::Money("€".into()));
        assert_eq!(euro.value_in(&Unit::Money("$".into())), None);
        assert_eq!(euro.to_string(), "€12.50");
        assert_eq!(mile.to_string(), "1 mile");
    }
}
