//! Selects records as `perf script`'s options of the same names do.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::record::SampleId;
use crate::text::{printable, seconds, some_of};

/// Without any range, everything is included.
#[derive(Clone, Debug, Default)]
pub struct Ranges(pub Vec<RangeInclusive<u64>>);

impl Ranges {
    fn admit(&self, value: Option<u64>) -> bool {
        self.0.is_empty()
            || value.is_some_and(|value| self.0.iter().any(|range| range.contains(&value)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub pids: Ranges,
    pub tids: Ranges,
    pub cpus: Ranges,
    pub comms: Vec<Vec<u8>>,
    /// Nanoseconds on perf's clock.
    pub times: Ranges,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        [&self.pids, &self.tids, &self.cpus, &self.times].iter().all(|ranges| ranges.0.is_empty())
            && self.comms.is_empty()
    }

    /// Every test but that of the time.
    pub fn admits_source(&self, sample_id: SampleId, comm: &[u8]) -> bool {
        let id = |id: Option<i32>| u64::try_from(id?).ok();
        self.pids.admit(id(sample_id.pid))
            && self.tids.admit(id(sample_id.tid))
            && self.cpus.admit(sample_id.cpu.map(u64::from))
            && (self.comms.is_empty() || self.comms.iter().any(|wanted| wanted == comm))
    }

    pub fn admits_time(&self, time: Option<u64>) -> bool {
        self.times.admit(time)
    }

    /// The parts of `start..=end` that lie in the chosen times.
    pub fn clip(&self, start: u64, end: u64) -> impl Iterator<Item = (u64, u64)> {
        let whole = self.times.0.is_empty().then_some((start, end));
        let parts = self
            .times
            .0
            .iter()
            .map(move |range| (start.max(*range.start()), end.min(*range.end())));
        parts.filter(|(start, end)| start < end).chain(whole)
    }
}

/// A sample of what was filtered out, for when nothing else is left.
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
            (!filter.times.0.is_empty(), list("times", times.into_iter(), "add `-F +time`")),
        ];
        let asked: Vec<_> = parts.into_iter().filter(|part| part.0).map(|part| part.1).collect();
        asked.join("; ")
    }
}
