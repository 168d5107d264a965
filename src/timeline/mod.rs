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
//!    that, the processed format closes the short gaps (`output::processed::samples`).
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

pub use axis::TimeAxis;
pub use counters::{Counted, Counter};
pub use markers::{MarkerPayload, MarkerRow};
pub use profile_data::{ProfileData, TrackKind};
pub use samples::SampleRow;
pub use tracks::{MOST_VISIBLE, Track};

use std::collections::BTreeSet;

use crate::advice::advice;
use crate::diagnostics::{Warning, WarningKind};
use crate::error::Error;
use crate::model::{Event, Recording};
use crate::settings::{Settings, Tracks};
use crate::store::Rows;
use crate::text::{duration, printable, some_of};
use even_rows::EvenRows;
use samples::ThreadRows;
use tracks::MANY_TRACKS;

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

    /// Those that say where a row is not simply a sample.
    pub fn warnings_about_rows(&self) -> Vec<Warning> {
        let mut warnings = self.even_rows.warnings(&self.data);
        warnings.extend(thinning(&self.data, &self.axis));
        warnings
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let Self { data, tracks, .. } = self;
        let ProfileData { recording, settings, measure, .. } = data;
        let mut warnings = advice(recording, settings, measure);
        warnings
            .extend(measure.warn_of_others(recording, "shown as markers", |id| data.is_marked(id)));
        if data.event().is_some_and(Event::is_untimed) {
            warnings.push(Warning::new(
                WarningKind::NoTimes,
                "the text has no times, so the timeline shows only the order of the samples. \
             Record with `-T` and print with `-F +time`",
            ));
        }
        warnings.extend(self.warnings_about_rows());
        let count =
            tracks.iter().filter(|track| track.kind == TrackKind::Main && !track.is_total).count();
        if data.grouping != settings.tracks {
            let message = "the threads are too many to show, so those of one name share a track. \
                           `--tracks thread` keeps them apart";
            warnings.push(Warning::new(WarningKind::LargeProfile, message));
        } else if count > MANY_TRACKS && settings.tracks == Tracks::Thread {
            let message = format!(
                "{count} threads make as many tracks. `--tracks name` or `--tracks process` merges \
             them, and `--tracks all` shows their total"
            );
            warnings.push(Warning::new(WarningKind::LargeProfile, message));
        }
        warnings
    }
}

/// Says what `--max-samples` kept, if it dropped anything.
fn thinning(data: &ProfileData<'_>, axis: &TimeAxis) -> Option<Warning> {
    let (limit, rows) = (data.settings.max_samples?, data.rows);
    let mut kept = Vec::new();
    for (id, event) in data.recording.events.counted() {
        let Some(base) = rows.base_event(event) else { continue };
        let shows_rows = data.measure.has_event(id) || event.stats.has_frames || !event.has_markers;
        let factor = base.markers.factor().max(if shows_rows { base.samples.factor() } else { 1 });
        if factor > 1 {
            let (name, count) = (printable(event.title()), event.stats.samples.count);
            kept.push(format!("1 in {factor} of {name} ({count})"));
        }
    }
    if rows.waits.level > 0 {
        kept.push(format!("a share of the waits under {}", duration(rows.waits.factor())));
    }
    if rows.losses.level > 0 {
        kept.push(format!("1 in {} of the markers for lost data", rows.losses.factor()));
    }
    if kept.is_empty() {
        return None;
    }
    let message = format!(
        "thinned evenly for `--max-samples {limit}`: kept {}. The interval is {}",
        some_of(kept.into_iter()),
        duration(axis.interval)
    );
    Some(Warning::new(WarningKind::Thinned, message))
}
