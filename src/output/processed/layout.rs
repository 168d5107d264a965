//! Which tracks the viewer shows and selects when it opens a profile.

use std::cmp::Reverse;

use crate::timeline::{MOST_VISIBLE, Timeline, Track, TrackKind};

/// A track starts hidden if the heaviest one has this many times its weight.
const HIDDEN_RATIO: u128 = 100;

pub struct TrackLayout<'t> {
    /// The visible tracks come first, because the viewer does not renumber them when it leaves the
    /// hidden ones out of an upload. Within each group, the heaviest is first.
    pub tracks: Vec<&'t Track>,
    pub visible_count: usize,
    /// An index into `tracks`.
    pub selected: usize,
    /// The weight of all main tracks.
    pub total_weight: u128,
}

struct RankedTrack<'t> {
    track: &'t Track,
    weight: u128,
    interest: u128,
    is_visible: bool,
}

impl<'t> TrackLayout<'t> {
    pub fn new(timeline: &'t Timeline<'_>) -> Self {
        let mut ranked: Vec<_> = (timeline.tracks.iter())
            .map(|track| {
                let weight = timeline.data.total_weight(track.kind, &track.threads);
                let interest = interest(timeline, track).unwrap_or(weight);
                RankedTrack { track, weight, interest, is_visible: false }
            })
            .collect();
        let is_main = |ranked: &RankedTrack<'_>| ranked.track.kind == TrackKind::Main;
        let is_real = |ranked: &RankedTrack<'_>| is_main(ranked) && !ranked.track.is_total;
        let weights = || ranked.iter().filter(|it| is_real(it)).map(|it| it.weight);
        let (heaviest, total_weight) = (weights().max().unwrap_or(0), weights().sum());

        ranked.sort_by_key(|it| Reverse((is_main(it), it.track.is_total, it.interest, it.weight)));
        let first = ranked.iter().position(|it| is_real(it) || timeline.opens_on_total);
        let selected_track = ranked[first.unwrap_or(0)].track;
        let is_selected = |track: &Track| std::ptr::eq(track, selected_track);
        let notable = ranked.iter_mut().filter(|it| {
            is_selected(it.track) || (is_main(it) && it.weight >= heaviest.div_ceil(HIDDEN_RATIO))
        });
        let mut visible_count = 0;
        for ranked in notable.take(MOST_VISIBLE) {
            ranked.is_visible = true;
            visible_count += 1;
        }

        ranked.sort_by_key(|it| Reverse((it.is_visible, is_main(it), it.weight)));
        let tracks: Vec<_> = ranked.into_iter().map(|it| it.track).collect();
        let selected = tracks.iter().position(|track| is_selected(track)).unwrap_or(0);
        Self { tracks, visible_count, selected, total_weight }
    }
}

/// How likely a track is to be what the user looks for, if its weight does not tell.
///
/// Where waits have weight, the heaviest thread is one that sleeps throughout, such as a database's
/// background writer. The threads that serve requests are those that both work and wait often.
fn interest(timeline: &Timeline<'_>, track: &Track) -> Option<u128> {
    let data = &timeline.data;
    if track.kind != TrackKind::Main
        || data.event().is_some() && !data.measure.weight.includes_waits()
    {
        return None;
    }
    let (mut cpu_samples, mut waits) = (0, 0);
    for &thread in &track.threads {
        let of_cpu = data.series(thread).filter(|it| data.event_of(it).kind.measures_cpu_time());
        cpu_samples += of_cpu.map(|series| u128::from(series.sample_count)).sum::<u128>();
        waits += data.waits(thread).count() as u128;
    }
    // Under `--weight wall`, a thread that never waits still has a call tree.
    let least_waits = if data.measure.weight.is_waits_only() { 0 } else { 1 };
    Some(cpu_samples.max(1) * waits.max(least_waits))
}
