//! Times in the viewer's units. They stay integer nanoseconds until they are written.

use serde::Serialize;

use crate::measure::Unit;

pub fn milliseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e6
}

/// An amount in the unit that the viewer expects. A whole one is written without `.0`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Whole(i128),
    Fractional(f64),
}

impl Number {
    /// Turns nanoseconds into milliseconds, and leaves other units as they are.
    pub fn new(amount: i128, unit: Unit) -> Self {
        match unit {
            Unit::Nanoseconds if amount % 1_000_000 == 0 => Self::Whole(amount / 1_000_000),
            Unit::Nanoseconds => Self::Fractional(amount as f64 / 1e6),
            Unit::Bytes | Unit::Count => Self::Whole(amount),
        }
    }
}
