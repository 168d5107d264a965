//! Puts the times of all captures on one clock.

use foldhash::HashMap;

use crate::model::{CaptureId, Recording};

/// Where a header has a reference time, the shared clock is Unix time. Otherwise it is the clock of
/// the first capture.
#[derive(Default)]
pub struct Clock {
    /// What is added to a Unix time.
    unix_offset: Option<i128>,
    /// What is added to the times of each host that was met.
    host_offsets: HashMap<Vec<u8>, i128>,
    /// The latest host, with its capture. Under `--redact` the header does not keep it.
    host: Option<(CaptureId, Vec<u8>)>,
}

impl Clock {
    pub fn set_host(&mut self, capture: CaptureId, host: &[u8]) {
        self.host = Some((capture, host.into()));
    }

    /// Settles the offset of the current capture, whose first time is `first`.
    pub fn align(&mut self, recording: &mut Recording, first: u64) -> i128 {
        let capture = recording.current_capture();
        let host = self.host.take().filter(|(owner, _)| *owner == capture).map(|(_, host)| host);
        let to_unix = recording.capture(capture).header.unix_offset();
        let by_reference = to_unix.zip(self.unix_offset).map(|(to_unix, offset)| to_unix + offset);
        let by_host = host.as_ref().and_then(|host| self.host_offsets.get(host).copied());
        let offset = match (by_reference.or(by_host), recording.start_time) {
            (Some(offset), _) => offset,
            (None, None) => to_unix.unwrap_or(0),
            (None, Some(origin)) => {
                recording.counts.unaligned_captures.push(capture);
                i128::from(origin) - i128::from(first)
            }
        };
        self.unix_offset = self.unix_offset.or(to_unix.map(|to_unix| offset - to_unix));
        self.host_offsets.extend(host.map(|host| (host, offset)));
        let start = shift(first, offset);
        if start < *recording.start_time.get_or_insert(start) {
            recording.counts.early_capture.get_or_insert(capture);
        }
        recording.current_capture_mut().clock_offset = Some(offset);
        offset
    }
}

pub fn shift(time: u64, offset: i128) -> u64 {
    (i128::from(time) + offset).clamp(0, u64::MAX.into()) as u64
}

/// A record's time, unless it is the false one that `perf record --off-cpu` gives its totals.
pub fn real_time(printed: Option<u64>) -> Option<u64> {
    /// perf's constant, cut to microseconds as it is printed. Further totals come after it.
    const OFF_CPU_TIMESTAMP: u64 = (u64::MAX << 32) / 1000 * 1000;
    printed.filter(|&time| time < OFF_CPU_TIMESTAMP)
}
