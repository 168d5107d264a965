//! Whether a local file can be the one that ran, where the recording has no build-id for it.

use std::time::{Duration, SystemTime};

use rustix::time::{ClockId, clock_gettime};

use super::problem::FileProblem;

/// perf's clock and the monotonic one both count from boot, but differ by less than this,
const CLOCK_OFFSET: Duration = Duration::from_millis(500);

/// and by one part in this many.
const CLOCK_DRIFT: u64 = 10_000;

/// Where and when the code ran.
#[derive(Default)]
pub struct Provenance {
    /// When the perf.data was last written. A pipe has no such time, and a copy has a later one.
    pub written_at: Option<SystemTime>,
    /// The time of the sample at hand, on perf's clock.
    pub sample_time: Option<u64>,
    pub is_from_other_host: bool,
}

impl Provenance {
    pub fn set_host(&mut self, host: &[u8]) {
        self.is_from_other_host = rustix::system::uname().nodename().to_bytes() != host;
    }

    /// Fails unless a file that was last changed at `modified` can be the one that ran.
    pub fn check(&self, modified: SystemTime) -> Result<(), FileProblem> {
        let is_newer = |time: Option<SystemTime>| time.is_some_and(|time| modified > time);
        match () {
            () if self.is_from_other_host => Err(FileProblem::Unverified),
            () if is_newer(self.written_at) => Err(FileProblem::Rebuilt),
            () if is_newer(self.sample_time.and_then(latest_date)) => Err(FileProblem::Unverified),
            () => Ok(()),
        }
    }
}

/// The latest date at which perf's clock can have shown `time` on this machine.
fn latest_date(time: u64) -> Option<SystemTime> {
    let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).ok()?;
    let since_boot = Duration::from_nanos(time.saturating_add(time / CLOCK_DRIFT)) + CLOCK_OFFSET;
    SystemTime::now().checked_sub(uptime)?.checked_add(since_boot)
}
