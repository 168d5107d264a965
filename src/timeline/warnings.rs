//! Where a profile needs a word of caution, whatever its format.

use super::axis::TimeAxis;
use super::content::Content;
use super::tracks::{Track, TrackKind};
use crate::advice::advice;
use crate::diagnostics::{Warning, WarningKind};
use crate::model::Event;
use crate::settings::Tracks;
use crate::text::{duration, printable, some_of};

/// The viewer shows 15 tracks at first, and lists the rest in one menu.
const MANY_TRACKS: usize = 100;

pub fn all(
    content: &Content<'_>,
    axis: &TimeAxis,
    tracks: &[Track],
    of_format: Vec<Warning>,
) -> Vec<Warning> {
    let Content { recording, settings, measure, .. } = content;
    let mut warnings = advice(recording, settings, measure);
    warnings
        .extend(measure.warn_of_others(recording, "shown as markers", |id| content.is_marked(id)));
    if content.event().is_some_and(Event::is_untimed) {
        warnings.push(Warning::new(
            WarningKind::NoTimes,
            "the text has no times, so the timeline shows only the order of the samples. \
             Record with `-T` and print with `-F +time`",
        ));
    }
    warnings.extend(of_format);
    warnings.extend(thinning(content, axis));
    let count = tracks.iter().filter(|track| track.kind == TrackKind::Main).count();
    if count > MANY_TRACKS && settings.tracks == Tracks::Thread {
        let message = format!(
            "{count} threads make as many tracks. `--tracks name` or `--tracks process` merges \
             them, and `--tracks all` shows their total"
        );
        warnings.push(Warning::new(WarningKind::LargeProfile, message));
    }
    warnings
}

/// Says what `--max-samples` kept, if it dropped anything.
fn thinning(content: &Content<'_>, axis: &TimeAxis) -> Option<Warning> {
    let (limit, rows) = (content.settings.max_samples?, content.rows);
    let mut kept = Vec::new();
    for (id, event) in content.recording.events.counted() {
        let Some(base) = rows.base_event(event) else { continue };
        let shows_rows =
            content.measure.has_event(id) || event.stats.has_frames || !event.has_markers;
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
