//! The weights of processes and threads.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::measurement::Measurement;
use crate::analysis::sort::heaviest_first;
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
    let mut sums = BTreeMap::<ThreadId, Sum>::new();
    measurement
        .totals
        .threads(&measurement.measure)
        .for_each(|(thread, sum)| sums.entry(thread).or_default().add(sum));

    let grouped = |tracks: Tracks, is_process: bool| {
        let mut groups = BTreeMap::<GroupKey, (Vec<ThreadId>, Sum)>::new();
        for (&thread, &sum) in &sums {
            let (members, all) = groups.entry(GroupKey::of(recording, tracks, thread)).or_default();
            members.push(thread);
            all.add(sum);
        }
        let tasks = groups.into_values().map(|(members, sum)| TaskRow {
            name: if is_process {
                recording.process_name(members[0])
            } else {
                GroupKey::name(recording, tracks, &members)
            },
            pid: recording.threads.process(members[0]).pid,
            tid: (!is_process).then(|| recording.threads.get(members[0]).tid()),
            recording: recording.capture_label(recording.capture_of(members[0])).map(String::from),
            samples: sum.count,
            weight: sum.weight,
            ranked_weight: (members.iter().filter(|&&thread| is_ranked(thread)))
                .map(|thread| sums[thread].weight)
                .fold(0, u64::saturating_add),
            members: members.len(),
        });
        heaviest_first(tasks, |task| (task.weight, 0))
    };
    (grouped(Tracks::Process, true), grouped(measurement.settings.tracks, false))
}
