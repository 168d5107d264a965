//! Lays a recording out as the viewer's tracks, each with its samples and markers.
//!
//! This is the part of writing a profile that does not depend on the format. The store holds a
//! [`Series`](crate::store::Series) of rows for each thread and event, and each thread's waits.
//! They become a track's table of samples in these steps:
//!
//! 1. `profile_data` decides what is measured, and `axis` where the profile starts and ends.
//! 2. `tracks` groups the threads into tracks.
//! 3. `samples` turns each stored row into a [`SampleRow`]. That has two amounts, which need not
//!    agree: a *weight* for the call tree, and a *CPU time* for the track's graph.
//! 4. `even_rows` repeats or cuts samples and waits, so that counting rows gives true shares.
//! 5. `output::viewer::with_gaps` adds rows without a stack where the thread did not run. Before
//!    that, the processed format closes the short gaps (`output::processed::cpu_graph`).
//!
//! The *interval* is the time between two samples of a thread that runs all the time: 1 ms at
//! `-F 1000`. To *thin* is to drop rows under `--max-samples`, so that each stands for several.

mod axis;
mod counters;
mod even_rows;
mod markers;
mod profile_data;
mod samples;
mod shares;
mod tracks;
mod warnings;

pub use axis::TimeAxis;
pub use counters::{Counted, Counter};
pub use markers::{MarkerPayload, MarkerRow};
pub use profile_data::{ProfileData, TrackKind};
pub use samples::SampleRow;
pub use tracks::{MOST_VISIBLE, Track};

use std::collections::BTreeSet;

use crate::error::Error;
use crate::model::Recording;
use crate::settings::{Settings, Tracks};
use crate::store::Rows;
use even_rows::EvenRows;
use samples::ThreadRows;

/// A recording as the viewer shows it. Its times are nanoseconds from the start of the recording.
///
/// The rows of a track are made when they are asked for, so only one track's are in memory.
pub struct Timeline<'a> {
    pub data: ProfileData<'a>,
    pub axis: TimeAxis,
    pub tracks: Vec<Track>,
    pub counted: Vec<Counted>,
    pub even_rows: EvenRows,
    /// Whether the tracks are so many that only their total gives the picture.
    pub opens_on_total: bool,
}

impl<'a> Timeline<'a> {
    pub fn new(
        recording: &'a Recording,
        settings: &'a Settings,
        rows: &'a Rows,
    ) -> Result<Self, Error> {
        let mut data = ProfileData::new(recording, settings, rows)?;
        let axis = TimeAxis::new(&data);
        let mut tracks = tracks::lay_out(&data, &axis);
        let mut opens_on_total = false;
        if settings.may_group_tracks
            && !settings.keeps_tracks
            && tracks::are_too_many(&data, &tracks)
        {
            data.grouping = Tracks::Name;
            tracks = tracks::lay_out(&data, &axis);
            opens_on_total = tracks::are_too_many(&data, &tracks);
        }
        let even_rows = EvenRows::new(&data, &axis, &tracks);
        let uneven = even_rows.uneven_kinds.iter().copied();
        let kinds: BTreeSet<_> = uneven.chain(opens_on_total.then_some(TrackKind::Main)).collect();
        for kind in kinds {
            tracks.push(tracks::total(&data, &tracks, kind));
        }
        let counted = counters::counted(&data);
        Ok(Self { counted, data, axis, tracks, even_rows, opens_on_total })
    }

    /// The rows for the samples and waits of `track`, sorted by time.
    pub fn rows(&self, track: &Track) -> Vec<SampleRow> {
        let threads = track.threads.iter().map(|&thread| {
            let own = ThreadRows::new(&self.data, &self.axis, track.kind, thread);
            self.even_rows.rows(track.kind, thread, own, &self.axis)
        });
        // The first thread's rows are not copied: most tracks have no other.
        let mut rows = threads
            .reduce(|mut all, mut more| {
                all.append(&mut more);
                all
            })
            .unwrap_or_default();
        if !rows.is_sorted_by_key(|row| row.time) {
            // Most tracks are in order already, and a sort would allocate for them too.
            rows.sort_by_key(|row| row.time);
        }
        rows
    }

    /// The counters that add up what happened on these main `tracks`.
    pub fn counters(&self, tracks: &[&Track]) -> Vec<Counter<'_>> {
        self.counted.iter().filter_map(|it| it.counter(&self.data, &self.axis, tracks)).collect()
    }

    /// The markers of `track`, sorted by their start.
    pub fn markers(&self, track: &Track) -> Vec<MarkerRow<'a>> {
        markers::of_track(&self.data, &self.axis, track)
    }

    /// Roughly how many samples and markers `track` has.
    pub fn row_count(&self, track: &Track) -> u64 {
        let count = |&thread| match track.kind {
            TrackKind::Event(id) => self.data.rows.find(thread, id).map_or(0, |it| it.rows.len()),
            TrackKind::Main | TrackKind::Waits => {
                let rows: usize = self.data.series(thread).map(|series| series.rows.len()).sum();
                rows + self.data.waits(thread).count()
            }
        };
        track.threads.iter().map(count).sum::<usize>() as u64
    }
}
