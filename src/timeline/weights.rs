//! What the rows of a track weigh, and in which unit.

use super::profile_data::ProfileData;
use super::tracks::{Track, TrackKind};
use crate::measure::{Unit, WeightSource};
use crate::model::Event;
use crate::record::EventKind;
use crate::store::{Row, Series};
use crate::symbols::Category;

/// A row's weight in its track's unit. It is `None` under `--weight wait`, where samples only draw
/// the CPU graph.
pub fn weight(data: &ProfileData<'_>, series: &Series, row: &Row) -> Option<u64> {
    let measure = &data.measure;
    if let Some(scale) = data.time_scale(series.event) {
        Some(scale.nanoseconds(row.weight))
    } else if measure.has_event(series.event) {
        Some(row.weight.saturating_mul(measure.factor(WeightSource::Event(series.event))?))
    } else if measure.weight.is_period() {
        Some(row.weight)
    } else {
        // `--weight` applies only to the measured event.
        Some(row.sample_count.into())
    }
}

/// The unit of a track's weights.
pub fn unit(data: &ProfileData<'_>, track: &Track) -> Unit {
    let recording = data.recording;
    match track.kind {
        TrackKind::Main if data.event().is_some_and(|event| event.stats.is_trace) => {
            Unit::Nanoseconds
        }
        TrackKind::Main if data.has_time_scale() => Unit::Nanoseconds,
        TrackKind::Main => data.measure.unit,
        TrackKind::Event(event) if data.time_scale(event).is_some() => Unit::Nanoseconds,
        TrackKind::Event(event) => {
            data.measure.unit_of_other(recording, recording.events.get(event))
        }
        TrackKind::Waits => Unit::Nanoseconds,
    }
}

/// Whether a track's weights are CPU time or waits. Those may be rounded, unlike the times of system
/// calls or of a hardware trace, which can be a few nanoseconds each.
pub fn weighs_thread_time(data: &ProfileData<'_>, track: &Track) -> bool {
    let event = match track.kind {
        TrackKind::Main if data.measure.weight.includes_waits() => None,
        TrackKind::Main => data.event(),
        TrackKind::Event(event) => Some(data.recording.events.get(event)),
        TrackKind::Waits => None,
    };
    let is_thread_time = |event: &Event| {
        (event.kind.measures_cpu_time() || event.kind == EventKind::OffCpuTime)
            && !event.stats.is_trace
    };
    unit(data, track) == Unit::Nanoseconds && event.is_none_or(is_thread_time)
}

/// The weight of a track's samples, and of its waits if those have weight. The samples of an idle
/// CPU are left out, so that it does not pass for the busiest.
pub fn total_weight(data: &ProfileData<'_>, track: &Track) -> u128 {
    let weighs_waits = track.kind == data.kind_with_waits
        && (data.weighs_waits() || track.kind == TrackKind::Waits);
    let mut total = 0;
    for &thread in &track.threads {
        for series in data.shown_series(track.kind, thread) {
            for row in series.rows(true) {
                if data.recording.stacks.leaf_frame(row.stack).category != Category::Idle {
                    total += u128::from(weight(data, series, &row).unwrap_or(0));
                }
            }
        }
        if weighs_waits {
            total += u128::from(data.wait_time_of(thread));
        }
    }
    total
}
