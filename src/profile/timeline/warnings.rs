//! Where the viewer's picture needs a word of caution.

use foldhash::HashMap;

use super::tracks::Shows;
use super::{Grouping, Timeline, is_untimed};
use crate::profile::FunctionId;
use crate::text::{duration, printable, some_of};

/// The viewer shows 15 tracks at first, and lists the rest in one menu.
const MANY_TRACKS: usize = 100;

impl Timeline<'_> {
    pub fn warnings(&self) -> Vec<String> {
        let recording = self.recording;
        let mut warnings = recording.advice(&self.choice);
        warnings.extend(
            recording.describe_choice(&self.choice, "shown as markers", |id| self.is_marked(id)),
        );
        if self.event().is_some_and(is_untimed) {
            warnings.push(
                "the text has no times, so the timeline shows only the order of the samples. \
                 Record with `-T` and print with `-F +time`"
                    .into(),
            );
        }
        if let Some(percent @ 10..) = self.misplaced_percent() {
            warnings.push(format!(
                "periods vary, and the viewer counts every sample alike: {percent}% of the weight is \
                 shown on the wrong function. `perf-gecko report` weighs samples by period"
            ));
        }
        if self.wait_factor > 1 && !recording.settings.plain {
            warnings.push(format!(
                "waits are thinned by {0}: one wait sample stands for {0} CPU samples, or {1}. \
                 The `Off CPU` markers are exact; `--time` or `--tid` leaves fewer waits",
                self.wait_factor,
                duration(self.interval.saturating_mul(self.wait_factor))
            ));
        }
        warnings.extend(self.describe_thinning());
        let thread_tracks =
            self.tracks.iter().filter(|track| track.shows == Shows::Threads).count();
        if thread_tracks > MANY_TRACKS && recording.settings.grouping == Grouping::Thread {
            warnings.push(format!(
                "{thread_tracks} threads make as many tracks. `--tracks name` or `--tracks process` merges them"
            ));
        }
        warnings
    }

    fn describe_thinning(&self) -> Option<String> {
        let limit = self.recording.settings.max_samples?;
        let events = self.recording.events.counted().filter_map(|(id, event)| {
            let family = self.family(event)?;
            let has_samples = self.choice.has(id) || event.tally.has_frames || !event.has_markers;
            let factor =
                family.markers.factor().max(if has_samples { family.samples.factor() } else { 1 });
            (factor > 1).then(|| {
                format!("1 in {factor} of {} ({})", printable(event.title()), event.tally.count)
            })
        });
        let waits = (self.rows.wait_quota.bar > 0).then(|| {
            format!("a share of the waits under {}", duration(self.rows.wait_quota.factor()))
        });
        let notices = (self.rows.notice_quota.bar > 0).then(|| {
            format!("1 in {} of the markers for lost data", self.rows.notice_quota.factor())
        });
        let kept = some_of(events.chain(waits).chain(notices));
        (!kept.is_empty()).then(|| {
            format!(
                "thinned evenly for `--max-samples {limit}`: kept {kept}. The interval is {}",
                duration(self.interval)
            )
        })
    }

    /// How much would have to move between leaf functions to turn shares of samples into shares
    /// of periods.
    fn misplaced_percent(&self) -> Option<u32> {
        let event = self.event().filter(|event| !event.is_wait_time && !event.tally.is_trace)?;
        event.tally.periods.filter(|(least, greatest)| least != greatest)?;
        let mut leaves = HashMap::<FunctionId, (u128, u128)>::default();
        let (mut count, mut weight) = (0, 0);
        let chosen = self.rows.series.iter().filter(|series| self.choice.has(series.event));
        for row in chosen.flat_map(|series| &series.rows) {
            let leaf =
                leaves.entry(self.recording.stacks.leaf_frame(row.stack).function).or_default();
            *leaf = (leaf.0 + 1, leaf.1 + u128::from(row.period));
            (count, weight) = (count + 1, weight + u128::from(row.period));
        }
        let millionths = |part: u128, whole: u128| part * 1_000_000 / whole.max(1);
        let moved = leaves
            .values()
            .map(|leaf| millionths(leaf.0, count).saturating_sub(millionths(leaf.1, weight)));
        Some((moved.sum::<u128>() / 10_000) as u32)
    }
}
