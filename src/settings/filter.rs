//! Selects records as `perf script`'s options of the same names do.

use std::ops::RangeInclusive;

use crate::record::SampleId;

/// The values that pass a filter. Without any range, every value does.
#[derive(Clone, Debug, Default)]
pub struct Ranges(pub Vec<RangeInclusive<u64>>);

impl Ranges {
    fn admit(&self, value: Option<u64>) -> bool {
        self.0.is_empty()
            || value.is_some_and(|value| self.0.iter().any(|range| range.contains(&value)))
    }
}

/// `--pid`, `--tid`, `--cpu`, `--comms` and `--time`.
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

    /// Whether a record passes every test but that of the time.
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
