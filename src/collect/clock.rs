//! Puts the times of all captures on one shared clock.
//!
//! Each capture gets an offset, which is added to its times. Two captures can be lined up if both
//! headers have a reference time, which ties perf's clock to the time of day, or if both were timed
//! by the very same clock. Otherwise the later one is moved to start with the first.

use foldhash::HashMap;

use crate::model::{CaptureId, Recording};

/// A time in nanoseconds that no clock which counts from boot reaches: 2001, or 31 years of uptime.
const EARLIEST_UNIX_TIME: u64 = 1_000_000_000_000_000_000;

/// The shared clock. It is Unix time if the first capture has a reference time, and otherwise the
/// clock of the first capture.
#[derive(Default)]
pub struct Clock {
    /// What is added to a Unix time.
    unix_offset: Option<i128>,
    /// What is added to the times of each clock that was met.
    offsets: HashMap<ClockIdentity, i128>,
    /// The latest host, with its capture. Under `--redact` the header does not keep it.
    host: Option<(CaptureId, Vec<u8>)>,
}

/// What the text tells of the clock that timed a capture.
#[derive(PartialEq, Eq, Hash)]
struct ClockIdentity {
    host: Vec<u8>,
    /// A host that runs another kernel was booted again, and its clock started anew.
    kernel: Option<String>,
    /// Only a clock that was chosen with `perf record -k` has a reference time.
    has_reference: bool,
    /// This tells `-k realtime` from the other clocks if perf is too old to print a reference time.
    counts_from_1970: bool,
}

impl Clock {
    pub fn set_host(&mut self, capture: CaptureId, host: &[u8]) {
        self.host = Some((capture, host.into()));
    }

    /// Settles the offset of the current capture, whose first time is `first`.
    pub fn align(&mut self, recording: &mut Recording, first: u64) -> i128 {
        let capture = recording.current_capture();
        let header = &recording.capture(capture).header;
        let to_unix = header.unix_offset();
        let identity = match self.host.take() {
            Some((owner, host)) if owner == capture => Some(ClockIdentity {
                host,
                kernel: header.kernel.clone(),
                has_reference: to_unix.is_some(),
                counts_from_1970: first >= EARLIEST_UNIX_TIME,
            }),
            _ => None,
        };
        let by_reference = to_unix.zip(self.unix_offset).map(|(to_unix, offset)| to_unix + offset);
        let by_identity = identity.as_ref().and_then(|clock| self.offsets.get(clock).copied());
        let offset = match (by_reference.or(by_identity), recording.start_time) {
            (Some(offset), _) => offset,
            (None, None) => to_unix.unwrap_or(0),
            (None, Some(start_time)) => {
                recording.counts.unaligned_captures.push(capture);
                i128::from(start_time) - i128::from(first)
            }
        };
        self.unix_offset = self.unix_offset.or(to_unix.map(|to_unix| offset - to_unix));
        if let Some(identity) = identity {
            self.offsets.insert(identity, offset);
        }
        let start = shift(first, offset);
        if start < *recording.start_time.get_or_insert(start) {
            recording.counts.early_capture.get_or_insert(capture);
        }
        recording.current_capture_mut().clock_offset = Some(offset);
        offset
    }
}

/// Adds a capture's `offset` to one of its times.
pub fn shift(time: u64, offset: i128) -> u64 {
    (i128::from(time) + offset).clamp(0, u64::MAX.into()) as u64
}

/// A record's time, unless it is the false one that `perf record --off-cpu` gives its totals.
pub fn real_time(printed: Option<u64>) -> Option<u64> {
    /// perf's constant, cut to microseconds as it is printed. Further totals come after it.
    const OFF_CPU_TIMESTAMP: u64 = (u64::MAX << 32) / 1000 * 1000;
    printed.filter(|&time| time < OFF_CPU_TIMESTAMP)
}
