//! The warnings about a profile that hold for either format.

use super::tracks::MANY_TRACKS;
use super::{ProfileData, TimeAxis, Timeline, TrackKind};
use crate::advice::advice;
use crate::diagnostics::{Warning, WarningKind};
use crate::model::Event;
use crate::settings::Tracks;
use crate::text::{duration, printable, some_of};

impl Timeline<'_> {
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
