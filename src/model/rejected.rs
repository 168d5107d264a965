//! What the filter left out, so that an empty result can say what there was to choose from.

use std::collections::BTreeSet;

use crate::filter::Filter;
use crate::record::SampleId;
use crate::text::{printable, seconds, some_of};

/// The number of rejected samples, and some of their ids and names.
#[derive(Default)]
pub struct Rejected {
    pub count: u64,
    pids: BTreeSet<i32>,
    tids: BTreeSet<i32>,
    cpus: BTreeSet<u32>,
    comms: BTreeSet<Vec<u8>>,
    times: Option<(u64, u64)>,
}

impl Rejected {
    /// The most values that are remembered of each kind.
    const LIMIT: usize = 1000;

    pub fn add(&mut self, sample_id: SampleId, comm: &[u8]) {
        self.count += 1;
        if let Some(time) = sample_id.time {
            self.times = Some(self.times.map_or((time, time), |(a, b)| (a.min(time), b.max(time))));
        }
        if self.pids.len() < Self::LIMIT {
            self.pids.extend(sample_id.pid);
        }
        if self.tids.len() < Self::LIMIT {
            self.tids.extend(sample_id.tid);
        }
        if self.cpus.len() < Self::LIMIT {
            self.cpus.extend(sample_id.cpu);
        }
        if self.comms.len() < Self::LIMIT && !self.comms.contains(comm) {
            self.comms.insert(comm.into());
        }
    }

    /// Lists the values that the input has for each option that was given: `pids 7, 8; CPUs 0, 1`.
    pub fn describe(&self, filter: &Filter) -> String {
        fn list<T: ToString>(name: &str, items: impl Iterator<Item = T>, mend: &str) -> String {
            match some_of(items.map(|item| item.to_string())) {
                none if none.is_empty() => format!("no {name} ({mend})"),
                some => format!("{name} {some}"),
            }
        }
        let times =
            self.times.map(|(first, last)| format!("{} to {}", seconds(first), seconds(last)));
        let mut asked = Vec::new();
        if !filter.pids.0.is_empty() {
            asked.push(list("pids", self.pids.iter(), "add `-F +pid`"));
        }
        if !filter.tids.0.is_empty() {
            asked.push(list("tids", self.tids.iter(), "add `-F +tid`"));
        }
        if !filter.cpus.0.is_empty() {
            asked.push(list("CPUs", self.cpus.iter(), "record with `--sample-cpu`"));
        }
        if !filter.comms.is_empty() {
            asked.push(list("comms", self.comms.iter().map(printable), "add `-F +comm`"));
        }
        if !filter.times.is_empty() {
            asked.push(list("times", times.into_iter(), "add `-F +time`"));
        }
        asked.join("; ")
    }
}
