//! Which tracks there are, and which threads each one shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::axis::TimeAxis;
use super::profile_data::{ProfileData, TrackKind};
use crate::model::{EventId, GroupKey, StackId, ThreadId};
use crate::record::EventKind;
use crate::settings::Tracks;
use crate::store::Series;

/// The viewer shows this many tracks at first, and lists the rest in one menu.
pub const MOST_VISIBLE: usize = 15;

/// Nobody looks through more tracks than this.
pub const MANY_TRACKS: usize = 100;

/// One row of the viewer's timeline: one or more threads.
#[derive(Clone, Default)]
pub struct Track {
    pub kind: TrackKind,
    /// The name of its thread or group of threads, after that of its event: `page-faults [app]`.
    pub name: String,
    pub process_name: String,
    pub pid: i32,
    /// How many earlier processes had this pid.
    pub pid_reuse: u32,
    pub tid: i32,
    /// Whether it is the main thread of its process.
    pub is_main: bool,
    /// Whether it merges all other tracks of its kind. It then has no markers.
    pub is_total: bool,
    pub start: u64,
    /// `None` if one of its threads outlives the recording.
    pub end: Option<u64>,
    pub threads: Vec<ThreadId>,
}

impl Track {
    /// The main thread of a process that does not exist.
    pub fn made_up(name: &str, pid: i32) -> Self {
        let (name, process_name) = (name.into(), name.into());
        Self { name, process_name, pid, tid: pid, is_main: true, ..Self::default() }
    }

    /// `8`, or `8.1` for the second process that had pid 8, which would otherwise get no track.
    pub fn process_id(&self) -> String {
        match self.pid_reuse {
            0 => self.pid.to_string(),
            reuse => format!("{}.{reuse}", self.pid),
        }
    }

    /// Equal for the tracks of one process.
    pub fn process(&self) -> (i32, u32) {
        (self.pid, self.pid_reuse)
    }
}

/// The main tracks, and after them those for other events and for waits.
pub fn lay_out(data: &ProfileData<'_>, axis: &TimeAxis) -> Vec<Track> {
    let mut groups = groups(data);
    if !data.event().is_some_and(|event| event.kind.measures_cpu_time() && event.stats.has_times) {
        // The viewer opens a Gecko profile on the track with the most CPU time, or else on the first.
        groups.sort_by_cached_key(|group| {
            let series = group.iter().flat_map(|&it| data.shown_series(TrackKind::Main, it));
            Reverse(match data.weights_vary(TrackKind::Main) {
                true => data.total_weight(TrackKind::Main, group),
                false => series.map(|series| u128::from(series.sample_count)).sum(),
            })
        });
    }
    let reuses = data.recording.threads.pid_reuses();
    let main: Vec<_> =
        groups.into_iter().map(|group| main_track(data, axis, &reuses, group)).collect();
    let extra: Vec<_> = main.iter().flat_map(|track| extra_tracks(data, track)).collect();
    [main, extra].concat()
}

/// Whether there are many main tracks, and the hidden ones have over a tenth of the weight. That is
/// so in a build, where none of a thousand processes has much, but not in a server with idle threads.
pub fn are_too_many(data: &ProfileData<'_>, tracks: &[Track]) -> bool {
    let main = tracks.iter().filter(|track| track.kind == TrackKind::Main);
    let mut weights: Vec<_> =
        main.map(|track| data.total_weight(track.kind, &track.threads)).collect();
    weights.sort_unstable_by_key(|&weight| Reverse(weight));
    weights.len() > MANY_TRACKS
        && weights[MOST_VISIBLE..].iter().sum::<u128>() > weights.iter().sum::<u128>() / 10
}

/// A track that merges all `tracks` of `kind`. It belongs to no real process.
pub fn total(data: &ProfileData<'_>, tracks: &[Track], kind: TrackKind) -> Track {
    let of_kind = tracks.iter().filter(|track| track.kind == kind);
    Track {
        kind,
        name: name(data, kind, "All threads"),
        is_main: kind == TrackKind::Main,
        is_total: true,
        threads: of_kind.flat_map(|track| &track.threads).copied().collect(),
        ..Track::made_up("All threads", i32::MAX)
    }
}

/// The viewer cuts a name off after 18 characters, so what sets a track apart comes first.
fn name(data: &ProfileData<'_>, kind: TrackKind, threads: &str) -> String {
    match kind {
        TrackKind::Main => threads.into(),
        TrackKind::Event(id) => {
            format!("{} [{threads}]", data.recording.events.get(id).short_name())
        }
        TrackKind::Waits => format!("Off CPU [{threads}]"),
    }
}

fn has_anything_to_show(data: &ProfileData<'_>, thread: ThreadId) -> bool {
    let is_visible = |series: &Series| {
        // A thread whose samples were all thinned away still has its CPU time.
        let has_cpu_time = !data.settings.plain
            && data.measure.has_event(series.event)
            && data.event_of(series).kind.measures_cpu_time();
        has_cpu_time
            || series.rows(data.shows_dropped(series)).next().is_some()
            || series.has_markers()
    };
    data.series(thread).any(is_visible)
        || data.waits(thread).next().is_some()
        || data.wait_time_of(thread) > 0 && !data.settings.plain
        || data.rows.threads.get(thread).is_some_and(|rows| !rows.losses.is_empty())
}

