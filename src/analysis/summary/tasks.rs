//! The weights of processes and threads.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::measurement::{Measurement, heaviest_first};
use crate::model::{GroupKey, ThreadId};
use crate::settings::Tracks;
use crate::store::Sum;

/// A process, or a thread, which also has a `tid`. The kernel calls either a task.
#[derive(Serialize)]
pub struct TaskRow {
    pub name: String,
    pub pid: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<i32>,
    /// The label of its recording, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording: Option<String>,
    pub samples: u64,
    pub weight: u64,
    /// The part of `weight` that the screen ranks: not that of the idle task or of threads that
    /// only sleep.
    #[serde(skip)]
    pub ranked_weight: u64,
    /// How many threads the row adds up. If there are several, the ids are those of the first.
    #[serde(skip)]
    pub members: usize,
}

/// The processes, and the threads as `--tracks` groups them.
pub fn tasks(
    measurement: &Measurement<'_>,
    is_ranked: impl Fn(ThreadId) -> bool,
) -> (Vec<TaskRow>, Vec<TaskRow>) {
    let recording = measurement.recording;
    let sums = sums_by_name(measurement);
    let grouped = |tracks: Tracks, is_process: bool| {
        let mut groups = BTreeMap::<_, (Vec<ThreadId>, Option<&str>, Sum, u64)>::new();
        for (&(thread, former), &sum) in &sums {
            let former = former.filter(|_| tracks != Tracks::All);
            let key = match former {
                Some(name) if tracks == Tracks::Name => {
                    (GroupKey::Name(recording.capture_of(thread), name.into()), None)
                }
                _ => (GroupKey::of(recording, tracks, thread), former),
            };
            let (members, name, all, ranked) = groups.entry(key).or_default();
            *name = name.or(former);
            members.push(thread);
            all.add(sum);
            *ranked = ranked.saturating_add(if is_ranked(thread) { sum.weight } else { 0 });
        }
        let tasks = groups.into_values().map(|(members, former, sum, ranked_weight)| TaskRow {
            name: match (former, is_process) {
                (Some(name), true) => recording.labelled(members[0], name.into()),
                (Some(name), false) => name.into(),
                (None, true) => recording.process_name(members[0]),
                (None, false) => GroupKey::name(recording, tracks, &members),
            },
            pid: recording.threads.process(members[0]).pid,
            tid: (!is_process).then(|| recording.threads.get(members[0]).tid()),
            recording: recording.capture_label(recording.capture_of(members[0])).map(String::from),
            samples: sum.count,
            weight: sum.weight,
            ranked_weight,
            members: members.len(),
        });
        heaviest_first(tasks, |task| (task.weight, 0))
    };
    (grouped(Tracks::Process, true), grouped(measurement.settings.tracks, false))
}

/// The sum of each thread, and apart from it those of a process under its former names, as before
/// an `exec`. A name with under 1% in all stays with the last one: every new process bears its
/// parent's for a moment.
fn sums_by_name<'a>(measurement: &Measurement<'a>) -> BTreeMap<(ThreadId, Option<&'a str>), Sum> {
    let threads = &measurement.recording.threads;
    let parts = || {
        measurement.totals.threads(&measurement.measure).map(|((thread, number), sum)| {
            let former = threads.get(thread).former_names.get(number);
            let is_main = threads.process(thread).main == Some(thread);
            (thread, former.filter(|_| is_main).map(|(name, _)| name.as_str()), sum)
        })
    };
    let mut weights = BTreeMap::<_, u128>::new();
    parts().for_each(|(_, name, sum)| *weights.entry(name).or_default() += u128::from(sum.weight));
    let least = weights.values().sum::<u128>().div_ceil(100);
    let mut sums = BTreeMap::<_, Sum>::new();
    for (thread, former, sum) in parts() {
        sums.entry((thread, former.filter(|_| weights[&former] >= least))).or_default().add(sum);
    }
    sums
}
