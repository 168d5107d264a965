//! Which tracks there are, and which threads each one shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::axis::TimeAxis;
use super::content::Content;
use crate::model::{EventId, GroupKey, StackId, ThreadId};
use crate::record::EventKind;
use crate::settings::Tracks;
use crate::store::Series;

/// What a track shows of its threads.
#[derive(Clone, Copy, PartialEq)]
pub enum TrackKind {
    /// The measured event's samples, and all markers.
    Main,
    /// The call tree of another event.
    Event(EventId),
    /// The waits, where they cannot share a call tree with the measured event's samples.
    Waits,
}

/// One row of the viewer's timeline: one or more threads.
#[derive(Clone)]
pub struct Track {
    pub kind: TrackKind,
    /// The name of its thread, or of its group of threads.
    pub name: String,
    pub process_name: String,
    pub pid: i32,
    /// How many earlier processes had this pid.
    pub pid_reuse: u32,
    pub tid: i32,
    /// Whether it is the main thread of its process.
    pub is_main: bool,
    pub start: u64,
    /// `None` if one of its threads outlives the recording.
    pub end: Option<u64>,
    pub threads: Vec<ThreadId>,
}

/// The main tracks, and after them those for other events and for waits.
pub fn lay_out(content: &Content<'_>, axis: &TimeAxis) -> Vec<Track> {
    let mut groups = groups(content);
    if !content.event().is_some_and(|event| event.kind.measures_cpu_time() && event.stats.has_times)
    {
        // Where no track claims CPU time, the viewer opens the first.
        groups.sort_by_cached_key(|group| Reverse(measured_sample_count(content, group)));
    }
    let reuses = content.recording.threads.pid_reuses();
    let main: Vec<_> =
        groups.into_iter().map(|group| main_track(content, axis, &reuses, group)).collect();
    let extra: Vec<_> = main.iter().flat_map(|track| extra_tracks(content, track)).collect();
    [main, extra].concat()
}

fn measured_sample_count(content: &Content<'_>, threads: &[ThreadId]) -> u64 {
    let series = threads.iter().flat_map(|&thread| content.series(thread));
    series
        .filter(|series| content.measure.has_event(series.event))
        .map(|series| series.sample_count)
        .sum()
}

fn has_content(content: &Content<'_>, thread: ThreadId) -> bool {
    let is_visible = |series: &Series| {
        // A thread whose samples were all thinned away still has its CPU time.
        let has_cpu_time = !content.settings.plain
            && content.measure.has_event(series.event)
            && content.event_of(series).kind.measures_cpu_time();
        has_cpu_time
            || series.rows(content.shows_dropped(series)).next().is_some()
            || series.has_markers()
    };
    content.series(thread).any(is_visible)
        || content.waits(thread).next().is_some()
        || content.wait_time_of(thread) > 0 && !content.settings.plain
        || content.rows.threads.get(thread).is_some_and(|rows| !rows.losses.is_empty())
}

fn groups(content: &Content<'_>) -> Vec<Vec<ThreadId>> {
    let (mut groups, mut indices) = (Vec::<Vec<ThreadId>>::new(), HashMap::default());
    for (thread, _) in
        content.rows.threads.iter().filter(|&(thread, _)| has_content(content, thread))
    {
        let key = GroupKey::of(content.recording, content.settings.tracks, thread);
        let index = *indices.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(thread);
    }
    if groups.is_empty() {
        // Thinning may have left nothing, and the viewer refuses a profile without threads.
        groups.extend(content.rows.threads.iter().last().map(|(thread, _)| vec![thread]));
    }
    groups
}

fn main_track(
    content: &Content<'_>,
    axis: &TimeAxis,
    reuses: &[u32],
    members: Vec<ThreadId>,
) -> Track {
    let (recording, threads) = (content.recording, &content.recording.threads);
    let all = || members.iter().map(|&member| threads.get(member));
    let (first, process) = (threads.get(members[0]), threads.process(members[0]));
    let grouping = content.settings.tracks;
    let name = GroupKey::name(recording, grouping, &members);
    let is_whole = matches!(grouping, Tracks::Process | Tracks::All);
    let (tid, is_main) = if is_whole {
        (process.pid, true)
    } else {
        (first.tid(), process.main == Some(members[0]))
    };
    let process_name = match grouping {
        Tracks::All if all().any(|thread| thread.process != first.process) => {
            "All processes".into()
        }
        Tracks::Name if is_main => recording.labelled(members[0], name.clone()),
        _ => recording.process_name(members[0]),
    };
    let start = all().map(|thread| thread.start_time.unwrap_or(0)).min().unwrap_or(0);
    let exit = all().try_fold(0, |latest, thread| Some(thread.exit_time?.max(latest)));
    Track {
        kind: TrackKind::Main,
        name,
        process_name,
        pid: process.pid,
        pid_reuse: reuses[first.process.index()],
        tid,
        is_main,
        start: axis.since_start(start).min(axis.end),
        end: exit.map(|exit| axis.since_start(exit)).filter(|&exit| exit <= axis.end),
        threads: members,
    }
}

/// A track for each other event that has stacks, and one for waits that have no place on `main`.
fn extra_tracks(content: &Content<'_>, main: &Track) -> Vec<Track> {
    if content.settings.plain {
        return Vec::new();
    }
    let mut members = BTreeMap::<EventId, Vec<ThreadId>>::new();
    for &thread in &main.threads {
        for series in content.series(thread).filter(|series| has_own_call_tree(content, series)) {
            members.entry(series.event).or_default().push(thread);
        }
    }
    let extra = |kind, threads| Track {
        kind,
        name: main.name.clone(),
        process_name: main.process_name.clone(),
        is_main: false,
        threads,
        ..*main
    };
    let events =
        members.into_iter().map(|(event, threads)| extra(TrackKind::Event(event), threads));
    let has_waits = main.threads.iter().any(|&thread| content.wait_time_of(thread) > 0);
    let waits = (has_waits && !content.waits_join_samples())
        .then(|| extra(TrackKind::Waits, main.threads.clone()));
    events.chain(waits).collect()
}

fn has_own_call_tree(content: &Content<'_>, series: &Series) -> bool {
    let event = content.event_of(series);
    !content.measure.has_event(series.event)
        && event.stats.has_frames
        && event.kind != EventKind::OffCpuTime
        && series.rows(content.shows_dropped(series)).any(|row| row.stack != StackId::EMPTY)
}
