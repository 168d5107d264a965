//! Where a profile needs a word of caution, whatever its format.

use super::axis::TimeAxis;
use super::content::Content;
use super::tracks::{Track, TrackKind};
use crate::diagnostics::{Fate, Thinned, Warning};
use crate::model::{Event, advice};
use crate::settings::Grouping;

/// The viewer shows 15 tracks at first, and lists the rest in one menu.
const MANY_TRACKS: usize = 100;

pub fn all(
    content: &Content<'_>,
    axis: &TimeAxis,
    tracks: &[Track],
    of_format: Vec<Warning>,
) -> Vec<Warning> {
    let Content { recording, settings, chosen, .. } = content;
    let mut warnings = advice(recording, settings, chosen);
    warnings.extend(chosen.warn_of_others(recording, Fate::Markers, |id| content.is_marked(id)));
    warnings.extend(content.event().is_some_and(Event::is_untimed).then_some(Warning::NoTimes));
    warnings.extend(of_format);
    warnings.extend(thinning(content, axis));
    let count = tracks.iter().filter(|track| track.kind == TrackKind::Main).count();
    if count > MANY_TRACKS && settings.grouping == Grouping::Thread {
        warnings.push(Warning::ManyTracks(count));
    }
    warnings
}

fn thinning(content: &Content<'_>, axis: &TimeAxis) -> Option<Warning> {
    let (limit, rows) = (content.settings.max_samples?, content.rows);
    let events = content.recording.events.counted().filter_map(|(id, event)| {
        let base = rows.base_event(event)?;
        let shows_rows = content.chosen.has(id) || event.stats.has_frames || !event.has_markers;
        let factor = base.markers.factor().max(if shows_rows { base.samples.factor() } else { 1 });
        let count = event.stats.samples.count;
        (factor > 1).then(|| Thinned::Event { name: event.title().into(), count, factor })
    });
    let waits =
        (rows.waits.level > 0).then(|| Thinned::Waits { shorter_than: rows.waits.factor() });
    let losses =
        (rows.losses.level > 0).then(|| Thinned::DataLosses { factor: rows.losses.factor() });
    let kept: Vec<_> = events.chain(waits).chain(losses).collect();
    (!kept.is_empty()).then_some(Warning::Thinned { limit, kept, interval: axis.interval })
}
