//! Lays the kept rows out as tracks of weighted samples and markers, for any format.

mod axis;
mod content;
mod counters;
mod markers;
mod samples;
mod tracks;
mod warnings;

pub use counters::{CountedEvent, Increment};
pub use markers::{MarkerPayload, MarkerRow};
pub use samples::{SampleRow, ThreadSamples, WaitRow};
pub use tracks::{Track, TrackKind};

pub use axis::TimeAxis;
pub use content::Content;

use crate::diagnostics::Warning;
use crate::error::Error;
use crate::measure::Unit;
use crate::model::{Recording, ThreadId};
use crate::settings::Settings;
use crate::store::Rows;

/// A recording as the viewer shows it. Its times are nanoseconds from the start of the recording.
///
/// The rows of a track are made when they are asked for, so only one track's are in memory.
pub struct Timeline<'a> {
    pub content: Content<'a>,
    pub axis: TimeAxis,
    pub tracks: Vec<Track>,
}

impl<'a> Timeline<'a> {
    pub fn new(
        recording: &'a Recording,
        settings: &'a Settings,
        rows: &'a Rows,
    ) -> Result<Self, Error> {
        let content = Content::new(recording, settings, rows)?;
        let axis = TimeAxis::new(&content);
        let tracks = tracks::lay_out(&content, &axis);
        Ok(Self { content, axis, tracks })
    }

    /// The samples of `track` and the rows that a writer makes of each thread's waits, sorted by time.
    pub fn rows<I: IntoIterator<Item = SampleRow>>(
        &self,
        track: &Track,
        of_waits: impl Fn(&ThreadSamples) -> I,
    ) -> Vec<SampleRow> {
        let threads = samples::of_track(&self.content, &self.axis, track).map(|mut thread| {
            let waits = of_waits(&thread);
            thread.samples.extend(waits);
            thread.samples
        });
        // The first thread's rows are not copied: most tracks have no other.
        let mut rows = threads
            .reduce(|mut all, mut more| {
                all.append(&mut more);
                all
            })
            .unwrap_or_default();
        if !rows.is_sorted_by_key(|row| row.time) {
            // Sorting takes room for half the rows even where they are in order.
            rows.sort_by_key(|row| row.time);
        }
        rows
    }

    /// The unit of the weights on `track`.
    pub fn unit(&self, track: &Track) -> Unit {
        samples::unit(&self.content, track)
    }

    /// Whether the weights on `track` are CPU time or waits.
    pub fn weighs_thread_time(&self, track: &Track) -> bool {
        samples::weighs_thread_time(&self.content, track)
    }

    /// How busy `track` is: the weight of its samples, and of its waits if those are what is weighed.
    pub fn weight(&self, track: &Track) -> u128 {
        samples::total_weight(&self.content, track)
    }

    /// The markers of `track`, sorted by their start.
    pub fn markers(&self, track: &Track) -> Vec<MarkerRow<'a>> {
        markers::of_track(&self.content, &self.axis, track)
    }

    /// The events that get a counter.
    pub fn counted_events(&self) -> Vec<CountedEvent> {
        counters::counted_events(&self.content)
    }

    /// What `thread` adds to the counter of `counted`.
    pub fn increments<'t>(
        &'t self,
        counted: &'t CountedEvent,
        thread: ThreadId,
    ) -> impl Iterator<Item = Increment> + 't {
        counters::increments(&self.content, &self.axis, counted, thread)
    }

    /// Roughly how many samples and markers `track` has.
    pub fn row_count(&self, track: &Track) -> u64 {
        let count = |&thread| {
            let rows: usize = self.content.series(thread).map(|series| series.rows.len()).sum();
            (rows + self.content.waits(thread).count()) as u64
        };
        track.threads.iter().map(count).sum()
    }

    /// All warnings about the profile, among them those that the writer has `of_format`.
    pub fn warnings(&self, of_format: Vec<Warning>) -> Vec<Warning> {
        warnings::all(&self.content, &self.axis, &self.tracks, of_format)
    }
}
