//! The stalls that the collector found, with names in place of ids.

use serde::Serialize;

use crate::analysis::times::ShownTimes;
use crate::analysis::wakers::{Waker, function_names};
use crate::model::{Recording, Stall, ThreadId};

#[derive(Serialize)]
pub struct ReportedStall<'a> {
    pub start_ns: u64,
    pub end_ns: u64,
    pub threads: Vec<ThreadName>,
    /// Where they waited, root first.
    pub stack: Option<Vec<&'a str>>,
    pub waker: Option<Waker<'a>>,
    /// The value for `--time`.
    pub time: String,
    #[serde(skip)]
    pub stall: &'a Stall,
}

#[derive(Serialize)]
pub struct ThreadName {
    pub name: String,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
}

/// In order of time.
pub fn stalls(recording: &Recording, times: ShownTimes) -> Vec<ReportedStall<'_>> {
    let mut reported = Vec::new();
    for stall in &recording.stalls {
        let (start_ns, end_ns) = (times.of(stall.start), times.of(stall.end));
        reported.push(ReportedStall {
            start_ns,
            end_ns,
            threads: stall.threads.iter().map(|&id| ThreadName::new(recording, id)).collect(),
            stack: stall.wait.and_then(|wait| function_names(&recording.stacks, wait.stack)),
            waker: stall.wakeup.map(|wakeup| Waker::new(recording, wakeup)),
            time: times.time_option(start_ns, end_ns),
            stall,
        });
    }
    reported.sort_by_key(|stall| stall.start_ns);
    reported
}

impl ThreadName {
    pub fn new(recording: &Recording, id: ThreadId) -> Self {
        let thread = recording.threads.get(id);
        let name = recording.labelled(id, thread.name());
        if thread.has_real_ids() {
            Self { name, pid: Some(recording.threads.process(id).pid), tid: Some(thread.tid()) }
        } else {
            Self { name, pid: None, tid: None }
        }
    }
}