/// The threads of each main track, as `--tracks` groups them.
fn groups(data: &ProfileData<'_>) -> Vec<Vec<ThreadId>> {
    let (mut groups, mut indices) = (Vec::<Vec<ThreadId>>::new(), HashMap::default());
    for (thread, _) in
        data.rows.threads.iter().filter(|&(thread, _)| has_anything_to_show(data, thread))
    {
        let key = GroupKey::of(data.recording, data.grouping, thread);
        let index = *indices.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(thread);
    }
    if groups.is_empty() {
        // Thinning may have left nothing, and the viewer refuses a profile without threads.
        groups.extend(data.rows.threads.iter().last().map(|(thread, _)| vec![thread]));
    }
    groups
}

/// `reuses` has the `pid_reuse` of each process.
fn main_track(
    data: &ProfileData<'_>,
    axis: &TimeAxis,
    reuses: &[u32],
    members: Vec<ThreadId>,
) -> Track {
    let (recording, threads) = (data.recording, &data.recording.threads);
    let all = || members.iter().map(|&member| threads.get(member));
    let (first, process) = (threads.get(members[0]), threads.process(members[0]));
    let grouping = data.grouping;
    let mut name = GroupKey::name(recording, grouping, &members);
    let is_whole_process = matches!(grouping, Tracks::Process | Tracks::All);
    let (tid, is_main) = if is_whole_process {
        (process.pid, true)
    } else {
        (first.tid(), process.main == Some(members[0]))
    };
    let mut process_name = match grouping {
        Tracks::All if all().any(|thread| thread.process != first.process) => {
            "All processes".into()
        }
        Tracks::Name if is_main => recording.labelled(members[0], name.clone()),
        _ => recording.process_name(members[0]),
    };
    if let (true, &[thread]) = (is_main && !data.settings.plain, &members[..])
        && let Some(former) = main_former_name(data, thread)
    {
        name = format!("{former} → {name}");
        process_name = recording.labelled(thread, name.clone());
    }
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
        is_total: false,
        start: axis.since_start(start).min(axis.end),
        end: exit.map(|exit| axis.since_start(exit)).filter(|&exit| exit <= axis.end),
        threads: members,
    }
}

/// The name under which `thread` had the most weight, unless that is its last. A script may do
/// all the work, and then `exec` a program that does next to none.
fn main_former_name<'a>(data: &ProfileData<'a>, thread: ThreadId) -> Option<&'a str> {
    let names = &data.recording.threads.get(thread).former_names;
    names.first()?;
    let mut weights = vec![0; names.len() + 1];
    for series in data.shown_series(TrackKind::Main, thread) {
        for row in series.rows(true) {
            weights[names.partition_point(|&(_, until)| until <= row.time)] +=
                u128::from(row.weight);
        }
    }
    let heaviest = (0..weights.len()).max_by_key(|&index| weights[index])?;
    names.get(heaviest).map(|(name, _)| name.as_str())
}

/// A track for each other event that has stacks, and one for the waits if they cannot join `main`.
fn extra_tracks(data: &ProfileData<'_>, main: &Track) -> Vec<Track> {
    if data.settings.plain {
        return Vec::new();
    }
    let mut members = BTreeMap::<EventId, Vec<ThreadId>>::new();
    for &thread in &main.threads {
        for series in data.series(thread).filter(|series| has_own_call_tree(data, series)) {
            members.entry(series.event).or_default().push(thread);
        }
    }
    let extra = |kind, threads| Track {
        kind,
        name: name(data, kind, &main.name),
        process_name: main.process_name.clone(),
        is_main: false,
        threads,
        ..*main
    };
    let mut tracks: Vec<_> = members
        .into_iter()
        .map(|(event, threads)| extra(TrackKind::Event(event), threads))
        .collect();
    let has_waits = main.threads.iter().any(|&thread| data.wait_time_of(thread) > 0);
    if has_waits && data.kind_with_waits == TrackKind::Waits {
        tracks.push(extra(TrackKind::Waits, main.threads.clone()));
    }
    tracks
}

fn has_own_call_tree(data: &ProfileData<'_>, series: &Series) -> bool {
    let event = data.event_of(series);
    // The stacks at the exits of calls are those of their enters, so one call tree is enough.
    let enter = event.paired_event.filter(|_| event.is_paired_exit());
    !data.measure.has_event(series.event)
        && enter.is_none_or(|enter| !data.recording.events.get(enter).stats.has_frames)
        && event.stats.has_frames
        && event.kind != EventKind::OffCpuTime
        && series.rows(data.shows_dropped(series)).any(|row| row.stack != StackId::EMPTY)
}
