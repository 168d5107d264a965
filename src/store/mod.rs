//! Keeps what the collector finds: each row for a profile, or only totals for a report.

mod gaps;
mod interface;
mod rows;
mod series;
mod thinning;
#[cfg(feature = "cli")]
mod totals;

pub use interface::{DataLoss, Marker, ResolvedSample, Store};
pub use rows::{Rows, ThreadRows};
pub use series::{Row, Series};
#[cfg(feature = "cli")]
pub use totals::{SAMPLE_FIELDS, Split, Sum, Totals};
