//! What the records mean: threads, stacks, samples, markers and waits.
//!
//! The [`Collector`] interprets records and hands the results to a [`Store`]. [`Rows`] keeps each
//! of them, and [`Timeline`] lays them out as tracks; the reports keep only totals.

mod advice;
mod branches;
mod calls;
mod choice;
mod collector;
mod columns;
mod events;
mod facts;
mod fields;
mod filter;
mod recording;
mod rows;
mod store;
mod thinning;
mod threads;
mod timeline;
mod waits;

pub use crate::model::{FrameId, FunctionId, StackId, Stacks};
pub use choice::Choice;
pub use collector::Collector;
pub use columns::Column;
pub use events::{Event, EventId, Pairing};
pub use fields::Fields;
pub use filter::Filter;
pub use recording::Recording;
pub use rows::Rows;
pub use store::{Marker, Notice, Observation, Store};
pub use threads::ThreadId;
pub use timeline::{Grouping, Leaf, Mark, Timeline, Track};
pub use waits::{Wait, WaitEnd};

use crate::symbols::Naming;

/// Everything that decides what a profile holds.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub naming: Naming,
    pub filter: Filter,
    /// The event that supplies the samples.
    pub event: Option<String>,
    /// No made-up rows or tracks.
    pub plain: bool,
    pub grouping: Grouping,
    pub max_samples: Option<usize>,
}
