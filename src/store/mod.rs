//! Keeps what the collector finds: each row for a profile, or only totals for a report.

mod interface;
#[cfg(feature = "cli")]
mod latencies;
mod rows;
mod series;
#[cfg(feature = "cli")]
mod slices;
mod thinning;
#[cfg(feature = "cli")]
mod totals;
mod waits;

pub use interface::{DataLoss, Marker, ResolvedSample, Store, WaitPhase};
#[cfg(feature = "cli")]
pub use latencies::{Distribution, LatencyKey, TimedInterval};
pub use rows::Rows;
pub use series::{Row, Series};
#[cfg(feature = "cli")]
pub use slices::{Contribution, SliceRow};
#[cfg(all(test, feature = "cli"))]
pub use thinning::scramble;
#[cfg(feature = "cli")]
pub use totals::{SAMPLE_FIELDS, Split, Sum, ThreadWaits, Totals, WaitSum};
pub use waits::KeptWaits;
