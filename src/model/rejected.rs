//! What the filter left out, so that an empty result can say what there was to choose from.

use std::collections::BTreeSet;

use crate::record::SampleId;
use crate::settings::Filter;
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
        self.pids.extend(sample_id.pid.filter(|_| self.pids.len() < Self::LIMIT));
        self.tids.extend(sample_id.tid.filter(|_| self.tids.len() < Self::LIMIT));
        self.cpus.extend(sample_id.cpu.filter(|_| self.cpus.len() < Self::LIMIT));
        if self.comms.len() < Self::LIMIT && !self.comms.contains(comm) {
            self.comms.insert(comm.into());
        }
    }

    /// What there is, for each thing that `filter` asks about.
    pub fn describe(&self, filter: &Filter) -> String {
        fn list<T: ToString>(name: &str, items: impl Iterator<Item = T>, mend: &str) -> String {
            match some_of(items.map(|item| item.to_string())) {
                none if none.is_empty() => format!("no {name} ({mend})"),
                some => format!("{name} {some}"),
            }
        }
        let times =
            self.times.map(|(first, last)| format!("{} to {}", seconds(first), seconds(last)));
        let parts = [
            (!filter.pids.0.is_empty(), list("pids", self.pids.iter(), "add `-F +pid`")),
            (!filter.tids.0.is_empty(), list("tids", self.tids.iter(), "add `-F +tid`")),
            (
                !filter.cpus.0.is_empty(),
                list("CPUs", self.cpus.iter(), "record with `--sample-cpu`"),
            ),
            (
                !filter.comms.is_empty(),
                list("comms", self.comms.iter().map(printable), "add `-F +comm`"),
            ),
            (!filter.times.is_empty(), list("times", times.into_iter(), "add `-F +time`")),
        ];
        let asked: Vec<_> = parts.into_iter().filter(|part| part.0).map(|part| part.1).collect();
        asked.join("; ")
    }
}
